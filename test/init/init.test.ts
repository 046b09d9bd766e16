import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadDomain } from '../../src/domain/load.ts';
import { initDomain } from '../../src/init/init.ts';
import { nextStep } from '../../src/init/next-step.ts';
import { espalier, scratch } from '../support/cli.ts';

const quote = (cell) => `"${String(cell).replaceAll('"', '""')}"`;
const csv = (header, rowAt, count = 12) =>
  [header, ...Array.from({ length: count }, (_, at) => rowAt(at))]
    .map((row) => row.map(quote).join(','))
    .join('\n');
const TICKETS = csv(['ID', 'Customer message', 'Intent'], (at) => [
  at,
  `message ${at}`,
  ['refund', 'fee'][at % 2],
]);

async function init(content, options = {}) {
  const folder = scratch({ 'data.csv': content });
  const out = join(folder, 'task', 'domain.yaml');
  const result = await initDomain({ from: join(folder, 'data.csv'), out, environment: {}, ...options });
  return { ...result, loaded: await loadDomain(out), text: readFileSync(out, 'utf8') };
}

async function grade({ loaded }, reply) {
  const [instance] = await loaded.instances(100);
  return (await loaded.grade(loaded.read(reply), instance)).passed;
}

test('guesses the columns and labels, and puts the input last', async () => {
  const result = await init(TICKETS);
  expect(result).toMatchObject({
    input: ['Customer message'],
    answer: ['Intent'],
    sure: true,
    problem: null,
  });
  expect(result.loaded.render({ 'Customer message': 'Hi' })).toMatch(/fee, refund\n\nCustomer message: Hi$/);
  expect(result.text).toContain('path: ../data.csv');
  expect([await grade(result, 'Refund'), await grade(result, 'fee')]).toEqual([true, false]);
});

test('the normal form and the width of a label change nothing', async () => {
  const accented = TICKETS.replaceAll('refund', 'réglé');
  const { loaded } = await init(accented);
  const other = await init(accented.replace('fee', 'ｆｅｅ').normalize('NFD'));
  expect([other.labels, other.loaded.hash]).toEqual([['fee', 'réglé'], loaded.hash]);
});

test.each(['a.b', 'Size (in.)', '{{x}}', 'x}', '#1 text', '<% y %>', 'null', '__proto__', 'a: b', '& c'])(
  'a column named %s and odd labels stay text',
  async (name) => {
    const labels = ['007', 'no', 'null', '{{label}} #1', 'a: b, c'].slice(0, name.length > 3 ? 5 : 3);
    const result = await init(csv([name, 'label'], (at) => [`input ${at}`, labels[at % labels.length]]));
    const [instance] = await result.loaded.instances(100);
    const prompt = result.loaded.render(result.loaded.fieldsOf(instance));
    expect(result.loaded.labels.toSorted()).toEqual(labels.toSorted());
    for (const label of labels) expect(prompt).toContain(label);
    expect(prompt.endsWith(`\n${name}: input 0`)).toBe(true);
  },
);

test('spellings of one label are merged', async () => {
  const { labels, problem } = await init(
    csv(['text', 'label'], (at) => [`t${at}`, ['fee', 'fee', 'Fee ', 'tax'][at % 4]]),
  );
  expect({ labels, problem }).toEqual({ labels: ['fee', 'tax'], problem: null });
});

test('columns that are quoted from the input become fields', async () => {
  const result = await init(
    csv(['text', 'vendor', 'sum'], (at) => [`Paid V${at} ${at * 3}`, `V${at}`, at * 3]),
  );
  expect(result).toMatchObject({ answer: ['vendor', 'sum'], sure: false });
  expect(await grade(result, '{"vendor": "V0", "sum": 0}')).toBe(true);
});

test('a column of JSON is compared by field, and one of numbers as numbers', async () => {
  const json = await init(csv(['text', 'expected'], (at) => [`t${at}`, JSON.stringify({ n: at })]));
  expect([json.loaded.hasFields, await grade(json, '{ "n": 0 }')]).toEqual([true, true]);
  expect(json.loaded.answerSchema.required).toEqual(['n']);
  expect(json.loaded.read('{"n": "1.0"}').key).toBe(json.loaded.read('{"n": 1}').key);
  const numbers = await init(csv(['question', 'answer'], (at) => [`q${at}`, 1000 + at]));
  expect(await grade(numbers, '10 * 100 = 1,000\nAnswer: 1,000')).toBe(true);
});

test('asks only when unsure, and again after a wrong name', async () => {
  const unclear = csv(['text', 'team', 'mood'], (at) => [`some words ${at}`, at % 2, at % 3]);
  const replies = ['taem', '2'];
  const questions = [];
  const ask = async (question) => questions.push(question) && replies.shift();
  expect(await init(unclear, { ask })).toMatchObject({ answer: ['team'], sure: true });
  await init(TICKETS, { ask });
  expect(questions).toEqual([
    expect.stringContaining('[mood]'),
    expect.stringContaining('Did you mean `team`?'),
  ]);
  expect(await init(unclear, { answer: ['TEAM'] })).toMatchObject({ answer: ['TEAM'], problem: null });
});

test('reports bad labels by line, and files that cannot serve', async () => {
  const { problem } = await init(`${TICKETS}\n20,message 0,fee\n21,new,`);
  expect(problem).toMatch(/line 14.*line 2\b[\s\S]*line 15/);
  await expect(init('id,text\n1,a\n2,b\n3,c')).rejects.toThrow(/right answers are needed/);
  await expect(init('text,label\n')).rejects.toThrow(/no rows/);
});

test.each([
  [3080, {}, 'local:HuggingFaceTB/SmolLM2-135M-Instruct --target 0.9 --instances 200'],
  [400, { OPENAI_API_KEY: 'k' }, 'openai:gpt-4.1-nano --target 0.95 --budget-usd 1'],
  [400, { GEMINI_API_KEY: 'k' }, 'gemini:gemini-3.1-flash-lite --target 0.95 --budget-usd 2'],
  [100, { ANTHROPIC_API_KEY: 'k' }, 'anthropic:claude-haiku-4-5 --target 0.8 --budget-usd 5'],
])('the next command suits %i rows and %j', (rows, environment, rest) => {
  expect(nextStep('d.yaml', rows, environment).command.join(' ')).toBe(
    `espalier grow d.yaml --model ${rest}`,
  );
});

test('the command writes a starter, quotes the next command and never overwrites', async () => {
  const cwd = scratch();
  const first = await espalier(['init', '--out', 'my task.yaml'], { cwd });
  expect(first.stdout).toMatch(/^espalier grow 'my task.yaml' --model \S+ --target 0.9\b/);
  expect(first.stderr).toContain('210 generated rows');
  const again = await espalier(['init', '--out', 'my task.yaml'], { cwd });
  expect([first.exitCode, again.exitCode]).toEqual([0, 2]);
  expect(again.stderr).toContain('--force');
  const forced = await espalier(['init', '--out', 'my task.yaml', '--force', '--json'], { cwd });
  expect(JSON.parse(forced.stdout)).toMatchObject({
    labels: ['delivery', 'refund', 'repair'],
    problem: null,
  });
});

test('leaves a model room to reason', async () => {
  const { loaded, text } = await init(TICKETS);
  expect([loaded.maxTokens, text]).toEqual([undefined, expect.stringContaining('# maxTokens:')]);
});

test.each([
  [['contains:Paris', 'contains:Rome'], /"contains:Paris" looks like a check/],
  [['Y', 'yes', 'No', 'N'], /"No", "yes" and their first letters/],
  [Array.from({ length: 12 }, (_, at) => `${at + 1}47,64`), /"147,64" is compared as written/],
])('notes answers that would be graded unfairly: %j', async (answers, note) => {
  const { notes } = await init(
    csv(['text', 'answer'], (at) => [`input ${at}`, answers[at % answers.length]]),
  );
  expect(notes[0]).toMatch(note);
});

test('notices inputs that recur, as in a log', async () => {
  const log = csv(
    ['message', 'intent'],
    (at) => (at % 3 ? [`message ${at}`, 'fee'] : ['Hello?', 'other']),
    30,
  );
  expect((await init(log)).notes.join()).toMatch(/9 rows left out.*`repeats: traffic`/);
  expect((await init(TICKETS)).notes.join()).not.toContain('repeats');
});
