import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { own } from '../core/json.ts';
import { settingName } from '../core/settings.ts';
import { suggest } from '../core/suggest.ts';
import { type Budget, createBudget, withBudget } from '../model/budget.ts';
import { withConcurrency } from '../model/limit.ts';
import { withPrice } from '../model/prices.ts';
import { withWarmCache } from '../model/prompt-cache.ts';
import { withRetry, withTimeLimit } from '../model/retry.ts';
import { delayed } from '../model/timing.ts';
import type { Model, NamedModel, Price, Reply } from '../model/types.ts';
import { requireBudget, type SharedOptions } from './options.ts';

/** As long as OpenAI advises waiting for a reply at its flex tier. */
const FLEX_TIMEOUT_MS = 900_000;

/** What guards need of their session. */
export interface Host {
  concurrency: number;
  warn(warning: string): void;
  /** The names of the models and embedders that are loaded. */
  names(): string[];
  /** Whether a name is that of a model object, which needs no provider. */
  isSupplied(name: string): boolean;
  onReply(name: string, reply: Reply): void;
}

/** Gives one session's models their prices and tier, and puts them under its budget and limits. */
export class Guards {
  readonly #options: SharedOptions;
  readonly #host: Host;
  readonly #budget: Budget;

  constructor(options: SharedOptions, host: Host) {
    this.#options = options;
    this.#host = host;
    this.#budget = createBudget(requireBudget(options.budget ?? {}));
  }

  get spent(): Cost {
    return this.#budget.spent();
  }

  guard(plain: NamedModel): NamedModel {
    const price = this.#declaredPrice(plain.name);
    const model = this.#atFlexTier(price ? withPrice(plain, price) : plain);
    const budgeted = withBudget(model, this.#budget);
    const limited = withConcurrency(
      budgeted,
      Math.min(this.#host.concurrency, model.maxConcurrency ?? Infinity),
    );
    const retried = withRetry(model.hasPromptCache ? withWarmCache(limited) : limited, {
      name: model.name,
      late: delayed,
    });
    const call: Model = async (request, context) => {
      if (!price && !model.embeds) this.#warnOfStrayPrices();
      const reply = await retried(request, context);
      this.#host.onReply(model.name, reply);
      return reply;
    };
    return { ...model, call };
  }

  /** The model under its time limit, and at the flex tier if that is asked for. */
  #atFlexTier(model: NamedModel): NamedModel {
    const call = withTimeLimit(model);
    if (this.#options.flex && !model.hasFlex && !model.embeds)
      this.#host.warn(`${settingName('--flex')} is for openai: models, so ${model.name} is called as usual.`);
    if (!this.#options.flex || !model.hasFlex) return { ...model, call };
    return {
      ...model,
      tier: 'flex',
      call: (request, context) =>
        call(request, { ...context, flex: true, timeoutMs: context?.timeoutMs ?? FLEX_TIMEOUT_MS }),
    };
  }

  /** When a model without a declared price is called, a price that names no model may have been meant for it. */
  #warnOfStrayPrices(): void {
    const names = this.#host.names();
    for (const name of Object.keys(this.#options.prices ?? {})) {
      if (!names.includes(name))
        this.#host.warn(
          `${settingName('--price')} ${name}: no such model is in use. ${suggest(name, names)}`,
        );
    }
  }

  #declaredPrice(name: string): Price | undefined {
    const { prices } = this.#options;
    const [price, bare] = [own(prices, name), name.slice(name.indexOf(':') + 1)];
    if (price || !own(prices, bare) || this.#host.isSupplied(bare)) return price as Price | undefined;
    throw new InputError(
      `${settingName('--price')} ${bare}`,
      'the name lacks its provider',
      `Write ${name}.`,
    );
  }
}
