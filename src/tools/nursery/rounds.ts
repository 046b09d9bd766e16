import { InputError } from '../../core/errors.ts';
import { printProtocol } from '../../protocol/print.ts';
import type { NurseryGrowOptions } from './options.ts';
import type { Round } from './prompts.ts';
import { variantsOf } from './variants.ts';
import type { Workbench } from './workbench.ts';

/** The bound of the loop in `NURSERY_GROW_SPEC`. */
const MOST_ROUNDS = 1000;

export interface Limits {
  maxIterations: number;
  patience: number;
}

/** Tells whoever watches that a step has been taken. */
export type Report = (step: string, details?: Record<string, unknown>) => void;

export function limitsOf(options: NurseryGrowOptions): Limits {
  const limits = {
    maxIterations: options.maxIterations ?? options.maxImprovements ?? 8,
    patience: options.patience ?? 3,
  };
  for (const [name, value] of Object.entries(limits)) {
    if (Number.isInteger(value) && value >= 1 && value <= MOST_ROUNDS) continue;
    throw new InputError(name, `${value} is out of range`, `Give a whole number from 1 to ${MOST_ROUNDS}.`);
  }
  return limits;
}

/** How many rounds in a row have brought nothing. */
export function stagnationOf(history: readonly Round[]): number {
  return history.length - 1 - history.findLastIndex(({ improved }) => improved);
}

/** Static mode: each round races a few typed edits of the best protocol, until none is left to try. */
export async function runStatic(bench: Workbench, limits: Limits, report: Report): Promise<void> {
  const { study } = await bench.begin();
  const { history } = bench;
  while (history.length < limits.maxIterations && stagnationOf(history) < limits.patience) {
    bench.controller.signal.throwIfAborted();
    const parent = bench.bestOfModels?.candidate;
    for (const { protocol, edit } of study && parent ? variantsOf(study, parent) : []) {
      bench.add({ spec: printProtocol(protocol), name: edit }, true);
    }
    if (!(await bench.score()).scored) return;
    bench.graph.record(bench.runId, 'steps', {
      label: 'round',
      iteration: history.length,
      bestScore: bench.bestScore,
    });
    report('nrs_score');
  }
}
