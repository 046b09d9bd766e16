import { describe, expect, test } from 'vitest';
import { ProviderError, StoppedError } from '../../src/core/errors.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { run } from '../../src/operations/run.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { roleAsModel } from '../../src/roles/as-model.ts';
import { action, answer, asks, domainWith, ofLength, protocolOf } from './support.ts';

const count = action('count', 'on success: @n = @n + 1; @answer = @n');

test('a one-line protocol with a bare instruction runs, and the instance follows the instruction', async () => {
  const protocol = parseProtocol(
    '─── SYMBOLS ───\n@done : boolean = false\n\n─── ACTIONS ───\nsolve (action):\n  task "Solve"\n  on success: @done = true\n\n─── TREE ───\nroot = sequence { action solve }',
  );
  expect(await answer(protocol, ['42'])).toMatchObject({ text: '42', prompts: [['Solve\n\nQ: why']] });
});

test.each([
  [['x', 'x'], 'x', 2],
  [['x', 'y', 'z'], 'expert', 3],
  [['bad', 'bad'], 'expert', 3],
  [[ofLength('x', 201), 'x', 'x'], 'x', 3],
])('a cascade given %j answers %s', async (replies, text, calls) => {
  const protocol = protocolOf(
    'selector {\n sequence { vote(ahead: 2, max: 3) { action a }  check sound }\n action b\n}',
    [
      asks('a', 'flag tokens > 200', 'on success: @answer = result'),
      asks('b', 'model "big"', 'on success: @answer = result'),
    ],
  );
  expect(await answer(protocol, replies, { models: { big: ['expert'] } })).toMatchObject({ text, calls });
});

test.each([
  ['sequence { action a action a }', ['x', 'y'], 'y', 2],
  ['sequence { action a condition never action a }', ['x'], undefined, 1],
  ['selector { condition never action a action a }', ['x'], 'x', 1],
  ['sequence { action a optional { condition never } }', ['x'], 'x', 1],
  ['parallel { action a action a }', ['x', 'y'], 'y', 2],
  ['parallel { action a condition never }', ['x'], undefined, 1],
  ['parallel(need: 1) { action a sequence { action a check sound } }', ['x', 'bad'], 'x', 2],
  ['parallel { action count action count }', [], '1', 0],
  ['retry(max: 3) { action a check sound }', ['bad', 'x'], 'x', 2],
  ['retry(max: 2) { action a check sound }', ['bad', 'bad'], undefined, 2],
  ['loop(max: 3) { action count }', [], '3', 0],
  ['loop(max: 2, until: @n == 2) { action count }', [], '2', 0],
  ['loop(max: 2, until: @n == 3) { action count }', [], undefined, 0],
  ['loop(max: 3) { action a check sound }', ['bad'], undefined, 1],
  ['sequence { action count action a }', ['x'], '1', 1],
  ['selector { sequence { action a abstain } action a }', ['x'], undefined, 1],
  ['optional { condition never }', [], undefined, 0],
])('%s on %j gives %s', async (root, replies, text, calls) => {
  const outcome = text === undefined ? 'abstained' : 'answered';
  expect(await answer(protocolOf(root, [asks('a'), count]), replies)).toMatchObject({ outcome, text, calls });
});

test('a broken postcondition withholds the answer', async () => {
  const protocol = protocolOf('action a', undefined, '--- POSTCONDITIONS ---\nlen(result) < 3');
  expect((await answer(protocol, ['ok'])).text).toBe('ok');
  expect(await answer(protocol, ['long'])).toMatchObject({ outcome: 'abstained', text: undefined });
});

describe('actions', () => {
  const json = domainWith({ verifier: { rules: [{ type: 'is_object' }] } });

  test.each([
    ['', { text: 'x', finish: 'length' }, 'truncated'],
    ['', { text: 'x', finish: 'filtered' }, 'abstained'],
    ['', '<think>hm</think>', 'malformed'],
    ['', 'prose', 'malformed', json],
    ['flag format', 'prose', 'malformed', json],
    ['flag check', 'bad', 'abstained'],
    ['on success: @n = result', 'five', 'malformed'],
    ['on success: @n = result', ' 5 ', 'answered'],
  ])('with `%s`, the reply %j is %s', async (setting, reply, outcome, domain = undefined) => {
    expect((await answer(protocolOf('action a', [asks('a', setting)]), [reply], { domain })).outcome).toBe(
      outcome,
    );
  });

  test.each([['flag format'], ['on success: @answer = result; @n = result']])(
    'a reply that fails `%s` leaves nothing behind',
    async (setting) => {
      const protocol = protocolOf('sequence { action a optional { action b } }', [
        asks('a'),
        asks('b', setting),
      ]);
      expect((await answer(protocol, ['{}', 'prose'], { domain: json })).text).toBe('{}');
    },
  );

  test('`on failure` runs instead of `on success`', async () => {
    const a = asks('a', 'flag check', 'on success: @answer = 1', 'on failure: @answer = 2');
    expect((await answer(protocolOf('optional { action a }', [a]), ['bad'])).text).toBe('2');
  });

  test('settings reach the request', async () => {
    const domain = domainWith({ verifier: { rules: [{ type: 'one_of', values: ['x', 'y'] }] } });
    const a = asks('a', 'system "On {{text}}"', 'max tokens 9', 'temperature 0.5', 'constrain', 'repeat 2');
    const { requests, prompts } = await answer(protocolOf('action a', [a]), ['x'], { domain });
    expect(requests[0]).toMatchObject({ maxTokens: 9, temperature: 0.5, schema: { enum: ['x', 'y'] } });
    expect(requests[0].messages[0]).toEqual({ role: 'system', content: 'On why' });
    expect(prompts[0][1].match(/Q: why/g)).toHaveLength(2);
  });

  test.each([
    [asks('a', 'constrain'), 'no shape for answers'],
    [asks('a', 'examples 2'), 'Add an EXAMPLES section'],
    [asks('a', 'lessons 50'), 'asks for lessons'],
    [action('a', 'tool t'), 'there is no tool `t`'],
  ])('%j is refused before any call', async (definition, message) => {
    await expect(answer(protocolOf('action a', [definition]))).rejects.toThrow(message);
  });

  test('a tool gets the symbols and fields, and costs nothing', async () => {
    const tools = new Map([['add', async ({ symbols, fields }) => symbols.n + fields.text.length]]);
    const protocol = protocolOf('loop(max: 2) { action t }', [
      action('t', 'tool add', 'on success: @n = result'),
    ]);
    expect(await answer(protocol, [], { tools, symbols: { n: 10 } })).toMatchObject({ text: '16', calls: 0 });
  });

  test('a role stands as a model, at an unknown price', async () => {
    const agent = roleAsModel('agent', (prompt) => async () => ({ content: `re ${prompt}`, meta: {} }));
    const protocol = protocolOf('vote(max: 3) { action a }', [asks('a', 'model "agent"')]);
    expect(await answer(protocol, [], { models: { agent } })).toMatchObject({
      text: 're Q: why',
      cost: { calls: 2, usd: null },
    });
  });
});

describe('prompts', () => {
  const domain = domainWith({ taskTemplate: 'Sort it.\nQ: {{text}}' });
  const instance = { text: 'red fox' };
  const pool = `--- EXAMPLES ---
{"input": {"text": "blue whale"}, "answer": "sea"}
{"input": {"text": "red fox cub"}, "answer": "wood"}
{"input": {"text": "red ant"}, "answer": "hill"}
--- LESSONS ---
{"zone": "warning", "text": "A fox is no dog."}
{"zone": "golden", "text": "Whales swim."}`;

  test.each([
    ['examples 2', ['Sort it.\nQ: red ant', 'hill', 'Q: red fox cub', 'wood', 'Q: red fox']],
    ['examples 1 fixed', ['Sort it.\nQ: blue whale', 'sea', 'Q: red fox']],
    ['lessons 50', ['Sort it.\nLessons from earlier tasks:\n- Beware: A fox is no dog.\n\nQ: red fox']],
    ['lessons 1', ['Sort it.\nQ: red fox']],
  ])('with `%s`', async (setting, turns) => {
    const { prompts } = await answer(protocolOf('action a', [asks('a', setting)], pool), ['x'], {
      domain,
      instance,
    });
    expect(prompts).toEqual([turns]);
  });

  test('a retry shows the rejected answer and the critique, unless told not to', async () => {
    const retried = (options) =>
      answer(protocolOf(`sequence { retry(${options}) { action a check sound } action a }`), [
        'bad',
        'x',
        'y',
      ]);
    const repair = ['Q: why', 'bad', expect.stringContaining('Not that one.')];
    expect((await retried('max: 2')).prompts).toEqual([['Q: why'], repair, ['Q: why']]);
    expect((await retried('max: 2, critique: false')).prompts[1]).toEqual(['Q: why']);
  });

  test('a task can place the critique itself, inside a vote too', async () => {
    const protocol = protocolOf(
      'selector { sequence { action a check short } vote(ahead: 1, max: 1) { action b } }',
      [
        asks('a'),
        action('b', 'task "{{critique}} {{text}}"'),
        'short (check):\n require len(result) < 3\n critique "{{result}} is long."',
      ],
    );
    expect((await answer(protocol, ['four', 'x'])).prompts[1]).toEqual(['four is long. why']);
  });
});

describe('invariants', () => {
  test('no template, expression, check or critique reaches the answer key', async () => {
    const protocol = protocolOf('retry(max: 2) { action a check sound check leak }', [
      action('a', 'task "{{input}} {{input.key}} {{#text}}{{key}}{{/text}} {{critique}}"'),
      'leak (check):\n require input["k" + "ey"]\n critique "{{input}}{{#input}}{{key}}{{/input}}"',
    ]);
    const result = await answer(protocol, ['wrong', 'wrong']);
    expect(result.steps.filter(({ label }) => label === 'check sound').map(({ status }) => status)).toEqual([
      'success',
      'success',
    ]);
    expect(result.outcome).toBe('abstained');
    expect(JSON.stringify(result)).not.toContain('SECRET');
    await expect(answer(protocolOf('action a', [action('a', 'task "{{key}}"')]))).rejects.toThrow('can see');
  });

  test('what a model writes is never expanded', async () => {
    const text = '{{@n}} {{text}} {{#x}} $& @n';
    const protocol = protocolOf('sequence { action a retry(max: 2) { action b check sound } }', [
      asks('a', 'on success: @answer = result'),
      action('b', 'task "<{{@answer}}|{{result}}>"'),
    ]);
    expect((await answer(protocol, [text, 'x'])).prompts[1]).toEqual([`<${text}|${text}>`]);
  });

  const around = (body) => [
    `selector { ${body} action a }`,
    `sequence { optional { ${body} } action a }`,
    `retry(max: 2) { ${body} }`,
    `parallel(need: 1) { action a ${body} }`,
    `vote(ahead: 2, max: 5, else: leader) { action a ${body} }`,
    `best(of: 2) { action a ${body} }`,
  ];
  const down = new ProviderError('down', { retryable: false });
  const definitions = [asks('a'), asks('b', 'model "other"')];

  test.each(around('action b'))('a fault of the service ends %s', async (root) => {
    const result = await answer(protocolOf(root, definitions), () => 'x', { models: { other: [down, 'x'] } });
    expect(result).toMatchObject({ outcome: 'provider_error', text: undefined });
    expect(result.steps.find(({ label }) => label === 'action b').status).toBe('fault');
  });

  test.each(around('sequence { action a check sound }'))('a fault of the verifier ends %s', async (root) => {
    const broken = () => {
      throw new Error('broken');
    };
    const rules = [{ type: 'function', name: 'broken', runtime: true }];
    const domain = domainWith({ verifier: { rules } }, { broken });
    expect((await answer(protocolOf(root), () => 'x', { domain })).outcome).toBe('verifier_error');
  });

  test('a stop in any branch outranks a fault in an earlier one', async () => {
    const stop = new StoppedError('budget', 'spent');
    const protocol = protocolOf('parallel { action a action b }', definitions);
    await expect(answer(protocol, [down], { models: { other: [stop] } })).rejects.toBe(stop);
  });
});

describe('stopping', () => {
  test('cancelling makes no further call', async () => {
    const controller = new AbortController();
    let calls = 0;
    const reply = () => {
      calls++;
      controller.abort('enough');
      return 'bad';
    };
    const protocol = protocolOf('parallel { retry(max: 9) { action a check sound } action a }');
    await expect(answer(protocol, reply, { signal: controller.signal })).rejects.toBe('enough');
    expect(calls).toBe(1);
  });

  test('a timer can cancel nested loops that never wait', async () => {
    const protocol = protocolOf('loop(max: 100) { loop(max: 100) { loop(max: 100) { action count } } }', [
      count,
    ]);
    await expect(answer(protocol, [], { signal: AbortSignal.timeout(1) })).rejects.toThrow(/timeout/);
  });

  test('an attempt that outlasts `timeout` is aborted and made again', async () => {
    const signals = [];
    const model = scriptedModel((_, { signal }) =>
      signals.push(signal) === 1 ? new Promise(() => {}) : 'x',
    );
    const protocol = protocolOf('action a', [asks('a', 'timeout 20ms')]);
    const rows = [];
    for await (const row of run({
      protocol,
      domain: domainWith(),
      model,
      store: false,
      input: [{ text: 'why' }],
    }))
      rows.push(row);
    expect(rows).toMatchObject([{ outcome: 'answered', output: 'x' }]);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
  });
});

test('a trace lists every step in tree order, and time follows the slowest path', async () => {
  const protocol = protocolOf('selector { condition never sequence { vote(max: 3) { action a } action a } }');
  const { steps, ms } = await answer(
    protocol,
    [30, 10, 5].map((time) => ({ text: 'x', ms: time })),
  );
  expect(steps.map(({ node, depth, label, status, draw }) => [node, depth, label, status, draw])).toEqual([
    [0, 0, 'selector', 'success', undefined],
    [1, 1, 'condition never', 'failure', undefined],
    [2, 1, 'sequence', 'success', undefined],
    [3, 2, 'vote(ahead: 2, max: 3)', 'success', undefined],
    [4, 3, 'action a', 'success', 0],
    [4, 3, 'action a', 'success', 1],
    [5, 2, 'action a', 'success', 2],
  ]);
  expect(ms).toBe(35);
});
