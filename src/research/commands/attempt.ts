import { InputError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { Refusal } from '../errors.ts';
import type { Git } from '../git/git.ts';
import type { Program } from '../project/program.ts';
import { conflictOf } from '../state/decision.ts';
import { attemptsOfClaim, claimedImprovements, type Result } from '../state/queries.ts';
import type { Thesis } from '../state/types.ts';
import { formatComment, formatMetric, inertLine, inertText } from '../wire/comment.ts';
import { annotationList, type Observation } from '../wire/events.ts';
import { thesisOfBranch } from '../wire/names.ts';
import { type Context, nodeOf, post, type Report } from './context.ts';
import { readView, requireApproved, requireHolder, thesisIn } from './view.ts';
import { commitEditable, hasWorktree, unusedBranch, worktreeOf } from './worktrees.ts';

export interface Measured {
  metric: number;
  baseline: number;
  observation: Observation;
}

interface AttemptFlags extends Measured {
  summary: string;
  annotations?: string;
  noise?: number;
  /** The commit that was measured, if the worktree has moved on since. */
  sha?: string;
}

export function requireText(flag: string, text: string): string {
  if (inertText(text) !== '') return text;
  throw new InputError(flag, 'the text is blank', 'Write a few words.');
}

function parseAnnotations(text: string) {
  const parsed = annotationList.safeParse(parseJson(text));
  if (parsed.success) return parsed.data;
  const remedy = 'Write [{"category": "…", "text": "…"}], with at least one item.';
  throw new InputError('--annotations', 'this is not a list of annotations', remedy);
}

/** A thesis branch can be recorded once. A further attempt moves to a new one and leaves the old as it was measured. */
async function branchFor(context: Context, git: Git, thesis: Thesis, current: string): Promise<string> {
  const recorded = thesis.attempts.find(({ branch }) => branch === current);
  if (!recorded) return current;
  const branch = await unusedBranch(git, thesis);
  if (context.dryRun) return branch;
  await git.run('switch', '--quiet', '--create', branch);
  const measured = recorded.candidate_sha;
  if (measured && (await git.ask('merge-base', '--is-ancestor', measured, 'HEAD')) !== undefined) {
    await git.run('branch', '--force', current, measured);
  }
  return branch;
}

export const nameTheCommit = (issue: number): string =>
  `Find the commit that improved, and record it again with \`polyresearch attempt ${issue} --sha COMMIT …\`.`;

/** The commit that an attempt measured, and how to give it a branch that no other attempt has. */
interface Subject {
  sha: string;
  makeBranch(): Promise<string>;
}

/** Commits what the worktree holds now. */
async function presentWork(context: Context, thesis: Thesis, program: Program): Promise<Subject> {
  const { number } = thesis.issue;
  const git = context.git.in(context.here);
  const current = await git.branch();
  if (current === undefined || thesisOfBranch(current) !== number) {
    const remedy = `Run it in ${worktreeOf(context, thesis)}, or name the measured commit with --sha.`;
    throw new Refusal(`This is not a branch of thesis #${number}. ${remedy}`);
  }
  const outside = await commitEditable(context, git, program, thesis);
  if (outside.length > 0)
    context.host.note(`Left uncommitted, outside the editable surface: ${outside.join(', ')}`);
  return {
    sha: await git.run('rev-parse', 'HEAD'),
    makeBranch: () => branchFor(context, git, thesis, current),
  };
}

/** Leaves the worktree as it is. A try that was reset away is still found, in the worktree's own log. */
async function namedCommit(context: Context, thesis: Thesis, revision: string): Promise<Subject> {
  const { number } = thesis.issue;
  const git = context.git.in(hasWorktree(context, thesis) ? worktreeOf(context, thesis) : context.here);
  const sha = await git.commitOf(revision);
  const isOfThesis =
    sha &&
    ((await git.run('for-each-ref', '--contains', sha, `refs/heads/thesis/${number}-*`)) ||
      (await git.run('log', '--walk-reflogs', '--format=%H', 'HEAD', '--')).includes(sha));
  if (!sha || !isOfThesis) {
    const remedy = `Give one that \`git reflog\` lists in ${worktreeOf(context, thesis)}.`;
    throw new InputError('--sha', `${inertLine(revision)} is no commit of thesis #${number}`, remedy);
  }
  return {
    sha,
    async makeBranch() {
      const branch = await unusedBranch(git, thesis);
      if (!context.dryRun) await git.run('branch', branch, sha);
      return branch;
    },
  };
}

function nextStep(recorded: Result, thesis: Thesis, program: Program): string {
  const { number } = thesis.issue;
  const conflict = conflictOf(recorded, thesis, program);
  const improved = [recorded, ...claimedImprovements(thesis)].filter(
    ({ observation, candidate_sha }) =>
      observation === 'improved' && candidate_sha === recorded.candidate_sha,
  );
  if (improved.length === 0) return '';
  if (conflict) return ` ${conflict} It cannot be submitted. ${nameTheCommit(number)}`;
  return ` Now run \`polyresearch submit ${number}\`.`;
}

export async function attempt(context: Context, issue: number, flags: AttemptFlags): Promise<Report> {
  const summary = inertLine(requireText('--summary', flags.summary));
  const annotations = flags.annotations === undefined ? undefined : parseAnnotations(flags.annotations);
  const { state, program } = await readView(context);
  const thesis = thesisIn(state, issue);
  requireHolder(context, thesis);
  requireApproved(thesis);
  const isNamed = flags.sha !== undefined;
  const subject = await (flags.sha === undefined
    ? presentWork(context, thesis, program)
    : namedCommit(context, thesis, flags.sha));
  const { metric, baseline, observation, noise } = flags;
  const fields = { metric, baseline_metric: baseline, observation, summary, candidate_sha: subject.sha };
  const sha_source = isNamed ? 'named' : undefined;
  const event = { type: 'attempt', thesis: issue, ...fields, annotations, sha_source, noise } as const;
  const earlier = attemptsOfClaim(thesis).find(
    (each) =>
      formatComment({ ...each, type: 'attempt' }) === formatComment({ ...event, branch: each.branch }),
  );
  const branch = earlier?.branch ?? (await subject.makeBranch());
  if (!earlier) await post(context, issue, { ...event, branch }, summary);
  const result = `${observation}, metric ${formatMetric(metric)}`;
  return {
    json: { issue, branch, ...fields },
    text: `Recorded ${branch} at ${subject.sha.slice(0, 7)}: ${result}.${nextStep(earlier ?? event, thesis, program)}`,
  };
}

export async function annotate(context: Context, issue: number, flags: { text: string }): Promise<Report> {
  const text = inertText(requireText('--text', flags.text));
  const node = nodeOf(context);
  const thesis = thesisIn((await readView(context)).state, issue);
  const repeated = thesis.annotations.some(
    (earlier) => earlier.author === context.login && earlier.text === text,
  );
  if (!repeated) await post(context, issue, { type: 'annotation', thesis: issue, node }, text);
  return { json: { issue, node }, text: `Annotated thesis #${issue}.` };
}
