import { join } from 'node:path';
import { InputError } from '../core/errors.ts';
import { writeFileAtomic } from '../core/files.ts';
import type { GrowRecord, GrowResult } from '../grow/result.ts';
import { exportAudits, exportTraces } from '../measure/export.ts';
import type { Trace } from '../measure/traces.ts';
import type { Database } from '../store/database.ts';
import { findRun, lastRunAt, tracesOf } from '../store/runs.ts';
import { allWatched, keptRequests, type Watched } from '../store/served.ts';
import { DEFAULT_STORE, hasStore, openStore } from '../store/store.ts';
import { renderReport } from './page.ts';
import { renderServed } from './served.ts';

interface ReportOptions {
  /** A search's id, the start of one, or a served model name. Defaults to the newest. */
  run?: string;
  store?: string;
  /** The file to write. */
  out: string;
  /** A file to write every search row to. */
  export?: string;
}

function noSearch(folder: string): InputError {
  return new InputError(
    folder,
    'no finished search is stored here',
    'Run `espalier grow`, or `serve` with --audit or --learn, or give its folder with --store.',
  );
}

/** The served model name that is asked for. If nothing is, the last to be served, unless a search is newer. */
function servedIn(store: Database, wanted: string | undefined): Watched | undefined {
  const all = allWatched(store);
  if (wanted !== undefined) return all.find(({ name }) => name === wanted);
  const [last] = all;
  const lastPeriod = last?.history.periods.at(-1)?.start ?? 0;
  return last && lastPeriod + last.history.periodMs > lastRunAt(store, 'grow') ? last : undefined;
}

/** Writes the report of a stored search or a served model name, and returns that id or name. It calls no model. */
export function writeReport({
  run,
  store: folder = DEFAULT_STORE,
  out,
  export: rows,
}: ReportOptions): string {
  if (!hasStore(folder)) throw noSearch(folder);
  const store = openStore(folder);
  try {
    const served = servedIn(store, run);
    if (served) {
      writeFileAtomic(out, renderServed(served));
      if (rows !== undefined) exportAudits(rows, keptRequests(store, served.name, 'random'));
      return served.name;
    }
    const found = findRun<GrowRecord>(store, 'grow', run);
    if (!found) {
      const newest = findRun(store, 'grow');
      const names = allWatched(store).map(({ name }) => name);
      if (run !== undefined && names.length > 0)
        throw new InputError(
          run,
          `${folder} holds no such search or served name`,
          `It has ${names.join(', ')}.`,
        );
      if (!newest) throw noSearch(folder);
      throw new InputError(
        `run ${run}`,
        `${folder} holds no such search`,
        `Leave it out to get the newest, ${newest.id}.`,
      );
    }
    const traces = tracesOf<Trace>(store, found.id);
    writeFileAtomic(out, renderReport(found.id, found.record, traces));
    if (rows !== undefined) exportTraces(rows, traces);
    return found.id;
  } finally {
    store.close();
  }
}

/** Puts the report beside the files that `grow` wrote, and returns its path. A stopped search has none. */
export function reportOnGrowth(
  { run }: GrowResult,
  options: { out: string; store?: string | false },
): string | null {
  if (run === null || options.store === false) return null;
  const out = join(options.out, 'report.html');
  writeReport({ run, store: options.store, out });
  return out;
}
