import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { pythonOf } from './installed.ts';

export interface SparseRow {
  columns: Int32Array;
  values: Float32Array;
  key: number;
}

/** scikit-learn's default solver on one core. It fits the first `fitted` rows, and is scored on the rest. */
export async function fitSklearn(
  rows: SparseRow[],
  fitted: number,
  freedom: number,
): Promise<{ accuracy: number; seconds: number }> {
  const python = pythonOf('sklearn');
  const folder = mkdtempSync(join(tmpdir(), 'espalier-sklearn-'));
  const save = (name: string, parts: (Int32Array | Float32Array)[]) =>
    writeFileSync(join(folder, name), Buffer.concat(parts.map(({ buffer }) => new Uint8Array(buffer))));
  const starts = [0];
  for (const { values } of rows) starts.push((starts.at(-1) ?? 0) + values.length);
  try {
    save(
      'values',
      rows.map(({ values }) => values),
    );
    save(
      'columns',
      rows.map(({ columns }) => columns),
    );
    save('starts', [Int32Array.from(starts)]);
    save('keys', [Int32Array.from(rows, ({ key }) => key)]);
    const args = [join(import.meta.dirname, 'sklearn_driver.py'), folder, `${fitted}`, `${freedom}`];
    const { stdout } = await execa(python, args, {
      env: { OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1' },
    });
    return JSON.parse(stdout);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
