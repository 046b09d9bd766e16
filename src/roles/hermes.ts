import { stripVTControlCharacters } from 'node:util';
import { refuseMisspelt, requireCount, requireOption } from './errors.ts';
import { createRole } from './role.ts';
import { failure, promptText, requireTimeout, runProgram } from './spawn.ts';
import type { CliPromptFn, MetaExtractConfig, Role, SpawnEnv } from './types.ts';

export interface HermesRoleRequired<T> {
  prompt: CliPromptFn;
  extract: MetaExtractConfig<T>;
}

export interface HermesRoleDefaults {
  /** The folder to work in. Defaults to this process's. */
  cwd?: string;
  /** Defaults to the model in Hermes's own configuration. */
  model: string;
  /** Defaults to `auto`, which leaves the choice to Hermes. */
  provider: string;
  skills: string[];
  /** Defaults to true. Without it, the content includes Hermes's banner and progress. */
  quiet: boolean;
  /** Defaults to 90. */
  maxTurns: number;
  env: SpawnEnv;
  /** Defaults to 600,000. */
  timeoutMs: number;
}

const BINARY = 'hermes';

/** Older releases print the session's id on stdout, before or after the answer. */
function answerIn(stdout: string): string {
  const lines = stripVTControlCharacters(stdout).trim().split('\n');
  const isEdge = (index: number) => index === 0 || index === lines.length - 1;
  return lines
    .filter((line, index) => !(isEdge(index) && /^session_id: \S+\s*$/.test(line)))
    .join('\n')
    .trim();
}

/** A role that runs the Hermes agent, which approves its own tool calls (`--yolo`). */
export function createHermesRole<T>(options: HermesRoleRequired<T> & Partial<HermesRoleDefaults>): Role<T> {
  refuseMisspelt('createHermesRole', options, [
    'cwd',
    'model',
    'provider',
    'skills',
    'quiet',
    'maxTurns',
    'env',
    'timeoutMs',
  ]);
  const {
    cwd,
    model,
    provider = 'auto',
    skills = [],
    quiet = true,
    maxTurns = 90,
    env = {},
    timeoutMs = 600_000,
  } = options;
  requireOption(Array.isArray(skills), 'createHermesRole skills', 'an array of names');
  requireCount(maxTurns, 'createHermesRole maxTurns');
  requireTimeout(timeoutMs, 'createHermesRole timeoutMs');
  const flags = ['--yolo', '--max-turns', String(maxTurns), '--source', 'tool'];
  if (quiet) flags.push('--quiet');
  if (model) flags.push('--model', model);
  if (provider !== 'auto') flags.push('--provider', provider);
  for (const skill of skills) flags.push('--skills', skill);

  return createRole('createHermesRole', options, async ({ threadId, signal }) => {
    const output = await runProgram({
      binary: BINARY,
      install: 'Install Hermes Agent, or add its folder to `env.PATH`.',
      // The `=` keeps a prompt that begins with a dash from being read as a flag.
      args: ['chat', `--query=${await promptText(options.prompt, threadId)}`, ...flags],
      cwd,
      env,
      timeoutMs,
      signal,
    });
    const answer = answerIn(output.stdout);
    if (answer === '') throw failure(`${BINARY} exited without an answer`, output);
    return answer;
  });
}
