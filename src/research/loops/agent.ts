import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../../core/errors.ts';
import { createCursorRole } from '../../roles/cursor.ts';
import { createHermesRole } from '../../roles/hermes.ts';
import { agentOf } from '../../roles/role.ts';
import type { Context } from '../commands/context.ts';
import { NODE_FILE } from '../project/node.ts';
import type { LoopBudget } from './budget.ts';
import { childEnvironment, runShell } from './workbench.ts';

export interface AgentFlags {
  agentCommand?: string;
  agentTimeout?: number;
}

/** Works in `folder` as `brief` asks, and resolves with what it said. Rejects with `RoleError` if it fails. */
export type Agent = (brief: string, folder: string) => Promise<string>;

const DEFAULT_TIMEOUT_SECONDS = 600;

/** Only a role's words are used. Its figures would be self-reported, so no `meta` is ever extracted. */
const NO_EXTRACTION = {
  provider: { name: 'none', call: () => Promise.reject(new Error('Research extracts no meta.')) },
  schema: z.object({}),
};

export function agentTimeoutMs(
  context: Context,
  flags: AgentFlags,
  fallback = DEFAULT_TIMEOUT_SECONDS,
): number {
  return (flags.agentTimeout || context.node.agent.timeout_secs || fallback) * 1000;
}

export function missingAgent(): InputError {
  const remedy = `Pass --agent-command COMMAND, or set command or role under [agent] in ${NODE_FILE}.`;
  return new InputError('--agent-command', 'no agent is configured to do the experiments', remedy);
}

/** Hermes's prompt is an argument, which is limited in length and which other users can see. */
async function viaFile(brief: string, ask: (prompt: string) => Promise<string>): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'espalier-brief-'));
  try {
    const file = join(folder, 'brief.md');
    writeFileSync(file, brief);
    return await ask(`Read all of this file, and do what it asks: ${file}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The node's agent, if it has one. Only the node's own flags and file can name it. */
function namedAgent(context: Context, flags: AgentFlags): Agent | undefined {
  const { role, model } = context.node.agent;
  const command = flags.agentCommand ?? context.node.agent.command;
  const timeoutMs = agentTimeoutMs(context, flags);
  if (command) return (brief, cwd) => runShell(context, { command, cwd, timeoutMs, stdin: brief });
  if (!role) return undefined;
  const create = role === 'hermes' ? createHermesRole : createCursorRole;
  const ask: Agent = async (prompt, cwd) => {
    const env = childEnvironment(context);
    const agent = agentOf(
      create({ cwd, model, timeoutMs, env, prompt: () => prompt, extract: NO_EXTRACTION }),
    );
    return (await agent?.({ threadId: cwd, signal: context.host.signal })) ?? '';
  };
  return role === 'hermes' ? (brief, cwd) => viaFile(brief, (prompt) => ask(prompt, cwd)) : ask;
}

/** The same, with each run charged to the loop's budget. */
export function configuredAgent(context: Context, flags: AgentFlags, budget: LoopBudget): Agent | undefined {
  const agent = namedAgent(context, flags);
  if (!agent) return undefined;
  budget.refuseUnmetered('an agent');
  return async (brief, folder) => {
    await budget.chargeAgentRun();
    return agent(brief, folder);
  };
}
