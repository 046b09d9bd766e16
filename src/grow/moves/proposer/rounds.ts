import { excerpt, formatPercent, plural } from '../../../core/format.ts';
import type { NamedModel } from '../../../model/types.ts';
import type { Candidate, Proposal } from '../../candidate.ts';
import type { ProposalRecord } from '../../findings.ts';
import type { Rounds } from '../../move.ts';
import type { StudyView } from '../../study.ts';
import { type Ask, checked } from './ask.ts';
import { repairBrief } from './briefs.ts';
import { rowsCopied } from './copies.ts';
import { type Failures, findFailures } from './failures.ts';
import { type ProposalKind, ROUNDS, replyCap } from './limits.ts';
import { essenceOf } from './tree.ts';

/** An instruction adds tokens, and a tree adds calls: each costs at least about this many times its parent. */
const LEAST_MARKUP = { instruction: 1.1, tree: 2 };

/** One line of work for the proposer: instructions for one model, or whole trees. */
export interface Line {
  kind: ProposalKind;
  title: string;
  proposer: NamedModel;
  ask: Ask;
  /** The candidate to improve on, if a proposal could still be the cheapest safe protocol. */
  parent(): Candidate | undefined;
  brief(parent: Candidate, failures: Failures): string;
  /** Throws `InputError` at a reply that is no proposal. */
  read(reply: string, parent: Candidate): Proposal;
  /** One more proposal that a kept one suggests. */
  sequel?(kept: Candidate): Proposal;
}

export function hasRoom(study: StudyView, parent: Candidate, kind: ProposalKind): boolean {
  return study.standing(parent).price * LEAST_MARKUP[kind] < study.safePrice;
}

function isKnown(study: StudyView, { protocol }: Proposal): boolean {
  const essence = essenceOf(protocol);
  return study.candidates.some((each) => essenceOf(each.protocol) === essence);
}

/** Gives the candidate if it has earned a place in the search, and how it did in words. */
async function* tried(study: StudyView, proposal: Proposal): Rounds<{ kept?: Candidate; figures: string }> {
  const { replays } = study.findings;
  const [trial] = yield { proposals: [proposal], activity: 'Trying a proposal', trial: 'challenge', replays };
  if (!trial) return { figures: 'it may take too many calls' };
  const { candidate, standing } = trial;
  return {
    kept: candidate.scores.length > 0 ? candidate : undefined,
    figures: `right on ${formatPercent(standing.accuracy)} of ${plural(standing.n, 'search row')}`,
  };
}

async function draftOf(study: StudyView, line: Line, parent: Candidate, prompt: string) {
  study.measurer.session.progress(`Asking ${line.proposer.name} for a new ${line.kind}`);
  const { text, problem } = await line.ask(prompt, replyCap(line.proposer, line.kind));
  return { text, ...(problem === undefined ? checked(() => line.read(text, parent)) : { problem }) };
}

async function* attempt(
  study: StudyView,
  line: Line,
  parent: Candidate,
  brief: string,
): Rounds<ProposalRecord> {
  const { kind } = line;
  const first = await draftOf(study, line, parent, brief);
  const draft =
    first.problem === undefined
      ? first
      : await draftOf(study, line, parent, repairBrief(kind, brief, first.text, first.problem));
  const { text } = draft;
  const record = { kind, text, repaired: draft !== first, rowsCopied: rowsCopied(text, study.plan.training) };
  if (draft.problem !== undefined) return { ...record, fate: 'refused', reason: draft.problem };
  if (isKnown(study, draft.value)) return { ...record, fate: 'duplicate', reason: 'It was tried before.' };

  if (record.rowsCopied > 0) {
    study.measurer.session.warn(
      `A proposed ${kind} copies text from ${plural(record.rowsCopied, 'training row')}. ` +
        'It is scored on other rows, but read the protocol before you share it.',
    );
  }
  const { kept, figures } = yield* tried(study, draft.value);
  const sequel = kept && line.sequel?.(kept);
  if (sequel && !isKnown(study, sequel)) yield* tried(study, sequel);
  return { ...record, fate: kept ? 'kept' : 'beaten', reason: `It was ${figures}.` };
}

/** Gives the reason for ending. */
async function* attempts(study: StudyView, line: Line): Rounds<string> {
  const { most, patience } = ROUNDS[line.kind];
  if (study.plan.training.length === 0) return 'there are no training rows to learn from.';
  for (let round = 0, misses = 0; round < most; round++) {
    const parent = line.parent();
    if (!parent) return 'a safe protocol exists, and no proposal is likely to be cheaper.';
    const found = await findFailures(study, parent.protocol, misses);
    if (found.failures.length === 0) {
      return `${plural(found.traces.length, 'training row')} showed no failure to learn from.`;
    }
    const record = yield* attempt(study, line, parent, line.brief(parent, found));
    study.findings.proposals.push(record);
    misses = record.fate === 'kept' ? 0 : misses + 1;
    if (misses === patience) {
      return `${patience} in a row brought no progress. The last: ${excerpt(record.reason, 200)}`;
    }
  }
  return `the limit is ${most}.`;
}

/** Has the proposer write from failures on training rows, and says what came of it. */
export async function* pursue(study: StudyView, line: Line): Rounds {
  const { proposals, explanation } = study.findings;
  const first = proposals.length;
  const ending = yield* attempts(study, line);
  const counts = (['kept', 'beaten', 'duplicate', 'refused'] as const)
    .map((fate) => ({ fate, count: proposals.slice(first).filter((record) => record.fate === fate).length }))
    .flatMap(({ fate, count }) => (count > 0 ? [`${count} ${fate}`] : []));
  explanation.push(`${line.title}: ${counts.join(', ') || 'none'}. Stopped because ${ending}`);
}
