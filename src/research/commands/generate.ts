import { InputError } from '../../core/errors.ts';
import { Refusal } from '../errors.ts';
import type { Program } from '../project/program.ts';
import { awaitsApproval, queueDepth } from '../state/queries.ts';
import type { State, Thesis } from '../state/types.ts';
import { requireText } from './attempt.ts';
import { type Context, post, type Report } from './context.ts';
import { askMaintainer } from './decide.ts';
import { dutiesIn, readView, requireDone, requireLead, requireReady } from './view.ts';

export interface Proposal {
  title: string;
  body: string;
}

/** Leaves room for the "Thesis #N: " of a pull request's title. */
export const LONGEST_TITLE = 230;

const spaced = (text: string) => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();

/** Without letter case, quotes and the punctuation of prose. Signs stay, since `x < 1` is not `x > 1`. */
function wordsOf(title: string): string {
  const plain = title
    .normalize('NFKC')
    .toLowerCase()
    .replace(/["'`\p{Pi}\p{Pf}]/gu, '');
  return spaced(plain.replace(/[.,;:!?。]+(?=\s|$)|(?<=\p{L})\p{Pd}(?=\p{L})/gu, ' '));
}

export function thesisTitled(state: State, title: string): Thesis | undefined {
  return state.theses.find(({ issue }) => wordsOf(issue.title) === wordsOf(title));
}

async function queue(context: Context, number: number, program: Program): Promise<void> {
  if (program.autoApprove) await post(context, number, { type: 'approval', thesis: number });
  else if (number > 0) await askMaintainer(context, await context.forge.issue(number), program);
}

/** Approves or assigns a thesis of the lead's that an interrupted `generate` left outside the queue. */
export async function finishGenerating(context: Context, thesis: Thesis, program: Program): Promise<void> {
  const { number, author, assignees } = thesis.issue;
  const untouched = awaitsApproval(thesis) && (program.autoApprove || assignees.length === 0);
  if (untouched && author === context.login) await queue(context, number, program);
}

export async function generate(context: Context, proposal: Proposal): Promise<Report> {
  const title = spaced(requireText('--title', proposal.title));
  if (title.length > LONGEST_TITLE) {
    throw new InputError('--title', `it is over ${LONGEST_TITLE} characters`, 'Move the detail to --body.');
  }
  const view = await readView(context);
  const { state, program } = view;
  const generated = (issue: number) => ({
    json: { issue, title },
    text: `Thesis #${issue} ${program.autoApprove ? 'is approved' : 'awaits the maintainer'}: ${title}`,
  });
  requireLead(context, program);
  const twin = thesisTitled(state, title);
  if (twin) {
    const { number, open, body } = twin.issue;
    if (!open || spaced(body) !== spaced(proposal.body)) {
      throw new Refusal(`Thesis #${number} has this title. Propose something else, or reopen it.`);
    }
    await finishGenerating(context, twin, program);
    return generated(number);
  }
  requireReady(context, view);
  requireDone(dutiesIn(context, view).blocking.filter(({ category }) => category !== 'submit'));
  if (queueDepth(state, program) >= program.maxQueueDepth) {
    throw new Refusal(
      `The queue is at max_queue_depth, ${program.maxQueueDepth}. Wait until a thesis is claimed.`,
    );
  }
  if (!program.autoApprove && !program.maintainer) {
    throw new Refusal('Nobody can approve this thesis. Set maintainer_github_login in PROGRAM.md.');
  }
  const number = await context.forge.createThesis(title, proposal.body);
  await queue(context, number, program);
  return generated(number);
}
