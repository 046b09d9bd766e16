import type { Goal } from '../session/options.ts';
import { chanceOfAtMost, errorsAllowed } from '../stats/binomial.ts';
import type { Standing } from './candidate.ts';

/** The correct answers that one fitted setting is expected to gain by luck alone. */
const LUCK_PER_SETTING = 0.1;
export const LIKELY = 0.8;
/** A candidate this likely to pass needs nothing dearer beside it. */
export const SAFE = 0.97;

/** Relates figures on the search rows to the test that waits on the sealed ones. It reads no sealed row. */
export class Odds {
  private readonly goal: Required<Goal>;
  private readonly sealedRows: number;
  /** The accuracy and coverage that the sealed rows must show. */
  readonly accuracyNeeded: number;
  private readonly coverageNeeded: number;

  constructor(goal: Required<Goal>, sealedRows: number) {
    this.goal = goal;
    this.sealedRows = sealedRows;
    const rateNeeded = (target: number) =>
      1 - Math.max(0, errorsAllowed(sealedRows, target, goal.confidence)) / sealedRows;
    this.accuracyNeeded = rateNeeded(goal.target);
    this.coverageNeeded = goal.minCoverage < 1 ? rateNeeded(goal.minCoverage) : 0;
  }

  quality(n: number, accuracy: number, coverage: number, fitted: number): number {
    const bounded = Math.min(accuracy, this.accuracyNeeded + coverage - this.coverageNeeded);
    return bounded - (LUCK_PER_SETTING * fitted) / n;
  }

  /** The chance that a candidate passes on `sealedRows` rows. */
  chance({ n, accuracy, coverage, quality }: Standing, sealedRows = this.sealedRows): number {
    const { target, confidence, minCoverage } = this.goal;
    const passes = (rate: number, seen: number, rows: number, goal: number) =>
      chanceOfAtMost(errorsAllowed(rows, goal, confidence), rows, (1 - Math.max(0, rate)) * seen, seen);
    if (minCoverage === 1) return passes(quality, n, sealedRows, target);
    return (
      passes(accuracy, n * coverage, Math.round(sealedRows * coverage), target) *
      passes(coverage, n, sealedRows, minCoverage)
    );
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
      if (this.chance({ ...standing, n: 100 * rows }, rows) >= LIKELY) return rows;
    }
    return undefined;
  }
}
