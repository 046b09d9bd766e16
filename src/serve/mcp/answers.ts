import { appendFileSync, closeSync, existsSync, openSync, rmSync } from 'node:fs';
import { addCost, type Cost, NO_COST } from '../../core/cost.ts';
import { codeOf, InputError, type Stop, StoppedError, stopOf } from '../../core/errors.ts';
import { fileError } from '../../core/files.ts';
import { type RunRow, run } from '../../operations/run.ts';
import type { RunOptions } from '../../session/options.ts';
import { MOST_CHARACTERS } from './results.ts';

/** Leaves room for the rest of the result. */
const ROOM_FOR_ROWS = MOST_CHARACTERS * 0.8;

const SHEET = /\.(csv|tsv|xlsx)$/i;

/** No file of answers replaces another, since its path comes from a model. */
const taken = (path: string) => new InputError(path, 'this file exists', 'Give a new path as `out`.');

/** A file of the rows that the tool returns, a line for each. */
function answerFile(path: string) {
  let descriptor: number;
  try {
    descriptor = openSync(path, 'wx');
  } catch (error) {
    throw codeOf(error) === 'EEXIST' ? taken(path) : fileError(path, error);
  }
  return {
    add(line: string) {
      try {
        appendFileSync(descriptor, `${line}\n`);
      } catch (error) {
        throw fileError(path, error);
      }
    },
    /** An unfinished file is removed, so that the same call can resume. */
    close(isWhole: boolean) {
      closeSync(descriptor);
      if (!isWhole) rmSync(path, { force: true });
    },
  };
}

/** Answers every row, and returns as many whole rows as fit in a result. A stop keeps what was answered. */
export async function answerRows(options: RunOptions, out: string | undefined) {
  if (options.input === '-')
    throw new InputError('input', 'stdin carries the MCP messages', 'Give rows, or the path of a file.');
  const sheet = out !== undefined && SHEET.test(out) ? out : undefined;
  if (sheet !== undefined && existsSync(sheet)) throw taken(sheet);
  const file = out === undefined || sheet ? undefined : answerFile(out);
  const rows: RunRow[] = [];
  const outcomes: Partial<Record<RunRow['outcome'], number>> = {};
  const warnings: string[] = [];
  let [n, size, usage, isWhole] = [0, 0, NO_COST, false];
  let stop: Stop | undefined;
  let spent: Cost | undefined;
  async function* answers() {
    spent = yield* run({ ...options, out: sheet, onWarning: (warning) => warnings.push(warning) });
  }
  try {
    for await (const row of answers()) {
      const line = JSON.stringify(row);
      file?.add(line);
      size += line.length + 1;
      if (size <= ROOM_FOR_ROWS) rows.push(row);
      outcomes[row.outcome] = (outcomes[row.outcome] ?? 0) + 1;
      usage = addCost(usage, row.usage);
      n++;
    }
    isWhole = true;
  } catch (error) {
    if (!(error instanceof StoppedError)) throw error;
    stop = stopOf(error);
  } finally {
    file?.close(isWhole);
  }
  const omitted = n - rows.length;
  if (omitted > 0 && out === undefined)
    warnings.push('Not every row fits here. Call again with `out` to get them all; stored draws are free.');
  const status = isWhole ? 'done' : 'stopped';
  return {
    status,
    stop,
    n,
    outcomes,
    usage,
    spent,
    omitted,
    warnings,
    rows,
  };
}
