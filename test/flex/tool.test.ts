import { join } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createDocumentStore, createFlexTool, createTextStore, FLEX_SPEC } from '../../src/entry/flex.ts';
import { InputError, parseProtocol } from '../../src/entry/index.ts';
import { callTool } from '../../src/entry/patterns.ts';
import { scratch } from '../support/cli.ts';
import { golden, listen, runThrough, texts, warning } from './support.ts';

const teaching = (payload, callback) => callback(null, [golden(`about ${payload.item}`)]);

describe('the tool', () => {
  it('describes itself', () => {
    const tool = createFlexTool();
    tool.sink.write({ type: 'DESCRIBE' });
    expect(listen(tool).frames[0]).toMatchObject({
      type: 'DESCRIPTION',
      content: { name: 'flex', capabilities: ['write', 'execute'], schema: { dataset: { type: 'array' } } },
    });
    expect(tool).toMatchObject({ _toolName: 'flex', _debug: false });
    expect(tool.getLibrary()).toEqual({ golden: [], warning: [] });
  });

  it('exports a tree of four stages that ends complete', () => {
    const { symbols, postconditions, root } = parseProtocol(FLEX_SPEC);
    expect(symbols.map(({ name, initial }) => [name, initial])).toEqual([
      ['@itemIndex', 0],
      ['@complete', false],
    ]);
    expect(postconditions).toEqual(['@complete == true']);
    expect(root.children.map(({ name }) => name)).toEqual(['retrieve', 'explore', 'score', 'update']);
  });

  it('passes each stage the results of those before, and takes the dataset of the call', async () => {
    const payloads = [];
    const giving = (result) => (payload, callback) => {
      payloads.push(structuredClone(payload));
      callback(null, result);
    };
    const tool = createFlexTool({
      apiKey: 'unused',
      createAdapter: () => expect.unreachable(),
      dataset: ['Write a sorting function', 'Handle null inputs'],
      retriever: giving({ golden: ['found'], warning: [] }),
      explorer: giving({ output: 'result', success: true }),
      scorer: giving(0.85),
      updater: giving([golden('new golden rule')]),
    });
    const result = await runThrough(tool, { dataset: [{ task: 1 }] });
    const library = {
      golden: [{ id: expect.stringMatching(/^exp-/), ...golden('new golden rule') }],
      warning: [],
    };
    expect(result).toEqual({ library, itemCount: 1, itemsProcessed: 1, failed: false });
    const item = { task: 1 };
    expect(payloads).toMatchObject([
      { item, library: { golden: [], warning: [] } },
      { item, experiences: { golden: ['found'] } },
      { item, output: 'result', success: true },
      { item, output: 'result', success: true, score: 0.85, experiences: [] },
    ]);
  });

  it('answers an empty dataset at once', () => {
    const tool = createFlexTool();
    tool.sink.write({ type: 'TOOL_CALL', content: {} });
    expect(listen(tool).frames[0].content).toMatchObject({ itemCount: 0, itemsProcessed: 0, failed: false });
  });

  it('sends a DEBUG frame after each stage', async () => {
    const tool = createFlexTool({ dataset: ['a'], debug: true, autoTick: true });
    const stages = [];
    await callTool(
      tool,
      {},
      { onFrame: ({ type, content }) => type === 'DEBUG' && stages.push(content.stage) },
    );
    expect([tool._debug, stages]).toEqual([true, ['retrieve', 'explore', 'score', 'update']]);
  });
});

describe('ticks', () => {
  it.each(['CANCEL', 'ABORT'])(
    'advance one item each, until %s; the library outlives the run',
    async (type) => {
      const tool = createFlexTool({ dataset: ['a', 'b', 'c'], updater: teaching });
      const { frames } = listen(tool);
      const live = tool.getLibrary();
      tool.sink.write({ type: 'TICK' });
      tool.sink.write({ type: 'TOOL_CALL', content: {} });
      for (const expected of [['about a'], ['about a', 'about b']]) {
        tool.sink.write({ type: 'TICK' });
        await vi.waitFor(() => expect(texts(live.golden)).toEqual(expected), { interval: 2 });
        await nextTurn();
        expect(texts(live.golden)).toEqual(expected);
      }
      tool.sink.write({ type });
      tool.sink.write({ type: 'TICK' });
      await nextTurn();
      expect(frames).toEqual([{ type: 'END', cancelled: true }]);
      expect(texts((await runThrough(tool, { dataset: ['d'] })).library.golden)).toEqual([
        'about a',
        'about b',
        'about d',
      ]);
    },
  );

  describe('written back to back with a cancel', () => {
    async function learnedFrom(types, options) {
      const tool = createFlexTool({ dataset: ['a', 'b', 'c'], updater: teaching, ...options });
      const { frames } = listen(tool);
      for (const type of types.split(' ')) tool.sink.write({ type, content: {} });
      await sleep(30);
      // The run yields between items, and on a busy machine the timer may come first.
      for (let turn = 0; turn < 20; turn++) await nextTurn();
      return { learned: texts(tool.getLibrary().golden), frames: frames.map(({ type }) => type) };
    }

    it('each take an item, if the adapters answer at once', async () => {
      expect(await learnedFrom('TOOL_CALL TICK TICK CANCEL TICK')).toEqual({
        learned: ['about a', 'about b'],
        frames: ['END'],
      });
    });

    it('come before those of the next call', async () => {
      const items = [];
      const explorer = ({ item }) => items.push(item);
      const { frames } = await learnedFrom('TOOL_CALL TICK TICK CANCEL TOOL_CALL TICK TICK TICK', {
        explorer,
      });
      expect([items.join(''), frames]).toEqual(['ababc', ['END', 'TOOL_RESULT', 'END']]);
    });

    it.each(['TOOL_CALL TICK ABORT', 'TOOL_CALL TICK CANCEL ABORT'])('take none in %s', async (types) => {
      expect((await learnedFrom(types)).learned).toEqual([]);
    });

    it('wait for no adapter, and ask no model', async () => {
      const explorer = vi.fn((_, callback) => setImmediate(callback, null, 'late'));
      const model = vi.fn();
      expect((await learnedFrom('TOOL_CALL TICK TICK CANCEL', { explorer })).learned).toEqual([]);
      expect((await learnedFrom('TOOL_CALL TICK TICK CANCEL', { model })).learned).toEqual([]);
      expect([explorer.mock.calls.length, model.mock.calls.length]).toEqual([1, 0]);
    });
  });

  it('end with a cancel that comes while a model is thinking', async () => {
    const model = vi.fn(() => new Promise(() => {}));
    const tool = createFlexTool({ dataset: ['a', 'b'], model });
    for (const type of ['TOOL_CALL', 'TICK', 'TICK']) tool.sink.write({ type });
    const [, { signal }] = await vi.waitUntil(() => model.mock.calls[0], { interval: 2 });
    tool.sink.write({ type: 'CANCEL' });
    expect(signal.aborted).toBe(true);
  });

  it('drops what an adapter gives after a cancel', async () => {
    let callBack: (error, result) => void;
    const tool = createFlexTool({
      dataset: ['a'],
      autoTick: true,
      updater: (_, callback) => (callBack = callback),
    });
    tool.sink.write({ type: 'TOOL_CALL' });
    await vi.waitUntil(() => callBack, { interval: 2 });
    tool.sink.write({ type: 'CANCEL' });
    callBack(null, [golden('late')]);
    await nextTurn();
    expect(tool.getLibrary().golden).toEqual([]);
  });
});

describe('adapters', () => {
  function duplex(answer) {
    let output: { write(frame): void };
    return {
      source: { pipe: (sink) => (output = sink) },
      sink: {
        write(frame) {
          for (const reply of [answer(frame), { type: 'END' }]) output.write(reply);
        },
      },
    };
  }
  const learned = ({ item }) => [warning(`mind ${item}`)];

  it.each([
    ['a late callback', (payload, callback) => setImmediate(callback, null, learned(payload))],
    [
      'an async function that calls back',
      async (payload, callback) => void setImmediate(callback, null, learned(payload)),
    ],
    [
      'an async function that gives its timer',
      async (payload, callback) => setTimeout(callback, 1, null, learned(payload)),
    ],
    ['the promise of a function with an unused callback', async (payload, _callback) => learned(payload)],
    ['a promise', async (payload) => ({ experiences: learned(payload) })],
    ['a plain value', ({ item }) => ({ warning: [`mind ${item}`] })],
    ['a duplex', duplex(({ content }) => ({ type: 'TOOL_RESULT', content: learned(content.arguments) }))],
  ])('may answer with %s', async (_, updater) => {
    const { library } = await runThrough(createFlexTool({ dataset: ['a', 'b'], updater }));
    expect(texts(library.warning)).toEqual(['mind a', 'mind b']);
  });

  it('fall back to the library, a passthrough, a binary score and direct updates', async () => {
    const docStore = createDocumentStore();
    const tool = createFlexTool({ state: { docStore }, initialLibrary: ['known'] });
    const sections = () => ['output', 'success', 'score'].map((name) => docStore.get(`flex/${name}`));
    const item = { output: 'done', success: true, experiences: [warning('careful')] };
    await runThrough(tool, { dataset: [item] });
    expect(docStore.get('flex/item/0')).toEqual({ item });
    expect(texts(docStore.get('flex/retrieved').golden)).toEqual(['known']);
    expect(sections()).toEqual(['done', true, 1]);
    expect(texts(tool.getLibrary().warning)).toEqual(['careful']);
    await runThrough(tool, { dataset: ['bare'] });
    expect(sections()).toEqual([null, false, 0]);
  });

  it.each([
    ['retriever', (_, callback) => callback(new Error('broke'))],
    ['explorer', (_, callback) => callback('broke')],
    ['scorer', () => Promise.reject({ message: 'broke' })],
    [
      'updater',
      () => {
        throw new Error('broke');
      },
    ],
    ['scorer', duplex(() => ({ type: 'ERROR', message: 'broke' }))],
  ])('report an error of the %s in the result', async (name, adapter) => {
    const result = await runThrough(createFlexTool({ dataset: ['a', 'b'], [name]: adapter }));
    expect(result).toMatchObject({ error: 'broke', failed: true, itemCount: 2, itemsProcessed: 0 });
  });

  it('fail on a result of the wrong kind, and are refused if they cannot be called', async () => {
    const errorOf = async (options) =>
      (await runThrough(createFlexTool({ dataset: ['a'], ...options }))).error;
    expect(await errorOf({ scorer: () => 'good' })).toMatch(/^scorer: it gave 'good', which is no score/);
    expect(await errorOf({ scorer: (..._args) => {} })).toMatch(/declare both `payload` and `callback`/);
    expect(await errorOf({ explorer: () => 1n })).toMatch(/^flex\/output: its value is no JSON/);
    expect(() => createFlexTool({ scorer: {} })).toThrow(/scorer: this is no adapter/);
    expect(() => createFlexTool({ maxGolden: -1 })).toThrow(/maxGolden/);
  });
});

describe('ERROR frames', () => {
  it.each([
    [{ dataset: ['a'] }, /^Already running$/],
    [{ dataset: 'a' }, /must be an array/],
    [{ spec: '--- TREE ---\nroot = sequence {' }, /^spec, line 2/],
    [{ spec: FLEX_SPEC.replace('action score', 'action scor') }, /Did you mean `score`/],
    [{ spec: FLEX_SPEC.replace('tool flex_score', 'tool rm') }, /no tool `rm`/],
  ])('answer case %#', (options, message) => {
    const tool = createFlexTool(options);
    const { frames } = listen(tool);
    tool.sink.write({ type: 'TOOL_CALL', content: {} });
    tool.sink.write({ type: 'TOOL_CALL', content: {} });
    expect(frames[0]).toMatchObject({ type: 'ERROR', message: expect.stringMatching(message) });
  });

  it('are not used for a tree that runs and fails', async () => {
    const spec = FLEX_SPEC.replace('@complete == true', '@itemIndex == 7');
    const result = await runThrough(createFlexTool({ dataset: ['a', 'b'], spec }));
    expect(result).toMatchObject({
      failed: true,
      itemsProcessed: 1,
      error: expect.stringMatching(/postcondition/),
    });
  });
});

describe('the library', () => {
  it('takes an array as golden, and drops repeats within a zone whatever their case', async () => {
    const updater = () => [golden('RULE'), warning('rule'), { text: '' }, null];
    const { library } = await runThrough(
      createFlexTool({ dataset: [1, 2], initialLibrary: [warning('Rule')], updater }),
    );
    expect([texts(library.golden), texts(library.warning)]).toEqual([['Rule'], ['rule']]);
  });

  it('truncates the oldest, at 200 by default, also in the text store', async () => {
    const textStore = createTextStore();
    const many = Array.from({ length: 201 }, (_, index) => `w${index}`);
    const options = {
      maxGolden: 2,
      initialLibrary: { warning: many },
      updater: teaching,
      state: { textStore },
    };
    const { library } = await runThrough(createFlexTool({ dataset: ['a', 'b', 'c'], ...options }));
    expect([texts(library.golden), texts(library.warning)]).toEqual([['about b', 'about c'], many.slice(1)]);
    expect(texts(textStore.search('about w0 c'))).toEqual(['about c', 'about b']);
  });

  it('comes back from disk, and close() closes the document store', async () => {
    const path = join(scratch(), 'state', 'flex.db');
    const open = () => {
      const state = { docStore: createDocumentStore({ path }), textStore: createTextStore({ path }) };
      onTestFinished(() => Object.values(state).map((store) => store.close()));
      return state;
    };
    const initialLibrary = {
      golden: [golden('Use guard clauses for null checks')],
      warning: [warning('Avoid deep nesting in sort functions')],
    };
    const state = open();
    const first = createFlexTool({ state, initialLibrary, dataset: ['a\0b'], updater: teaching });
    await runThrough(first);
    first.close();
    expect(() => state.docStore.set('a', 1)).toThrow(/closed/);
    expect(texts(open().textStore.search('NESTING'))).toEqual(['Avoid deep nesting in sort functions']);
    expect(createFlexTool({ state: open(), initialLibrary }).getLibrary()).toEqual(first.getLibrary());
    expect(first.getLibrary().golden).toHaveLength(2);
  });
});

it('refuses a store that lacks a method, and names the function that makes one', () => {
  expect(() => createFlexTool({ state: { docStore: new Map() } })).toThrow(/`list`.*createDocumentStore/);
  expect(() => createFlexTool({ state: { textStore: {} } })).toThrow(/`add`.*createTextStore/);
});

it('refuses what a store could not keep or find again', () => {
  const texts = createTextStore();
  expect(() => texts.add({ text: 'no id' })).toThrow('an id must be text');
  expect(() => texts.add({ id: 'no text' })).toThrow('has no text');
  expect(texts.search('id')).toEqual([]);
  expect(() => createDocumentStore('flex.db')).toThrow('`{ path }`');
});

it('refuses a budget, which nothing would enforce', async () => {
  expect(() => createFlexTool({ budget: { usd: 1 } })).toThrow("budget: FLEX's agent has no budget");
  await expect(callTool(createFlexTool(), { budgetUsd: 1 })).rejects.toThrow('has no budget');
});

it.each([{ scorer: () => 'high' }, { spec: 'junk' }])(
  'gives `callTool` the InputError of %o',
  async (bad) => {
    const result = callTool(createFlexTool({ dataset: ['a'], autoTick: true, ...bad }));
    await expect(result).rejects.toBeInstanceOf(InputError);
  },
);
