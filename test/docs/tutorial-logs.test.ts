import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { inBackground } from '../support/background.ts';
import { chatServer } from '../support/chat-server.ts';
import { jsonLines, messagesOf, TEAMS, teamOf } from '../support/logs.ts';
import { blocksIn, onLoopback, readersFolder, SERVED_AT } from './pages.ts';

const codeIn = (language) =>
  blocksIn(language).flatMap(({ path, code }) => (path === join('docs', 'tutorial-logs.md') ? code : []));

it('the second tutorial goes from a request log to a served protocol that calls no model', async () => {
  const model = await chatServer(({ messages }) => teamOf(messages.at(-1).content) ?? 'sales');
  onTestFinished(model.close);
  const shown = JSON.parse(codeIn('json')[0]);
  const others = Array.from({ length: 150 }, (_, at) => ({
    request: { ...shown.request, messages: messagesOf(at) },
    response: { choices: [{ message: { role: 'assistant', content: TEAMS[at % 3] } }] },
  }));
  const cwd = readersFolder({ 'tickets.jsonl': jsonLines([shown, ...others]) });
  const options = { cwd, ...onLoopback(model.url) };

  const steps = codeIn('sh');
  const serve = steps.pop().trim().split(' ');
  const espalier = 'espalier() { "$0" node_modules/espalier/dist/cli/espalier.js "$@"; }';
  await execa('sh', ['-ec', [espalier, ...steps].join('\n'), process.execPath], options);
  const certificate = JSON.parse(readFileSync(join(cwd, 'espalier-out/certificate.json'), 'utf8'));
  expect(certificate).toMatchObject({ certified: true, agreesWith: 'openai:gpt-4.1', population: 'traffic' });

  const server = inBackground([...serve.slice(1), '--port', '0'], options);
  const [, url] = await server.said(/Serving tickets at (\S+)\n/);
  const callsBefore = model.requests.length;
  const input = codeIn('js')[0].replaceAll(SERVED_AT, url);
  const { stdout } = await execa(process.execPath, ['--input-type=module'], { ...options, input });
  expect([stdout, model.requests.length]).toEqual(['billing', callsBefore]);
});
