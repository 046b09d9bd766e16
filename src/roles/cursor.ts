import { asText, isRecord, parseJson } from '../core/json.ts';
import { refuseMisspelt, requireOption } from './errors.ts';
import { createRole } from './role.ts';
import { failure, promptText, requireTimeout, runProgram } from './spawn.ts';
import type { CliPromptFn, MetaExtractConfig, Role, SpawnEnv } from './types.ts';

export interface CursorRoleRequired<T> {
  cwd: string;
  prompt: CliPromptFn;
  extract: MetaExtractConfig<T>;
}

export interface CursorRoleDefaults {
  /** `plan` and `ask` are read-only; `default` may edit files in `cwd`. */
  mode: 'plan' | 'ask' | 'default';
  /** Defaults to `auto`. */
  model: string;
  env: SpawnEnv;
  /** Defaults to 300,000. */
  timeoutMs: number;
}

/** Cursor also installs itself as `agent`, but so do other products. */
const BINARY = 'cursor-agent';

type CursorEvent = Record<string, unknown>;

function resultEvent(line: string): CursorEvent | undefined {
  const event = line.trimEnd().endsWith('}') && parseJson(line);
  return isRecord(event) && event.type === 'result' ? event : undefined;
}

/** Finds the `result` event in a stream of JSON lines, even when no newline follows it. */
function createResultFinder(): { result?: CursorEvent; read(chunk: string): boolean } {
  let unfinished = '';
  return {
    read(chunk) {
      const [first = '', ...others] = chunk.split('\n');
      const lines = [unfinished + first, ...others];
      unfinished = lines.at(-1) ?? '';
      if (others.length > 0 || chunk.includes('}')) this.result = lines.map(resultEvent).find(Boolean);
      return this.result !== undefined;
    },
  };
}

/** A role that runs Cursor's command-line agent in a folder. */
export function createCursorRole<T>(options: CursorRoleRequired<T> & Partial<CursorRoleDefaults>): Role<T> {
  refuseMisspelt('createCursorRole', options, ['cwd', 'mode', 'model', 'env', 'timeoutMs']);
  const { cwd, mode = 'default', model = 'auto', env = {}, timeoutMs = 300_000 } = options;
  requireOption(typeof cwd === 'string' && cwd !== '', 'createCursorRole cwd', 'the folder to work in');
  requireOption(['plan', 'ask', 'default'].includes(mode), 'createCursorRole mode', 'plan, ask or default');
  requireTimeout(timeoutMs, 'createCursorRole timeoutMs');
  const args = ['-p', '--output-format', 'stream-json', '--trust', '--model', model];
  if (mode !== 'default') args.push('--mode', mode);

  return createRole('createCursorRole', options, async ({ threadId, signal }) => {
    const finder = createResultFinder();
    const output = await runProgram({
      binary: BINARY,
      install: "Install Cursor's CLI, or add its folder to `env.PATH`.",
      args,
      stdin: await promptText(options.prompt, threadId),
      cwd,
      env,
      timeoutMs,
      signal,
      isAnswered: (chunk) => finder.read(chunk),
    });
    const { result } = finder;
    // It exits with 0 when it refuses a folder, so only a result counts as success.
    if (!result) throw failure(`${BINARY} exited without a result`, output);
    const content = asText(result.result ?? result.error ?? '');
    const failed = result.is_error === true || (result.subtype ?? 'success') !== 'success';
    if (failed) throw failure(`${BINARY} reported an error`, output, content);
    return content;
  });
}
