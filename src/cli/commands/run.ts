import { once } from 'node:events';
import type { Command } from 'commander';
import { NO_COST } from '../../core/cost.ts';
import { InputError } from '../../core/errors.ts';
import { formatSpend, plural } from '../../core/format.ts';
import { path, type TextOptionsOf } from '../../session/option-kinds.ts';
import { RUN, RUN_CHAIN, SHARED } from '../../session/option-tables.ts';
import type { ChainOptions } from '../../session/options.ts';
import { declare } from '../flags.ts';
import { EXIT, endWhenReaderLeaves, note, print, printJson } from '../io.ts';
import { COMMAND_LINE, hereOrQueued, optionsFor, QUEUE } from '../options.ts';

const OPTIONS = {
  ...RUN,
  ...RUN_CHAIN,
  input: path('the rows to answer; - is stdin', { conflicts: ['start', 'steps'] }),
  store: { ...SHARED.store, helpIfFalse: 'keep nothing, and so give up resuming' },
  ...QUEUE,
  ...COMMAND_LINE,
};

type Flags = TextOptionsOf<typeof OPTIONS>;

async function answerRows(target: ChainOptions, input: string, { out, json }: Flags): Promise<number> {
  const { run } = await import('../../operations/run.ts');
  const { describeOutcomes } = await import('../eval-summary.ts');
  const outcomes: Record<string, number> = {};
  if (out === undefined) endWhenReaderLeaves();
  const printsRows = out === undefined || json;
  // Rows on the same terminal would tear a progress line.
  const onProgress = printsRows && process.stdout.isTTY ? undefined : target.onProgress;
  let spent = NO_COST;
  let fallbacks = 0;
  async function* answers() {
    spent = yield* run({ ...target, onProgress, input });
  }
  try {
    for await (const row of answers()) {
      outcomes[row.outcome] = (outcomes[row.outcome] ?? 0) + 1;
      if (row.fallback) fallbacks++;
      if (printsRows && !process.stdout.write(`${JSON.stringify(row)}\n`) && out === undefined)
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
  if (fallbacks > 0)
    note(`${plural(fallbacks, 'row')} went to a fallback. The same command tries the first choice again.`);
  if (out !== undefined) note(`Wrote ${out}.`);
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

async function answerOrFollow(flags: Flags, signal: AbortSignal): Promise<number> {
  if (flags.out !== undefined && flags.input === undefined)
    throw new InputError('--out', 'there are no rows to write', 'Name them with --input.');
  return hereOrQueued(flags, await optionsFor(flags, signal), (options) =>
    flags.input === undefined ? followChain(options, flags.json) : answerRows(options, flags.input, flags),
  );
}

export function addRun(program: Command): void {
  const command = program.command('run').description('answer unlabelled rows, or run a chain');
  declare(command, { options: OPTIONS, operand: 'protocol', action: answerOrFollow });
}
