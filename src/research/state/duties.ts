import type { Program } from '../project/program.ts';
import { confirmationsOf, hasReviewClaim, isPending, maintainerAllows, passOf } from './candidate.ts';
import { conflictOf } from './decision.ts';
import {
  type Actor,
  attemptsOfClaim,
  awaitsApproval,
  bestAcceptedMetric,
  claimableBy,
  claimedImprovements,
  isClaimable,
  queueDepth,
  unsubmittedImprovements,
  workInHand,
} from './queries.ts';
import type { Candidate, State } from './types.ts';

export interface Duty {
  category: string;
  message: string;
  command: string;
}

interface Situation {
  state: State;
  program: Program;
  actor: Actor;
  ledgerCurrent: boolean;
  subAgents: number | undefined;
}

const BLOCKING = new Set(['submit', 'policy-check', 'decide', 'sync']);

export function duty(category: string, message: string, command: string): Duty {
  return { category, message, command: `polyresearch ${command}` };
}

export const describeDuty = ({ message, command }: Duty): string => `${message} Run \`${command}\`.`;

/** Passed, with enough reviews. */
export function isRipe(candidate: Candidate, program: Program): boolean {
  return (
    passOf(candidate) !== undefined && confirmationsOf(candidate).length >= program.requiredConfirmations
  );
}

/** A draft cannot be merged, so a duty to decide it would let its author hold up the lead. */
export function isDecidable(candidate: Candidate, program: Program): boolean {
  return isRipe(candidate, program) && !candidate.pull.draft;
}

/** Other people's candidates that have passed the policy check and that this login has not reviewed. */
export function reviewableBy(state: State, login: string): Candidate[] {
  return state.candidates.filter(
    (candidate) =>
      isPending(candidate) &&
      candidate.pull.open &&
      passOf(candidate) &&
      candidate.pull.author !== login &&
      !confirmationsOf(candidate).some((review) => review.author === login),
  );
}

/** No further gain can exceed the tolerance. */
function atFloor({ state, program }: Situation): boolean {
  const best = bestAcceptedMetric(state, program);
  return (
    program.lowerIsBetter && best !== undefined && program.tolerance !== undefined && best < program.tolerance
  );
}

function holderDuties({ state, program, actor }: Situation): Duty[] {
  const approved = workInHand(state, actor).filter((thesis) => thesis.approved);
  return approved.flatMap((thesis) => {
    const { number } = thesis.issue;
    if (unsubmittedImprovements(thesis, program).length > 0) {
      return [
        duty('submit', `Thesis #${number} has an improved attempt and no pull request.`, `submit ${number}`),
      ];
    }
    const command = `attempt ${number} --metric M --baseline B --observation O --summary TEXT`;
    const conflict = conflictOf(claimedImprovements(thesis)[0], thesis, program);
    if (conflict) {
      const message = `Thesis #${number}: ${conflict} Record the improvement with the commit that gave it.`;
      return [duty('attempt', message, `${command} --sha COMMIT`)];
    }
    return attemptsOfClaim(thesis).length > 0
      ? []
      : [duty('attempt', `Thesis #${number} has no attempt yet.`, command)];
  });
}

function reviewDuties({ state, actor: { node = '', author } }: Situation): Duty[] {
  return reviewableBy(state, author)
    .filter((candidate) => !hasReviewClaim(candidate, { node, author }))
    .map(({ pull }) =>
      duty('review', `Pull request #${pull.number} can be reviewed.`, `review-claim ${pull.number}`),
    );
}

function candidateDuties(candidate: Candidate, program: Program): Duty[] {
  const { number } = candidate.pull;
  const about = (category: string, need: string, command: string) => [
    duty(category, `Pull request #${number} ${need}.`, command),
  ];
  if (!passOf(candidate)) return about('policy-check', 'needs a policy check', `policy-check ${number}`);
  if (!maintainerAllows(candidate, program))
    return about('maintainer-approval', 'awaits the maintainer', 'status');
  return isDecidable(candidate, program) ? about('decide', 'can be decided', `decide ${number}`) : [];
}

function leadDuties(situation: Situation): Duty[] {
  const { state, program } = situation;
  const depth = queueDepth(state, program);
  const generate = 'generate --title TITLE --body TEXT';
  const duties = state.candidates
    .filter(isPending)
    .flatMap((candidate) => candidateDuties(candidate, program));
  if (!situation.ledgerCurrent) duties.push(duty('sync', 'results.tsv lacks rows.', 'sync --push'));
  for (const { issue } of program.autoApprove ? [] : state.theses.filter(awaitsApproval)) {
    duties.push(duty('maintainer-approval', `Thesis #${issue.number} awaits the maintainer.`, 'status'));
  }
  if (depth < program.minQueueDepth) {
    duties.push(
      duty('queue', `The queue holds ${depth}; the minimum is ${program.minQueueDepth}.`, generate),
    );
  }
  if (atFloor(situation)) {
    duties.push(
      duty('metric-floor', 'The best metric is below the tolerance, so no gain can count.', 'status'),
    );
    if (depth > 0 && depth >= program.minQueueDepth) {
      duties.push(duty('stale-queue', 'The queued theses cannot improve on the floor.', 'status'));
    }
  }
  return duties;
}

function idleDuties(situation: Situation): Duty[] {
  const { state, program, actor } = situation;
  if (queueDepth(state, program) === 0)
    return [duty('idle', 'The queue is empty. Wait for the lead.', 'status')];
  if (!state.theses.some(isClaimable))
    return [duty('awaiting-approval', 'Every thesis awaits the maintainer.', 'status')];
  if (atFloor(situation) || claimableBy(state, actor).length === 0) {
    return [duty('no-claimable-work', 'No queued thesis is worth claiming for this node.', 'status')];
  }
  return [];
}

function capacityDuties({ state, actor, subAgents = 1 }: Situation): Duty[] {
  const free = subAgents - workInHand(state, actor).length;
  if (subAgents < 2 || free < 1 || claimableBy(state, actor).length === 0) return [];
  return [duty('capacity', `${free} of ${subAgents} slots are free.`, 'batch-claim')];
}

export function dutiesOf(situation: Situation): { blocking: Duty[]; advisory: Duty[] } {
  const reviews = reviewDuties(situation);
  const ofRole =
    situation.actor.author === situation.program.lead
      ? leadDuties(situation)
      : [...(reviews.length > 0 ? [] : idleDuties(situation)), ...capacityDuties(situation)];
  const all = [...holderDuties(situation), ...reviews, ...ofRole];
  return {
    blocking: all.filter(({ category }) => BLOCKING.has(category)),
    advisory: all.filter(({ category }) => !BLOCKING.has(category)),
  };
}
