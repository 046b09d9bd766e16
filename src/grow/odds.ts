import {
  type Claim,
  followsFromRates,
  NO_TRIAL,
  rateNeeded,
  rateOf,
  scaleTally,
  type Tally,
} from '../certify/claims/claim.ts';
import { claimsOf } from '../certify/claims/index.ts';
import type { FullGoal } from '../session/options.ts';
import { sum } from '../stats/summary.ts';
import type { Standing } from './candidate.ts';

/** The correct answers that one fitted setting is expected to gain by luck alone. */
const LUCK_PER_SETTING = 0.1;
export const LIKELY = 0.8;
/** A candidate this likely to pass needs nothing dearer beside it. */
export const SAFE = 0.97;

type Rates = Pick<Standing, 'n' | 'accuracy' | 'coverage' | 'price'>;

/** Between candidates that are equal on their weakest claim, the more accurate is better by this share of its lead. */
const TIE_BREAK = 1e-3;
/** The logistic curve with this slope is nearest to the normal distribution. */
const LOG_ODDS_PER_ERROR = 1.7;
/** The accuracy to steer by where no claim suggests one. */
const LOWEST_AIM = 0.5;

/** Relates figures on the search rows to the test that waits on the sealed ones. It reads no sealed row. */
export class Odds {
  readonly claims: readonly Claim[];
  /** The accuracy that moves steer by. It is the target or, without one, a guess from the other claims. */
  readonly aim: number;
  /** The accuracy that the sealed rows must show to certify `aim`. */
  readonly accuracyNeeded: number;
  /** Whether accuracy and coverage are all that is claimed, so that a forecast of them tells the whole chance. */
  readonly isForecastable: boolean;
  private readonly goal: FullGoal;
  private readonly sealedRows: number;
  /** What a standing is held to when it lacks a tally for some claim. */
  private readonly forecastClaims: readonly Claim[];
  /** By how much `aim` asks for more than the target. */
  private readonly slack: number;

  constructor(goal: FullGoal, sealedRows: number, baselineAccuracy = 0) {
    const { target, confidence, minCoverage, within = 1 } = goal;
    this.goal = goal;
    this.sealedRows = sealedRows;
    this.claims = claimsOf(goal);
    const classFloors = this.claims.flatMap(({ label, floor }) => (label === undefined ? [] : floor));
    this.aim = Math.max(target, baselineAccuracy - within) || Math.max(LOWEST_AIM, ...classFloors);
    this.accuracyNeeded = rateNeeded(this.aim, sealedRows, confidence);
    this.slack = target === 0 ? Infinity : this.accuracyNeeded - rateNeeded(target, sealedRows, confidence);
    this.isForecastable = this.claims.every(followsFromRates);
    this.forecastClaims = claimsOf({ target: this.aim, confidence, minCoverage });
  }

  /** The same odds, once the baseline's accuracy on the search rows is known. */
  against(baselineAccuracy: number): Odds {
    return new Odds(this.goal, this.sealedRows, baselineAccuracy);
  }

  /** Without `tallies` it is a forecast, which is held to `aim` and to coverage alone. */
  standing(rates: Rates, fitted: number, tallies = talliesOf(rates)): Standing {
    const weighed = this.weighed(tallies);
    const margins = weighed.flatMap(({ name, margin }) => {
      const tally = tallies[name];
      return tally && name !== 'accuracy' ? margin(tally, this.sealedRows) : [];
    });
    const luck = (LUCK_PER_SETTING * fitted) / rates.n;
    const onAccuracy = rates.accuracy + (weighed === this.claims ? this.slack : 0);
    const tieBreak = weighed.every(followsFromRates) ? 0 : TIE_BREAK * rates.accuracy;
    const quality = Math.min(onAccuracy, this.accuracyNeeded + Math.min(...margins)) - luck + tieBreak;
    return { ...rates, tallies, luck, quality };
  }

  /** The chance that a candidate passes one claim. */
  chanceOf(claim: Claim, { tallies }: Standing): number {
    const tally = tallies[claim.name];
    return tally ? claim.chance(tally, this.sealedRows) : 0;
  }

  /**
   * Roughly the logarithm of the chance of a certificate, from a tally for each claim in turn. It is quick, and it
   * still slopes where that chance is nil, so a fit can climb it.
   */
  promise(tallies: readonly Tally[]): number {
    return sum(
      this.claims.map((claim, at) => {
        const tally = tallies[at] ?? NO_TRIAL;
        const seen = Math.max(1, claim.size(tally));
        const tested = (seen * this.sealedRows) / (tally.rows || 1);
        const error = Math.sqrt(claim.variance(tally) * (1 / seen + 1 / tested));
        const lacking = Math.max(0, claim.rowsNeeded() - tested) / Math.sqrt(claim.rowsNeeded());
        const logOdds = LOG_ODDS_PER_ERROR * (claim.margin(tally, this.sealedRows) / error - lacking);
        return Math.min(0, logOdds) - Math.log1p(Math.exp(-Math.abs(logOdds)));
      }),
    );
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
    return this.weighed(tallies).reduce((product, claim) => {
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
    const isUnder = ({ name, rate, floor }: Claim) => rate(standing.tallies[name] ?? NO_TRIAL) <= floor;
    if (this.weighed(standing.tallies).some(isUnder)) return undefined;
    // More rows would also sharpen the search's estimate, so it is taken as it stands.
    for (let rows = Math.ceil(this.sealedRows * 1.2); rows <= 50_000; rows = Math.ceil(rows * 1.2)) {
      if (this.chance(standing, rows, (100 * rows) / standing.n) >= LIKELY) return rows;
    }
    return undefined;
  }

  private weighed(tallies: Standing['tallies']): readonly Claim[] {
    return this.claims.every(({ name }) => tallies[name]) ? this.claims : this.forecastClaims;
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
