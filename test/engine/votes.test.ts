import { describe, expect, test } from 'vitest';
import { answer, asks, domainWith, ofLength, protocolOf } from './support.ts';

const vote = (options, ...settings) => protocolOf(`vote(${options}) { action a }`, [asks('a', ...settings)]);

describe('votes', () => {
  test.each([
    ['ahead: 2, max: 9', 'x X.', 'x'],
    ['ahead: 2, max: 9', 'x y y y', 'y'],
    ['ahead: 3, max: 9', 'x y x z x x', 'x'],
    ['ahead: 2, max: 3', 'x y', undefined],
    ['ahead: 2, max: 4', 'x y x y', undefined],
    ['ahead: 2, max: 2, else: leader', 'x y', 'x'],
    ['ahead: 9, max: 5, else: leader', 'x x x', 'x'],
    ['ahead: 2, max: 9', 'bad bad x x', 'x'],
  ])('vote(%s) draws exactly %s', async (options, script, text) => {
    const replies = script.split(' ');
    expect(await answer(vote(options, 'flag check'), replies)).toMatchObject({ text, calls: replies.length });
  });

  test('draws side by side only what the margin still needs', async () => {
    const replies = ['x', 'x', 'y', 'x', 'x'].map((text) => ({ text, ms: 100 }));
    expect(await answer(vote('ahead: 3, max: 9'), replies)).toMatchObject({ calls: 5, ms: 200 });
  });

  test('children take turns, across models and with their weights', async () => {
    const protocol = protocolOf('vote(ahead: 2, max: 6) { action a action b }', [
      asks('a'),
      asks('b', 'model "big"', 'weight 3'),
    ]);
    expect(await answer(protocol, ['x'], { models: { big: ['y'] } })).toMatchObject({ text: 'y', calls: 2 });
  });

  test('rounding in weights costs no extra draw', async () => {
    expect((await answer(vote('ahead: 2.1, max: 9', 'weight 0.7'), () => 'x')).calls).toBe(3);
  });

  test.each(['{"toString": 1}', '"1e999"', '-5', '"much"'])(
    'a weight of %s counts for nothing',
    async (weight) => {
      const result = await answer(vote('ahead: 1, max: 2', 'weight result.w'), [
        `{"w": ${weight}}`,
        '{"w": 1}',
      ]);
      expect(result.answer.value).toEqual({ w: 1 });
    },
  );

  test('a spike in length is discarded', async () => {
    const replies = [ofLength('y', 31), ofLength('x', 10), ofLength('x', 10)];
    expect(await answer(vote('ahead: 2, max: 3', 'flag spike 3'), replies)).toMatchObject({ text: 'x' });
    expect(await answer(vote('ahead: 2, max: 3', 'flag spike 4'), replies)).toMatchObject({
      text: undefined,
    });
  });

  test('the first draw has its own temperature, and each temperature its own numbers', async () => {
    const { requests, steps } = await answer(vote('ahead: 3, max: 3', 'temperature 0 then 0.1'), () => 'x');
    expect(requests.map(({ temperature }) => temperature)).toEqual([0, 0.1, 0.1]);
    expect(steps.slice(1).map(({ draw }) => draw)).toEqual([0, 0, 1]);
  });

  test('when every ballot is cut off, so is the outcome', async () => {
    const result = await answer(vote('max: 3'), () => ({ text: 'x', finish: 'length' }));
    expect(result.outcome).toBe('truncated');
  });

  test('by field, the winner can be an answer that no draw gave', async () => {
    const domain = domainWith({ verifier: { rules: [{ type: 'is_object' }] } });
    const replies = ['{"a":1,"b":1,"c":0}', '{"a":1,"b":0,"c":1,"__proto__":2}', '{"a":0,"b":1,"c":1}'];
    const protocol = vote('max: 3, else: leader, by: field', 'on success: @answer = result');
    expect((await answer(protocol, replies, { domain })).text).toBe('{"a":1,"b":1,"c":1}');
  });

  test("only the winner's assignments stand", async () => {
    const protocol = protocolOf(
      'vote(max: 9) { action a }',
      [asks('a', 'on success: @n = @n + result')],
      '--- POSTCONDITIONS ---\n@n == 7',
    );
    expect((await answer(protocol, ['5', '7', '7', '7'])).text).toBe('7');
  });
});

test.each([
  [[ofLength('x', 1)], 'x'],
  [[ofLength('x', 9), 'x'], 'x'],
  [[ofLength('x', 9), 'y', 'y', 'y'], 'y'],
  [[ofLength('x', 9), 'y', 'z'], undefined],
])('a poll keeps one tally through its stages: %j', async (replies, text) => {
  const protocol = protocolOf(`poll {
    action a
    settle when tokens < 5
    action a
    settle when lead >= 2 && total == votes
    vote(ahead: 2, max: 2) { action a }
  }`);
  const script = replies.at(-1) === 'z' ? [...replies, 'w'] : replies;
  expect(await answer(protocol, script)).toMatchObject({ text, calls: script.length });
});

describe('best of n', () => {
  const best = (by) => protocolOf(`best(of: 3, by: ${by}, judge: "judge") { action a }`);

  test('by ranking, the judge sees each distinct answer once', async () => {
    const judge = ({ messages }) => /ID (\w+): y/.exec(messages[0].content)[1];
    expect(await answer(best('ranking'), ['x', 'X', 'y'], { models: { judge } })).toMatchObject({
      text: 'y',
      calls: 4,
    });
    expect(await answer(best('ranking'), ['x', 'x', 'x'])).toMatchObject({ text: 'x', calls: 3 });
  });

  test('by tournament, a liking for one side decides nothing', async () => {
    const fair = ({ messages }) => (messages[0].content.includes('LEFT:\ny') ? 'LEFT' : 'RIGHT');
    expect(await answer(best('tournament'), ['x', 'y', 'z'], { models: { judge: fair } })).toMatchObject({
      text: 'y',
      calls: 7,
    });
    expect(
      (await answer(best('tournament'), ['x', 'y', 'z'], { models: { judge: () => 'RIGHT' } })).text,
    ).toBe('x');
  });

  test.each(['ranking', 'tournament'])(
    'by %s, the first answer stands if the judge talks nonsense',
    async (by) => {
      expect((await answer(best(by), ['x', 'y', 'z'], { models: { judge: () => 'hm' } })).text).toBe('x');
    },
  );

  test('by confidence', async () => {
    const protocol = protocolOf('best(of: 3, by: confidence) { action a }', [asks('a', 'confidence verbal')]);
    const model = ({ messages }, { draw }) =>
      /answer: (\S+)\n/.exec(messages[0].content)?.[1] ?? ['0.2', '0.9', '0.5'][draw];
    expect(await answer(protocol, model)).toMatchObject({ text: '0.9', confidence: 0.9, calls: 6 });
  });
});

test.each([
  ['ptrue', ['x', 'A'], 'x'],
  ['psufficient', ['x', 'B'], 'expert'],
  ['verbal', ['x', '0.85'], 'x'],
  ['verbal', ['x', 'no idea'], 'expert'],
  ['logprob', [{ text: 'x', logprobs: [{ token: 'x', logprob: -0.1, top: [] }] }], 'x'],
  ['logprob', [{ text: 'x', logprobs: [{ token: 'x', logprob: -1, top: [] }] }], 'expert'],
])('a gate on %s confidence, given %j, answers %s', async (mode, replies, text) => {
  const protocol = protocolOf('selector { sequence { action a condition sure } action b }', [
    asks('a', `confidence ${mode}`),
    asks('b', 'model "big"'),
    'sure (condition):\n when confidence >= 0.8',
  ]);
  expect((await answer(protocol, replies, { models: { big: ['expert'] } })).text).toBe(text);
});
