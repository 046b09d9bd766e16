import { afterEach, describe, expect, test, vi } from 'vitest';
import { evaluate, parseProtocol } from '../../src/entry/index.ts';
import { createDomainFromSpec, createNurseryGrowTool } from '../../src/entry/nursery.ts';
import { adapterFromModel, callTool } from '../../src/entry/patterns.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { createTool } from '../../src/tools/frames/tool.ts';
import { colourSpec, colours, hintIn, proposerOf, RULE, solver, textOf } from '../grow/proposer-support.ts';
import { fenced, protocolWith, resultOf, SOLVE, serverOf, watch } from './support.ts';

afterEach(() => vi.unstubAllEnvs());

const domain = colourSpec({ rows: 70 });
const helpful = protocolWith(`${RULE}\n{{task}}`);
const learner = () =>
  proposerOf((prompt) => fenced('root = ???', protocolWith(`${hintIn(prompt)}\n{{task}}`)));
const harness = (options) =>
  createNurseryGrowTool({ domain, model: solver(), agentAdapter: learner(), ...options });

describe('harness mode', () => {
  test('learns from training failures, promotes, and stops when its patience ends', async () => {
    const agent = learner();
    const tool = harness({ agentAdapter: adapterFromModel(agent), patience: 2 });
    const { next, events } = watch(tool);
    tool.sink.write({ type: 'TOOL_CALL', content: {} });
    tool.sink.write({ type: 'TICK' });
    const { content } = await next('TOOL_RESULT');
    expect(content).toMatchObject({
      success: true,
      mode: 'harness',
      stopReason: 'patience',
      evidence: 'simulated',
    });
    expect(tool.getHistory().map(({ improved }) => improved)).toEqual([true, false, false]);
    expect([tool.getBestScore(), tool.getBestSpec()]).toEqual([
      content.best.score,
      expect.stringContaining(RULE),
    ]);
    expect([events()[0], events().at(-1)]).toEqual(['bt:tick', 'bt:tree_complete']);
    expect(textOf(agent.requests[1])).toMatch(/Round 1:.*gamma.*refused/s);

    const rows = colours({ rows: 70 });
    const { training } = await splitDomain(rows, {});
    const seen = agent.requests.flatMap((request) => textOf(request).match(/mark\d\w+/g) ?? []);
    expect(seen).not.toEqual([]);
    expect(training.map(({ task }) => task.fields.text)).toEqual(expect.arrayContaining(seen));
    const protocol = parseProtocol(tool.getBestSpec());
    expect(
      (await evaluate({ protocol, domain: rows, model: solver(), store: false, split: 'sealed' })).accuracy,
    ).toBe(1);

    const { steps, commits, runs } = tool.graph.toJSON();
    const labels = ['promote_best', 'record_stagnation', 'benchmark_protocols'].map(
      (name) => `action ${name}`,
    );
    expect(steps.map(({ label }) => label)).toEqual(expect.arrayContaining(labels));
    expect([commits.length, runs[0].status]).toEqual([2, 'complete']);
  });

  test.each([
    ['junk', () => 'Sure!'],
    ['cut-off text', () => ({ text: helpful, finish: 'length' })],
    ['another model', () => protocolWith(RULE, 'model "other"')],
    ['harm', () => protocolWith('{{task}}', 'flag tokens > 0', 'flag spike 3', 'temperature 0 then 1')],
  ])('keeps the starting protocol when the agent gives %s', async (_, reply) => {
    const agentAdapter = proposerOf(reply);
    const result = await resultOf(harness({ agentAdapter }));
    expect(result).toMatchObject({
      success: true,
      iterations: 3,
      stopReason: 'patience',
      best: { id: 'initial' },
    });
    expect(agentAdapter.requests).toHaveLength(3);
  });

  test.each(['maxIterations', 'maxImprovements'])('%s bounds the rounds', async (key) => {
    expect(await resultOf(harness({ [key]: 2 }))).toMatchObject({
      iterations: 2,
      stopReason: 'maxIterations',
    });
    expect(await resultOf(harness({ [key]: 2 }), { [key]: 1 })).toMatchObject({ iterations: 1 });
    expect(await resultOf(harness({ [key]: 0 }))).toMatchObject({
      success: false,
      error: expect.stringContaining('range'),
    });
  });

  test('makes its models with the factories', async () => {
    const createAdapter = vi.fn(async ({ role }) => (role === 'agent' ? learner() : solver()));
    const options = { domain, maxIterations: 1, adapterConfig: { region: 'x' } };
    expect((await resultOf(createNurseryGrowTool({ ...options, createAdapter }))).bestSpec).toContain(RULE);
    expect(createAdapter).toHaveBeenCalledWith({ role: 'evaluator', model: 'deepseek-v4-pro', region: 'x' });
    const factories = { agentFactory: learner, evaluatorFactory: () => solver() };
    expect((await resultOf(createNurseryGrowTool({ ...options, ...factories }))).bestSpec).toContain(RULE);
  });

  test.each([
    ['quorumAdapter', { accepted: false }],
    ['redflagAdapter', { flagged: true, reason: 'no' }],
  ])('%s can stop a promotion', async (key, answer) => {
    const call = vi.fn(() => answer);
    const result = await resultOf(harness({ maxIterations: 1, [key]: createTool({ name: key, call }) }));
    expect(result.best.id).toBe('initial');
    expect(JSON.stringify(call.mock.calls[0][0])).toContain(RULE);
  });

  test.each(['CANCEL', 'ABORT'])('%s ends a run, and the tool stays usable', async (type) => {
    let stops = 1;
    const tool = harness({
      maxIterations: 1,
      agentAdapter: proposerOf(() => {
        if (stops-- > 0) tool.sink.write({ type });
        return helpful;
      }),
    });
    const { next, frames } = watch(tool);
    tool.sink.write({ type: 'TOOL_CALL', content: {} });
    expect(await next('END')).toMatchObject({ cancelled: true });
    expect(frames.filter((frame) => frame.type === 'TOOL_RESULT')).toEqual([]);
    expect((await resultOf(tool)).bestSpec).toContain(RULE);
    expect(tool.graph.toJSON().runs.map(({ status }) => status)).toEqual(['cancelled', 'complete']);
  });

  test.each([
    ['bt:error', { budget: { calls: 20 } }, 'is reached'],
    [
      'bt:tree_failed',
      { spec: '--- ACTIONS ---\nno (condition):\nwhen false\n--- TREE ---\nroot = condition no' },
      'not true',
    ],
  ])('reports %s', async (event, options, reason) => {
    const tool = harness(options);
    const { next, events } = watch(tool);
    tool.sink.write({ type: 'TOOL_CALL', content: {} });
    expect((await next('TOOL_RESULT')).content).toMatchObject({
      success: false,
      error: expect.stringContaining(reason),
    });
    expect(events().at(-1)).toBe(event);
  });
});

describe('static mode', () => {
  test('finds that a vote helps a model whose errors scatter', async () => {
    const model = solver({ accuracy: 0.7, wrong: undefined });
    const result = await resultOf(createNurseryGrowTool({ domain, model, maxIterations: 2 }));
    expect(result.bestSpec).toContain('vote(');
    expect(result.best.economics.avgVotes).toBeGreaterThan(2);
    expect(result.best.economics.expectedGain).toBeGreaterThan(0.1);
  });

  test('with no key says so, and labels its figures as declared', async () => {
    const debug = vi.spyOn(console, 'error').mockImplementation(() => {});
    const result = await resultOf(createNurseryGrowTool({ domain, debug: true }));
    expect(result).toMatchObject({
      success: true,
      evidence: 'declared',
      best: { evidence: 'declared' },
      spent: { calls: 0 },
    });
    expect(result.warnings[0]).toContain('no model to measure with');
    expect(debug).toHaveBeenCalledWith(expect.stringContaining('bt:tree_complete'));
    debug.mockRestore();
  });

  test.each([
    [undefined, 'deepseek:deepseek-v4-pro'],
    ['deepseek-chat', 'deepseek:deepseek-chat'],
    ['ft:gpt-4o:mine', 'openai:ft:gpt-4o:mine'],
  ])('with a key, the model %s is %s', async (model, name) => {
    const seen = new Set();
    const server = await serverOf((_, { request }) => {
      seen.add(`${request.url.split('/')[2]} ${request.headers.authorization}`);
      return 'red';
    });
    vi.stubEnv('DEEPSEEK_BASE_URL', `${server.url}/deepseek`);
    vi.stubEnv('OPENAI_BASE_URL', `${server.url}/openai`);
    const tool = createNurseryGrowTool({
      domain,
      model,
      apiKey: 'k-secret',
      maxIterations: 1,
      instances: 16,
      budget: { calls: 12 },
    });
    const result = await resultOf(tool);
    expect(result.bestSpec).toContain(`model "${name}"`);
    expect([...seen]).toEqual([`${name.split(':')[0]} Bearer k-secret`]);
    expect(JSON.stringify([result, tool.graph])).not.toContain('k-secret');
  });

  test('reads the address from `adapterConfig`, as the FLEX tool does', async () => {
    const [usual, given] = [await serverOf(() => 'red'), await serverOf(() => 'red')];
    vi.stubEnv('DEEPSEEK_BASE_URL', usual.url);
    const access = { apiKey: 'k', adapterConfig: { baseUrl: given.url } };
    await resultOf(createNurseryGrowTool({ domain, ...access, budget: { calls: 1 } }));
    expect([usual.requests.length, given.requests.length]).toEqual([0, 1]);
  });

  test('measures a domain that leaves its instances to the default generator', async () => {
    const model = proposerOf(() => '{}');
    const domainSpec = {
      taskTemplate: 'Describe planet {{seed}}',
      verifier: { rules: [{ type: 'json_parse' }] },
    };
    const result = await resultOf(
      createNurseryGrowTool({ domainSpec, model, instances: 24, maxIterations: 1 }),
    );
    expect(result).toMatchObject({ warnings: [], best: { economics: { predictedP1: 1 } } });
    expect(textOf(model.requests[0])).toMatch(/planet \d+/);
  });

  test.each([
    [{ taskTemplate: 'Invent a planet' }, 'Invent a planet', []],
    [
      { taskTemplate: 'Invent a {{kind}}', instanceGenerator: { parameters: { kind: 'moon' } } },
      'Invent a moon',
      [],
    ],
    [{ taskTemplate: 'Invent: {{task}}' }, 'Invent:', [expect.stringContaining('leaves {{task}} blank')]],
    [{}, '', [expect.stringContaining('leaves {{task}} blank')]],
  ])('measures %j on the default generator too', async (parts, prompt, warnings) => {
    const model = proposerOf(() => '{}');
    const domainSpec = { ...parts, verifier: { rules: [{ type: 'json_parse' }] } };
    const result = await resultOf(
      createNurseryGrowTool({ domainSpec, model, instances: 40, maxIterations: 1 }),
    );
    expect(result).toMatchObject({ warnings, best: { economics: { predictedP1: 1 } } });
    expect(result.instances).toBeGreaterThan(8);
    expect(textOf(model.requests[0]).trim()).toBe(prompt);
  });

  test('keeps the functions that a domain object was made with', async () => {
    const spec = { ...domain, verifier: { rules: [{ type: 'function', name: 'same' }] } };
    const made = createDomainFromSpec(spec, {
      jsEscapeHatch: { same: (output, { colour }) => output === colour },
    });
    const result = await resultOf(
      createNurseryGrowTool({ domain: made, model: solver(), seeds: [helpful], maxIterations: 1 }),
    );
    expect(result.best.economics.predictedP1).toBe(1);
  });
});

test('the five tools make a round by hand, and the benchmark measures', async () => {
  const model = solver();
  const call = vi.fn(model.call);
  const tool = createNurseryGrowTool({ domain, model: { ...model, call }, initialSpec: SOLVE });
  const use = (name, args) => resultOf(tool.tools[name], args);
  expect(await use('nrs_propose', { spec: fenced(helpful, protocolWith('{{colour}}')) })).toMatchObject({
    stored: true,
  });
  expect((await use('nrs_validate')).results.map(({ valid }) => valid)).toEqual([true, false]);
  expect(call).not.toHaveBeenCalled();

  const [{ rows, metrics, ...rest }] = (await use('nrs_benchmark')).results;
  expect(Object.keys(rest)).toEqual(['id', 'tokenEconomics', 'oracle']);
  expect(call).toHaveBeenCalledTimes(2 * rows);
  const asked = call.mock.calls.slice(0, rows).map(([, { instance }]) => instance.fields.n);
  expect(metrics).toMatchObject({ p0: asked.filter((n) => n % 3 !== 0).length / rows, p1: 1 });
  expect(await use('nrs_score')).toMatchObject({ scored: true, improved: true });
  expect(await use('nrs_read')).toMatchObject({ iteration: 1, bestSpec: expect.stringContaining(RULE) });
  await tool.close();
});

test('steps after a run go on from its best protocol', async () => {
  const tool = harness({ maxIterations: 1 });
  const { bestSpec } = await resultOf(tool);
  await resultOf(tool.tools.nrs_propose, { spec: SOLVE });
  expect(tool.getBestSpec()).toBe(bestSpec);
  expect(await resultOf(tool.tools.nrs_score)).toMatchObject({ scored: true, improved: false });
  expect(tool.getBestSpec()).toContain(RULE);
  await tool.close();
});

test.each([
  [{ redflagAdapter: () => ({ flagged: true }) }, {}, /^redflagAdapter: this is no tool/],
  [{ initialSpec: parseProtocol(SOLVE) }, {}, /^initialSpec: this is no text/],
  [{ agentAdapter: undefined, agentFactory: learner() }, {}, /^agentFactory: this is no function/],
  [{ model: 'opnai:x' }, {}, /Did you mean `openai`/],
  [{}, { name: 'nrs_prpose', arguments: {} }, /Did you mean `nrs_propose`/],
])('refuses mistake %# before it calls a model', async (options, content, message) => {
  const model = proposerOf(() => 'red');
  const result = await resultOf(harness({ model, ...options }), content);
  expect([result, model.requests]).toEqual([{ success: false, error: expect.stringMatching(message) }, []]);
});

describe('the budget', () => {
  test('is refused under another name', () => {
    expect(() => harness({ budgetCalls: 5 })).toThrow(/^budgetCalls: there is no such option. Give `budget`/);
  });

  test.each([
    [{ budget: 0.5 }, {}],
    [{ budget: { call: 5 } }, {}],
    [{}, { budget: { calls: 5 } }],
  ])('is refused before any call, with the options %j and the arguments %j', async (options, args) => {
    const model = proposerOf(() => 'red');
    const result = callTool(harness({ model, agentAdapter: model, ...options }), args);
    await expect(result).rejects.toMatchObject({
      name: 'InputError',
      message: expect.stringMatching(/budget/),
    });
    expect(model.requests).toEqual([]);
  });

  test.each([{}, { agentAdapter: undefined }])('rejects `callTool` as a stop when spent', async (mode) => {
    const result = callTool(harness({ budget: { calls: 5 }, ...mode }));
    await expect(result).rejects.toMatchObject({ name: 'StoppedError', reason: 'budget' });
  });
});

test('one model object may play both roles', async () => {
  const model = solver();
  const result = await resultOf(
    createNurseryGrowTool({ domain, createAdapter: () => model, maxIterations: 1 }),
  );
  expect(result).toMatchObject({ success: true, mode: 'harness' });
});
