import { afterEach, describe, expect, test, vi } from 'vitest';
import { grow } from '../../src/entry/index.ts';
import {
  buildBtHarnessFeedbackPrompt,
  buildBtHarnessSystemPrompt,
  buildDomainContextForPrompt,
  createDomainFromSpec,
  createExecutionGraph,
  createHanoiSpec,
  createNurseryGrowTool,
  createNurseryTool,
  growProtocol,
  scoreProtocolCandidate,
} from '../../src/entry/nursery.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { colourSpec, colours, solver } from '../grow/proposer-support.ts';
import { scratch } from '../support/cli.ts';
import { protocolWith, resultOf, SOLVE, serverOf, watch } from './support.ts';

afterEach(() => vi.unstubAllEnvs());

const doubling = {
  name: 'doubling',
  taskTemplate: 'Double {{n}}',
  instanceGenerator: (seed) => ({ n: seed % 40, twice: 2 * (seed % 40) }),
  verifier: { type: 'composite', rules: [{ type: 'number', fieldRef: 'twice' }] },
};

test('the synopsis runs', async () => {
  const server = await serverOf(({ messages }) =>
    String(messages.length > 1 ? 2 * Number(/\d+/.exec(messages.at(-1).content)) : -1),
  );
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  const [myDomainSpec, myGraph, baseSpec] = [doubling, createExecutionGraph(), SOLVE];

  const domain = createDomainFromSpec(myDomainSpec);
  const instances = domain.generateInstances(50, 42);
  const result = growProtocol({
    domain: myDomainSpec,
    seeds: [{ id: 'test', name: 'Test protocol', spec: SOLVE, metrics: { p0: 0.7, c: 0.2, gamma: 0.02 } }],
    scoringProfile: { objectiveWeights: { validRate: 5.0, costEfficiency: 4.0 } },
  });
  const tool = createNurseryTool({ executionGraph: myGraph });
  tool.sink.write({ type: 'TOOL_CALL', content: { requirement: 'Build a microstep verifier protocol' } });
  const growTool = createNurseryGrowTool({
    apiKey: process.env.OPENAI_API_KEY,
    model: 'gpt-4o',
    domain,
    initialSpec: baseSpec,
    maxImprovements: 10,
    patience: 3,
  });
  growTool.sink.write({ type: 'TOOL_CALL', content: {} });

  expect(instances).toHaveLength(50);
  expect(result).toMatchObject({ success: true, best: { id: 'test', valid: true }, evidence: 'declared' });
  expect(watch(tool).frames).toMatchObject([
    { type: 'TOOL_RESULT', content: { best: { valid: true } } },
    { type: 'END' },
  ]);
  expect(myGraph.toJSON().runs).toMatchObject([{ requirement: 'Build a microstep verifier protocol' }]);
  const { content } = await watch(growTool).next('TOOL_RESULT');
  expect(content).toMatchObject({ success: true, mode: 'static', evidence: 'measured' });
  expect(content.best.economics).toMatchObject({ p0: 0, predictedP1: 1 });
  expect(growTool.getBestSpec()).toContain('examples');
  expect(content.spent.calls).toBe(server.requests.length);
  expect(server.requests[0].model).toBe('gpt-4o');
});

describe('the error table', () => {
  test.each([
    ['nrs_propose', { stored: false, error: 'Missing spec text' }],
    ['nrs_benchmark', { benchmarked: false, error: 'No valid candidate' }],
    ['nrs_score', { scored: false, error: 'No candidate to score' }],
  ])('%s with nothing to work on', async (name, answer) => {
    const tool = createNurseryGrowTool();
    expect(await resultOf(tool.tools[name])).toEqual(answer);
    expect(await resultOf(tool, { name, arguments: {} })).toEqual(answer);
  });

  test('already running', async () => {
    const tool = createNurseryGrowTool({
      agentAdapter: async () => ({ text: SOLVE, finish: 'stop', usage: null }),
    });
    const { frames, next } = watch(tool);
    for (const _ of [1, 2]) tool.sink.write({ type: 'TOOL_CALL', content: {} });
    expect(frames).toMatchObject([{ type: 'ERROR', message: 'nursery already running' }]);
    expect((await next('TOOL_RESULT')).content.success).toBe(true);
  });

  test('an invalid harness gives its errors, joined', () => {
    const agentAdapter = vi.fn();
    const tool = createNurseryGrowTool({
      agentAdapter,
      spec: 'nonsense',
      initialSpec: '--- TREE ---\nroot = action b',
    });
    const { frames } = watch(tool);
    tool.sink.write({ type: 'TOOL_CALL', content: {} });
    expect(frames[0]).toMatchObject({
      type: 'ERROR',
      message: expect.stringMatching(/^spec.*; initialSpec.*no action `b`/s),
    });
    expect(agentAdapter).not.toHaveBeenCalled();
  });

  test.each([
    ['does not parse', { verifier: { rules: [{ type: 'nonsense' }] } }, 'nonsense'],
    ['throws', { ...doubling, instanceGenerator: () => JSON.parse('{') }, 'JSON'],
  ])('a domain that %s leaves the tool alive, with no instances', async (_, domainSpec, reason) => {
    const result = await resultOf(createNurseryGrowTool({ domainSpec, model: solver(), initialSpec: SOLVE }));
    expect(result).toMatchObject({
      success: true,
      instances: 0,
      evidence: 'declared',
      bestSpec: SOLVE,
      spent: { calls: 0 },
    });
    expect(result.warnings[0]).toMatch(new RegExp(`did not load.*${reason}`, 's'));
  });

  test.each([
    [{ type: 'function', name: 'absent' }, 'MISSING_FUNCTION'],
    [{ type: 'code_exec', codeField: 'code', tests: [{ input: 1, expected: 1 }] }, 'TEST_ERROR'],
  ])('the rule %j fails with %s', (rule, code) => {
    const domain = createDomainFromSpec({ verifier: { type: 'composite', rules: [rule] } });
    expect(domain.verify({ code: 'function (' }, {})).toMatchObject({ passed: false, code });
  });

  test('an exception in growProtocol is a result', async () => {
    const result = await resultOf(createNurseryTool(), { candidates: 7 });
    expect(result).toEqual({ success: false, error: expect.stringContaining('candidates: it is no array') });
  });
});

describe('growProtocol', () => {
  const peeking = { id: 'peeking', spec: protocolWith('{{twice}}'), metrics: { c: 1 } };
  const good = { id: 'good', spec: SOLVE, metrics: { c: 0.5 } };

  test.each([
    ['domain', 'seeds'],
    ['domainSpec', 'candidates'],
  ])('ranks, checks against the %s, takes %s, and records it all', (domainKey, listKey) => {
    const executionGraph = createExecutionGraph();
    const options = { [domainKey]: doubling, [listKey]: [peeking, good], initialSpec: SOLVE };
    const result = growProtocol({ ...options, executionGraph, runId: 'r' });
    expect(result.candidates.map(({ id, valid }) => `${id} ${valid}`)).toEqual([
      'good true',
      'initial true',
      'peeking false',
    ]);
    const graph = JSON.parse(JSON.stringify(executionGraph));
    expect(Object.values(graph).map(({ length }) => length)).toEqual([1, 1, 3, 3, 1, 1]);
    expect(graph.commits).toEqual([{ runId: 'r', candidateId: 'good', spec: SOLVE }]);
  });

  test('adds the seeds only when asked, and only in place of candidates', () => {
    expect(growProtocol()).toMatchObject({
      best: null,
      warnings: [expect.stringContaining('nothing to score')],
    });
    expect(growProtocol({ includeDefaultSeeds: true }).candidates).toHaveLength(2);
    expect(growProtocol({ includeDefaultSeeds: true, candidates: [good] }).candidates).toHaveLength(1);
  });
});

test.each([createNurseryTool, createNurseryGrowTool])('%o describes itself', (create) => {
  const tool = create({ name: 'mine' });
  const { frames } = watch(tool);
  tool.sink.write({ type: 'DESCRIBE' });
  expect(frames).toMatchObject([
    { type: 'DESCRIPTION', content: { name: 'nursery', schema: { type: 'object' } } },
  ]);
  expect([tool.name, tool._toolName, create().name]).toEqual(['mine', 'nursery', null]);
});

test("the graph shows a store's searches beside the nursery's runs", async () => {
  const store = scratch();
  const models = [solver({ knows: () => true })];
  const { text } = await grow({ domain: colours({ rows: 80 }), models, target: 0.8, store });
  const tool = createNurseryTool({ executionGraphOptions: { store } });
  await resultOf(tool, { initialSpec: SOLVE });
  tool.graph.close();
  const graph = createExecutionGraph({ store });
  const { runs, steps, commits, verifications } = graph.toJSON();
  graph.close();
  expect(runs.map(({ kind }) => kind)).toEqual(['grow', 'nursery']);
  expect(Object.keys(runs[0])).toEqual(['domain', 'status', 'evidence', 'id', 'kind']);
  expect(commits.map(({ spec }) => spec)).toEqual([text, SOLVE]);
  expect(steps[0]).toMatchObject({ runId: runs[0].id, model: 'solver', correct: true });
  expect(verifications.find(({ certificate }) => certificate).certificate.certified).toBe(true);
});

test('neither a wrong kind of entry nor a call can spoil the graph', async () => {
  const tool = createNurseryTool();
  tool.graph.recordRun('mine', { note: 'kept' });
  expect(() => tool.graph.record('mine', 'step', {})).toThrow('Did you mean `steps`');
  await resultOf(tool, { runId: 'mine' });
  expect(tool.graph.toJSON().runs[0]).toEqual({ id: 'mine', kind: 'nursery', note: 'kept' });
});

describe('the prompt builders', () => {
  test('describe a domain with no answer key and no sealed row', async () => {
    const spec = { ...colourSpec({ rows: 40 }), slices: { small: 'n < 9' } };
    const context = buildDomainContextForPrompt(spec);
    const { sealed } = await splitDomain(colours({ rows: 40 }), {});
    expect(context).toMatch(/Domain: colours.*Task template.*equals.*small \(n < 9\).*Example task.*mark/s);
    expect(context).not.toMatch(/blue|red/);
    expect(sealed.filter(({ task }) => context.includes(task.fields.text))).toEqual([]);
    expect(buildDomainContextForPrompt({ name: 'broken', verifier: 7 })).toMatch(/broken.*no example tasks/s);
  });

  test('give the language, the patterns, the tools and the scoring', () => {
    const prompt = buildBtHarnessSystemPrompt({ domainSpec: createHanoiSpec(), requirement: 'Be cheap' });
    expect(prompt).toMatch(
      /Be cheap.*hanoi.*Example task.*--- TREE ---.*vote: .*nrs_benchmark.*gamma.*3-5 diverse/s,
    );
  });

  test('give each score, c and gamma, and what to change', () => {
    const harmful = scoreProtocolCandidate({ name: 'harmful', spec: SOLVE, metrics: { c: 0.1, gamma: 0.3 } });
    const history = [{ candidates: [harmful, scoreProtocolCandidate({ spec: 'x' })] }];
    const prompt = buildBtHarnessFeedbackPrompt(history, 42, SOLVE, 'CONTEXT', ['vote']);
    expect(prompt).toMatch(
      /CONTEXT.*vote.*harmful: score \d+, c 10.0%, gamma 30.0%.*refused.*42.*action solve.*Lower gamma/s,
    );
    expect(buildBtHarnessFeedbackPrompt()).toContain('Raise c');
  });
});

test('a predicate can speak of each entry of a list', () => {
  const rules = [{ type: 'predicate', predicate: 'xs.every(x => x > 0)' }];
  const { verify } = createDomainFromSpec({ verifier: { type: 'composite', rules } });
  expect([{ xs: [1, 2] }, { xs: [1, 0] }, {}].map((output) => verify(output).passed)).toEqual([
    true,
    false,
    false,
  ]);
});
