import { type Arm, ordersOf } from '../../arm.ts';
import { frontOf, type Standing } from '../../candidate.ts';
import type { StudyView } from '../../study.ts';
import { earnsItsPrice, luckOver, type Measured } from '../noise.ts';
import { isPlain, type Policy, settingsIn } from './policy.ts';
import { DrawTable } from './table.ts';

/** A gain that may be noise is still worth a rung of the ladder if it adds this much to the chance of passing. */
const WORTH_A_RUNG = 0.05;

/** A policy as the pilot's draws show it. Its `quality` is what is left after its luck. */
export interface Point extends Measured {
  policy: Policy;
  /** As the study will see it. */
  standing: Standing;
}

export const isAsGood = (a: Pick<Point, 'price' | 'quality'>, b: typeof a) =>
  a.price <= b.price * (1 + 1e-9) && a.quality >= b.quality - 1e-9;

/** Tries policies on the pilot's draws, and holds each fitted one to the plain votes. */
export class Forecaster {
  /** The single calls and plain votes. */
  readonly plain: Point[];
  /** Those of them that no other beats, the dearest first. */
  private readonly plainFront: Point[];
  private readonly study: StudyView;
  private readonly table: DrawTable;

  constructor(study: StudyView, arms: readonly Arm[], plain: readonly Policy[]) {
    this.study = study;
    this.table = new DrawTable(arms, ordersOf(arms), study.goal.minCoverage < 1);
    this.plain = plain.map((policy) => this.pointOf(policy));
    this.plainFront = frontOf(this.plain, ({ standing }) => standing);
  }

  pointOf(policy: Policy): Point {
    return this.lastPoint(policy, this.standingOf(policy));
  }

  /** A policy's point, unless one of `rivals` is as good even before its luck is counted. Most are spared that work. */
  challenger(policy: Policy, rivals: readonly Point[]): Point | undefined {
    const standing = this.standingOf(policy);
    return rivals.some((rival) => isAsGood(rival, standing)) ? undefined : this.lastPoint(policy, standing);
  }

  /** The points whose gain over the next cheaper one earns its price, and the safest if the ladder needs it. */
  worthTheirPrice(points: readonly Point[]): Point[] {
    const isSingle = ({ policy }: Point) => settingsIn(policy) === 0;
    const front = frontOf([...this.plain.filter(isSingle), ...points], ({ standing }) => standing);
    // Luck has decided which points are here. Counted again, it would refuse the same gain twice.
    const measured = (point: Point) => ({ ...point, quality: point.standing.quality + point.standing.luck });
    const kept: Point[] = [];
    for (const point of front.toReversed()) {
      const cheaper = kept.at(-1);
      // A single call is a candidate whatever is kept here.
      if (!cheaper || isSingle(point) || earnsItsPrice(measured(point), measured(cheaper))) kept.push(point);
    }
    const [safest] = front;
    const chanceOf = (point?: Point) => (point ? this.study.odds.chance(point.standing) : 0);
    if (safest && chanceOf(safest) >= chanceOf(kept.at(-1)) + WORTH_A_RUNG) kept.push(safest);
    return kept.filter((point) => !isSingle(point)).reverse();
  }

  private standingOf(policy: Policy): Standing {
    const { odds, rows, findings } = this.study;
    findings.forecasts++;
    return odds.standing({ n: rows.length, ...this.table.forecast(policy) }, settingsIn(policy));
  }

  /** Of the policy that the table played last. A fitted one is held to the best plain one that costs no more. */
  private lastPoint(policy: Policy, standing: Standing): Point {
    const { price, quality } = standing;
    const byRow = this.table.residuals(standing);
    const plain = isPlain(policy)
      ? undefined
      : (this.plainFront.find((each) => each.price <= price) ?? this.plainFront.at(-1));
    return { policy, standing, byRow, price, quality: quality - (plain ? luckOver(plain.byRow, byRow) : 0) };
  }
}
