import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { z } from 'zod';
import { InputError, messageOf } from '../../core/errors.ts';
import { readTextFile, writeFileAtomic } from '../../core/files.ts';
import { isNodeName, LONGEST_NODE_NAME } from '../wire/names.ts';

export const NODE_FILE = '.polyresearch-node.toml';

const count = z.int().min(0).optional();
const nodeFile = z.object({
  node_id: z.string().optional(),
  capacity: count,
  api_budget: count,
  request_delay_ms: count,
  sub_agents: count,
  resource_policy: z.string().optional(),
  agent: z
    .object({
      command: z.string().optional(),
      role: z.enum(['cursor', 'hermes']).optional(),
      model: z.string().optional(),
      timeout_secs: count,
    })
    .optional(),
});

type NodeFile = z.output<typeof nodeFile>;

export interface NodeSettings {
  id: string | undefined;
  /** The percentage of this machine that the node may use. */
  capacity: number;
  apiBudget: number;
  requestDelayMs: number;
  /** The most claims that the node may hold at once, if it sets a limit. */
  subAgents: number | undefined;
  resourcePolicy: string | undefined;
  agent: NonNullable<NodeFile['agent']>;
}

function readTable(root: string): Record<string, unknown> {
  const file = join(root, NODE_FILE);
  const text = existsSync(file) ? readTextFile(file) : '';
  try {
    return parse(text);
  } catch (cause) {
    throw new InputError(NODE_FILE, messageOf(cause).trim(), 'Correct the TOML.', { cause });
  }
}

export function checkedNodeId(id: string, place: string): string {
  if (isNodeName(id)) return id;
  throw new InputError(
    place,
    `a node name must be one line of 1 to ${LONGEST_NODE_NAME} characters, with no HTML comment mark`,
    'Use LOGIN/MACHINE.',
  );
}

/** A zero in the file means the default. */
export function readNodeSettings(root: string, idOverride: string | undefined): NodeSettings {
  const parsed = nodeFile.safeParse(readTable(root));
  if (!parsed.success) {
    const [problem] = parsed.error.issues;
    throw new InputError(
      `${NODE_FILE}, ${problem?.path.join('.')}`,
      `${problem?.message}`,
      'Correct the value.',
    );
  }
  const file = parsed.data;
  const override = idOverride?.trim();
  const id = override || file.node_id?.trim();
  return {
    id: id ? checkedNodeId(id, override ? 'POLYRESEARCH_NODE_ID' : NODE_FILE) : undefined,
    capacity: Math.min(100, file.capacity || 75),
    apiBudget: file.api_budget || 5000,
    requestDelayMs: file.request_delay_ms || 100,
    subAgents: file.sub_agents === 0 ? 1 : file.sub_agents,
    resourcePolicy: file.resource_policy?.trim() || undefined,
    agent: file.agent ?? {},
  };
}

/** Keys that `changes` leaves undefined keep their values, unknown ones included. */
export function updateNodeFile(root: string, changes: NodeFile): void {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  writeFileAtomic(
    join(root, NODE_FILE),
    `${stringify({ ...readTable(root), ...Object.fromEntries(given) }).trim()}\n`,
  );
}
