// A long-lived `polyresearch`: it runs each list of arguments that its parent sends, and reports how it ended.
import { pathToFileURL } from 'node:url';
import { Command } from 'commander';

const commands = pathToFileURL(process.argv[2]);
const { declareResearch } = await import(commands.href);
const { inThisProcess } = await import(new URL('run.js', commands).href);

process.on('message', async (args) => {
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
