import { InputError } from '../../core/errors.ts';
import { Refusal } from '../errors.ts';
import type { Git } from '../git/git.ts';
import { attemptsOfClaim } from '../state/queries.ts';
import type { Thesis } from '../state/types.ts';
import { formatComment, formatMetric, inertLine, inertText } from '../wire/comment.ts';
import { annotationList, type Observation, parseJsonText } from '../wire/events.ts';
import { thesisOfBranch } from '../wire/names.ts';
import { type Context, nodeOf, post, type Report } from './context.ts';
import { readView, requireApproved, requireHolder, thesisIn } from './view.ts';
import { commitEditable, unusedBranch, worktreeOf } from './worktrees.ts';

export interface Measured {
  metric: number;
  baseline: number;
  observation: Observation;
}

interface AttemptFlags extends Measured {
  summary: string;
  annotations?: string;
  noise?: number;
}

export function requireText(flag: string, text: string): string {
  if (inertText(text) !== '') return text;
  throw new InputError(flag, 'the text is blank', 'Write a few words.');
}

function parseAnnotations(text: string) {
  const parsed = annotationList.safeParse(parseJsonText(text));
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

export async function attempt(context: Context, issue: number, flags: AttemptFlags): Promise<Report> {
  const summary = inertLine(requireText('--summary', flags.summary));
  const annotations = flags.annotations === undefined ? undefined : parseAnnotations(flags.annotations);
  const { state, program } = await readView(context);
  const thesis = thesisIn(state, issue);
  requireHolder(context, thesis);
  requireApproved(thesis);
  const git = context.git.in(context.here);
  const current = await git.branch();
  if (current === undefined || thesisOfBranch(current) !== issue) {
    throw new Refusal(`This is not a branch of thesis #${issue}. Run it in ${worktreeOf(context, thesis)}`);
  }
  const outside = await commitEditable(context, git, program, thesis);
  if (outside.length > 0)
    context.host.note(`Left uncommitted, outside the editable surface: ${outside.join(', ')}`);
  const sha = await git.run('rev-parse', 'HEAD');
  const { metric, baseline, observation, noise } = flags;
  const fields = { metric, baseline_metric: baseline, observation, summary, candidate_sha: sha };
  const event = { type: 'attempt', thesis: issue, branch: current, ...fields, annotations, noise } as const;
  const repeated = attemptsOfClaim(thesis).some(
    (earlier) => formatComment({ ...earlier, type: 'attempt' }) === formatComment(event),
  );
  const branch = repeated ? current : await branchFor(context, git, thesis, current);
  if (!repeated) await post(context, issue, { ...event, branch }, summary);
  const next = observation === 'improved' ? ` Now run \`polyresearch submit ${issue}\`.` : '';
  return {
    json: { issue, branch, ...fields },
    text: `Recorded ${branch}: ${observation}, metric ${formatMetric(metric)}.${next}`,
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
