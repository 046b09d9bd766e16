import { z } from 'zod';
import { InputError, StoppedError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import type { BudgetLimits } from '../../model/ledger.ts';
import { RoleError } from '../../roles/errors.ts';

export interface BudgetFlags {
  budgetUsd?: number;
  budgetTokens?: number;
  budgetCalls?: number;
}

const UNITS = ['usd', 'tokens', 'calls'] as const;
type Unit = (typeof UNITS)[number];

const accounted = z.object({
  spent: z.object({ usd: z.number().nullable(), tokens: z.number(), calls: z.number() }),
});

/** Whether a shell command is one call of `espalier eval`, to which flags can be added and which says what it spent. */
export const isMetered = (command: string): boolean =>
  /^espalier eval (?=.*--json\b)(?!.*\$\()[^;&|<>#`]*$/.test(command);

/** `espalier` exits with 3 at a budget, a spent quota or an outage. */
export const wasStopped = (error: RoleError): boolean => /^sh failed with exit code 3\b/.test(error.message);

function capIn(command: string, unit: Unit): number {
  const caps = [...command.matchAll(new RegExp(`--budget-${unit}[ =]+["']?([\\d.e+-]+)`, 'g'))];
  return Math.min(...caps.map(([, cap]) => Number(cap)));
}

/**
 * The ceiling of a whole loop. A search or an evaluation is given all that is left, so they take turns, and it is
 * charged all of that unless it says what it spent. One run of an agent counts as one call.
 */
export class LoopBudget {
  readonly #limits: BudgetLimits;
  readonly #units: Unit[];
  readonly #spent = { usd: 0, tokens: 0, calls: 0 };
  #line: Promise<unknown> = Promise.resolve();

  constructor({ budgetUsd: usd, budgetTokens: tokens, budgetCalls: calls }: BudgetFlags) {
    this.#limits = { usd, tokens, calls };
    this.#units = UNITS.filter((unit) => this.#limits[unit] !== undefined);
  }

  left(unit: Unit): number {
    return Math.max(0, (this.#limits[unit] ?? Number.POSITIVE_INFINITY) - this.#spent[unit]);
  }

  /** An unknown price is never zero, so dollars and tokens cannot be promised where `spender` does not report them. */
  refuseUnmetered(spender: string): void {
    const unit = this.#units.find((each) => each !== 'calls');
    if (!unit) return;
    const remedy = 'Use --budget-calls, which counts each run of an agent as one call.';
    throw new InputError(`--budget-${unit}`, `${spender} does not say what it spends`, remedy);
  }

  /** Throws `StoppedError` if a limit is used up. */
  requireRoom(): void {
    const unit = this.#units.find((each) => this.left(each) === 0);
    if (unit) throw this.#reached(unit);
  }

  chargeAgentRun(): Promise<void> {
    return this.#inTurn(async () => {
      this.requireRoom();
      this.#spent.calls++;
    });
  }

  /** Runs `espalier … --json` under what is left, and charges it. `run` resolves with its stdout. */
  spend(command: string, run: (command: string) => Promise<string>): Promise<string> {
    if (this.#units.length === 0) return run(command);
    return this.#inTurn(async () => {
      const binding = this.#units.filter((unit) => this.left(unit) <= capIn(command, unit));
      const flags = binding.map((unit) => `--budget-${unit} ${this.left(unit)}`);
      let stdout = '';
      try {
        stdout = await run([command, ...flags].join(' '));
        return stdout;
      } catch (error) {
        if (!(error instanceof RoleError)) throw error;
        stdout = error.content;
        const said = error.message + stdout;
        const reached = binding.find((unit) =>
          said.includes(`--budget-${unit} ${this.left(unit)} is reached`),
        );
        throw reached && wasStopped(error) ? this.#reached(reached) : error;
      } finally {
        const spent = accounted.safeParse(parseJson(stdout)).data?.spent;
        for (const unit of this.#units)
          this.#spent[unit] += spent?.[unit] ?? Math.min(this.left(unit), capIn(command, unit));
      }
    });
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#line.then(work);
    this.#line = result.catch(() => {});
    return result;
  }

  #reached(unit: Unit): StoppedError {
    const remedy = 'The same command carries on from here, with any thesis that this node still holds.';
    return new StoppedError('budget', `--budget-${unit} ${this.#limits[unit]} is reached. ${remedy}`);
  }
}
