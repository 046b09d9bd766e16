import { describe, expect, it, vi } from 'vitest';
import {
  callTool,
  createConfidenceProbePattern,
  createConfidenceToolRouter,
  createPairwisePattern,
  createRankingPattern,
  createRepeatTwiceTemplateNode,
} from '../../src/entry/patterns.ts';
import { collector, handWritten, saying } from './support.ts';

const DISCLAIMER =
  'I will repeat the instructions and content twice for clarity. Follow the output format exactly.';
const items = [
  { id: 'a1', text: 'function add(a,b){return a+b}' },
  { id: 'b2', text: 'const add = (a, b) => a + b' },
];
const pair = { left: 'l', right: 'r' };
const probed = { question: 'q', answer: 'a' };

/** Writes first and pipes after. */
async function resultOf(tool, args, name = tool._toolName) {
  tool.sink.write({ type: 'TOOL_CALL', content: { name, arguments: args } });
  const sink = tool.source.pipe(collector());
  await vi.waitFor(() => expect(sink.frames.map(({ type }) => type)).toEqual(['TOOL_RESULT', 'END']), {
    interval: 2,
  });
  return sink.results()[0];
}

it('ranks items', async () => {
  const adapter = saying('2, 1');
  const ranker = createRankingPattern(adapter, {
    criterion: 'Which is more correct?',
    idStrategy: 'numeric',
  });
  expect(await resultOf(ranker, { items, criterion: 'Code quality' }, 'patterns.rank')).toEqual({
    rankedItems: [
      { id: '2', index: 1, rank: 1, item: items[1] },
      { id: '1', index: 0, rank: 2, item: items[0] },
    ],
    orderedIds: ['2', '1'],
    idMap: [
      { id: '1', index: 0 },
      { id: '2', index: 1 },
    ],
  });
  await resultOf(ranker, { items });
  expect(adapter.received[0].content).toMatch(/Code quality[\s\S]*ID 2: const add/);
  expect(adapter.received[1].content).toContain('Which is more correct?');
});

it('builds the prompt from the templates and repetition given', async () => {
  const adapter = saying('A');
  const ranker = createRankingPattern(adapter, {
    toolName: 'mine',
    idStrategy: 'alphabetic',
    itemTemplate: '${id}=${text}',
    promptTemplate: '${criteriaBlock}${contextBlock}${itemsText}',
    outputTemplate: 'END',
    repeatTwice: true,
    repeatCount: 3,
    separator: '|',
    disclaimerTemplate: 'NOTE',
  });
  await resultOf(ranker, { items: [{ text: '${id}' }] }, 'mine');
  expect(adapter.received[0].content).toBe('NOTE|A=${id}|A=${id}|A=${id}|END');
});

it('compares a pair', async () => {
  const adapter = saying('<winner>LEFT</winner>\n<intensity>7</intensity>\n<rationale>Shorter.</rationale>');
  const templates = {
    promptTemplate: '${criterionBlock}${contextBlock}${left}/${right}',
    outputTemplate: '?',
  };
  const tool = createPairwisePattern(adapter, { ...templates, repeatTwice: true, includeDisclaimer: false });
  expect(await resultOf(tool, { ...pair, context: 'c' }, 'patterns.pairwise')).toEqual({
    winner: 'left',
    intensity: 7,
    rationale: 'Shorter.',
  });
  expect(adapter.received[0].content).toBe('Context: c\n\nl/r\n\nContext: c\n\nl/r\n\n?');
});

it('probes with the prompt of the call, else its template, else that of the options', async () => {
  const adapter = handWritten((_, send) =>
    send({ type: 'TEXT', content: 'A', logprobs: { A: Math.log(0.6), B: Math.log(0.2) } }, { type: 'END' }),
  );
  const tool = createConfidenceProbePattern(adapter, { ptrueTemplate: 'option ${answer}' });
  expect(await resultOf(tool, probed, 'patterns.confidence')).toEqual({
    mode: 'ptrue',
    confidence: expect.closeTo(0.75),
    choice: 'A',
    text: 'A',
  });
  await resultOf(tool, { ...probed, ptrueTemplate: 'call ${question}' });
  await resultOf(tool, { ...probed, promptText: 'text ${question}' });
  expect(adapter.received.map(({ content }) => content)).toEqual(['option a', 'call q', 'text ${question}']);
});

describe('errors', () => {
  const factories = { createRankingPattern, createPairwisePattern, createConfidenceProbePattern };

  it.each(Object.keys(factories))('%s needs a duplex, and reports its ERROR', async (name) => {
    for (const adapter of [undefined, { sink: saying('').sink }, { source: saying('').source }]) {
      expect(() => factories[name](adapter)).toThrow(`${name} requires an adapter duplex.`);
    }
    const failing = handWritten((_, send) => send({ type: 'ERROR', message: 'overloaded' }));
    expect(await resultOf(factories[name](failing), { items, ...pair, ...probed })).toEqual({
      error: 'overloaded',
    });
  });

  it.each([
    ['Ranking pattern requires items array', createRankingPattern, { items: [] }, {}],
    [
      'Chinese idStrategy requires idPool with enough entries.',
      createRankingPattern,
      { items },
      { idStrategy: 'chinese', idPool: ['甲'] },
    ],
    [
      'Unknown idStrategy "roman". Use numeric, alphabetic or chinese.',
      createRankingPattern,
      { items },
      { idStrategy: 'roman' },
    ],
    ['Failed to parse ranking', createRankingPattern, { items }, {}],
    ['Pairwise pattern requires left and right inputs', createPairwisePattern, { left: 'l' }, {}],
    ['Failed to parse pairwise response', createPairwisePattern, pair, {}],
    ['Confidence pattern requires question and answer', createConfidenceProbePattern, { question: 'q' }, {}],
  ])('%s', async (error, factory, args, options) => {
    expect(await resultOf(factory(saying('hmm'), options), args)).toEqual({ error });
  });

  it('names a tool that it does not handle', async () => {
    expect(await resultOf(createRankingPattern(saying('1')), { items }, 'other')).toEqual({
      error: 'Tool "other" not handled by ranking pattern',
    });
  });
});

it('routes calls to the probe and to other tools', async () => {
  const tools = { double: async ({ n }) => n * 2, 'patterns.rank': createRankingPattern(saying('2 1')) };
  const router = createConfidenceToolRouter(saying('70'), { mode: 'verbal', tools });
  expect(await resultOf(router, probed, 'patterns.confidence')).toMatchObject({ confidence: 0.7 });
  expect(await resultOf(router, { n: 4 }, 'double')).toBe(8);
  expect(await resultOf(router, { items }, 'patterns.rank')).toMatchObject({ orderedIds: ['2', '1'] });
  expect(await resultOf(router, {})).toEqual({ error: 'Confidence pattern requires question and answer' });
  await expect(callTool(router, { name: 'toString', arguments: {} })).rejects.toThrow('not handled');
  const listed = createConfidenceToolRouter(saying(''), { tools: [{ name: 'one', handler: () => 1 }] });
  expect(await resultOf(listed, {}, 'one')).toBe(1);
});

it('repeats a template', () => {
  const base = { coreTemplate: 'Q ${q}', endTemplate: { render: () => 'end' } };
  const render = (options) => createRepeatTwiceTemplateNode({ ...base, ...options }).render({ q: '${q}!' });
  expect(render({})).toBe(`${DISCLAIMER}\n\nQ \${q}!\n\nQ \${q}!\n\nend`);
  expect(render({ repeatCount: 0, includeDisclaimer: false, separator: '|' })).toBe('Q ${q}!|end');
  expect(createRepeatTwiceTemplateNode({ ...base, repeatCount: 3 }).nodes).toHaveLength(5);
  expect(() => render({ coreTemplate: undefined })).toThrow(
    'createRepeatTwiceTemplateNode requires coreTemplate.',
  );
  expect(() => render({ endTemplate: undefined })).toThrow(
    'createRepeatTwiceTemplateNode requires endTemplate.',
  );
});
