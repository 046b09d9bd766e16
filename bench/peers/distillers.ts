import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { temporaryFolder } from '../support/recorded.ts';
import { pythonOf } from './installed.ts';

export const DISTILLERS = ['jevstiller', 'tracer'] as const;

export interface TaughtRow {
  text: string;
  /** The teacher's answer. */
  answer: string;
  vector: Float32Array;
}

export interface Routed {
  label: string;
  /** Higher is surer. */
  score: number;
  isLocal: boolean;
  /** In a stream, how long the answer took. */
  ms?: number;
}

/** Fits a peer to `known` on one core, and routes `fresh`. It gives nothing if the peer would deploy no student. */
export async function distil(
  peer: (typeof DISTILLERS)[number] | 'stream',
  known: readonly TaughtRow[],
  fresh: readonly TaughtRow[],
  target: number,
): Promise<Routed[]> {
  const [folder, rows] = [temporaryFolder(), [...known, ...fresh]];
  const [texts, labels] = [rows.map(({ text }) => text), rows.map(({ answer }) => answer)];
  writeFileSync(join(folder, 'rows.json'), JSON.stringify({ texts, labels, known: known.length }));
  writeFileSync(
    join(folder, 'vectors'),
    Buffer.concat(rows.map(({ vector }) => new Uint8Array(vector.buffer))),
  );
  const args = [join(import.meta.dirname, 'distillers_driver.py'), peer, folder, `${target}`];
  const env = { OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1' };
  return JSON.parse((await execa(pythonOf('distillers'), args, { env })).stdout);
}
