import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { evaluate, grow, parseProtocol } from '../../src/entry/index.ts';
import {
  DEFAULT_PACKAGE_ROLES,
  DEFAULT_SCORING_PROFILE,
  defaultProtocolSeeds,
  scoreProtocolCandidate,
  summarizePackageInventory,
} from '../../src/entry/nursery.ts';
import { printProtocol } from '../../src/protocol/print.ts';
import { colours, solver } from '../grow/proposer-support.ts';
import { protocolWith, SOLVE } from './support.ts';

const runs = { seed: 6, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) };
const share = fc.double({ min: 0, max: 1, noNaN: true });
const figure = fc.oneof(
  { weight: 4, arbitrary: share },
  fc.nat(5000),
  fc.double(),
  fc.constantFrom(null, '0.5', Infinity),
);
const some = (shape) => fc.record(shape, { requiredKeys: [] });
const figures = (...names) => some(Object.fromEntries(names.map((name) => [name, figure])));
const declared = some({
  metrics: fc
    .tuple(
      figures('p0', 'p1', 'c', 'gamma', 'validRate', 'avgVotes'),
      some({ counts: figures('n00', 'n01', 'n10', 'n11') }),
    )
    .map(([a, b]) => ({ ...a, ...b })),
  tokenEconomics: figures('inputTokens', 'outputTokens', 'inputCostPer1M', 'outputCostPer1M', 'costUsd'),
  uncertainty: figures('consistency', 'uncertainty', 'confidence', 'samples'),
  selfImproving: figures('learnedGain', 'diversity', 'judgeAgreement', 'exampleQuality'),
  temperature: figures('useTemperatureVariation', 'firstVoteTemperature', 'subsequentTemperature'),
  redflag: figures('hasTokenLimit', 'maxTokens', 'tokenSpikeThreshold', 'trackCollisions'),
  oracle: figures('pOracle', 'pSelected'),
  decomposition: figures('modes', 'parallelism'),
  embedding: fc.array(fc.double(), { minLength: 2, maxLength: 2 }),
});
const { objectiveWeights, ...factors } = DEFAULT_SCORING_PROFILE;
const weightsFor = (defaults) => some(Object.fromEntries(Object.keys(defaults).map((name) => [name, share])));
const contexts = fc
  .tuple(weightsFor(factors), weightsFor(objectiveWeights), figure)
  .map(([rest, objectiveWeights, baselineAccuracy]) => ({
    scoringProfile: { ...rest, objectiveWeights },
    baselineAccuracy,
    baselineEmbedding: [1, 0],
  }));
const score = (candidate, context) => scoreProtocolCandidate({ spec: SOLVE, ...candidate }, context);

describe('for any declared figures', () => {
  test('every number is finite', () => {
    fc.assert(
      fc.property(declared, contexts, (candidate, context) => {
        const { economics, objectiveValues, ...scored } = score(candidate, context);
        const rest = Object.values({ ...economics, tokenCostUsd: economics.tokenCostUsd ?? 0 });
        expect([scored.score, scored.tScore, scored.econScore, ...rest].every(Number.isFinite)).toBe(true);
        expect(objectiveValues.every((value) => value >= 0 && value <= 1)).toBe(true);
      }),
      runs,
    );
  });

  test('an invalid protocol ranks below every valid one', () => {
    fc.assert(
      fc.property(declared, declared, fc.string(), contexts, (valid, invalid, spec, context) => {
        expect(score({ ...invalid, spec }, context).score).toBeLessThan(score(valid, context).score);
      }),
      runs,
    );
  });

  test.each([
    ['metrics', 'gamma', share],
    ['tokenEconomics', 'costUsd', share],
    ['tokenEconomics', 'inputTokens', fc.nat(1e5)],
    ['tokenEconomics', 'outputTokens', fc.nat(1e5)],
    ['tokenEconomics', 'outputCostPer1M', fc.nat(100)],
  ])('a higher %s.%s never raises a score', (group, key, values) => {
    fc.assert(
      fc.property(declared, contexts, values, values, (candidate, context, a, b) => {
        const at = (value) =>
          score({ ...candidate, [group]: { ...candidate[group], [key]: value } }, context).score;
        expect(at(Math.max(a, b))).toBeLessThanOrEqual(at(Math.min(a, b)));
      }),
      runs,
    );
  });
});

describe('the score', () => {
  test('follows the documented formulas', () => {
    const scored = score({
      metrics: { p0: 0.8, c: 0.5, gamma: 0.05, validRate: 0.5 },
      tokenEconomics: { costUsd: 0.01 },
    });
    expect(scored).toMatchObject({
      valid: true,
      errors: [],
      evidence: 'declared',
      structure: { actionCount: 1 },
    });
    expect(scored.objectiveLabels).toEqual(Object.keys(objectiveWeights));
    expect(scored.objectiveLabels).toHaveLength(13);
    expect(scored.economics.predictedP1).toBeCloseTo(0.86);
    expect(scored.economics.breakEvenScale).toBeCloseTo(4);
    const econScore = 0.065 * (0.7 + 0.15 * 0.5 + (0.05 * 0.5) / 0.7) * 0.9 * 0.95;
    const gaps = 5.6 + 0.4 + 1 + 2 + (2 * 0.2) / 0.7 + 1.5 + 0.5 + 0.5 + 1.5 + 1 + 0.5;
    expect(scored.econScore).toBeCloseTo(econScore, 9);
    expect(scored.tScore).toBeCloseTo(5.6);
    expect(scored.score).toBe(
      Math.round((0.7 * econScore + 0.3 * (1 - (5.6 + gaps / 10) / (8 + 2.75))) * 1000),
    );
  });

  test('merges a partial profile over a frozen default, and refuses a misspelt weight', () => {
    const scored = score({}, { scoringProfile: { objectiveWeights: { validRate: 5 } } });
    expect(scored.objectiveWeights.slice(0, 3)).toEqual([8, 4, 5]);
    expect([DEFAULT_SCORING_PROFILE, objectiveWeights].map(Object.isFrozen)).toEqual([true, true]);
    expect(() => score({}, { scoringProfile: { objectiveWeights: { validrate: 5 } } })).toThrow(
      '`validRate`',
    );
    expect(() => score({}, { scoringProfile: { econScale: Number.NaN } })).toThrow('out of range');
  });

  test('derives what was not declared, and calls no unknown price zero', () => {
    const { economics } = score(
      {
        spec: protocolWith('x', 'temperature 0 then 0.5', 'flag spike 3'),
        uncertainty: { samples: ['a', 'a', 'a', 'b'] },
        tokenEconomics: { inputTokens: 10 },
        embedding: [0, 1],
      },
      { baselineAccuracy: 0.6, baselineEmbedding: [1, 0] },
    );
    expect(economics).toMatchObject({ p0: 0.6, consistency: 0.75, diversity: 1, tokenCostUsd: null });
    expect(economics).toMatchObject({ temperatureDiversity: 0.5, redflagQuality: 0.25 });
    expect(score({ usesExecutionGraph: true }).score).toBeGreaterThan(score({}).score);
  });

  test("reads `grow`'s measured economics in the same terms", async () => {
    const models = [solver({ accuracy: 0.75, wrong: undefined })];
    const { economics } = await grow({
      domain: colours({ rows: 80 }),
      models,
      target: 0.9,
      maxCallsPerTask: 5,
      store: false,
      certify: false,
    });
    const { n, p0, p1, c, gamma } = economics;
    const [right, wrong] = [Math.round(n * p0), Math.round(n * (1 - p0))];
    const [n01, n10] = [Math.round(c * (wrong + 1) - 0.5), Math.round(gamma * (right + 1) - 0.5)];
    expect(n01).toBeGreaterThan(0);
    expect(right - n10 + n01).toBe(Math.round(n * p1));
    const counts = { n00: wrong - n01, n01, n10, n11: right - n10 };
    expect(score({ metrics: { counts } }).economics).toMatchObject({ p0, c, gamma });
    const { validRate, avgVotes } = economics;
    expect(score({ metrics: economics }).economics).toMatchObject({ predictedP1: p1, validRate, avgVotes });
  });
});

describe('the default seeds', () => {
  test('declare their figures', () => {
    expect(defaultProtocolSeeds().map((seed) => scoreProtocolCandidate(seed))).toMatchObject([
      {
        id: 'quorum-redflag-verifier',
        structure: { actionCount: 5 },
        economics: { p0: 0.7, c: 0.25, gamma: 0.02 },
      },
      {
        id: 'maximal-decomposition',
        structure: { actionCount: 3 },
        economics: { p0: 0.65, c: 0.2, gamma: 0.015 },
      },
    ]);
  });

  const requirement = 'Mind the {{colour}} and "quotes"';
  test.each(defaultProtocolSeeds({ requirement }))(
    '$id runs, with the requirement as plain text',
    async ({ spec }) => {
      const model = solver({ knows: (prompt) => prompt.includes(requirement) });
      const result = await evaluate({
        protocol: parseProtocol(spec),
        domain: colours({ rows: 20 }),
        model,
        store: false,
      });
      expect([result.accuracy, result.perTask.calls]).toEqual([1, 3]);
    },
  );
});

describe('the inventory', () => {
  test('has 22 frozen building blocks, which one protocol can use together', () => {
    const settings = [
      'temperature 0',
      'examples 2',
      'lessons 9',
      'repeat 2',
      'constrain',
      'confidence ptrue',
      'weight 2',
      'flag format',
    ];
    const tree = `sequence { selector { parallel { optional { retry(max: 2) { loop(max: 2) { condition c check k } } } }
      poll { vote(max: 2) { action a } settle } best(of: 2) { action a } abstain } }`;
    const text = protocolWith('x', ...settings, 'c (condition):\nwhen true\nk (check):\nrequire true');
    const words = printProtocol(parseProtocol(text.replace(/action a\n$/, tree))).match(/\w+/g);
    expect(DEFAULT_PACKAGE_ROLES).toHaveLength(22);
    expect(words).toEqual(expect.arrayContaining(DEFAULT_PACKAGE_ROLES.map(({ name }) => name)));
    expect([DEFAULT_PACKAGE_ROLES, ...DEFAULT_PACKAGE_ROLES].every(Object.isFrozen)).toBe(true);
  });

  test('is normalised from names or objects', () => {
    expect(summarizePackageInventory(['action', 'constructor', { name: 'x', role: 'y', extra: 1 }])).toEqual([
      { name: 'action', role: 'one model call' },
      { name: 'constructor', role: 'unspecified' },
      { name: 'x', role: 'y' },
    ]);
    expect(() => summarizePackageInventory([{}])).toThrow('packageInventory[0]');
  });
});
