import { expect, test } from 'vitest';
import { binomialCdf } from '../../src/stats/binomial.ts';
import { growIn, WORLDS } from '../support/payments.ts';

const SEEDS = 8;

// A few seeds catch only a gross fault. `npm run bench -- false-claims` runs hundreds.
test.each(Object.entries(WORLDS))(
  '%s is seldom certified falsely, and is certified where it holds',
  async (_, worlds) => {
    let falsely = 0;
    for (let seed = 0; seed < SEEDS; seed++)
      falsely += Number((await growIn(worlds.under, seed, 300)).isFalse);
    expect(1 - binomialCdf(falsely - 1, SEEDS, 0.05)).toBeGreaterThan(0.01);
    expect(await growIn(worlds.over, 0, 900)).toMatchObject({ isCheaper: true, isFalse: false });
  },
);
