type Callback = (entry: unknown, index: number) => unknown;

/** The methods that take a function. */
export const LIST_METHODS = new Map<string, (list: unknown[], callback: Callback) => unknown>([
  ['every', (list, callback) => list.every(callback)],
  ['some', (list, callback) => list.some(callback)],
  ['filter', (list, callback) => list.filter(callback)],
  ['map', (list, callback) => list.map(callback)],
]);

const MOST_STEPS = 10_000_000;

class OutOfSteps extends Error {}

/**
 * Bounds the work that the functions of one expression do. A model may write both the list and the expression, and
 * nested functions multiply the time, as a chain of `map` does the memory.
 */
export class Meter {
  private left = MOST_STEPS;

  step(count = 1): void {
    this.left -= count;
    if (this.left < 0) throw new OutOfSteps();
  }

  /** Takes a step for each character and entry of a value, at any depth. */
  weigh<T>(value: T): T {
    const pending: unknown[] = [value];
    while (pending.length > 0) {
      const next = pending.pop();
      if (typeof next === 'string') this.step(next.length);
      if (typeof next !== 'object' || next === null) continue;
      const entries = Array.isArray(next) ? next : Object.entries(next).flat();
      this.step(entries.length);
      for (const entry of entries) pending.push(entry);
    }
    return value;
  }

  /** Past the limit the whole result is `undefined`, so that no `!` can turn unfinished work into a pass. */
  run(evaluate: () => unknown): unknown {
    this.left = MOST_STEPS;
    try {
      return evaluate();
    } catch (error) {
      if (error instanceof OutOfSteps) return undefined;
      throw error;
    }
  }
}
