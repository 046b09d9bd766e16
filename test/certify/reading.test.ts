import { describe, expect, it } from 'vitest';
import { claimsOf } from '../../src/certify/claims/index.ts';
import { stopsFor } from '../../src/certify/reading.ts';
import { certify, grow } from '../../src/entry/index.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { binomialPmf, errorsAllowed } from '../../src/stats/binomial.ts';
import { tempStore } from '../support/parcels.ts';
import { callTo, payments, screener } from '../support/payments.ts';

const domain = payments(2000);
const total = (await splitDomain(domain, {})).sealed.length;
const right = (share) => ({ finds: share, clears: share });

describe('reading sealed rows', () => {
  const tested = async (model, more = {}) =>
    (await certify({ protocol: callTo('m'), domain, model, target: 0.9, store: false, ...more })).certificate;

  it.each([
    [1, true],
    [0.6, false],
  ])('stops early for a paid model that is right on %d of rows', async (share, certified) => {
    const model = screener('m', right(share));
    const n = Math.ceil(total / 8);
    expect(await tested(model)).toMatchObject({ certified, n, unread: total - n });
    expect(model.asked).toHaveLength(n);
  });

  it('reads them all in a close case, and for a model that costs nothing', async () => {
    expect(await tested(screener('m', right(0.91)))).toMatchObject({ n: total });
    expect(await tested(screener('m', right(1), 0))).toMatchObject({ n: total });
  });

  it('ends on the same row at any concurrency, after a stop, and when run again', async () => {
    const [model, store] = [screener('m', right(0.97)), tempStore()];
    const once = await tested(model, { concurrency: 1 });
    await expect(tested(model, { store, budget: { calls: 70 } })).rejects.toMatchObject({ reason: 'budget' });
    expect(await tested(model, { store, concurrency: 50 })).toEqual(once);
    expect(await tested(model, { store, budget: { calls: 0 } })).toEqual(once);
    expect(once.n).toBeLessThan(total);
  });

  /** The exact chance of passing at some stop, for a protocol with this true accuracy. */
  function chanceOfPassing(stops, accuracy) {
    let [unsettled, read, passed] = [[1], 0, 0];
    for (const { rows, riskShare } of stops) {
      const step = Array.from({ length: rows - read + 1 }, (_, errors) =>
        binomialPmf(errors, rows - read, 1 - accuracy),
      );
      const allowed = errorsAllowed(rows, 0.9, 1 - 0.05 * riskShare);
      const chances = Array.from({ length: rows + 1 }, (_, errors) =>
        unsettled.reduce((sum, chance, earlier) => sum + chance * (step[errors - earlier] ?? 0), 0),
      );
      passed += chances.slice(0, allowed + 1).reduce((sum, chance) => sum + chance, 0);
      [unsettled, read] = [chances.fill(0, 0, allowed + 1), rows];
    }
    return passed;
  }

  it.each([400, 1000, 1700])(
    'takes no more risk than was asked on %d rows, and little less power',
    (rows) => {
      const stops = stopsFor(claimsOf({ target: 0.9, confidence: 0.95, minCoverage: 1 }), rows);
      expect(stops.length).toBeGreaterThan(2);
      expect(chanceOfPassing(stops, 0.9)).toBeLessThanOrEqual(0.05);
      expect(chanceOfPassing(stops, 0.93)).toBeGreaterThan(
        chanceOfPassing([{ rows, riskShare: 1 }], 0.93) - 0.08,
      );
    },
  );
});

describe('the comparison', () => {
  // A race drops the dear model after a few rows, so the search pays little for it.
  const setUp = () => {
    const models = [screener('cheap', right(1), 1), screener('dear', right(1), 20)];
    return {
      domain: payments(600),
      models: models.map((model) => ({ ...model, ignoresPrompt: false })),
      target: 0.8,
      store: false,
    };
  };

  it('costs no more than the search did', async () => {
    const search = await grow({ ...setUp(), certify: false });
    const { spent, certificate, comparison } = await grow(setUp());
    expect(spent.usd - search.spent.usd - certificate.n / 1e6).toBeLessThanOrEqual(search.spent.usd);
    const [, cheap, dear] = comparison;
    expect(cheap.n).toBe(certificate.n);
    expect(dear).toMatchObject({ name: 'one call to dear', accuracy: 1 });
  });

  it('withholds no certificate when the budget ends there', async () => {
    const whole = await grow(setUp());
    const result = await grow({ ...setUp(), budget: { calls: whole.spent.calls - 5 } });
    expect(result).toMatchObject({ status: 'certified', certificate: whole.certificate });
    expect(result.warnings.join()).toMatch(/leaves out one call to dear.*budget/);
  });
});
