import { describe, expect, it } from 'vitest';
import { evaluate, grow, run } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import {
  answering,
  collect,
  depotOf,
  domainOf,
  numberIn,
  parcels,
  promptOf,
  protocolOf,
  service,
  tempStore,
  watched,
  wrongDepotOf,
} from '../support/parcels.ts';

const domain = domainOf(parcels(12));
/** No row of these domains is sealed at such a share. */
const unsealed = { protocol: protocolOf(), domain, sealed: 1e-9, store: false };
const voteOf = (max) => protocolOf(`vote(ahead: ${max}, max: ${max}, else: leader) { action ask }`);
const answerOne = async (options) => (await collect(run({ ...unsealed, input: parcels(1), ...options })))[0];

it('a cache kills sampling: a vote sees five draws, a rerun pays for none, a sixth vote for one', async () => {
  const model = scriptedModel([...'ABBBAB']);
  const options = { model, store: tempStore() };
  for (const [votes, paid] of [
    [5, 5],
    [5, 5],
    [6, 6],
  ]) {
    expect(
      await answerOne({ ...options, protocol: protocolOf(`poll { ${'action ask '.repeat(votes)} settle }`) }),
    ).toMatchObject({
      output: 'B',
      usage: { calls: votes },
    });
    expect(model.requests).toHaveLength(paid);
  }
});

it('correlated samples: voting is not selected, and the result says why', async () => {
  const model = watched({
    accuracy: ({ text }) => Number(numberIn(text) % 10 >= 3),
    wrong: ({ text }) => wrongDepotOf(text),
  });
  const result = await grow({ domain: domainOf(parcels(200)), models: [model], target: 0.8, store: false });
  expect(result).toMatchObject({ status: 'not_certified', perTask: { calls: 1 } });
  expect(result.explanation.join(' ')).toMatch(/Voting has a ceiling.*only repeat the error/);
});

it('truncated output: is flagged and billed, and never used', async () => {
  const { open } = await service((body) => ({
    text: numberIn(promptOf(body)) % 2 ? '<think>Let me' : depotOf(promptOf(body)),
    finish: 'length',
  }));
  const model = await open();
  expect(await evaluate({ ...unsealed, model })).toMatchObject({
    outcomes: { truncated: 12 },
    spent: { calls: 12 },
  });
  expect(await answerOne({ model, protocol: voteOf(3) })).toMatchObject({
    outcome: 'truncated',
    output: null,
    usage: { calls: 3 },
  });
});

it('reasoning is not taken for the answer', async () => {
  const model = scriptedModel(['<think>{"a":1}</think>\n```json\n{"a":2}\n```']);
  expect((await answerOne({ model })).output).toEqual({ a: 2 });
});

describe('brittle or loose matching', () => {
  const sixty = domainOf([{ text: 'parcel-0.', depot: 60 }]);

  it('lets spellings of one answer vote together, and pass', async () => {
    const model = scriptedModel(['60.0', '**60**', 'Answer: 60']);
    const protocol = protocolOf('vote(ahead: 3, max: 3) { action ask }');
    expect((await evaluate({ ...unsealed, domain: sixty, protocol, model })).correct).toBe(1);
  });

  it.each([
    ['60.0', 1],
    ['**60**', 1],
    ['Answer: 60', 1],
    ['160', 0],
    ['-60', 0],
    ['60.5', 0],
  ])('scores %s as %i', async (reply, correct) => {
    expect((await evaluate({ ...unsealed, domain: sixty, model: scriptedModel([reply]) })).correct).toBe(
      correct,
    );
  });
});

it('a low score is diagnosed: the right answer in the wrong format is counted apart, with examples', async () => {
  const model = answering((text) =>
    numberIn(text) < 8 ? `I would send it ${depotOf(text)} today.` : wrongDepotOf(text),
  );
  const { outcomes, failures } = await evaluate({ ...unsealed, model });
  expect(outcomes).toMatchObject({ correct: 0, malformed: 8, wrong: 4 });
  expect(failures).toContainEqual(
    expect.objectContaining({ outcome: 'malformed', output: expect.stringContaining('I would') }),
  );
});

describe('a broken judge is not scored as wrong', () => {
  const broken = { correct: 0, wrong: 0, verifier_error: 12 };

  it('when the verifier throws', async () => {
    const verifier = () => {
      throw new Error('out of order');
    };
    const result = await evaluate({
      ...unsealed,
      domain: domainOf(parcels(12), { verifier }),
      model: answering(),
    });
    expect(result).toMatchObject({ outcomes: broken, warnings: [expect.stringContaining('out of order')] });
  });

  it('when a judge replies nonsense', async () => {
    const verifier = { rules: [{ type: 'judge', model: 'judge', criterion: 'It is {{depot}}.' }] };
    const models = [scriptedModel(() => 'Bananas.', { name: 'judge' })];
    const result = await evaluate({
      ...unsealed,
      domain: domainOf(parcels(12), { verifier }),
      model: answering(),
      models,
    });
    expect(result.outcomes).toMatchObject(broken);
  });
});

describe('an optional feature is not assumed', () => {
  it('goes on without a temperature that is refused, and says so, also on a replay', async () => {
    const refusal = {
      status: 400,
      text: "Unsupported parameter: 'temperature' is not supported with this model.",
    };
    const { open, server } = await service((body) =>
      'temperature' in body ? refusal : depotOf(promptOf(body)),
    );
    const protocol = protocolOf('vote(ahead: 2, max: 3) { action ask }', 'temperature 0.7');
    const options = { ...unsealed, protocol, model: await open(), store: tempStore() };
    const expected = { correct: 12, warnings: [expect.stringContaining('temperature')] };
    expect(await evaluate(options)).toMatchObject(expected);
    expect(await evaluate(options)).toMatchObject({ ...expected, spent: { calls: 0 } });
    expect(server.requests.filter((body) => 'n' in body)).toEqual([]);
  });

  it('goes on without logprobs, and says so', async () => {
    const { open } = await service((body) => depotOf(promptOf(body)));
    const protocol = protocolOf('action ask', 'confidence logprob');
    const result = await evaluate({ ...unsealed, protocol, model: await open() });
    expect(result).toMatchObject({ correct: 12, warnings: [expect.stringMatching(/log.?prob/i)] });
  });
});
