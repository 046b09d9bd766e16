import { expect, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';
import { grow } from '../../src/grow/grow.ts';
import { taskOf } from '../../src/measure/split.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { run } from '../../src/operations/run.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { taskOfMessages } from '../../src/serve/row.ts';
import { FILES, serving } from '../serve/fixture.ts';

const [system, user, assistant] = ['system', 'user', 'assistant'].map((role) => (content) => ({
  role,
  content,
}));
const SHOTS = [user('Mood of: rain'), assistant('sad')];
const HISTORY = [user('Hello'), assistant('How are you?')];
const rules = [
  { type: 'one_of', values: ['happy', 'sad'] },
  { type: 'equals', fieldRef: 'mood' },
];
const domainWith = (more) =>
  defineDomain({ taskTemplate: 'Mood of: {{text}}', verifier: { rules }, ...more });

async function sentFor(domain, row, text = FILES['once.bt'], changes = {}) {
  const model = scriptedModel(['sad']);
  const protocol = { ...parseProtocol(text), ...changes };
  for await (const _ of run({ protocol, domain, model, input: [row], store: false }));
  return model.requests[0].messages;
}

test('`run` sends the system message and the turns as messages, and expands nothing twice', async () => {
  const domain = domainWith({ system: 'Reply in {{language}}.', turns: SHOTS });
  expect(await sentFor(domain, { text: 'sun', language: '{{text}}' })).toEqual([
    system('Reply in {{text}}.'),
    ...SHOTS,
    user('Mood of: sun'),
  ]);
  expect(domain.render({ text: 'sun', language: 'Dutch' })).toMatch(/Reply in Dutch.*rain.*sad.*sun$/s);
});

test("an action's system message follows the domain's, and examples come before the row's own turns", async () => {
  const text = FILES['once.bt'].replace(
    '  on success',
    '  system "Be brief."\n  examples 1 fixed\n  on success',
  );
  const examples = [{ input: { text: 'yes', before: [assistant('Did you lose?')] }, answer: 'sad' }];
  const domain = domainWith({ system: 'Tell moods.', turns: 'before' });
  expect(await sentFor(domain, { text: 'fine', before: HISTORY }, text, { examples })).toEqual([
    system('Tell moods.\n\nBe brief.'),
    user('[assistant]\nDid you lose?\n\n[user]\nMood of: yes'),
    assistant('sad'),
    ...HISTORY,
    user('Mood of: fine'),
  ]);
});

test('every request of a search has them, and a judge reads them as text', async () => {
  const rows = Array.from({ length: 90 }, (_, at) => ({ text: `day ${at}`, mood: at % 2 ? 'sad' : 'happy' }));
  const domain = domainWith({ system: 'Tell moods.', turns: SHOTS, dataset: { rows } });
  const model = scriptedModel((_, { instance, draw }) =>
    (Number(instance.fields.text.slice(4)) + draw) % 7 === 0
      ? 'sad'
      : rows[instance.fields.text.slice(4)].mood,
  );
  await grow({ domain, models: [model], target: 0.9, student: false, store: false, certify: false });
  const sent = model.requests.map(({ messages }) => messages);
  const [judging, answering] = [
    sent.filter((each) => each.length === 1),
    sent.filter((each) => each.length > 1),
  ];
  const starts = new Set(answering.map((messages) => JSON.stringify(messages.slice(0, 3))));
  expect([...starts]).toEqual([JSON.stringify([system('Tell moods.'), ...SHOTS])]);
  expect(answering.some((messages) => messages.length > 4)).toBe(true);
  expect(new Set(judging.map(([{ content }]) => content.includes('Tell moods.')))).toEqual(new Set([true]));
});

test('they count in the hash, and may not show the key', () => {
  const hashes = [{}, { system: 'a' }, { system: 'b' }, { turns: SHOTS }].map(
    (more) => domainWith(more).hash,
  );
  expect(new Set(hashes).size).toBe(4);
  expect(() => domainWith({ system: 'It is {{mood}}.' })).toThrow('the answer key `mood` is shown');
});

test('turns are one input however they are written, and anything else in their column is refused', async () => {
  const domain = domainWith({ turns: 'before' });
  const keyOf = (before) => taskOf(domain, { text: 'a', before }, 'line 2').key;
  expect(keyOf(JSON.stringify(HISTORY))).toBe(keyOf(HISTORY));
  expect(new Set([undefined, null, '', [], '[]'].map(keyOf))).toEqual(new Set([keyOf([])]));
  expect(keyOf(HISTORY)).not.toBe(keyOf([]));
  expect(() => keyOf('Hello')).toThrow('line 2: `before` is not a list of earlier turns');
  const misspelt = domainWith({
    turns: 'befor',
    dataset: { rows: [{ text: 'a', mood: 'sad', before: [] }] },
  });
  await expect(misspelt.instances(1)).rejects.toThrow('at turns: the data has no column `befor`');
});

test('a request is read back into the fields that filled it in', () => {
  const domain = domainWith({
    system: 'Shop: {{shop}}.',
    taskTemplate: 'Subject: {{subject}}\nBody: {{body}}',
  });
  const fields = { shop: 'Acme', subject: 'Hi', body: 'See\nBody: below' };
  expect(taskOfMessages(domain, domain.conversation.messagesOf(fields)).fields).toEqual(fields);
  expect(taskOfMessages(domain, [user(JSON.stringify(fields))]).fields).toEqual(fields);
  expect(() => taskOfMessages(domain, [user('Subject: Hi\nBody: none')])).toThrow(
    'fields shop, subject, body',
  );
});

test('`serve` passes on the request that a client made before, and says when its system message differs', async () => {
  const { client, upstream, warnings } = await serving(() => 'sad', { domains: ['chat.yaml'] });
  const messages = [system('Tell moods.'), ...HISTORY, user('Mood of: fine')];
  const send = (sent) => client.chat.completions.create({ model: 'mood', messages: sent });
  await send(messages);
  await send([...HISTORY, user('fine')]);
  const before = warnings.length;
  for (const text of ['Be kind.', 'Be rude.']) await send(messages.with(0, system(text)));
  expect(upstream.requests.map((body) => body.messages)).toEqual(Array(4).fill(messages));
  expect(warnings.slice(before)).toEqual([expect.stringContaining('another system message')]);
});
