import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { inBackground } from '../support/background.ts';
import { chatServer } from '../support/chat-server.ts';
import { blocksIn, onLoopback, readersFolder, SERVED_AT } from './pages.ts';

const TICKETS = 'examples/tickets/tickets.csv';
/** Enough rows for the tutorial's target, and few enough to be quick. */
const csv = readFileSync(TICKETS, 'utf8').split('\n').slice(0, 121).join('\n');
const rows = parse(csv, { columns: true });
const teams = new Map(rows.map(({ text, team }) => [text, team]));
const teamOf = ({ messages }) => teams.get(messages.at(-1).content.split('text: ').at(-1)) ?? 'billing';

it('the tutorial goes from a CSV to a served protocol, which answers every client in the manual', async () => {
  const model = await chatServer(teamOf);
  onTestFinished(model.close);
  const cwd = readersFolder({ [`node_modules/espalier/${TICKETS}`]: csv });
  const options = { cwd, ...onLoopback(model.url) };
  const read = (file) => readFileSync(join(cwd, file), 'utf8');

  const steps = blocksIn('sh').flatMap(({ path, code }) =>
    path === join('docs', 'tutorial.md') ? code : [],
  );
  const serve = steps.pop().trim().split(' ');
  const espalier = 'espalier() { "$0" node_modules/espalier/dist/cli/espalier.js "$@"; }';
  await execa('sh', ['-ec', [espalier, ...steps].join('\n'), process.execPath], options);
  expect(JSON.parse(read('espalier-out/certificate.json'))).toMatchObject({ certified: true, target: 0.9 });
  expect(existsSync(join(cwd, 'espalier-out/report.html'))).toBe(true);
  expect(read('answers.jsonl').match(/"outcome":"answered"/g)).toHaveLength(2);

  expect(serve.slice(0, 2)).toEqual(['espalier', 'serve']);
  const server = inBackground([...serve.slice(1), '--port', '0'], options);
  const [, url] = await server.said(/Serving tickets at (\S+)\n/);
  const clients = blocksIn('js').filter(({ code }) => code.includes(SERVED_AT));
  expect(clients.map(({ path }) => path)).toContain(join('docs', 'tutorial.md'));
  for (const { code, place } of clients) {
    const input = code.replaceAll(SERVED_AT, url);
    const { stdout } = await execa(process.execPath, ['--input-type=module'], { ...options, input });
    expect(stdout, place).toBe('billing');
  }
});
