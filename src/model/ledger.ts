import { addCost, type Cost, NO_COST } from '../core/cost.ts';
import { StoppedError } from '../core/errors.ts';
import { settingName } from '../core/settings.ts';
import { WaitingLine } from './waiting.ts';

export interface BudgetLimits {
  usd?: number;
  tokens?: number;
  calls?: number;
}

export type Amount = Required<BudgetLimits>;

const UNITS = ['calls', 'tokens', 'usd'] as const;
type Unit = (typeof UNITS)[number];

/** Forgives the rounding in a sum of floats, so that ten calls of $0.01 fit $0.10. */
const ROUNDING = 1 + 1e-11;

function inWords(unit: Unit, amount: number): string {
  return unit === 'usd' ? `$${Number(amount.toPrecision(4))}` : `${amount} ${unit}`;
}

/** The accounts of one budget: what is spent, what is reserved, and who waits for room. */
export class Ledger {
  readonly limits: BudgetLimits;
  readonly line = new WaitingLine<Amount>();
  #spent: Cost = NO_COST;
  /** What counts against the limits. It exceeds `#spent` where a reply came without usage. */
  readonly #charged: Amount = { calls: 0, tokens: 0, usd: 0 };
  readonly #reserved: Amount = { calls: 0, tokens: 0, usd: 0 };
  #inFlight = 0;

  constructor(limits: BudgetLimits) {
    this.limits = { ...limits };
  }

  spent(): Cost {
    return { ...this.#spent };
  }

  record(cost: Cost): void {
    this.#spent = addCost(this.#spent, cost);
  }

  /** Says whether `amount` is now reserved. Throws when it does not fit and no call in flight could make room. */
  reserve(amount: Amount, modelName: string): boolean {
    const short = UNITS.find(
      (unit) =>
        this.#charged[unit] + this.#reserved[unit] + amount[unit] >
        (this.limits[unit] ?? Infinity) * ROUNDING,
    );
    if (short && this.#inFlight === 0) throw this.#exhausted(short, amount, modelName);
    if (short) return false;
    for (const unit of UNITS) this.#reserved[unit] += amount[unit];
    this.#inFlight++;
    return true;
  }

  settle(reservation: Amount, charge: Amount): void {
    for (const unit of UNITS) {
      this.#reserved[unit] -= reservation[unit];
      this.#charged[unit] += charge[unit];
    }
    if (--this.#inFlight === 0) this.#reserved.usd = 0;
    this.line.advance();
  }

  #exhausted(unit: Unit, next: Amount, modelName: string): StoppedError {
    const limit = `${settingName(`--budget-${unit}`)} ${this.limits[unit]}`;
    const used = `${inWords(unit, this.#charged[unit])} spent`;
    const assumed =
      unit !== 'calls' && this.#spent.estimated ? ' (calls with no usage count at their worst case)' : '';
    const need =
      unit === 'calls' ? '' : `, and the next call to ${modelName} could use ${inWords(unit, next[unit])}`;
    const remedy =
      this.#charged.calls + this.#charged.tokens === 0
        ? `Raise the budget${unit === 'calls' || next.calls === 0 ? '' : ", or lower the action's output cap"}.`
        : 'Run the same command again to go on, or raise the budget.';
    return new StoppedError('budget', `${limit} is reached: ${used}${assumed}${need}. ${remedy}`);
  }
}
