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

const viewer = z.object({ data: z.object({ viewer: z.object({ login: z.string() }) }) });

/** The token of an App or of Actions is no user's, so REST does not say whose it is. Reading needs no login. */
async function loginOfApp(http: Http): Promise<string> {
  try {
    return (await http.query('{ viewer { login } }', viewer)).data.viewer.login;
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    http.refuseWrites(`GitHub does not say whose token this is, so it can only read. Use a user's token.`);
    return 'an unknown account';
  }
}

export function createGitHub(http: Http, name: string): Forge {
  const repo = `/repos/${name}`;
  const common = commonCalls(http, repo, {
    pageSize: PAGE_SIZE,
    sizeParameter: 'per_page',
    branchField: 'ref',
  });
  return {
    ...common,
    login: () =>
      common.login().catch((error) => {
        const isApp =
          error instanceof ForgeError && error.status === 403 && /by integration/.test(error.message);
        if (isApp) return loginOfApp(http);
        throw error;
      }),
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
