import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { GitHubRepo, git } from './forge-github-repo.ts';
import { completed, departures, operationOf } from './forge-schema.ts';

const TOKEN_PREFIX = 'secret-token-of-';

function page({ list, render }, url) {
  const size = Math.min(100, Number(url.searchParams.get('per_page') ?? 30));
  const number = Number(url.searchParams.get('page') ?? 1);
  const next = new URL(url);
  next.searchParams.set('page', String(number + 1));
  const headers = number * size < list.length ? { link: `<${next}>; rel="next"` } : {};
  return { headers, body: list.slice((number - 1) * size, number * size).map(render) };
}

/**
 * GitHub on loopback, with bare repositories on disk. Each request and reply is held against GitHub's OpenAPI
 * description; `stop` throws if any departed from it.
 *
 * `intercept(request)` may give a reply of its own, `'drop'` (the request is lost) or `'lose'` (the reply is lost).
 */
export async function startGitHub() {
  const folder = mkdtempSync(join(tmpdir(), 'espalier-github-'));
  const repos = new Map();
  const violations = [];

  function answer(request, url, body) {
    const operation = operationOf(request.method, url.pathname);
    const login = request.headers.authorization?.split(TOKEN_PREFIX)[1];
    if (!operation) violations.push(`${request.method} ${url.pathname} is not described`);
    if (!login) return { status: 401, body: { message: 'Bad credentials' } };
    const { id, variables } = operation ?? { variables: {} };
    const repo = repos.get(`${variables.owner}/${variables.repo}`);
    const core = { limit: 5000, remaining: forge.remaining, reset: 1_900_000_000 };
    let reply;
    if (id === 'users/get-authenticated') reply = { body: { login } };
    else if (id === 'rate-limit/get') reply = { body: { resources: { core } } };
    else if (repo) reply = repo.answer(id, { variables, query: url.searchParams, body, login });
    else return { status: 404, body: { message: 'Not Found' } };
    reply = { status: 200, ...(reply.list ? page(reply, url) : reply) };
    const schema = operation.responses[reply.status];
    if (schema) reply.body = completed(schema, reply.body);
    const found = [
      ...[...url.searchParams.keys()]
        .filter((name) => !operation.query.includes(name))
        .map((name) => `?${name} is unknown`),
      ...(body ? departures(operation.request, body, 'request') : []),
      ...(schema === undefined ? [`status ${reply.status} is not described`] : []),
      ...(schema ? departures(schema, reply.body) : []),
    ];
    violations.push(...found.map((problem) => `${id}: ${problem}`));
    return reply;
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, forge.url);
    const sent = await text(request);
    const entry = {
      method: request.method,
      path: url.pathname,
      page: url.searchParams.get('page'),
      status: 0,
    };
    forge.requests.push(entry);
    const override = await forge.intercept?.(entry);
    if (override === 'drop') return response.destroy();
    const reply = override?.status ? override : answer(request, url, sent ? JSON.parse(sent) : undefined);
    if (override === 'lose') return response.destroy();
    const json = JSON.stringify(reply.body) ?? '';
    const etag = `W/"${createHash('sha1').update(json).digest('hex')}"`;
    const unchanged = reply.status === 200 && request.headers['if-none-match'] === etag;
    entry.status = unchanged ? 304 : reply.status;
    if (unchanged) return response.writeHead(304, { etag }).end();
    response
      .writeHead(reply.status, { 'content-type': 'application/json; charset=utf-8', etag, ...reply.headers })
      .end(json);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const forge = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    remaining: 5000,
    intercept: undefined,
    token: (login) => TOKEN_PREFIX + login,
    env: (login) => ({ GITHUB_API_URL: forge.url, GITHUB_TOKEN: forge.token(login) }),
    /** `gitConfig` sends git to the folder on disk, while `origin` names the forge. */
    async createRepo({ hasIssues = true } = {}) {
      const name = `lead/project-${repos.size}`;
      const bare = join(folder, `${repos.size}.git`);
      git(folder, 'init', '--quiet', '--bare', '--template=', '--initial-branch=main', bare);
      const data = Object.assign(new GitHubRepo(bare, `${forge.url}/repos/${name}`), { hasIssues });
      repos.set(name, data);
      const cloneUrl = `${forge.url}/${name}.git`;
      return { name, cloneUrl, gitConfig: [`url.${bare}.insteadOf=${cloneUrl}`], data };
    },
    async stop() {
      server.closeAllConnections();
      await once(server.close(), 'close');
      rmSync(folder, { recursive: true, force: true });
      if (violations.length > 0)
        throw new Error(`Not as GitHub describes:\n${[...new Set(violations)].join('\n')}`);
    },
  };
  return forge;
}
