import { breathe } from '../../core/async.ts';
import { pick, seededRandom } from '../../core/random.ts';
import type { Proposal } from '../candidate.ts';
import type { Arm } from '../pilot.ts';
import type { Search } from '../search.ts';
import { PolicySpace } from './moves.ts';
import { describePolicy, type Policy, protocolOf, settingsIn } from './policy.ts';
import { DrawTable } from './table.ts';

const TRIALS_PER_ARM = 1000;
const MOST_TRIALS = 8000;
/** Neighbours on the front that are proposed differ in price by at least this factor, less so near the target. */
const PRICE_STEP = { far: 1.3, near: 1.08 };

interface Point {
  policy: Policy;
  price: number;
  quality: number;
}

/** Adds a point to a front that runs from cheap to dear, unless another beats it. */
function joined(front: Point[], point: Point): Point[] {
  const beats = (a: Point, b: Point) => a.price <= b.price * (1 + 1e-9) && a.quality >= b.quality - 1e-9;
  if (front.some((other) => beats(other, point))) return front;
  return [...front.filter((other) => !beats(point, other)), point].sort((a, b) => a.price - b.price);
}

/** The best point of each band of prices. */
function thinned(front: readonly Point[], stepAt: (point: Point) => number): Point[] {
  const kept: Point[] = [];
  for (const point of front.toReversed()) {
    if (point.price * stepAt(point) <= (kept.at(-1)?.price ?? Infinity)) kept.push(point);
  }
  return kept;
}

/**
 * Fits stopping rules to the pilot's draws: starting from plain votes and cascades, it keeps a front of price
 * against quality, and tries small changes to its members. No model is called.
 */
export async function fitPolicies(search: Search, arms: readonly Arm[]): Promise<Proposal[]> {
  if (arms.length === 0) return [];
  const { odds, rows, goal, bench } = search;
  const mayAbstain = goal.minCoverage < 1;
  const table = new DrawTable(arms, search.rotations, mayAbstain);
  const space = new PolicySpace(arms, search.maxCalls, mayAbstain);
  const random = seededRandom('fit', bench.session.seed);
  const tried = new Set<string>();
  let front: Point[] = [];

  function attempt(policy: Policy | undefined): void {
    const key = JSON.stringify(policy);
    if (!policy || tried.has(key)) return;
    tried.add(key);
    const { accuracy, coverage, price } = table.forecast(policy);
    front = joined(front, {
      policy,
      price,
      quality: odds.quality(rows.length, accuracy, coverage, settingsIn(policy)),
    });
  }

  space.seeds().forEach(attempt);
  const trials = Math.min(MOST_TRIALS, TRIALS_PER_ARM * arms.length);
  for (let trial = 0; trial < trials; trial++) {
    attempt(
      space.near(
        pick(
          random,
          thinned(front, () => 1.03),
        ).policy,
        random,
      ),
    );
    bench.session.progress('Fitting votes and cascades to stored draws', trial, trials);
    await breathe();
    bench.session.signal?.throwIfAborted();
  }

  const spread = 3 * Math.sqrt((goal.target * (1 - goal.target)) / rows.length);
  const stepAt = ({ quality }: Point) =>
    Math.abs(quality - odds.accuracyNeeded - spread / 3) < spread ? PRICE_STEP.near : PRICE_STEP.far;
  return thinned(front, stepAt)
    .filter(({ policy }) => settingsIn(policy) > 0)
    .map(({ policy }) => ({
      protocol: protocolOf(policy, arms, search.experience),
      edit: describePolicy(policy, arms),
      parent: arms[policy.stages[0]?.arm ?? 0]?.single,
      fitted: settingsIn(policy),
    }));
}
