import { yieldIfBusy } from '../../../core/async.ts';
import { pick, seededRandom } from '../../../core/random.ts';
import { type Arm, ordersOf } from '../../arm.ts';
import type { Proposal } from '../../candidate.ts';
import { type Move, noCalls } from '../../move.ts';
import type { StudyView } from '../../study.ts';
import { describePolicy, drawsIn, type Policy, protocolOf, settingsIn } from './policy.ts';
import { PolicySpace } from './space.ts';
import { DrawTable } from './table.ts';

const TRIALS_PER_ARM = 1500;
const MOST_TRIALS = 10_000;
/** The fit ends early after this share of its trials in a row have found nothing. */
const PATIENCE = 0.12;
/** The share of trials that start from a policy near the target. */
const FOCUS = 0.3;
/** Neighbours on the front differ in price by at least this factor: as parents, and as proposals near the target and far from it. */
const PRICE_STEP = { parents: 1.04, near: 1.08, far: 1.2 };

interface Point {
  policy: Policy;
  price: number;
  quality: number;
}

const isAsGood = (a: Point, b: Point) => a.price <= b.price * (1 + 1e-9) && a.quality >= b.quality - 1e-9;

/** Of the points within each step of price, the best. `front` runs from cheap to dear. */
function thinned(front: readonly Point[], stepAt: (point: Point) => number): Point[] {
  const kept: Point[] = [];
  for (const point of front.toReversed()) {
    if (point.price * stepAt(point) <= (kept.at(-1)?.price ?? Infinity)) kept.push(point);
  }
  return kept;
}

/** Lower is easier to read. */
function clutter(policy: Policy): number {
  return (
    100 * settingsIn(policy) +
    drawsIn(policy.tiers) +
    policy.tiers.filter(({ lead }) => lead % 1 !== 0).length
  );
}

/** The plainest policy that is as good. */
function trimmed(point: Point, space: PolicySpace, pointOf: (policy: Policy) => Point): Point {
  for (const policy of space.plainer(point.policy)) {
    const plainer = clutter(policy) < clutter(point.policy) ? pointOf(policy) : undefined;
    if (plainer && isAsGood(plainer, point)) return trimmed(plainer, space, pointOf);
  }
  return point;
}

/** The price of the cheapest plain vote or cascade with that chance to pass, on the draws so far; or infinity. */
export function priceOfVotes(study: StudyView, arms: readonly Arm[], chance: number): number {
  const { odds, rows, goal, maxCalls } = study;
  if (!odds.isForecastable) return Infinity;
  const table = new DrawTable(arms, ordersOf(arms), goal.minCoverage < 1);
  const prices = new PolicySpace(arms, maxCalls, goal.minCoverage < 1).seeds().flatMap((policy) => {
    const standing = odds.standing({ n: rows.length, ...table.forecast(policy) }, settingsIn(policy));
    return odds.chance(standing) >= chance ? standing.price : [];
  });
  return Math.min(...prices);
}

/**
 * Fits stopping rules to the pilot's draws: starting from plain votes and cascades, it keeps a front of price
 * against quality, and tries small changes to its members. No model is called.
 */
async function fitPolicies(study: StudyView, arms: readonly Arm[]): Promise<Proposal[]> {
  if (arms.length === 0) return [];
  const { odds, rows, goal } = study;
  const { session } = study.measurer;
  const mayAbstain = goal.minCoverage < 1;
  const table = new DrawTable(arms, ordersOf(arms), mayAbstain);
  const space = new PolicySpace(arms, study.maxCalls, mayAbstain);
  const pointOf = (policy: Policy): Point => {
    study.findings.forecasts++;
    const { price, quality } = odds.standing(
      { n: rows.length, ...table.forecast(policy) },
      settingsIn(policy),
    );
    return { policy, price, quality };
  };
  const spread = 3 * Math.sqrt((odds.aim * (1 - odds.aim)) / rows.length);
  const isNear = ({ quality }: Point) => Math.abs(quality - odds.accuracyNeeded - spread / 3) < spread;

  const seeds = space.seeds().map(pointOf);
  // Any call can be made cheaper by cutting it off. That is of no use below both the target and the cheapest call.
  const floor = Math.min(odds.accuracyNeeded, seeds.reduce((a, b) => (b.price < a.price ? b : a)).quality);
  let front: Point[] = [];
  const offer = (point: Point): boolean => {
    if (point.quality < floor || front.some((other) => isAsGood(other, point))) return false;
    front = [...front.filter((other) => !isAsGood(point, other)), point].sort((a, b) => a.price - b.price);
    return true;
  };
  for (const seed of seeds) offer(seed);

  const random = seededRandom('fit', session.seed);
  const tried = new Set<string>();
  const trials = Math.min(MOST_TRIALS, TRIALS_PER_ARM * arms.length);
  for (let trial = 0, lastGain = 0; trial < trials && trial - lastGain < PATIENCE * trials; trial++) {
    const everywhere = thinned(front, () => PRICE_STEP.parents);
    const parents = random() < FOCUS && everywhere.some(isNear) ? everywhere.filter(isNear) : everywhere;
    const policy = space.near(pick(random, parents).policy, pick(random, everywhere).policy, random);
    const key = JSON.stringify(policy);
    if (policy && !tried.has(key) && offer(pointOf(policy))) lastGain = trial;
    tried.add(key);
    session.progress('Fitting votes and cascades to stored draws', trial, trials);
    await yieldIfBusy();
    session.signal?.throwIfAborted();
  }

  return thinned(front, (point) => (isNear(point) ? PRICE_STEP.near : PRICE_STEP.far))
    .map((point) => trimmed(point, space, pointOf).policy)
    .filter((policy) => settingsIn(policy) > 0)
    .map((policy) => ({
      protocol: protocolOf(policy, arms, study.learned),
      edit: describePolicy(policy, arms),
      parent: arms[policy.tiers[0]?.arm ?? 0]?.single,
      fitted: settingsIn(policy),
    }));
}

/** Votes, cascades and all between them. */
export const policies: Move = {
  name: 'votes and cascades',
  mostCalls: noCalls,
  async *propose(study) {
    const { arms, replays } = study.findings;
    yield { proposals: await fitPolicies(study, arms), activity: 'Replaying votes and cascades', replays };
  },
};
