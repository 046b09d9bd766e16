import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  certify,
  defineDomain,
  evaluate,
  grow,
  learn,
  ProviderError,
  parseProtocol,
} from '../../src/entry/index.ts';
import { readLibrary } from '../../src/experience/library-file.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { chatServer } from '../support/chat-server.ts';
import { espalier, scratch } from '../support/cli.ts';

const TEAMS = ['red', 'green', 'blue'];
const TOPICS = ['alpha', 'beta', 'gamma'];
const rows = Array.from({ length: 120 }, (_, n) => ({ text: `${TOPICS[n % 3]} n${n}x`, team: TEAMS[n % 3] }));
const spec = {
  name: 'teams',
  dataset: { rows },
  taskTemplate: 'Name the team.\nMessage: {{text}}',
  verifier: {
    type: 'composite',
    rules: [
      { type: 'one_of', values: TEAMS },
      { type: 'equals', fieldRef: 'team' },
    ],
  },
};
const domain = defineDomain(spec);
const ASKING =
  '--- ACTIONS ---\nask (action):\n task "{{task}}"\n lessons 400\n--- TREE ---\nroot = action ask\n';

/** Copies the answer of the nearest earlier turn, and otherwise guesses. */
const copy = ({ messages }) => messages.at(-2)?.content ?? 'red';
const copier = (name = 'copier') => scriptedModel(copy, { name });

function setUp() {
  const folder = scratch();
  const library = join(folder, 'lessons.yaml');
  const options = { domain, library, store: join(folder, 'store') };
  return {
    options,
    text: () => readFileSync(library, 'utf8'),
    read: () => readLibrary(library, domain.fieldsOf),
  };
}

describe('learn', () => {
  it('makes cases and warnings, and credits those that changed an outcome', async () => {
    const { options, read } = setUp();
    const { status, rows: counted, correct, lessons } = await learn({ ...options, model: copier() });
    const { training } = await splitDomain(domain, {});
    expect([status, counted]).toEqual(['done', { learned: training.length, earlier: 0, left: 0 }]);
    expect(lessons.golden).toBe(training.length);
    expect(lessons.warning).toBe(training.length - correct.withLessons);
    expect(correct.withLessons).toBeGreaterThan(correct.without);
    const helpful = read().lessons.filter(({ answer, helpful }) => answer && helpful > 0);
    expect(new Set(helpful.map(({ answer }) => answer))).toEqual(new Set(['green', 'blue']));
  });

  it.each([{}, { sealed: 0.8 }, { instances: 70 }])(
    'lets no sealed row reach a model or the library, with %j',
    async (split) => {
      const { options, text, read } = setUp();
      const model = copier();
      await learn({ ...options, ...split, model });
      const { sealed, training } = await splitDomain(domain, split);
      const seen = text() + JSON.stringify(model.requests);
      const isSeen = ({ task }) => seen.includes(task.fields.text) || seen.includes(task.key);
      expect([sealed.length > 0, sealed.filter(isSeen), training.every(isSeen)]).toEqual([true, [], true]);
      expect(read().rows).toEqual(new Set(training.map(({ task }) => task.key)));
    },
  );

  it('writes one library whatever the concurrency, budget stops and interruptions, and pays once', async () => {
    const whole = setUp();
    const { spent } = await learn({ ...whole.options, model: copier(), maxLessons: 20, concurrency: 1 });

    const broken = setUp();
    const interrupt = new AbortController();
    let calls = 0;
    const uneven = async (request) => {
      if (++calls === 19) interrupt.abort();
      await sleep(calls % 3);
      return copy(request);
    };
    const options = { ...broken.options, maxLessons: 20, model: scriptedModel(uneven, { name: 'copier' }) };
    await expect(learn({ ...options, signal: interrupt.signal })).rejects.toThrow(/abort/i);
    expect(await learn({ ...options, budget: { calls: 13 } })).toMatchObject({
      status: 'stopped',
      spent: { calls: 13 },
    });
    expect(broken.text()).not.toBe(whole.text());
    await learn(options);
    expect([broken.text(), calls]).toEqual([whole.text(), spent.calls]);
    expect(await learn(options)).toMatchObject({ rows: { learned: 0, left: 0 }, spent: { calls: 0 } });
    expect(broken.text()).toBe(whole.text());
  });

  it('learns nothing from a fault, and tries that row again', async () => {
    const { options, text } = setUp();
    const [{ task }] = (await splitDomain(domain, {})).training;
    const refusing = scriptedModel((request, { instance }) => {
      if (instance.key === task.key) throw new ProviderError('Refused', { retryable: false });
      return copy(request);
    });
    const stopped = await learn({ ...options, model: refusing });
    expect(stopped).toMatchObject({
      status: 'stopped',
      rows: { left: 1 },
      stop: { reason: 'outage', message: expect.stringMatching(/Refused/) },
    });
    expect(text()).not.toContain(task.key);
    expect((await learn({ ...options, model: copier() })).rows).toMatchObject({ learned: 1, left: 0 });
  });

  it("takes a distiller's advice, and merges its repeats", async () => {
    const { options, read } = setUp();
    const advise = ({ messages }) =>
      `When in doubt about it, pick ${/right answer:\n(\w+)/.exec(messages[0].content)[1]}.`;
    const distiller = scriptedModel(advise, { name: 'wise' });
    await learn({ ...options, model: scriptedModel(() => 'red'), distiller });
    const warnings = read().lessons.filter(({ zone }) => zone === 'warning');
    expect(warnings.map(({ text }) => text).sort()).toEqual(
      ['blue', 'green'].map((team) => `When in doubt about it, pick ${team}.`),
    );
    expect(warnings.flatMap(({ sources }) => sources)).toHaveLength(distiller.requests.length);
  });

  it('does not bring back a deleted lesson', async () => {
    const { options, read, text } = setUp();
    await learn({ ...options, model: copier(), rows: 4 });
    const [{ id }] = read().lessons;
    writeFileSync(options.library, text().replace(/ {2}- id:.*?\n\n/s, '  - text: Mine\n'));
    await learn({ ...options, model: copier(), rows: 8 });
    expect([read().lessons[0].text, text().includes(id)]).toEqual(['Mine', false]);
  });
});

describe('a library in a protocol', () => {
  it('serves another model, as advice and then turns, on rows that did not teach it', async () => {
    const { options } = setUp();
    const { rows: counted } = await learn({ ...options, model: copier() });
    const model = copier('other');
    const result = await evaluate({ ...options, model, protocol: parseProtocol(ASKING) });
    expect(result).toMatchObject({
      accuracy: 1,
      n: (await splitDomain(domain, {})).search.length - counted.learned,
    });
    const { messages } = model.requests.find((request) => request.messages[0].content.includes('Beware'));
    expect(messages[0].content).toMatch(
      /^Name the team.\nLessons from earlier tasks:\n(- Beware: .*\n)+\nMessage: \w+ \w+$/,
    );
    expect(messages.at(-1).content).toMatch(/^Message: \w+ \w+$/);
  });

  it('keeps its rows out of a certificate, even under another split', async () => {
    const { options, read } = setUp();
    await learn({ ...options, model: copier() });
    const asked = { ...options, model: copier(), protocol: parseProtocol(ASKING), target: 0.8, split: 'all' };
    expect((await certify(asked)).certificate.n).toBe(rows.length - read().rows.size);
  });

  it('keeps a row out of a certificate when a person pasted it in whole', async () => {
    const { options } = setUp();
    const lessons = [{ input: rows[0], answer: rows[0].team }];
    writeFileSync(options.library, JSON.stringify({ format: 1, lessons }));
    const asked = { ...options, model: copier(), protocol: parseProtocol(ASKING), split: 'all' };
    expect((await evaluate(asked)).n).toBe(rows.length - 1);
  });

  it('is refused where it would do nothing, or was made for other fields', async () => {
    const { options } = setUp();
    writeFileSync(options.library, 'format: 1\nlessons:\n  - input: { body: a }\n    answer: red\n');
    const measure = (text) => evaluate({ ...options, model: copier(), protocol: parseProtocol(text) });
    await expect(measure(ASKING.replace('lessons 400', ''))).rejects.toThrow(/asks for no lessons/);
    await expect(measure(ASKING)).rejects.toThrow(/lessons.yaml, line 3.*text/);
  });

  it('is frozen into a grown protocol where it pays, and left out where it does not', async () => {
    const { options } = setUp();
    const table = TOPICS.map((topic, at) => `  - text: ${topic} means ${TEAMS[at]}\n`).join('');
    writeFileSync(options.library, `format: 1\nlessons:\n${table}`);
    const reader = scriptedModel(({ messages }) => /means (\w+)/.exec(messages[0].content)?.[1] ?? 'red', {
      name: 'reader',
    });
    const knowing = scriptedModel(
      (_, { instance }) => TEAMS[TOPICS.indexOf(instance.fields.text.split(' ')[0])],
    );
    const grown = (model) => grow({ ...options, store: false, models: [model], target: 0.8, student: false });
    const [helped, unhelped] = [await grown(reader), await grown(knowing)];
    expect([helped.status, parseProtocol(helped.text).lessons.length]).toEqual(['certified', 3]);
    expect([unhelped.status, parseProtocol(unhelped.text).lessons.length]).toEqual(['certified', 0]);
    expect(helped.perTask.tokens).toBeGreaterThan(unhelped.perTask.tokens);
  });
});

it('learns, stops at a budget, resumes and runs from the command line', async () => {
  const server = await chatServer(copy);
  onTestFinished(server.close);
  const cwd = scratch({ 'd.json': JSON.stringify(spec), 'p.bt': ASKING, 'in.csv': 'text\nbeta new\n' });
  const cli = (line) => espalier([...line.split(' '), '--model', 'openai:m'], { cwd, env: server.env });
  const stopped = await cli('learn d.json --no-distiller --budget-calls 5 --json');
  expect([stopped.exitCode, JSON.parse(stopped.stdout).rows.learned]).toEqual([3, 4]);
  const done = await cli('learn d.json --no-distiller');
  expect([done.exitCode, done.stdout]).toEqual([
    0,
    expect.stringMatching(/4 earlier, 0 left.*--library lessons.yaml/s),
  ]);
  const { stdout } = await cli('run p.bt --domain d.json --input in.csv --library lessons.yaml');
  expect(JSON.parse(stdout).output).toBe('green');
});
