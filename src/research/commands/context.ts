import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { readTextFile } from '../../core/files.ts';
import { Refusal } from '../errors.ts';
import { type Environment, type ForgeAddress, findToken, locateForge } from '../forge/address.ts';
import { createGitea } from '../forge/gitea.ts';
import { createGitHub } from '../forge/github.ts';
import { Http } from '../forge/http.ts';
import { takeTurn } from '../forge/throttle.ts';
import { withoutWrites } from '../forge/trail.ts';
import type { Forge } from '../forge/types.ts';
import { type Checkout, findCheckout } from '../git/checkout.ts';
import { withoutToken } from '../git/environment.ts';
import { Git } from '../git/git.ts';
import { type NodeSettings, readNodeSettings } from '../project/node.ts';
import { type Program, parseProgram } from '../project/program.ts';
import { formatComment } from '../wire/comment.ts';
import type { WireEvent } from '../wire/events.ts';

/** What a command needs of the process around it. */
export interface Host {
  cwd: string;
  env: Environment;
  signal: AbortSignal;
  /** The words that start this installation's `espalier`. */
  espalier: string[];
  now(): number;
  sleep(ms: number): Promise<void>;
  /** Progress and warnings. */
  note(text: string): void;
}

export interface GlobalFlags {
  repo?: string;
  dryRun?: boolean;
  githubDebug?: boolean;
}

/** A command's result, for programs and for people. */
export interface Report {
  json: Record<string, unknown>;
  text: string;
  exitCode?: number;
}

/** What every command works with: the checkout, its forge and this node. */
export interface Context extends Checkout {
  host: Host;
  dryRun: boolean;
  address: ForgeAddress;
  forge: Forge;
  /** In the main checkout. */
  git: Git;
  node: NodeSettings;
  login: string;
  /** The host's environment without the token. The token itself stays inside `forge` and `git`. */
  cleanEnv: Environment;
  /** Caches that belong to this clone and are never committed. */
  localFolder: string;
}

/** GitHub refuses a comment of over 65,536 characters. */
const LONGEST_COMMENT = 65_000;

export async function openContext(host: Host, flags: GlobalFlags): Promise<Context> {
  const { env } = host;
  const checkout = await findCheckout(host.cwd, env);
  const node = readNodeSettings(checkout.root, env.POLYRESEARCH_NODE_ID);
  const address = locateForge(env, checkout.origin, flags.repo);
  const token = await findToken(address, env);
  const localFolder = join(checkout.gitFolder, 'polyresearch');
  const tracing =
    flags.githubDebug || /^(1|true|yes|on|api)$/i.test(env.POLYRESEARCH_GITHUB_DEBUG?.trim() ?? '');
  const http = new Http({
    apiUrl: address.apiUrl,
    token,
    cacheFolder: join(localFolder, 'replies'),
    signal: host.signal,
    beforeRequest: () => takeTurn(join(env.HOME ?? homedir(), '.polyresearch-throttle'), node.requestDelayMs),
    sleep: host.sleep,
    warn: host.note,
    trace: tracing ? host.note : () => {},
  });
  const forge =
    address.kind === 'gitea' ? createGitea(http, address.repo, host.sleep) : createGitHub(http, address.repo);
  return {
    ...checkout,
    host,
    dryRun: flags.dryRun === true,
    address,
    forge: flags.dryRun ? withoutWrites(forge) : forge,
    git: new Git(checkout.root, env, { webUrl: address.webUrl, token }),
    node,
    login: await forge.login(),
    cleanEnv: withoutToken(env, token),
    localFolder,
  };
}

/** Read afresh each time, because a loop outlives changes to it. */
export function programOf(context: Context): Program {
  const file = join(context.root, 'PROGRAM.md');
  if (existsSync(file)) return parseProgram(readTextFile(file));
  throw new InputError(file, 'there is no such file', 'Run `polyresearch bootstrap` to start a project.');
}

export function nodeOf(context: Context): string {
  if (context.node.id) return context.node.id;
  throw new Refusal('This node has no name. Run `polyresearch init`, or set POLYRESEARCH_NODE_ID.');
}

export const actorOf = (context: Context) => ({ node: nodeOf(context), author: context.login });

/** Resolves with the new comment's id. */
export async function post(
  context: Context,
  thread: number,
  event: WireEvent,
  text?: string,
): Promise<number> {
  const body = formatComment(event, text);
  if (body.length > LONGEST_COMMENT) {
    throw new Refusal(
      `The comment has ${body.length} characters; the limit is ${LONGEST_COMMENT}. Shorten the text.`,
    );
  }
  return context.forge.comment(thread, body);
}
