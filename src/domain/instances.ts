import { isAbsolute, join } from 'node:path';
import { InputError, messageOf } from '../core/errors.ts';
import { canonicalJson, isRecord, type Json, ownPath } from '../core/json.ts';
import { inputKey } from '../core/spelling.ts';
import { suggest } from '../core/suggest.ts';
import { assertShallow } from '../data/limits.ts';
import type { PlacedRow } from '../data/placed-row.ts';
import { nonJsonIn } from './plain-json.ts';
import type { FieldUse } from './rules/rule.ts';
import type { Source } from './source.ts';
import type { EscapeHatches, ValidSpec } from './spec.ts';
import type { DatasetReading, Instance } from './types.ts';
import { resolveFunction } from './user-functions.ts';
import type { Visibility } from './visibility.ts';

/** A generator has run dry after so many repeats in a row. */
const MAX_REPEATS = 1000;
const MAX_FAULTS_SHOWN = 10;

function assertJsonRow(row: Instance, place: string): void {
  assertShallow(row, place);
  for (const [name, value] of Object.entries(row)) {
    const fault = nonJsonIn(value ?? null);
    if (fault) {
      throw new InputError(
        place,
        `\`${name}\` holds ${fault}, which is not JSON`,
        'Give text, a finite number, a boolean, null, an array or a plain object.',
      );
    }
  }
}

export async function datasetRows(
  dataset: NonNullable<ValidSpec['dataset']>,
  baseDir: string,
  columns: readonly string[],
  { encoding = dataset.encoding, warn }: DatasetReading = {},
): Promise<PlacedRow[]> {
  if (dataset.path === undefined) {
    return (dataset.rows ?? []).map((row, index) => {
      const place = `dataset.rows[${index}]`;
      assertJsonRow(row, place);
      return { row, place };
    });
  }
  const { readRows } = await import('../data/rows.ts');
  const path = isAbsolute(dataset.path) ? dataset.path : join(baseDir, dataset.path);
  const rows: PlacedRow[] = [];
  for await (const { row, place } of readRows(path, { columns, encoding, warn })) rows.push({ row, place });
  return rows;
}

export function compileGenerator(
  spec: NonNullable<ValidSpec['instanceGenerator']>,
  hatches: EscapeHatches,
  source: Source,
): (seed: number) => Instance {
  const reference = typeof spec === 'function' ? spec : spec.name;
  if (reference === undefined) throw source.error('`name` is missing', 'Name a function of `jsEscapeHatch`.');
  const generate = resolveFunction<'generate'>(reference, hatches, source);
  const parameters = (typeof spec === 'object' && spec.parameters) || {};
  return (seed) => {
    let instance: unknown;
    try {
      instance = generate(seed, parameters);
    } catch (error) {
      throw source.error(
        `the generator threw at seed ${seed}: ${messageOf(error)}`,
        'Correct it or its parameters.',
      );
    }
    if (isRecord(instance) && !(instance instanceof Promise)) return instance as Instance;
    throw source.error(
      `the generator gave no object at seed ${seed}`,
      'Return an object of fields, without `async`.',
    );
  };
}

/** Up to `count` instances that differ in their visible fields, from seeds 0, 1, 2… */
export function generatedRows(
  generate: (seed: number) => Instance,
  count: number,
  visibility: Visibility,
): PlacedRow[] {
  const rows = new Map<string, PlacedRow>();
  for (let seed = 0, repeats = 0; rows.size < count && repeats < MAX_REPEATS; seed++) {
    const row = generate(seed);
    const place = `instanceGenerator, seed ${seed}`;
    assertJsonRow(row, place);
    const input = canonicalJson(visibility.project(row));
    repeats = rows.has(input) ? repeats + 1 : 0;
    if (repeats === 0) rows.set(input, { row, place });
  }
  return [...rows.values()];
}

/** Throws at the place in the specification that names a field which no row has. */
export function assertColumns(rows: readonly PlacedRow[], uses: readonly FieldUse[]): void {
  if (rows.length === 0) return;
  for (const { path, part, source, alternative = '' } of uses) {
    if (rows.every(({ row }) => ownPath(row, path) === undefined)) {
      const columns = [...new Set(rows.slice(0, 100).flatMap(({ row }) => Object.keys(row)))];
      throw source.error(
        `the data has no column \`${path}\``,
        `${suggest(path, columns)} ${alternative}`.trim(),
      );
    }
    if (part && !rows.some(({ row }) => part.isIn(ownPath(row, path)))) {
      throw source.error(
        `no row has \`${part.name}\` inside \`${path}\``,
        'Check the spelling. If it is meant to be absent, give it as null in one row.',
      );
    }
  }
}

const brief = (value: unknown): string => {
  const text = JSON.stringify(value) ?? 'missing';
  return text.length > 60 ? `${text.slice(0, 60)}…` : text;
};

function* labelFaults(
  rows: readonly PlacedRow[],
  uses: readonly FieldUse[],
  visibility: Visibility,
  keepsNoise: boolean,
) {
  const keys = keepsNoise ? [] : uses.filter((use) => use.identify);
  const firstWithInput = new Map<string, PlacedRow>();
  for (const placed of rows) {
    const { row, place } = placed;
    const input = inputKey(visibility.fieldsOf(row, place));
    const faults = uses.flatMap(({ path, faultOf }) => {
      const fault = faultOf?.(ownPath(row, path) as Json | undefined);
      return fault ? [{ place, problem: `\`${path}\` ${fault}` }] : [];
    });
    const first = firstWithInput.get(input);
    if (faults.length > 0) yield* faults.slice(0, 1);
    else if (!first) firstWithInput.set(input, placed);
    else {
      const label = (of: Instance, path: string) => (ownPath(of, path) ?? null) as Json;
      const key = keys.find(
        ({ path, identify }) => identify?.(label(row, path)) !== identify?.(label(first.row, path)),
      );
      if (!key) continue;
      const [here, there] = [row, first.row].map((of) => brief(label(of, key.path)));
      yield {
        place,
        problem: `\`${key.path}\` is ${here}, but the same input has ${there} at ${first.place}`,
        isConflict: true,
      };
    }
  }
}

/** Reports missing labels and, unless they are kept as noise, inputs with two labels; several at once. */
export function assertLabels(
  rows: readonly PlacedRow[],
  uses: readonly FieldUse[],
  visibility: Visibility,
  keepsNoise: boolean,
): void {
  const [first, ...others] = labelFaults(rows, uses, visibility, keepsNoise);
  if (!first) return;
  const shown = others.slice(0, MAX_FAULTS_SHOWN - 1).map(({ place, problem }) => `\n  ${place}: ${problem}`);
  const more = others.length > shown.length ? `\n  and ${others.length - shown.length} more` : '';
  const also = others.length > 0 ? ` Likewise:${shown.join('')}${more}` : '';
  const keep = 'isConflict' in first ? ' If the rows are a log, `repeats: traffic` keeps both labels.' : '';
  throw new InputError(
    first.place,
    first.problem,
    `Give each input one right answer, or delete the row.${keep}${also}`,
  );
}

/** For each field that may have been meant otherwise, the first row that shows it. */
export function doubtsIn(rows: readonly PlacedRow[], uses: readonly FieldUse[]): string[] {
  return uses.flatMap(({ path, doubtOf }) => {
    const doubtIn = ({ row }: PlacedRow) => doubtOf?.((ownPath(row, path) ?? null) as Json);
    const first = doubtOf && rows.find(doubtIn);
    return first ? `${first.place}: \`${path}\` ${doubtIn(first)}` : [];
  });
}
