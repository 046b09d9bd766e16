import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';

const cached = join(homedir(), '.cache/espalier-ci/gitea/bin/gitea');
const BINARY = process.env.GITEA_BIN || (existsSync(cached) ? cached : 'gitea');
const PASSWORD = 'only-for-this-test';
const WRITERS = ['ada', 'bob', 'mia'];

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

const settings = (folder, port) => `RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`;

/**
 * A real Gitea on loopback. `lead` owns each repository, `ada`, `bob` and `mia` may write to it, and `eve` may not.
 */
export async function startGitea() {
  const folder = mkdtempSync(join(tmpdir(), 'espalier-gitea-'));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = join(folder, 'app.ini');
  writeFileSync(config, settings(folder, port));
  const options = {
    cwd: folder,
    extendEnv: false,
    env: { HOME: folder, PATH: `${process.env.PATH}:${dirname(BINARY)}` },
  };
  const gitea = (...args) => execa(BINARY, [...args, '--config', config], options);
  await gitea('migrate').catch((cause) => {
    throw new Error('Gitea did not start. Run .ci/install-gitea, or set GITEA_BIN.', { cause });
  });
  await gitea(
    'admin',
    'user',
    'create',
    '--admin',
    '--username=root',
    `--password=${PASSWORD}`,
    '--email=root@example.com',
  );
  const server = gitea('web');
  let failure;
  const ended = server.catch((error) => {
    failure = error;
  });
  while (!(await fetch(`${url}/api/healthz`).catch(() => undefined))?.ok) {
    if (failure) throw failure;
    await sleep(100);
  }

  async function call(login, method, path, body) {
    const response = await fetch(`${url}/api/v1${path}`, {
      method,
      headers: { authorization: `Basic ${btoa(`${login}:${PASSWORD}`)}`, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.json().catch(() => undefined);
  }

  const tokens = new Map();
  for (const username of ['lead', 'eve', ...WRITERS]) {
    const account = {
      username,
      email: `${username}@example.com`,
      password: PASSWORD,
      must_change_password: false,
    };
    await call('root', 'POST', '/admin/users', account);
    const scopes = ['read:user', 'write:issue', 'write:repository'];
    tokens.set(
      username,
      (await call(username, 'POST', `/users/${username}/tokens`, { name: 'test', scopes })).sha1,
    );
  }

  let repos = 0;
  return {
    url,
    call,
    token: (login) => tokens.get(login),
    env: (login) => ({ GITEA_URL: url, GITEA_TOKEN: tokens.get(login) }),
    async createRepo({ hasIssues = true } = {}) {
      const name = `lead/project-${repos++}`;
      await call('lead', 'POST', '/user/repos', { name: name.split('/')[1], default_branch: 'main' });
      for (const login of WRITERS)
        await call('lead', 'PUT', `/repos/${name}/collaborators/${login}`, { permission: 'write' });
      if (!hasIssues) await call('lead', 'PATCH', `/repos/${name}`, { has_issues: false });
      return { name, cloneUrl: `${url}/${name}.git`, gitConfig: [] };
    },
    async stop() {
      server.kill();
      await ended;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
