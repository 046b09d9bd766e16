import { type Claim, rateNeeded, rateOf, scaleTally, type Tally } from '../certify/claims/claim.ts';
import { claimsOf } from '../certify/claims/index.ts';
import type { Goal } from '../session/options.ts';
import type { Standing } from './candidate.ts';

/** The correct answers that one fitted setting is expected to gain by luck alone. */
const LUCK_PER_SETTING = 0.1;
export const LIKELY = 0.8;
/** A candidate this likely to pass needs nothing dearer beside it. */
export const SAFE = 0.97;

type Rates = Pick<Standing, 'n' | 'accuracy' | 'coverage' | 'price'>;

/** Relates figures on the search rows to the test that waits on the sealed ones. It reads no sealed row. */
export class Odds {
  readonly claims: readonly Claim[];
  /** The accuracy that the sealed rows must show. */
  readonly accuracyNeeded: number;
  private readonly goal: Required<Goal>;
  private readonly sealedRows: number;

  constructor(goal: Required<Goal>, sealedRows: number) {
    this.goal = goal;
    this.sealedRows = sealedRows;
    this.claims = claimsOf(goal);
    this.accuracyNeeded = rateNeeded(goal.target, sealedRows, goal.confidence);
  }

  /** Without `tallies`, only the claims that follow from these rates are weighed. */
  standing(rates: Rates, fitted: number, tallies = talliesOf(rates)): Standing {
    const margins = this.claims.flatMap(({ name, margin }) => {
      const tally = tallies[name];
      return tally && name !== 'accuracy' ? margin(tally, this.sealedRows) : [];
    });
    const luck = (LUCK_PER_SETTING * fitted) / rates.n;
    const quality = Math.min(rates.accuracy, this.accuracyNeeded + Math.min(...margins)) - luck;
    return { ...rates, tallies, luck, quality };
  }

  /** The names of the claims whose rates are under what the sealed rows must show. */
  unmet({ tallies }: Standing): string[] {
    return this.claims.flatMap(({ name, margin }) => {
      const tally = tallies[name];
      return tally && margin(tally, this.sealedRows) < 0 ? name : [];
    });
  }

  /** The chance that a candidate passes every claim on `sealedRows` rows. `trust` weighs the search rows. */
  chance({ tallies, luck }: Standing, sealedRows = this.sealedRows, trust = 1): number {
    const discount = this.goal.minCoverage < 1 ? 0 : luck;
    return this.claims.reduce((product, claim) => {
      const tally = tallies[claim.name];
      return tally
        ? product * claim.chance(scaleTally(lowered(tally, discount), trust), sealedRows)
        : product;
    }, 1);
  }

  /** The highest whole percentage that a candidate would likely pass with the rows there are, or 0. */
  likelyTarget(standing: Standing): number {
    for (let percent = Math.floor(standing.accuracy * 100); percent > 0; percent--) {
      if (new Odds({ ...this.goal, target: percent / 100 }, this.sealedRows).chance(standing) >= LIKELY)
        return percent / 100;
    }
    return 0;
  }

  /** About how many sealed rows, more than there are, would give a candidate four chances in five, if any number would. */
  rowsToBeLikely(standing: Standing): number | undefined {
    if (standing.accuracy <= this.goal.target) return undefined;
    // More rows would also sharpen the search's estimate, so it is taken as it stands.
    for (let rows = Math.ceil(this.sealedRows * 1.2); rows <= 50_000; rows = Math.ceil(rows * 1.2)) {
      if (this.chance(standing, rows, (100 * rows) / standing.n) >= LIKELY) return rows;
    }
    return undefined;
  }
}

function talliesOf({ n, accuracy, coverage }: Rates): Standing['tallies'] {
  const answered = n * coverage;
  return {
    accuracy: { hits: accuracy * answered, trials: answered, rows: n },
    coverage: { hits: answered, trials: n, rows: n },
  };
}

function lowered(tally: Tally, points: number): Tally {
  return { ...tally, hits: Math.max(0, rateOf(tally) - points) * tally.trials };
}
