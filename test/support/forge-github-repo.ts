import { execFileSync } from 'node:child_process';
import { devNull } from 'node:os';

export const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.invalid',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.invalid',
};

export const git = (cwd, ...args) =>
  execFileSync('git', args, { cwd, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe' }).trim();

const STATUS = { A: 'added', D: 'removed', M: 'modified', R: 'renamed' };
const now = () => new Date().toISOString().replace(/\.\d+/, '');
const refuse = (status, message) => ({ status, body: { message } });

/** One repository's data, and a handler for each operation of GitHub's that the client uses. */
export class GitHubRepo {
  threads = [];
  comments = [];
  hasIssues = true;
  #lastId = 1000;

  constructor(bare, url) {
    this.bare = bare;
    this.url = url;
  }

  addThread(fields) {
    const thread = {
      number: this.threads.length + 1,
      labels: [],
      assignees: [],
      created_at: now(),
      closed_at: null,
      ...fields,
    };
    this.threads.push(thread);
    return thread;
  }

  addComment(number, login, body) {
    const comment = { id: ++this.#lastId, number, login, body, created_at: now() };
    this.comments.push(comment);
    return comment;
  }

  #head(pull) {
    if (!pull.closed_at && !pull.fixed) {
      const sha = git(this.bare, 'rev-parse', `refs/heads/${pull.branch}`);
      if (sha !== pull.sha) git(this.bare, 'update-ref', `refs/pull/${pull.number}/head`, sha);
      pull.sha = sha;
    }
    return pull.sha;
  }

  #shared = ({ number, title, body, login, created_at, closed_at, labels, assignees }) => ({
    number,
    html_url: `${this.url}/issues/${number}`,
    created_at,
    title,
    body: body || null,
    user: { login },
    state: closed_at ? 'closed' : 'open',
    closed_at,
    labels: labels.map((name) => ({ name })),
    assignees: assignees.map((name) => ({ login: name })),
  });

  #issue = (thread) => ({
    ...this.#shared(thread),
    comments: this.comments.filter(({ number }) => number === thread.number).length,
    ...(thread.branch && { pull_request: {} }),
  });

  #pull = (thread) => ({
    ...this.#shared(thread),
    head: { ref: thread.branch, label: `owner:${thread.branch}`, sha: this.#head(thread) },
    base: { ref: thread.base },
    merged_at: thread.merged_at ?? null,
  });

  #comment = ({ id, number, login, body, created_at }) => ({
    id,
    body,
    created_at,
    user: { login },
    issue_url: `${this.url}/issues/${number}`,
  });

  #setState(thread, state) {
    thread.closed_at = state === 'closed' ? (thread.closed_at ?? now()) : null;
  }

  #merge(pull, sha) {
    if (pull.closed_at) return refuse(405, 'Pull Request is not mergeable');
    if (sha !== this.#head(pull))
      return refuse(409, 'Head branch was modified. Review and try the merge again.');
    try {
      const tree = git(this.bare, 'merge-tree', '--write-tree', pull.base, sha);
      const commit = git(this.bare, 'commit-tree', tree, '-p', pull.base, '-p', sha, '-m', 'Merge');
      git(this.bare, 'update-ref', `refs/heads/${pull.base}`, commit);
      Object.assign(pull, { merged_at: now(), closed_at: now() });
      return { body: { sha: commit, merged: true } };
    } catch {
      return refuse(405, 'Pull Request is not mergeable');
    }
  }

  #files(pull) {
    const lines = git(this.bare, 'diff', '--name-status', '-M', `${pull.base}...${this.#head(pull)}`).split(
      '\n',
    );
    return lines.filter(Boolean).map((line) => {
      const [status, first, second] = line.split('\t');
      return {
        status: STATUS[status[0]],
        filename: second ?? first,
        ...(second && { previous_filename: first }),
      };
    });
  }

  /** Gives `{ status?, body? }`, or `{ list, render }` for a listing that the server pages. */
  answer(id, { variables, query, body, login }) {
    const thread = this.threads[Number(variables.issue_number ?? variables.pull_number) - 1];
    const listed = (keep) =>
      this.threads
        .filter((each) => keep(each) && (query.get('state') === 'all' || !each.closed_at))
        .reverse();
    if ((variables.issue_number ?? variables.pull_number) && !thread) return refuse(404, 'Not Found');
    switch (id) {
      case 'repos/update':
      case 'repos/get':
        this.hasIssues = body?.has_issues ?? this.hasIssues;
        return { body: { has_issues: this.hasIssues, clone_url: this.bare } };
      case 'issues/list-for-repo':
        return { list: listed(({ labels }) => labels.includes(query.get('labels'))), render: this.#issue };
      case 'issues/create':
        if (!this.hasIssues) return refuse(410, 'Issues are disabled for this repo');
        return { status: 201, body: this.#issue(this.addThread({ ...body, login })) };
      case 'issues/update':
        this.#setState(thread, body.state);
        return { body: this.#issue(thread) };
      case 'issues/get':
        return { body: this.#issue(thread) };
      case 'issues/add-assignees':
        thread.assignees.push(...body.assignees);
        return { status: 201, body: this.#issue(thread) };
      case 'issues/list-comments-for-repo':
        return { list: this.comments, render: this.#comment };
      case 'issues/list-comments':
        return {
          list: this.comments.filter(({ number }) => number === thread.number),
          render: this.#comment,
        };
      case 'issues/create-comment':
        return { status: 201, body: this.#comment(this.addComment(thread.number, login, body.body)) };
      case 'issues/delete-comment':
        this.comments = this.comments.filter((comment) => comment.id !== Number(variables.comment_id));
        return { status: 204 };
      case 'pulls/list':
        return { list: listed(({ branch }) => branch), render: this.#pull };
      case 'pulls/create':
        if (this.threads.some(({ branch, closed_at }) => branch === body.head && !closed_at)) {
          return refuse(422, 'A pull request already exists');
        }
        return { status: 201, body: this.#pull(this.addThread({ ...body, branch: body.head, login })) };
      case 'pulls/update':
        this.#setState(thread, body.state);
        return { body: this.#pull(thread) };
      case 'pulls/get':
        return { body: this.#pull(thread) };
      case 'pulls/list-files':
        return { list: this.#files(thread), render: (file) => file };
      default:
        return this.#merge(thread, body.sha);
    }
  }
}
