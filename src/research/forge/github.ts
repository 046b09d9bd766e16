import { z } from 'zod';
import { ForgeError } from '../errors.ts';
import { THESIS_LABEL } from '../wire/names.ts';
import type { Http } from './http.ts';
import { changedFile, commonCalls, numbered, pathsOf } from './rest.ts';
import type { Forge } from './types.ts';

const PAGE_SIZE = 100;
/** GitHub lists no more files than this for one pull request. */
const MOST_FILES = 3000;

const rateLimit = z
  .object({ resources: z.object({ core: z.object({ limit: z.int(), remaining: z.int(), reset: z.int() }) }) })
  .transform(({ resources: { core } }) => ({
    limit: core.limit,
    remaining: core.remaining,
    resetsAt: core.reset * 1000,
  }));

export function createGitHub(http: Http, name: string): Forge {
  const repo = `/repos/${name}`;
  return {
    ...commonCalls(http, repo, { pageSize: PAGE_SIZE, sizeParameter: 'per_page', branchField: 'ref' }),
    quota: () =>
      http.get('/rate_limit', rateLimit).catch((error) => {
        // GitHub Enterprise Server answers 404 when rate limits are off.
        if (error instanceof ForgeError && error.status === 404) return undefined;
        throw error;
      }),
    async changedPaths(pull) {
      const path = `${repo}/pulls/${pull.number}/files?per_page=${PAGE_SIZE}`;
      const files = await http.list(path, changedFile, PAGE_SIZE);
      return files.length < MOST_FILES ? pathsOf(files) : undefined;
    },
    createThesis: (title, body) =>
      http.create(`${repo}/issues`, { title, body, labels: [THESIS_LABEL] }, numbered),
    assign: (thread, login) =>
      http.write('POST', `${repo}/issues/${thread.number}/assignees`, { assignees: [login] }),
    merge: (pull) =>
      http.write('PUT', `${repo}/pulls/${pull.number}/merge`, { merge_method: 'merge', sha: pull.headSha }),
  };
}
