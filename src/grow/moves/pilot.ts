import type { Program } from '../../engine/types.ts';
import { isFault } from '../../measure/grader.ts';
import { runRows } from '../../measure/row-runner.ts';
import type { Row } from '../../measure/split.ts';
import { abilitiesOf, readsPrompt } from '../../model/abilities.ts';
import type { NamedModel } from '../../model/types.ts';
import { mean } from '../../stats/summary.ts';
import { type Arm, type Ballot, ballotsOf, marginOf, ordersOf } from '../arm.ts';
import { asVoter, SAMPLING_TEMPERATURE, singleCall } from '../build.ts';
import { type Move, onEveryRow } from '../move.ts';
import { LIKELY, SAFE } from '../odds.ts';
import { Replays } from '../replay.ts';
import type { StudyView } from '../study.ts';
import { priceOfVotes } from './policies/fit.ts';
import { singlesOf } from './single-calls.ts';

/** Draws for every row, and for rows on which answers differ. Recorded draws cost nothing, so they go deeper. */
const DEPTHS = { paid: { base: 2, deep: 6 }, recorded: { base: 6, deep: 32 } };
/** A model is sampled with at most two prompts, apart from levels of reasoning. */
export const MOST_ARMS = 2;
export const MOST_PAID_DRAWS = DEPTHS.paid.deep;

/** For each model, its best prompt, its cheapest one that is not much worse, and its best at each other level of reasoning. */
function chooseArms(study: StudyView): Arm[] {
  return study.models.flatMap((model) => {
    const singles = singlesOf(study, model);
    const [best] = singles;
    if (!best) return [];
    const { accuracy, price } = study.standing(best);
    const cheap = singles.findLast(
      (each) => study.standing(each).accuracy >= 0.75 * accuracy && study.standing(each).price < price / 2,
    );
    const priceAt = (outputTokens: number) =>
      study.pricing.of({
        calls: 1,
        tokens: outputTokens,
        usd: model.priceOf?.({ usage: { inputTokens: 0, outputTokens } }) ?? null,
      });
    const chosen = [best, ...(cheap ? [cheap] : [])];
    for (const single of singles) {
      if (chosen.every(({ action }) => action?.reasoning !== single.action?.reasoning)) chosen.push(single);
    }
    return chosen.flatMap((single): Arm[] => {
      if (!single.action) return [];
      const voter = asVoter(single.action, study.view);
      return [
        {
          single,
          model,
          voter,
          greedy: [],
          samples: study.rows.map(() => []),
          uses: 1,
          pricePerToken: priceAt(1) - priceAt(0),
        },
      ];
    });
  });
}

interface Pilot {
  study: StudyView;
  arms: Arm[];
  replays: Replays;
}

/** Gives one draw of an arm on a row, or nothing if there is none to be had. */
function drawer(
  { study, replays }: Pilot,
  { voter }: Arm,
  temperature: number,
): (row: Row, draw: number) => Promise<Ballot | undefined> {
  const action =
    voter.temperature === undefined ? voter : { ...voter, temperature, laterTemperature: undefined };
  const protocol = singleCall(study.learned, action);
  const programs: Program[] = [];
  return async (row, draw) => {
    programs[draw] ??= study.compile(protocol, (model) => replays.piloting(model, draw));
    const { result, grade } = await study.measurer.answer(programs[draw], row);
    if (result.cost.calls === 0 && (isFault(grade) || grade === 'abstained')) return undefined;
    const key = result.outcome === 'answered' ? result.answer?.key : undefined;
    const spoiled = key === undefined && grade !== 'abstained';
    return {
      key,
      spoiled,
      right: grade === 'correct',
      tokens: result.outputTokens,
      price: study.pricing.of(result.cost),
    };
  };
}

async function sample(pilot: Pilot, arm: Arm, depthOf: (row: number) => number): Promise<void> {
  const {
    rows,
    measurer: { session },
  } = pilot.study;
  const draw = drawer(pilot, arm, SAMPLING_TEMPERATURE);
  const fill = async (row: Row, index: number) => {
    const samples = arm.samples[index] ?? [];
    while (samples.length < depthOf(index)) {
      const ballot = await draw(row, samples.length);
      if (!ballot) break;
      samples.push(ballot);
    }
  };
  // A model that takes one call at a time then gets a row's draws together, and can reuse the prompt it has read.
  const atOnce = Math.min(session.concurrency, arm.model.maxConcurrency ?? Infinity);
  await runRows(session, rows, fill, { activity: `Sampling ${arm.model.name}`, atOnce });
}

/**
 * Whether more draws could bring the target within reach. Rows that showed a right answer just once suggest how
 * many still hide one (Good–Turing); that share is doubled, to err on the side of drawing.
 */
function couldReachTarget({ study, arms }: Pilot): boolean {
  const needed = study.odds.aim * study.goal.minCoverage;
  const rightDraws = study.rows.map((_, row) => marginOf(arms.flatMap((arm) => ballotsOf(arm, row))).right);
  return mean(rightDraws.map((right) => (right === 1 ? 3 : Math.min(1, right)))) >= needed;
}

const isFree = (model: NamedModel) => abilitiesOf(model).isFreeToSample;
const depthsOf = (model: NamedModel) => DEPTHS[isFree(model) ? 'recorded' : 'paid'];

/** Gives an arm the one draw on each row that its single call has already made. */
async function recallFirstDraws(pilot: Pilot, arm: Arm): Promise<void> {
  if (!readsPrompt(arm.model)) return sample(pilot, arm, () => 1);
  const { study } = pilot;
  const draw = drawer(pilot, arm, 0);
  const { price } = study.standing(arm.single);
  const lost: Ballot = { key: undefined, spoiled: true, right: false, tokens: 0, price };
  arm.greedy = await runRows(
    study.measurer.session,
    study.rows,
    async (row) => (await draw(row, 0)) ?? lost,
    {
      activity: `Sampling ${arm.model.name}`,
    },
  );
}

/** Samples some of the arms deeply on the rows where any answers differ. */
async function deepen(pilot: Pilot, sampled: readonly Arm[], always: boolean): Promise<void> {
  const { rows } = pilot.study;
  const differs = rows.map((_, row) => {
    const keys = new Set(pilot.arms.flatMap((arm) => ballotsOf(arm, row).map(({ key }) => key)));
    return keys.size > 1 || keys.has(undefined);
  });
  const mayPay = always || couldReachTarget(pilot);
  for (const arm of sampled) {
    const goesDeep = mayPay || isFree(arm.model);
    await sample(pilot, arm, (row) => depthsOf(arm.model)[goesDeep && differs[row] ? 'deep' : 'base']);
    arm.uses = rows.reduce((most, _, row) => Math.max(most, ballotsOf(arm, row).length), 1);
  }
}

/**
 * Whether the draws so far already give a protocol that no vote of this arm would beat on price. An arm that is no
 * more accurate than a cheaper one needs a longer vote to be of use, and gets less benefit of the doubt.
 */
function isUndercut({ study, arms }: Pilot, arm: Arm, cheaper: readonly Arm[]): boolean {
  const { price, accuracy } = study.standing(arm.single);
  const isBeaten = cheaper.some(({ single }) => study.standing(single).accuracy >= accuracy);
  const [calls, chance] = isBeaten ? [3, LIKELY] : [2, SAFE];
  return calls * price >= priceOfVotes(study, arms, chance);
}

/**
 * Draws enough to know each row's own distribution of answers, since errors cluster and a vote cannot be predicted
 * from pooled accuracy. It goes deep only on rows where answers differ. Unless `always`, it takes paid arms from
 * cheap to dear, and samples none whose votes could not be the cheapest protocol.
 */
export async function sampleArms(
  study: StudyView,
  always: boolean,
): Promise<{ arms: Arm[]; replays: Replays }> {
  const [arms, replays] = [chooseArms(study), new Replays()];
  const pilot = { study, arms, replays };
  const priceOf = ({ single }: Arm) => study.standing(single).price;
  for (const arm of arms) await recallFirstDraws(pilot, arm);

  const sampled: Arm[] = [];
  for (const arm of arms.toSorted((a, b) => priceOf(a) - priceOf(b))) {
    if (!always && !isFree(arm.model)) {
      if (study.maxCalls === 1 || 2 * priceOf(arm) >= study.safePrice) continue;
      await deepen(pilot, sampled, always);
      if (isUndercut(pilot, arm, sampled)) continue;
    }
    sampled.push(arm);
    await sample(pilot, arm, () => depthsOf(arm.model).base);
  }
  await deepen(pilot, sampled, always);
  replays.orders = ordersOf(arms);
  return { arms, replays };
}

/** Makes the draws that later moves replay. Its ceiling covers theirs, on rows that it sampled less deeply. */
export const pilot: Move = {
  name: 'pilot',
  mostCalls: (plan) =>
    plan.models.flatMap((model) => onEveryRow(plan, MOST_ARMS * depthsOf(model).deep, [model])),
  async *propose(study) {
    Object.assign(study.findings, await sampleArms(study, study.plan.chain !== undefined));
    const { plainCalls, replays } = study.findings;
    // A plain call that is not greedy may have been lucky in its one draw.
    const proposals = plainCalls.filter(({ action }) => action?.temperature === undefined);
    yield { proposals, activity: 'Replaying single calls', replays };
  },
};
