import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fingerprint } from '../../src/core/json.ts';
import { defineDomain } from '../../src/domain/define.ts';
import { taskOf } from '../../src/measure/split.ts';
import { run } from '../../src/operations/run.ts';
import { taskOfMessages } from '../../src/serve/row.ts';
import { scratch } from '../support/cli.ts';

const taskTemplate = '{{#urgent}}Urgent. {{/urgent}}{{#late}}Late. {{/late}}Order {{order}} costs {{price}}.';
const JSON_ROW = '{"urgent": false, "late": 0, "order": 12345678901234567890, "price": 1.50}';
const FILES = {
  'one.bt': '--- ACTIONS ---\nsolve (action):\n  task "{{task}}"\n\n--- TREE ---\nroot = action solve\n',
  'a.csv': 'urgent,late,order,price\nfalse,0,12345678901234567890,1.50\n',
  'excel.csv': 'urgent,late,order,price\nFALSE,0,12345678901234567890,1.50\n',
  'a.jsonl': `${JSON_ROW}\n`,
  'a.json': `[${JSON_ROW.replace('price', 'Price')}]`,
};
const PROMPT = 'Order 12345678901234567890 costs 1.50.';

test.each(Object.keys(FILES).slice(1))('`run` on %s builds the prompt that `serve` builds', async (name) => {
  const folder = scratch(FILES);
  const domain = defineDomain({ taskTemplate });
  const prompts = [];
  const call = async ({ messages }) => {
    prompts.push(messages.at(-1).content);
    return { text: 'ok', finish: 'stop', usage: { inputTokens: 1, outputTokens: 1 } };
  };
  const options = { protocol: join(folder, 'one.bt'), input: join(folder, name), store: false };
  for await (const _ of run({ ...options, domain, model: { name: 'echo', call } }));
  expect([
    ...prompts,
    domain.render(taskOfMessages(domain, [{ role: 'user', content: JSON_ROW }]).fields),
  ]).toEqual([PROMPT, PROMPT]);
});

test('rules still get numbers, and a row’s key does not depend on how they are spelled', async () => {
  const baseDir = scratch({
    'a.jsonl': '{"a": 1.50, "b": {"c": 2.0}, "unseen": 1.0}\n{"a": 1.5, "b": {"c": 3}, "unseen": 1.0}\n',
  });
  const sum = (output, row) => Number(output) === row.a + (row['b.c'] ?? row.b.c);
  const rules = [false, true].map((runtime) => ({ type: 'function', name: 'sum', runtime }));
  const spec = { taskTemplate: '{{a}} + {{b.c}}', dataset: { path: 'a.jsonl' }, verifier: { rules } };
  const domain = defineDomain(spec, { baseDir, jsEscapeHatch: { sum } });
  const [spelled, plain] = await domain.instances(2);
  const { fields } = taskOf(domain, spelled);
  const answer = domain.read('3.5');
  expect(domain.render(fields)).toBe('1.50 + 2.0');
  expect([await domain.grade(answer, spelled), await domain.check(answer, fields)]).toMatchObject([
    { passed: true },
    { passed: true },
  ]);
  expect(taskOf(domain, spelled).key).toBe(fingerprint({ a: 1.5, 'b.c': 2 }));
  expect(taskOf(domain, plain).key).toBe(fingerprint({ a: 1.5, 'b.c': 3 }));
});
