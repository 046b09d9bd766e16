/** Times are epoch milliseconds, by the forge's clock. */
export interface Issue {
  number: number;
  title: string;
  body: string;
  author: string;
  url: string;
  labels: string[];
  open: boolean;
  createdAt: number;
  closedAt: number | undefined;
  assignees: string[];
  /** How many comments the forge counts, where its listing says. */
  commentCount: number | undefined;
}

export interface Pull extends Issue {
  branch: string;
  headSha: string;
  base: string;
  merged: boolean;
  mergedAt: number | undefined;
  draft: boolean;
}

export interface Comment {
  id: number;
  /** The number of its issue or pull request. */
  thread: number;
  author: string;
  body: string;
  createdAt: number;
}

/** Everything that a project's state is derived from. */
export interface Trail {
  issues: Issue[];
  pulls: Pull[];
  comments: Comment[];
}

interface Repository {
  hasIssues: boolean;
  cloneUrl: string;
}

interface Quota {
  limit: number;
  remaining: number;
  resetsAt: number;
}

/**
 * One repository on GitHub or Gitea. Failures reject with `ForgeError`. A write is repeated only when the
 * forge said that it did nothing, so a lost reply never posts twice.
 */
export interface Forge {
  /** Items in one page of a listing. */
  pageSize: number;
  login(): Promise<string>;
  repository(): Promise<Repository>;
  /** `undefined` when the forge has no rate limit. */
  quota(): Promise<Quota | undefined>;
  theses(): Promise<Issue[]>;
  pulls(): Promise<Pull[]>;
  /** Every conversation comment in the repository. */
  comments(): Promise<Comment[]>;
  thread(number: number): Promise<Comment[]>;
  issue(number: number): Promise<Issue>;
  pull(number: number): Promise<Pull>;
  /** Every path that `pull.headSha` touches, with both names of a renamed file; `undefined` if too many to list. */
  changedPaths(pull: Pull): Promise<string[] | undefined>;
  enableIssues(): Promise<void>;
  createThesis(title: string, body: string): Promise<number>;
  createPull(pull: { title: string; body: string; head: string; base: string }): Promise<number>;
  /** Resolves with the comment's id. */
  comment(thread: number, body: string): Promise<number>;
  deleteComment(id: number): Promise<void>;
  assign(thread: Issue, login: string): Promise<void>;
  setOpen(issue: number, open: boolean): Promise<void>;
  closePull(number: number): Promise<void>;
  /** Makes a merge commit, and fails if the head is no longer `pull.headSha`. */
  merge(pull: Pull): Promise<void>;
}
