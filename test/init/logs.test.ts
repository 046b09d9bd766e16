import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadDomain } from '../../src/domain/load.ts';
import { grow } from '../../src/grow/grow.ts';
import { initDomain } from '../../src/init/init.ts';
import { patternOf } from '../../src/init/logs/pattern.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { scratch } from '../support/cli.ts';
import { jsonLines, LOGS, messagesOf, pairOf, SYSTEM, TEAMS, teamOf, textOf } from '../support/logs.ts';

const TEACHER = 'openai:gpt-4.1';
const upTo = (count) => Array.from({ length: count }, (_, at) => at);
const user = (content) => ({ role: 'user', content });
const system = (content) => ({ role: 'system', content });

async function init(files, options = {}) {
  const folder = scratch(files);
  const from = Object.keys(files).map((name) => join(folder, name));
  const result = await initDomain({ from, out: join(folder, 'domain.yaml'), environment: {}, ...options });
  expect(result.problem).toBeNull();
  const loaded = await loadDomain(result.domain);
  const instances = await loaded.instances(0);
  const sent = instances.map((each) => loaded.conversation?.messagesOf(each) ?? [user(loaded.render(each))]);
  return { ...result, loaded, instances, sent, said: result.notes.join('\n') };
}

const ofRecords = (recordAt, options?) => init({ 'log.jsonl': jsonLines(upTo(60).map(recordAt)) }, options);
const ofPairs = (messagesAt, replyAt = (at) => TEAMS[at % 3], options?) =>
  ofRecords((at) => pairOf({ model: 'gpt-4.1', messages: messagesAt(at) }, replyAt(at)), options);

test.each([
  ['chat lines', { labels: TEAMS }, 'chat', true],
  ['fine-tuning lines', { teacher: TEACHER }, 'chat', false],
  ['a batch', {}, 'batch', true],
  ['pairs', {}, 'pairs', true],
  ['Langfuse CSV', {}, 'langfuse', true],
  ['LiteLLM', {}, 'litellm', true],
])('%s goes from `init` to a certificate', async (name, options, format, sure) => {
  const numbers = upTo(120);
  const result = await init(LOGS[name](numbers), options);
  expect(result).toMatchObject({
    format,
    sure,
    teacher: TEACHER,
    labels: TEAMS,
    input: ['ticket'],
    rows: 120,
  });
  expect(result.sent).toEqual(numbers.map(messagesOf));
  expect(result.instances.map(({ ticket }) => ticket)).toEqual(numbers.map(textOf));
  const isLogged = name !== 'chat lines';
  expect(result.instances.map(({ answer }) => answer)).toEqual(
    numbers.map((at) => (isLogged ? TEAMS[at % 3] : '')),
  );

  const model = scriptedModel(({ messages }) => teamOf(messages.at(-1).content) ?? 'A', { name: TEACHER });
  const grown = await grow({ domain: result.domain, models: [model], target: 0.9, store: false });
  expect(grown.certificate).toMatchObject({ certified: true, agreesWith: TEACHER, population: 'traffic' });
  expect(grown.text).toContain('STUDENT');
});

test('rows with no answers get a teacher, and are refused without one', async () => {
  const rows = {
    'rows.csv': `id,text\n${upTo(60)
      .map((at) => `${at},"${textOf(at)}"\n`)
      .join('')}`,
  };
  const result = await init(rows, { teacher: TEACHER, labels: TEAMS });
  expect(result).toMatchObject({
    format: 'table',
    input: ['text'],
    answer: [],
    teacher: TEACHER,
    sure: true,
  });
  expect(result.loaded.teacher).toMatchObject({ model: TEACHER, logColumn: undefined });
  expect(result.sent[0][0].content).toContain('billing, shipping, sales');
  expect(await init(rows, { teacher: TEACHER })).toMatchObject({ sure: false, labels: null });
  await expect(init(rows)).rejects.toThrow('For rows with no answers, add --teacher');
});

test('requests that repeat all count, but an export that overlaps another does not', async () => {
  const log = LOGS.LiteLLM([...upTo(40), 0, 0])['log.json'];
  expect(await init({ 'a.json': log, 'b.json': log })).toMatchObject({ rows: 42, sure: true });
});

test('the names of its columns may be spelled as a sheet spells them', async () => {
  const log = LOGS['Langfuse CSV'](upTo(30))['log.csv'].replace(
    /.*/,
    'ID,Trace ID,TYPE,providedModelName,Input,Output',
  );
  expect(await init({ 'log.csv': log })).toMatchObject({ format: 'langfuse', rows: 30, sure: true });
});

const SHOTS = [user('Ticket: {{free}} gift?'), { role: 'assistant', content: 'sales' }];
test.each([
  ['shared turns', (at) => [system(SYSTEM), ...SHOTS, user(textOf(at))], ['text'], true],
  [
    'own turns',
    (at) => [system(SYSTEM), ...(at % 2 ? SHOTS : []), user(textOf(at))],
    ['text', 'earlier_turns'],
    true,
  ],
  [
    'no system message',
    (at) => [user(`${SYSTEM} Use {"a": 1}.\n<ticket>${textOf(at)}</ticket>`)],
    ['ticket'],
    true,
  ],
  ['quotes', (at) => [user(`${SYSTEM} Text: "${textOf(at)}". Team?`)], ['text'], true],
  [
    'two inputs',
    (at) => [system(SYSTEM), user(`Subject: ${at}\n\nBody: ${textOf(at)}`)],
    ['subject', 'body'],
    false,
  ],
  ['a date', (at) => [system(`${SYSTEM}\nDate: ${at % 9} May`), user(textOf(at))], ['date', 'text'], false],
  [
    'JSON',
    (at) => [system(SYSTEM), user(JSON.stringify({ from: `u${at}`, text: textOf(at) }))],
    ['text'],
    true,
  ],
])('recovers a prompt with %s', async (name, messagesAt, input, sure) => {
  const result = await ofPairs(messagesAt);
  expect(result).toMatchObject({ input, sure, labels: TEAMS });
  expect(result.sent).toEqual(upTo(60).map(messagesAt));
  expect(Object.values(result.instances[1])).toContain(
    name === 'JSON' ? messagesAt(1)[1].content : textOf(1),
  );
});

test('a pattern always gives back its texts', () => {
  const piece = fc.constantFrom(
    '\n',
    'Body: ',
    '"',
    '{',
    '}',
    'a',
    'b. ',
    ' ',
    '<t>',
    '---\n',
    ', c: ',
    '😀',
    '😁',
  );
  const text = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(''));
  const property = fc.property(
    text,
    text,
    text,
    fc.array(fc.tuple(text, text), { minLength: 2 }),
    (a, b, c, rows) => {
      const texts = rows.map(([one, other]) => a + one + b + other + c);
      const { literals, slots } = patternOf(texts);
      const filled = texts.map((_, at) =>
        literals.map((literal, slot) => literal + (slots[slot]?.[at] ?? '')).join(''),
      );
      expect(filled).toEqual(texts);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('is unsure where a log mixes prompts or models', async () => {
  const mixed = await ofPairs((at) => (at % 5 ? messagesOf(at) : [system('Summarise.'), user(textOf(at))]));
  expect(mixed).toMatchObject({
    rows: 48,
    sure: false,
    said: expect.stringMatching(/12 requests with another prompt.*Summarise/),
  });
  const models = await ofRecords((at) =>
    pairOf({ model: at % 4 ? 'gpt-4.1' : 'gpt-4.1-mini', messages: messagesOf(at) }, TEAMS[at % 3]),
  );
  expect(models).toMatchObject({
    teacher: TEACHER,
    sure: false,
    said: expect.stringContaining('15 answers of gpt-4.1-mini'),
  });
  expect(models.instances.filter(({ answer }) => answer === '')).toHaveLength(15);
  const other = await ofPairs(messagesOf, undefined, { teacher: 'anthropic:claude-haiku-4-5' });
  expect([other.labels, other.instances.some(({ answer }) => answer)]).toEqual([TEAMS, false]);
});

test('a refusal is no label, and a reply that failed or was cut off is no answer', async () => {
  const odd = [{ finish: 'length' }, { finish: 'content_filter' }, { message: { refusal: 'No.' } }];
  const result = await ofRecords((at) => {
    const pair = pairOf(
      { model: 'gpt-4.1', messages: messagesOf(at) },
      at === 9 ? 'I cannot help.' : TEAMS[at % 3],
      odd[at],
    );
    return at === 3 ? { ...pair, response: { error: { message: 'overloaded' } } } : pair;
  });
  expect(result).toMatchObject({
    labels: TEAMS,
    sure: false,
    said: expect.stringContaining('I cannot help'),
  });
  expect(result.instances.slice(0, 5).map(({ answer }) => answer)).toEqual(['', '', '', '', 'shipping']);
});

test.each([
  ['Pick one of: "billing", "shipping", "sales", or "legal advice". Be brief.', ['legal advice']],
  [
    'Teams:\n- billing: money, cards\n- legal: law\n- shipping: parcels\n- sales: quotes\n\nOne word.',
    ['legal'],
  ],
  ['Answer billing or shipping or sales or legal and nothing else', ['legal']],
  ['Teams: billing, legal?, shipping, sales. Which?', ['legal?']],
  ['Which team?', []],
])('takes the labels from the prompt, or says that it could not: %j', async (prompt, unseen) => {
  const result = await ofPairs((at) => [system(prompt), user(textOf(at))]);
  expect([result.labels.toSorted(), result.sure]).toEqual([[...TEAMS, ...unseen].sort(), false]);
});

test('one reply that hedges does not make the answers sets of labels', async () => {
  const result = await ofPairs(messagesOf, (at) => (at === 7 ? 'billing, sales' : TEAMS[at % 3]));
  expect([result.loaded.classes.several, result.labels, result.sure]).toEqual([false, TEAMS, false]);
});

test('of a JSON answer, the label must agree and its explanation need not', async () => {
  const reply = (at) => JSON.stringify({ team: TEAMS[at % 3], reason: `Because ${at}` });
  const { loaded, instances, labels, said } = await ofPairs(messagesOf, reply);
  expect([labels, said]).toEqual([TEAMS, expect.stringContaining('"reason" is not compared')]);
  const keyed = loaded.teacher.withKey(instances[0], loaded.read(reply(0)));
  const verdicts = await Promise.all([3, 4].map((at) => loaded.grade(loaded.read(reply(at)), keyed)));
  expect(verdicts.map(({ passed }) => passed)).toEqual([true, false]);
});

test("reads Anthropic's batches, the Responses API and plain text", async () => {
  const text = (at, type = 'text') => [{ type, text: TEAMS[at % 3] }];
  const params = (at) => ({ model: 'claude-haiku-4-5', system: SYSTEM, messages: messagesOf(at).slice(1) });
  const batch = await init({
    in: jsonLines(upTo(30).map((at) => ({ custom_id: `r${at}`, params: params(at) }))),
    out: jsonLines(
      upTo(30).map((at) => ({
        custom_id: `r${at}`,
        result: { type: 'succeeded', message: { role: 'assistant', content: text(at) } },
      })),
    ),
  });
  const responses = await ofRecords((at) => ({
    request: { model: 'gpt-4.1', instructions: SYSTEM, input: messagesOf(at)[1].content },
    response: {
      object: 'response',
      output: [{ type: 'message', role: 'assistant', content: text(at, 'output_text') }],
    },
  }));
  for (const result of [batch, responses])
    expect([result.sent[1], result.instances[1].answer, result.sure]).toEqual([
      messagesOf(1),
      'shipping',
      true,
    ]);
  expect(batch.teacher).toBe('anthropic:claude-haiku-4-5');
  const plain = await ofRecords((at) => ({
    prompt: `${SYSTEM}\n${textOf(at)}`,
    response: TEAMS[at % 3],
    model: 'gpt-4.1',
  }));
  expect([plain.teacher, plain.instances[1].text]).toEqual([TEACHER, textOf(1)]);
});

test('with no model, the last turn that is a target counts as right, and that is said', async () => {
  const result = await ofRecords((at) => ({
    messages: [
      ...messagesOf(at),
      { role: 'assistant', content: TEAMS[at % 3] },
      user('Thanks'),
      { role: 'assistant', content: 'Bye', weight: 0 },
    ],
  }));
  expect(result).toMatchObject({
    teacher: null,
    sure: false,
    said: expect.stringContaining('count as right'),
  });
  expect([result.sent[1], result.loaded.keyLabelsOf(result.instances[1])]).toEqual([
    messagesOf(1),
    ['shipping'],
  ]);
});

const image = [{ type: 'image_url', image_url: { url: 'data:,' } }];
const toolCalls = [{ name: 'route', arguments: {} }];
test.each([
  [
    'replies without their requests. .*--from',
    (at) => ({ custom_id: `r${at}`, response: { status_code: 200 } }),
  ],
  [
    'replies without their requests',
    (at) => pairOf({ model: 'gpt-4.1', messages: messagesOf(at) }, 'sales').response,
  ],
  ['hold no chat request', (at) => ({ custom_id: `r${at}`, url: '/v1/files', body: {} })],
  ['not of the type GENERATION', (at) => ({ trace_id: `t${at}`, type: 'SPAN', input: 'a' })],
  ['redacted by LiteLLM', () => ({ call_type: 'completion', messages: [user('redacted-by-litellm')] })],
  ['an image', () => ({ model: 'gpt-4.1', messages: [user(image)] })],
  ['use tools', (at) => pairOf({ model: 'gpt-4.1', messages: messagesOf(at) }, '', { toolCalls })],
  ['all the same', () => ({ model: 'gpt-4.1', messages: messagesOf(0) })],
  ['--teacher PROVIDER:router', (at) => ({ model: 'router', messages: messagesOf(at) })],
  ['no answers, and name no model', (at) => ({ messages: messagesOf(at) })],
  ['its columns are: time, level', (at) => ({ time: `2024-01-02T10:00:${at}`, level: 'info' })],
])('names the cause: %s', async (cause, recordAt) => {
  await expect(ofRecords(recordAt)).rejects.toThrow(new RegExp(cause));
});

test('never replaces the log, or rows that are there', async () => {
  const log = LOGS.pairs(upTo(30))['log.jsonl'];
  const folder = scratch({ 'log.jsonl': log, 'domain.rows.jsonl': log });
  const options = { out: join(folder, 'domain.yaml'), environment: {} };
  const rows = join(folder, 'domain.rows.jsonl');
  await expect(initDomain({ ...options, from: join(folder, 'log.jsonl') })).rejects.toThrow(
    'this file exists',
  );
  await expect(initDomain({ ...options, from: rows, force: true })).rejects.toThrow('--out');
  expect(readFileSync(rows, 'utf8')).toBe(log);
});

const asked = (at) => ({ model: 'gpt-4.1', messages: messagesOf(at) });
const replied = (at) => pairOf(asked(at), TEAMS[at % 3]).response;
const assistant = (at) => ({ role: 'assistant', content: TEAMS[at % 3] });

test.each([
  ['a bare list of messages', (at) => [...messagesOf(at), assistant(at)]],
  ['a list of request and response', (at) => [asked(at), replied(at)]],
  ['messages as the prompt', (at) => ({ prompt: messagesOf(at), completion: [assistant(at)] })],
  ['inputs and outputs', (at) => ({ inputs: asked(at), outputs: replied(at) })],
  ['an HTTP response', (at) => ({ request: asked(at), response: { status: 200, body: replied(at) } })],
  [
    'text beside its usage',
    (at) => ({ ...asked(at), response: { content: TEAMS[at % 3], usage: { n: 1 } } }),
  ],
  ['the reply as `answer`', (at) => ({ ...asked(at), answer: TEAMS[at % 3] })],
  [
    'plain input and output',
    (at) => ({
      model: 'gpt-4.1',
      system_prompt: SYSTEM,
      input: messagesOf(at)[1].content,
      output: TEAMS[at % 3],
    }),
  ],
])('reads a log with %s', async (_, recordAt) => {
  const { sent, instances } = await ofRecords(recordAt, { teacher: TEACHER });
  expect(sent).toEqual(upTo(60).map(messagesOf));
  expect(instances.map(({ answer }) => answer)).toEqual(upTo(60).map((at) => TEAMS[at % 3]));
});

test.each([{ status: 429 }, { error: 'Timeout' }, { finish_reason: 'length' }])(
  'a record with %j gives no label',
  async (fault) => {
    const result = await ofRecords((at) => ({
      ...asked(at),
      error: null,
      ...(at % 5 ? { response: TEAMS[at % 3] } : { response: 'Try later', ...fault }),
    }));
    expect([result.labels, result.instances[5].answer]).toEqual([TEAMS, '']);
  },
);

test('the teacher is the model that a gateway chose, and not its alias', async () => {
  const { teacher } = await ofRecords((at) => ({
    call_type: 'acompletion',
    model: 'gpt-4.1',
    custom_llm_provider: 'openai',
    messages: {},
    proxy_server_request: { ...asked(at), model: 'router' },
    response: replied(at),
  }));
  expect(teacher).toBe(TEACHER);
});

test('a rating beside a logged reply is not surely the right answer', async () => {
  const result = await ofRecords((at) => ({
    messages: [...messagesOf(at), assistant(at)],
    label: at % 9 > 0,
  }));
  expect([result.sure, result.said]).toEqual([false, expect.stringContaining('add --teacher')]);
});
