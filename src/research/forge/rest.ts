import { z } from 'zod';
import { THESIS_LABEL } from '../wire/names.ts';
import type { Http } from './http.ts';
import type { Comment, Forge, Issue, Pull } from './types.ts';

const time = z.string().transform(Date.parse).pipe(z.number());
const user = z.object({ login: z.string() });
/** A deleted account is `null`. */
const author = user.nullish().transform((account) => account?.login ?? 'ghost');

const issueFields = z.object({
  number: z.int(),
  title: z.string(),
  body: z.string().nullish(),
  user: author,
  state: z.string(),
  html_url: z.string(),
  created_at: time,
  closed_at: time.nullish(),
  assignees: z.array(user).nullish(),
  comments: z.int().optional(),
  labels: z.array(z.union([z.string(), z.object({ name: z.string().optional() })])).nullish(),
  pull_request: z.unknown().optional(),
});

const pullFields = issueFields.extend({
  head: z.object({ ref: z.string(), label: z.string().nullish(), sha: z.string().regex(/^[\da-f]*$/) }),
  base: z.object({ ref: z.string() }),
  merged_at: time.nullish(),
  draft: z.boolean().optional(),
});

const comment = z
  .object({
    id: z.int(),
    user: author,
    body: z.string().nullish(),
    created_at: time,
    issue_url: z.string().optional(),
    pull_request_url: z.string().optional(),
  })
  .transform(
    (raw): Comment => ({
      id: raw.id,
      thread: Number((raw.issue_url || raw.pull_request_url)?.split('/').at(-1)),
      author: raw.user,
      body: raw.body ?? '',
      createdAt: raw.created_at,
    }),
  );

export const changedFile = z.object({
  filename: z.string(),
  previous_filename: z.string().nullish(),
  contents_url: z.string().nullish(),
});

export const numbered = z.object({ number: z.int() }).transform((created) => created.number);

export function pathsOf(files: z.output<typeof changedFile>[]): string[] {
  return [...new Set(files.flatMap((file) => [file.previous_filename || file.filename, file.filename]))];
}

function issueOf(raw: z.output<typeof issueFields>): Issue {
  return {
    number: raw.number,
    title: raw.title,
    body: raw.body ?? '',
    author: raw.user,
    url: raw.html_url,
    labels: (raw.labels ?? []).flatMap((label) => (typeof label === 'string' ? label : (label.name ?? []))),
    open: raw.state === 'open',
    createdAt: raw.created_at,
    closedAt: raw.state === 'open' ? undefined : (raw.closed_at ?? undefined),
    assignees: (raw.assignees ?? []).map((account) => account.login),
    commentCount: raw.comments,
  };
}

/** GitHub lists pull requests among issues, and Gitea drops a filter on a label that does not exist yet. */
function isThesis(raw: z.output<typeof issueFields>): boolean {
  return !raw.pull_request && issueOf(raw).labels.some((name) => name.toLowerCase() === THESIS_LABEL);
}

interface Dialect {
  pageSize: number;
  /** The query parameter that sets the page size. */
  sizeParameter: string;
  /** The field of a pull request's `head` that keeps the branch's name after the branch is deleted. */
  branchField: 'ref' | 'label';
}

/** The calls that GitHub and Gitea answer alike. `repo` is the path `/repos/OWNER/NAME`. */
export function commonCalls(
  http: Http,
  repo: string,
  { pageSize, sizeParameter, branchField }: Dialect,
): Omit<Forge, 'quota' | 'changedPaths' | 'createThesis' | 'assign' | 'merge'> {
  const size = `${sizeParameter}=${pageSize}`;
  const pull = pullFields.transform(
    (raw): Pull => ({
      ...issueOf(raw),
      branch: raw.head[branchField] ?? raw.head.ref,
      headSha: raw.head.sha,
      base: raw.base.ref,
      merged: Boolean(raw.merged_at),
      mergedAt: raw.merged_at ?? undefined,
      draft: raw.draft === true,
    }),
  );
  const repository = z
    .object({ has_issues: z.boolean(), clone_url: z.string() })
    .transform((raw) => ({ hasIssues: raw.has_issues, cloneUrl: raw.clone_url }));
  return {
    pageSize,
    login: async () => (await http.get('/user', user)).login,
    repository: () => http.get(repo, repository),
    async theses() {
      const path = `${repo}/issues?state=all&labels=${THESIS_LABEL}&${size}`;
      return (await http.list(path, issueFields, pageSize)).filter(isThesis).map(issueOf);
    },
    pulls: () => http.list(`${repo}/pulls?state=all&${size}`, pull, pageSize),
    comments: () => http.list(`${repo}/issues/comments?${size}`, comment, pageSize),
    thread: (number) => http.list(`${repo}/issues/${number}/comments?${size}`, comment, pageSize),
    issue: (number) => http.get(`${repo}/issues/${number}`, issueFields.transform(issueOf)),
    pull: (number) => http.get(`${repo}/pulls/${number}`, pull),
    enableIssues: () => http.write('PATCH', repo, { has_issues: true }),
    createPull: (fields) => http.create(`${repo}/pulls`, fields, numbered),
    comment: async (thread, body) =>
      (await http.create(`${repo}/issues/${thread}/comments`, { body }, comment)).id,
    deleteComment: (id) => http.write('DELETE', `${repo}/issues/comments/${id}`),
    setOpen: (issue, open) =>
      http.write('PATCH', `${repo}/issues/${issue}`, { state: open ? 'open' : 'closed' }),
    closePull: (number) => http.write('PATCH', `${repo}/pulls/${number}`, { state: 'closed' }),
  };
}
