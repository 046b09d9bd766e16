import { join } from 'node:path';
import { InputError } from '../core/errors.ts';
import { writeFileAtomic } from '../core/files.ts';
import type { GrowRecord, GrowResult } from '../grow/result.ts';
import { exportTraces } from '../measure/export.ts';
import type { Trace } from '../measure/traces.ts';
import { findRun, tracesOf } from '../store/runs.ts';
import { DEFAULT_STORE, hasStore, openStore } from '../store/store.ts';
import { renderReport } from './page.ts';

interface ReportOptions {
  /** A search's id, or the start of one. Defaults to the newest search. */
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
    'Run `espalier grow`, or give its folder with --store.',
  );
}

/** Writes the report of a stored search, and returns that search's id. It calls no model. */
export function writeReport({
  run,
  store: folder = DEFAULT_STORE,
  out,
  export: rows,
}: ReportOptions): string {
  if (!hasStore(folder)) throw noSearch(folder);
  const store = openStore(folder);
  try {
    const found = findRun<GrowRecord>(store, 'grow', run);
    if (!found) {
      const newest = findRun(store, 'grow');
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
