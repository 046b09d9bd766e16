import { once } from 'node:events';
import { type Command, Option } from 'commander';
import { NO_COST } from '../../core/cost.ts';
import { formatSpend, plural } from '../../core/format.ts';
import type { JsonObject } from '../../core/json.ts';
import type { ChainOptions } from '../../session/options.ts';
import { addModelFlag, addSharedFlags, parseNumber, type SharedFlags, splitPair } from '../flags.ts';
import { EXIT, note, print, printJson, runCommand } from '../io.ts';
import { addQueueFlag, hereOrQueued, type QueueFlags } from '../queue.ts';

interface RunFlags extends SharedFlags, QueueFlags {
  domain: string;
  library?: string;
  input?: string;
  start?: JsonObject;
  steps?: number;
}

function addParameter(text: string, earlier: JsonObject = {}): JsonObject {
  const [name, value] = splitPair(text, 'NAME=VALUE, such as disks=10');
  return { ...earlier, [name]: /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value };
}

async function answerRows(target: ChainOptions, input: string): Promise<number> {
  const { run } = await import('../../operations/run.ts');
  const { describeOutcomes } = await import('../eval-summary.ts');
  const outcomes: Record<string, number> = {};
  // Rows on the same terminal would tear a progress line.
  const onProgress = process.stdout.isTTY ? undefined : target.onProgress;
  let spent = NO_COST;
  async function* answers() {
    spent = yield* run({ ...target, onProgress, input });
  }
  try {
    for await (const row of answers()) {
      outcomes[row.outcome] = (outcomes[row.outcome] ?? 0) + 1;
      if (!process.stdout.write(`${JSON.stringify(row)}\n`))
        await once(process.stdout, 'drain', { signal: target.signal });
    }
  } finally {
    // A pipe that is still open would keep the process alive after a stop.
    if (input === '-') process.stdin.destroy();
  }
  if (Object.keys(outcomes).length === 0)
    note(
      `${input === '-' ? 'stdin' : input} holds no rows. Give JSON, or a table whose first line names its columns.`,
    );
  else note(`${describeOutcomes(outcomes)} This run spent ${formatSpend(spent)}.`);
  if (outcomes.provider_error) note('The same command tries the rows that failed at the service again.');
  return EXIT.done;
}

async function followChain(target: ChainOptions, json: boolean | undefined): Promise<number> {
  const { runChain } = await import('../../operations/chain.ts');
  const result = await runChain(target);
  const isStuck = result.outcome !== 'answered';
  if (json) printJson(result);
  else {
    const state = result.complete
      ? 'is complete'
      : isStuck
        ? `is stuck (${result.outcome}: ${result.reason})`
        : 'is paused';
    print(
      `The chain ${state} after ${plural(result.steps, 'step')}, with ${plural(result.errors, 'error')} (${result.evidence}).`,
    );
    print(`In all: ${formatSpend(result.usage)}. This run spent ${formatSpend(result.spent)}.`);
  }
  return isStuck || result.errors > 0 ? EXIT.targetNotMet : EXIT.done;
}

export function addRun(program: Command): void {
  const command = program
    .command('run')
    .description('answer unlabelled rows as JSON Lines, or run a chain')
    .argument('<protocol>', 'a .bt file')
    .requiredOption('--domain <domain>', 'a domain file, or preset:NAME')
    .option('--library <file>', 'lessons for a protocol that asks for them and carries none')
    .addOption(new Option('--input <file>', 'the rows to answer; - is stdin').conflicts(['start', 'steps']))
    .option('--start <name=value>', 'for a chain: a parameter of its first state; repeatable', addParameter)
    .option('--steps <n>', 'for a chain: pause after n steps', parseNumber);
  addSharedFlags(addModelFlag(addQueueFlag(command)))
    .option('--no-store', 'keep nothing, and so give up resuming')
    .action((protocol: string, flags: RunFlags) =>
      runCommand(async (signal) => {
        const { optionsFor } = await import('../options.ts');
        const target = { ...(await optionsFor(flags, signal)), protocol };
        return hereOrQueued(flags, target, (placed) =>
          flags.input === undefined ? followChain(placed, flags.json) : answerRows(placed, flags.input),
        );
      }),
    );
}
