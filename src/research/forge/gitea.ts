import { z } from 'zod';
import { ForgeError } from '../errors.ts';
import { THESIS_LABEL } from '../wire/names.ts';
import type { Http } from './http.ts';
import { changedFile, commonCalls, numbered, pathsOf } from './rest.ts';
import type { Forge } from './types.ts';

const PAGE_SIZE = 50;
/** After a push, Gitea updates a pull request's files and mergeability in the background. */
const SETTLING_WAITS_MS = [250, 500, 1000, 2000, 4000, 8000, 16_000];
const label = z.object({ id: z.int(), name: z.string() });

export function createGitea(http: Http, name: string, sleep: (ms: number) => Promise<void>): Forge {
  const repo = `/repos/${name}`;

  async function thesisLabelId(): Promise<number> {
    const labels = await http.list(`${repo}/labels?limit=${PAGE_SIZE}`, label, PAGE_SIZE);
    const existing = labels.find((each) => each.name === THESIS_LABEL);
    return (
      existing ?? (await http.create(`${repo}/labels`, { name: THESIS_LABEL, color: '#2f7d4f' }, label))
    ).id;
  }

  /** Every route for pull requests answers 404 until Gitea has taken in the first push, in the background. */
  async function awaitsFirstPush(): Promise<boolean> {
    return (await http.get(repo, z.object({ empty: z.boolean() }))).empty;
  }

  async function whenSettled<T>(call: () => Promise<T>): Promise<T> {
    for (const wait of SETTLING_WAITS_MS) {
      try {
        return await call();
      } catch (error) {
        if (!(error instanceof ForgeError && /try again later/i.test(error.message))) throw error;
      }
      await sleep(wait);
    }
    return call();
  }

  const common = commonCalls(http, repo, {
    pageSize: PAGE_SIZE,
    sizeParameter: 'limit',
    branchField: 'label',
  });
  return {
    ...common,
    pulls: () =>
      common.pulls().catch(async (error) => {
        if (!(error instanceof ForgeError && error.status === 404)) throw error;
        return (await awaitsFirstPush()) ? [] : common.pulls();
      }),
    createPull: (fields) =>
      whenSettled(async () => {
        if (!(await awaitsFirstPush())) return common.createPull(fields);
        throw new ForgeError(`Gitea has not yet taken in the first push to ${name}. Try again later.`);
      }),
    quota: async () => undefined,
    changedPaths: (pull) =>
      whenSettled(async () => {
        const path = `${repo}/pulls/${pull.number}/files?limit=${PAGE_SIZE}`;
        const files = await http.list(path, changedFile, PAGE_SIZE);
        if (files.every((file) => file.contents_url?.endsWith(pull.headSha))) return pathsOf(files);
        throw new ForgeError(`The files listed for #${pull.number} are of another commit. Try again later.`);
      }),
    createThesis: async (title, body) =>
      http.create(`${repo}/issues`, { title, body, labels: [await thesisLabelId()] }, numbered),
    assign: (thread, login) =>
      http.write('PATCH', `${repo}/issues/${thread.number}`, { assignees: [...thread.assignees, login] }),
    merge: (pull) =>
      whenSettled(() =>
        http.write('POST', `${repo}/pulls/${pull.number}/merge`, {
          Do: 'merge',
          head_commit_id: pull.headSha,
        }),
      ),
  };
}
