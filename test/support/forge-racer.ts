// A long-lived `polyresearch`: it runs each list of arguments that its parent sends, and reports how it ended.
// Before it posts, it says `ready` and waits for `go`, so that its rivals have all read the same state.
import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import { Command } from 'commander';

const commands = pathToFileURL(process.argv[2]);
const { declareResearch } = await import(commands.href);
const { inThisProcess } = await import(new URL('run.js', commands).href);

const send = globalThis.fetch;
globalThis.fetch = async (url, init) => {
  if (init?.method === 'POST') await Promise.all([once(process, 'message'), process.send('ready')]);
  return send(url, init);
};

process.on('message', async (args) => {
  if (args === 'go') return;
  let said = '';
  const say = (text) => {
    said += text;
  };
  const program = new Command();
  declareResearch(program, (body) =>
    inThisProcess((terminal) => body({ ...terminal, note: say, print: say })),
  );
  await program.parseAsync(args, { from: 'user' });
  process.send({ exitCode: process.exitCode, said });
});
