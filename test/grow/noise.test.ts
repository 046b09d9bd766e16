import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { grow } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { Forecaster } from '../../src/grow/moves/policies/points.ts';
import { PolicySpace } from '../../src/grow/moves/policies/space.ts';
import { Odds } from '../../src/grow/odds.ts';
import { completeGoal } from '../../src/session/options.ts';
import { answerTo, hardness, quiz } from '../support/worlds.ts';

describe('on about a hundred search rows', () => {
  /** Sure of most rows. On the rest it gives the right answer with this chance, and else always the same wrong one. */
  const guesser = (chance) => ({
    ...scriptedModel(
      (_, { instance: { key, fields }, draw }) => {
        const random = seededRandom(key, draw);
        const text = hardness(fields) < 0.7 || random() < chance ? answerTo(fields) : 'wrong';
        return { text, usage: { inputTokens: 200, outputTokens: 20 + Math.floor(random() * 40) } };
      },
      { price: { input: 1, output: 1 } },
    ),
    ignoresPrompt: true,
  });

  async function frontsOf(chance, seeds) {
    const fronts = [];
    for (let seed = 0; seed < seeds; seed++) {
      const domain = quiz(200, { salt: `s${seed}-` });
      const options = { domain, models: [guesser(chance)], target: 0.97, seed, certify: false, store: false };
      fronts.push((await grow(options)).front);
    }
    return fronts;
  }

  test('nothing intricate is fitted to coin tosses, whose lengths mean nothing', async () => {
    const names = (await frontsOf(0.5, 6)).flat().map(({ name }) => name);
    expect(names.filter((name) => /short|cap|then/.test(name))).toEqual([]);
  });

  test('a vote that does help is kept', async () => {
    for (const [top] of await frontsOf(0.8, 2)) expect(top.perTask.calls).toBeGreaterThan(2);
  });
});

describe('a cascade that is right on a few more rows than its first model', () => {
  const tier = (arm) => ({ arm, times: 1, lead: 1, weight: 1, short: 0, cap: 0 });
  const cascade = { tiers: [tier(0), tier(1)], abstains: false };

  /** The first model leaves a tenth of the rows blank. The second is right on `gained` of those, and on no other. */
  function forecasterOf({ rows = 100, gained, price, target = 0.5 }) {
    const armOf = (cost, keyOf) => ({
      greedy: [],
      uses: 1,
      pricePerToken: 0,
      samples: Array.from({ length: rows }, (_, row) => {
        const key = keyOf(row);
        return [{ key, spoiled: !key, right: key === 'right', tokens: 1, price: cost }];
      }),
    });
    const arms = [
      armOf(1, (row) => (row < rows / 10 ? undefined : 'right')),
      armOf(price, (row) => (row < gained ? 'right' : 'wrong')),
    ];
    const goal = completeGoal({ target });
    const study = { goal, odds: new Odds(goal, rows), rows: arms[0].samples, findings: { forecasts: 0 } };
    return new Forecaster(study, arms, new PolicySpace(arms, 32, false).votes());
  }

  function isKept(world) {
    const forecaster = forecasterOf(world);
    return forecaster.worthTheirPrice([forecaster.pointOf(cascade)]).length > 0;
  }

  test('loses half of its paired standard error, and a plain call loses nothing', () => {
    const forecaster = forecasterOf({ gained: 4, price: 10 });
    const { quality, standing } = forecaster.pointOf(cascade);
    expect(standing.quality - quality).toBeCloseTo(Math.sqrt(4 * 0.96 + 1) / 100 / 2, 10);
    expect(forecaster.plain[0].quality).toBeCloseTo(0.9, 10);
  });

  test.each([
    ['is kept when it costs little more', { gained: 1, price: 2 }, true],
    ['is dropped when it costs far more', { gained: 1, price: 100 }, false],
    ['is kept when more rows show the same gain', { rows: 1000, gained: 10, price: 100 }, true],
    ['is kept as the safest rung when the target needs it', { gained: 1, price: 100, target: 0.84 }, true],
    ['is dropped when the target is out of its reach', { gained: 1, price: 100, target: 0.97 }, false],
  ])('%s', (_, world, kept) => {
    expect(isKept(world)).toBe(kept);
  });
});
