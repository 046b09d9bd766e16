import { abilitiesOf } from '../../model/abilities.ts';
import type { NamedModel } from '../../model/types.ts';
import { nodesOf } from '../../protocol/types.ts';
import { type Arm, ballotsOf, marginOf } from '../arm.ts';
import { asVoter, rebuilt, voteNode, voteOf } from '../build.ts';
import { describeOdds } from '../diagnosis.ts';
import { type Move, onEveryRow, type Rounds } from '../move.ts';
import type { StudyView } from '../study.ts';

const LEADS = [2, 3, 4, 6];
/** For a protocol that has had no pilot. */
const USUAL_VOTES = [
  { ahead: 2, max: 3 },
  { ahead: 3, max: 7 },
];
const DRAWS_PER_LEAD = 8;
/** The pilot has decided a row when the right answer is this far ahead of every wrong one, or behind one. */
const DECISIVE = 3;
/** The pilot's own draws must have voted away this share of a single call's errors. */
const LEAST_GAIN = 0.2;
/** A vote is not tried in the hope of saving less than this. */
const LEAST_SAVING = 0.2;

/** Whether voting helps an arm, and falls short of the target only on rows that the pilot left undecided. */
function lacksDepth(study: StudyView, arm: Arm): boolean {
  const { rows, odds } = study;
  const margins = rows.map((_, row) => marginOf(ballotsOf(arm, row)));
  const share = (holds: (margin: (typeof margins)[number]) => boolean) =>
    margins.filter(holds).length / rows.length;
  const voted = share(({ lead }) => lead > 0) + share(({ right, lead }) => right > 0 && lead === 0) / 2;
  // Good–Turing: about as many rows hide a right answer as have shown it just once.
  const hidden = Math.min(
    share(({ right, lead }) => right === 0 && lead > -DECISIVE),
    share(({ right }) => right === 1),
  );
  const undecided = hidden + share(({ right, lead }) => right > 0 && Math.abs(lead) < DECISIVE);
  const won = share(({ lead }) => lead >= DECISIVE);
  const errors = 1 - study.standing(arm.single).accuracy;
  return 1 - voted <= (1 - LEAST_GAIN) * errors && won < odds.aim && won + undecided >= odds.aim;
}

const isPaid = (model: NamedModel) => !abilitiesOf(model).isFreeToSample;

async function* tryLongerVotes(study: StudyView): Rounds {
  const { arms, replays } = study.findings;
  for (const model of study.models.filter(isPaid)) {
    const arm = arms.find((each) => each.model === model);
    if (!arm || arm.uses === 1 || arm.uses >= study.maxCalls || !lacksDepth(study, arm)) continue;
    const { price, accuracy } = study.standing(arm.single);
    for (const ahead of LEADS) {
      const max = Math.min(study.maxCalls, DRAWS_PER_LEAD * ahead);
      const leastPrice = price * Math.min(max, ahead / accuracy);
      if (max <= arm.uses || leastPrice >= (1 - LEAST_SAVING) * study.likelyPrice) break;
      const protocol = voteOf(study.learned, arm.voter, { ahead, max });
      const edit = `vote of up to ${max}, to a lead of ${ahead}`;
      const proposals = [{ protocol, edit, parent: arm.single, fitted: 1 }];
      yield { proposals, activity: 'Trying deeper votes', trial: 'race', replays };
    }
  }
}

/** Plain votes that take more draws than the pilot made, and so more than the fit could try. They need new draws. */
export const deepVotes: Move = {
  name: 'deep votes',
  mostCalls: (plan) => onEveryRow(plan, plan.maxCalls, plan.models.filter(isPaid)),
  async *propose(study) {
    yield* tryLongerVotes(study);
    study.measurer.session.announce(describeOdds(study));
  },
  vary: ({ view }, protocol) =>
    (nodesOf(protocol.root).some(({ kind }) => kind === 'vote') ? [] : USUAL_VOTES).map((rule) => ({
      edit: `a vote of up to ${rule.max}`,
      protocol: rebuilt(
        protocol,
        (action) => asVoter(action, view),
        (root) => voteNode(root, rule),
      ),
    })),
};
