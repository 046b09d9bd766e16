import { stripVTControlCharacters } from 'node:util';
import { RoleError } from '../../roles/errors.ts';
import { attempt } from '../commands/attempt.ts';
import type { Context } from '../commands/context.ts';
import { release, submit } from '../commands/handover.ts';
import { readView, thesisIn, type View } from '../commands/view.ts';
import { commitEditable, ensureWorktree, removeWorktree, unusedBranch } from '../commands/worktrees.ts';
import type { Git } from '../git/git.ts';
import { attemptsOfClaim, claimedImprovements, unsubmittedImprovements } from '../state/queries.ts';
import type { Thesis } from '../state/types.ts';
import { formatMetric } from '../wire/comment.ts';
import { didNotRun } from '../wire/events.ts';
import { thesisOfBranch } from '../wire/names.ts';
import { compare, describeFailure, type Measurement } from './evaluate.ts';
import type { Round } from './rounds.ts';

/** Edits `folder` to try a thesis, and resolves with words whose last line sums up the change. */
export type Experimenter = (view: View, thesis: Thesis, folder: string) => Promise<string>;

export interface ExperimentSetup {
  context: Context;
  round: Round;
  main: string;
  /** The most attempts for one claim. */
  attempts: number;
  experimenter: Experimenter;
  measure(commit: string): Promise<Measurement>;
}

const LONGEST_SUMMARY = 300;

function summaryOf(words: string, remark: string | undefined): string {
  const line = stripVTControlCharacters(words).trim().split('\n').at(-1)?.slice(0, LONGEST_SUMMARY).trim();
  return `${line || 'The agent gave no summary'}${remark ? ` (${remark})` : ''}`;
}

/** The worktree's branch, or a new one from `base` if that is recorded already. Edits stay behind in a commit. */
async function branchForAttempt(
  { context }: ExperimentSetup,
  { program }: View,
  thesis: Thesis,
  git: Git,
  base: string,
): Promise<string> {
  const current = await git.branch();
  const isRecorded = thesis.attempts.some(({ branch }) => branch === current);
  if (current && thesisOfBranch(current) === thesis.issue.number && !isRecorded) return current;
  await commitEditable(context, git, program, thesis);
  const branch = await unusedBranch(git, thesis);
  await git.run('switch', '--quiet', '--discard-changes', '--create', branch, base);
  return branch;
}

/** Resolves with `false` if the experimenter itself failed. */
async function tryOnce(setup: ExperimentSetup, view: View, thesis: Thesis, folder: string): Promise<boolean> {
  const { context, round } = setup;
  const { number } = thesis.issue;
  const git = context.git.in(folder);
  const base = await git.run('merge-base', setup.main, 'HEAD');
  const branch = await branchForAttempt(setup, view, thesis, git, base);
  context.host.note(`Trying thesis #${number} in ${folder}`);
  let words: string;
  try {
    words = await setup.experimenter(view, thesis, folder);
  } catch (error) {
    if (!(error instanceof RoleError)) throw error;
    round.failed(`The experiment for thesis #${number} did not finish: ${error.message}`);
    return false;
  }
  // The experimenter's own branches and commits are undone, so that only editable files reach the candidate.
  await git.run('symbolic-ref', 'HEAD', `refs/heads/${branch}`);
  await git.run('reset', '--quiet', base);
  await commitEditable(context, git, view.program, thesis);
  const head = await git.run('rev-parse', 'HEAD');
  const baseline = await setup.measure(base);
  const measured = await setup.measure(head);
  if (measured.failure) context.host.note(`Thesis #${number}: ${describeFailure(measured.failure)}`);
  const { remark, ...result } = compare(measured, baseline, view.program);
  const summary = summaryOf(words, head === base ? 'no editable file changed' : remark);
  const { json } = await attempt({ ...context, here: folder }, number, { ...result, summary });
  const figures = `${formatMetric(result.metric)} against ${formatMetric(result.baseline)}`;
  round.did({ text: `Recorded ${json.branch}: ${result.observation}, ${figures}. ${summary}` });
  return true;
}

/** Takes a held thesis to a submission or a release, from wherever the trail says that it stands. */
export async function pursue(
  setup: ExperimentSetup,
  issue: number,
): Promise<{ experimenterFailed: boolean }> {
  const { context, round, main } = setup;
  let view = await readView(context);
  let thesis = thesisIn(view.state, issue);
  const { path } = await ensureWorktree(context, thesis, { main, resumed: true });
  let working = true;
  while (
    working &&
    thesis.approved &&
    unsubmittedImprovements(thesis, view.program).length === 0 &&
    attemptsOfClaim(thesis).length < setup.attempts
  ) {
    working = await tryOnce(setup, view, thesis, path);
    view = await readView(context);
    thesis = thesisIn(view.state, issue);
  }
  if (!thesis.approved) {
    round.did(await release(context, issue, { reason: 'timeout' }));
  } else if (unsubmittedImprovements(thesis, view.program).length > 0) {
    round.did(await submit({ ...context, here: path }, issue));
  } else {
    // An improvement that is left here has conflicting results, so the idea is still untested.
    const tested =
      working &&
      claimedImprovements(thesis).length === 0 &&
      attemptsOfClaim(thesis).some(({ observation }) => !didNotRun(observation));
    round.did(await release(context, issue, { reason: tested ? 'no_improvement' : 'infra_failure' }));
  }
  // The thesis may have been claimed and worked on by hand.
  await commitEditable(context, context.git.in(path), view.program, thesis);
  await removeWorktree(context, path);
  return { experimenterFailed: !working };
}
