import { z } from 'zod';
import { InputError } from '../../core/errors.ts';
import { createCursorRole } from '../../roles/cursor.ts';
import { agentOf } from '../../roles/role.ts';
import type { Session } from '../commands/session.ts';
import { NODE_FILE } from '../project/node.ts';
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
  session: Session,
  flags: AgentFlags,
  fallback = DEFAULT_TIMEOUT_SECONDS,
): number {
  return (flags.agentTimeout || session.node.agent.timeout_secs || fallback) * 1000;
}

export function missingAgent(): InputError {
  const remedy = `Pass --agent-command COMMAND, or set command or role under [agent] in ${NODE_FILE}.`;
  return new InputError('--agent-command', 'no agent is configured to do the experiments', remedy);
}

/** The node's agent, if it has one. Only the node's own flags and file can name it. */
export function configuredAgent(session: Session, flags: AgentFlags): Agent | undefined {
  const { role, model } = session.node.agent;
  const command = flags.agentCommand ?? session.node.agent.command;
  const timeoutMs = agentTimeoutMs(session, flags);
  if (command) return (brief, cwd) => runShell(session, { command, cwd, timeoutMs, stdin: brief });
  if (!role) return undefined;
  return async (brief, cwd) => {
    const options = {
      cwd,
      model,
      timeoutMs,
      env: childEnvironment(session),
      prompt: () => brief,
      extract: NO_EXTRACTION,
    };
    return (await agentOf(createCursorRole(options))?.({ threadId: cwd, signal: session.host.signal })) ?? '';
  };
}
