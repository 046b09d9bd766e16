import { randomBytes } from 'node:crypto';
import { availableParallelism, hostname, totalmem } from 'node:os';
import { execa } from 'execa';
import { readingCost } from '../forge/trail.ts';
import { excludeLocalFiles } from '../git/checkout.ts';
import { checkedNodeId, NODE_FILE, readNodeSettings, updateNodeFile } from '../project/node.ts';
import { claimableBy, holds, isBy, workInHand } from '../state/queries.ts';
import { actorOf, type Context, type Report } from './context.ts';
import { readView } from './view.ts';

const HOUR_MS = 3_600_000;
/** EX_TEMPFAIL: too little quota is left for another command. */
const EXIT_OUT_OF_QUOTA = 75;

interface InitFlags {
  node?: string;
  capacity?: number;
  subAgents?: number;
  resourcePolicy?: string;
  apiBudget?: number;
  requestDelay?: number;
}

/** Without `--node`, a name that this login already has here is kept, so that its claims are not orphaned. */
export async function init(context: Context, flags: InitFlags): Promise<Report> {
  const prefix = `${context.login}/`;
  const saved = readNodeSettings(context.root, undefined).id;
  const host = (context.host.env.HOSTNAME?.trim() || hostname()).split('.')[0];
  const name =
    flags.node ?? (saved?.startsWith(prefix) ? saved : `${host}-${randomBytes(2).toString('hex')}`);
  const machine = checkedNodeId(name.startsWith(prefix) ? name.slice(prefix.length) : name, '--node');
  const id = checkedNodeId(prefix + machine, '--node');
  const settings = {
    node_id: id,
    capacity: flags.capacity === undefined ? undefined : Math.min(100, flags.capacity),
    sub_agents: flags.subAgents,
    resource_policy: flags.resourcePolicy,
    api_budget: flags.apiBudget,
    request_delay_ms: flags.requestDelay,
  };
  if (!context.dryRun) {
    updateNodeFile(context.root, settings);
    excludeLocalFiles(context);
  }
  return { json: { node_id: id }, text: `This node is ${id}. Its settings are in ${NODE_FILE}.` };
}

const gigabytes = (bytes: number) => Math.floor((bytes / 2 ** 30) * 10) / 10;

/** The cores and memory that `capacity` allows. */
export function shareOfMachine(capacity: number): { cores: number; memory_gb: number } {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return {
    cores: Math.max(1, Math.floor((availableParallelism() * capacity) / 100)),
    memory_gb: gigabytes((memory * capacity) / 100),
  };
}

async function countGpus({ cleanEnv }: Context): Promise<number> {
  const listing = await execa('nvidia-smi', ['-L'], {
    env: cleanEnv,
    extendEnv: false,
    reject: false,
    timeout: 5000,
  });
  return listing.failed ? 0 : (listing.stdout.match(/^GPU /gm)?.length ?? 0);
}

async function rateLimit(context: Context, cost: number) {
  const quota = await context.forge.quota();
  return {
    remaining: quota?.remaining ?? null,
    resets_at: quota ? new Date(quota.resetsAt).toISOString() : null,
    derive_cost: cost,
    commands_left: quota ? Math.floor(quota.remaining / cost) : null,
    is_low: quota !== undefined && quota.remaining < 2 * cost,
  };
}

export async function pace(context: Context): Promise<Report> {
  const actor = actorOf(context);
  const { capacity, subAgents, resourcePolicy, apiBudget } = context.node;
  const { state, trail } = await readView(context);
  const now = context.host.now();
  const attempts = state.theses
    .flatMap((thesis) => thesis.attempts)
    .filter((attempt) => isBy(attempt, actor));
  const within = (hours: number) =>
    attempts.filter(({ createdAt }) => now - createdAt <= hours * HOUR_MS).length;
  const times = state.theses
    .flatMap((thesis) => [...thesis.attempts, ...thesis.releases, ...(thesis.claim ? [thesis.claim] : [])])
    .flatMap((event) => (isBy(event, actor) ? [event.createdAt] : []));
  const gpus = await countGpus(context);
  const json = {
    node_id: actor.node,
    active_claims: state.theses.filter((thesis) => holds(thesis, actor)).length,
    claimable_theses: claimableBy(state, actor).length,
    attempts_last_hour: within(1),
    attempts_last_4_hours: within(4),
    idle_minutes: times.length > 0 ? Math.max(0, Math.floor((now - Math.max(...times)) / 60_000)) : null,
    rate_limit: await rateLimit(context, readingCost(context.forge, trail)),
    api_budget: apiBudget,
    capacity,
    hardware: { ...shareOfMachine(100), gpus },
    budget: {
      ...shareOfMachine(capacity),
      gpus: Math.min(gpus, Math.max(1, Math.floor((gpus * capacity) / 100))),
    },
    sub_agents: subAgents ?? 1,
    free_slots: Math.max(0, (subAgents ?? 1) - workInHand(state, actor).length),
    resource_policy: resourcePolicy ?? null,
  };
  const { budget, rate_limit: quota } = json;
  const lines = [
    `Node       ${actor.node}: claims ${json.active_claims}, free slots ${json.free_slots}, claimable ${json.claimable_theses}`,
    `Attempts   ${json.attempts_last_hour} in the last hour, ${json.attempts_last_4_hours} in the last four`,
    `Capacity   ${capacity}%: cores ${budget.cores}, memory ${budget.memory_gb} GB, GPUs ${budget.gpus}`,
    resourcePolicy && `Policy     ${resourcePolicy}`,
    quota.remaining === null
      ? 'Requests   not limited'
      : `Requests   ${quota.remaining} left${quota.is_low ? ' (low)' : ''} until ${quota.resets_at}, ${quota.derive_cost} a command`,
  ];
  return {
    json,
    text: lines.filter(Boolean).join('\n'),
    exitCode: quota.commands_left === 0 ? EXIT_OUT_OF_QUOTA : 0,
  };
}
