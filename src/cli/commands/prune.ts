import { type Command, InvalidArgumentError } from 'commander';
import { InputError } from '../../core/errors.ts';
import { EXIT, print, printJson, runCommand } from '../io.ts';

const UNIT_MS = new Map([
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
  ['d', 86_400_000],
]);

interface PruneFlags {
  /** In milliseconds. */
  olderThan: number;
  store?: string;
  json?: boolean;
}

function parseAge(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)(\w)$/.exec(text) ?? [];
  const unitMs = UNIT_MS.get(unit);
  if (unitMs === undefined) throw new InvalidArgumentError('Give a number and s, m, h or d, such as 30d.');
  return Number(amount) * unitMs;
}

async function pruneCommand(flags: PruneFlags): Promise<number> {
  const { DEFAULT_STORE, hasStore, openStore } = await import('../../store/store.ts');
  const { prune } = await import('../../store/prune.ts');
  const { plural } = await import('../../core/format.ts');
  const folder = flags.store ?? DEFAULT_STORE;
  if (!hasStore(folder)) {
    throw new InputError(folder, 'there is no store here', 'Give its folder with --store.');
  }
  const store = openStore(folder);
  try {
    const { runs, traces, draws, embeddings, chains } = prune(store, Date.now() - flags.olderThan);
    const counts = [
      plural(traces, 'trace'),
      plural(draws, 'draw'),
      ...(embeddings > 0 ? [plural(embeddings, 'embedding')] : []),
      plural(runs, 'run'),
    ].join(', ');
    if (flags.json) printJson({ runs, traces, draws, embeddings, chains });
    else print(`Erased ${counts} and ${plural(chains, 'chain')}.`);
  } finally {
    store.close();
  }
  return EXIT.done;
}

export function addPrune(program: Command): void {
  program
    .command('prune')
    .description('erase the old text that run and serve stored')
    .requiredOption('--older-than <age>', 'such as 30d or 12h; 0s erases all of it', parseAge)
    .option('--store <folder>', 'the store (default: .espalier)')
    .option('--json', 'print the result as JSON')
    .action((flags: PruneFlags) => runCommand(() => pruneCommand(flags)));
}
