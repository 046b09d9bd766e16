import { yieldIfBusy } from '../../../core/async.ts';
import { pick, seededRandom } from '../../../core/random.ts';
import { type Arm, ordersOf } from '../../arm.ts';
import type { Proposal } from '../../candidate.ts';
import { type Move, noCalls } from '../../move.ts';
import type { StudyView } from '../../study.ts';
import { Forecaster, isAsGood, type Point } from './points.ts';
import { describePolicy, drawsIn, type Policy, protocolOf, settingsIn } from './policy.ts';
import { PolicySpace } from './space.ts';
import { DrawTable } from './table.ts';

const TRIALS_PER_ARM = 1500;
/** On few rows, more trials would find only luckier policies. */
const TRIALS_PER_ROW = 40;
const MOST_TRIALS = 10_000;
/** The fit ends early after this share of its trials in a row have found nothing. */
const PATIENCE = 0.12;
/** The share of trials that start from a policy near the target. */
const FOCUS = 0.3;
/** Neighbours on the front differ in price by at least this factor: as parents, and as proposals near the target and far from it. */
const PRICE_STEP = { parents: 1.04, near: 1.08, far: 1.2 };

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
function trimmed(point: Point, space: PolicySpace, forecaster: Forecaster): Point {
  for (const policy of space.plainer(point.policy)) {
    const plainer = clutter(policy) < clutter(point.policy) ? forecaster.pointOf(policy) : undefined;
    if (plainer && isAsGood(plainer, point)) return trimmed(plainer, space, forecaster);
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
  const space = new PolicySpace(arms, study.maxCalls, goal.minCoverage < 1);
  const forecaster = new Forecaster(study, arms, space.votes());
  const spread = 3 * Math.sqrt((odds.aim * (1 - odds.aim)) / rows.length);
  const isNear = ({ quality }: Point) => Math.abs(quality - odds.accuracyNeeded - spread / 3) < spread;

  // Any call can be made cheaper by cutting it off. That is of no use below both the target and the cheapest call.
  const cheapest = forecaster.plain.reduce((a, b) => (b.price < a.price ? b : a));
  const floor = Math.min(odds.accuracyNeeded, cheapest.quality);
  let front: Point[] = [];
  const offer = (point: Point | undefined): boolean => {
    if (!point || point.quality < floor || front.some((other) => isAsGood(other, point))) return false;
    front = [...front.filter((other) => !isAsGood(point, other)), point].sort((a, b) => a.price - b.price);
    return true;
  };
  for (const point of forecaster.plain) offer(point);
  for (const policy of space.cascades()) offer(forecaster.challenger(policy, front));

  const random = seededRandom('fit', session.seed);
  const tried = new Set<string>();
  const trials = Math.min(MOST_TRIALS, TRIALS_PER_ARM * arms.length, TRIALS_PER_ROW * rows.length);
  for (let trial = 0, lastGain = 0; trial < trials && trial - lastGain < PATIENCE * trials; trial++) {
    const everywhere = thinned(front, () => PRICE_STEP.parents);
    const parents = random() < FOCUS && everywhere.some(isNear) ? everywhere.filter(isNear) : everywhere;
    const policy = space.near(pick(random, parents).policy, pick(random, everywhere).policy, random);
    const key = JSON.stringify(policy);
    if (policy && !tried.has(key) && offer(forecaster.challenger(policy, front))) lastGain = trial;
    tried.add(key);
    session.progress('Fitting votes and cascades to stored draws', trial, trials);
    await yieldIfBusy();
    session.signal?.throwIfAborted();
  }

  const spaced = thinned(front, (point) => (isNear(point) ? PRICE_STEP.near : PRICE_STEP.far));
  return forecaster
    .worthTheirPrice(spaced.map((point) => trimmed(point, space, forecaster)))
    .map(({ policy }) => ({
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
