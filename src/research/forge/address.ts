import { execa } from 'execa';
import { InputError } from '../../core/errors.ts';

export type Environment = Record<string, string | undefined>;

export interface ForgeAddress {
  kind: 'github' | 'gitea';
  apiUrl: string;
  /** Where its repositories are cloned from: the only address to which git may send the token. */
  webUrl: string;
  /** `owner/name`. */
  repo: string;
  /** `owner/name` of `origin`. It differs from `repo` in a contributor's fork. */
  originRepo: string | undefined;
}

const REPO = /^(?!\.+\/)[\w.-]+\/(?!\.+$)[\w.-]+$/;
const setting = (value: string | undefined) => value?.trim().replace(/\/+$/, '') || undefined;

function parseRemote(remote: string): { host: string; repo: string; webUrl: string | undefined } | undefined {
  const address = remote.includes('://') ? remote : remote.replace(/^([^/:]+):\/?/, 'ssh://$1/');
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url?.hostname) return undefined;
  const parts = url.pathname.replace(/(\.git)?\/*$/, '').split('/');
  const repo = parts.slice(-2).join('/');
  const webUrl = url.protocol.startsWith('http') ? url.origin + parts.slice(0, -2).join('/') : undefined;
  return REPO.test(repo) ? { host: url.hostname, repo, webUrl } : undefined;
}

function webAddress(variable: string, value: string): URL {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new InputError(
    variable,
    'this is not a plain http or https address',
    'Write it as https://HOST/PATH.',
  );
}

/** Which forge and repository a checkout belongs to, from the environment, `--repo` and `origin`. */
export function locateForge(
  env: Environment,
  remote: string | undefined,
  flag: string | undefined,
): ForgeAddress {
  const origin = remote === undefined ? undefined : parseRemote(remote);
  const repo = flag ?? origin?.repo;
  if (repo === undefined || !REPO.test(repo)) {
    const problem =
      flag === undefined ? 'the remote `origin` names no repository on a forge' : 'this is no repository';
    throw new InputError('--repo', problem, 'Pass --repo OWNER/NAME.');
  }
  const names = { repo, originRepo: origin?.repo };
  const onGitHub = origin?.host === 'github.com' || origin?.host === 'ssh.github.com';
  const githubApi = setting(env.GITHUB_API_URL);
  const gitea =
    setting(env.GITEA_URL) ?? (setting(env.GITEA_TOKEN) && !githubApi ? origin?.webUrl : undefined);
  if (gitea && !onGitHub) {
    webAddress('GITEA_URL', gitea);
    return { kind: 'gitea', apiUrl: `${gitea}/api/v1`, webUrl: gitea, ...names };
  }
  if (!githubApi && origin && !onGitHub) {
    const remedy = 'Set GITEA_URL and GITEA_TOKEN for Gitea, or GITHUB_API_URL for GitHub.';
    throw new InputError('origin', `${origin.host} is not a known forge`, remedy);
  }
  const apiUrl = githubApi ?? 'https://api.github.com';
  const api = webAddress('GITHUB_API_URL', apiUrl);
  const webUrl = api.pathname === '/' ? api.origin.replace('://api.', '://') : api.origin;
  return { kind: 'github', apiUrl, webUrl, ...names };
}

async function tokenOfGh(address: ForgeAddress, env: Environment): Promise<string | undefined> {
  const flags = ['auth', 'token', '--hostname', new URL(address.webUrl).host];
  const result = await execa('gh', flags, {
    env,
    extendEnv: false,
    reject: false,
    stdin: 'ignore',
    timeout: 30_000,
  });
  return result.failed ? undefined : setting(result.stdout);
}

/** Real tokens are longer. A shorter one is a stand-in, and may well be an ordinary word. */
const SHORTEST_SECRET = 16;

export function redacted(text: string, token: string): string {
  return text === token || token.length >= SHORTEST_SECRET ? text.replaceAll(token, '[token]') : text;
}

/** One forge's token is never offered to the other. */
export async function findToken(address: ForgeAddress, env: Environment): Promise<string> {
  const variable = address.kind === 'gitea' ? 'GITEA_TOKEN' : 'GITHUB_TOKEN';
  const token =
    env[variable]?.trim() ||
    (address.kind === 'github' && (env.GH_TOKEN?.trim() || (await tokenOfGh(address, env))));
  if (!token) {
    const remedy =
      address.kind === 'gitea' ? 'Set it to an access token.' : 'Set it, or run `gh auth login`.';
    throw new InputError(variable, `there is no token for ${address.webUrl}`, remedy);
  }
  if (!/^[!-~]+$/.test(token)) {
    throw new InputError(variable, 'the token holds a space or a special character', 'Copy it again.');
  }
  return token;
}
