import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { own } from '../core/json.ts';
import { setting, settingName } from '../core/settings.ts';
import { suggest } from '../core/suggest.ts';
import { type Budget, createBudget, withBudget } from '../model/budget.ts';
import type { EmbeddingSource } from '../model/embed/types.ts';
import { withConcurrency } from '../model/limit.ts';
import { withPrice } from '../model/prices.ts';
import { withWarmCache } from '../model/prompt-cache.ts';
import { withRetry, withTimeLimit } from '../model/retry.ts';
import { withSpan } from '../model/spans.ts';
import { delayed } from '../model/timing.ts';
import type { Model, ModelRequest, NamedModel, Price, Reply } from '../model/types.ts';
import { forgetFinishedBatches } from '../store/batches.ts';
import type { BatchHost } from './batch/jobs.ts';
import { BatchQueue } from './batch/queue.ts';
import { Rounds } from './batch/rounds.ts';
import { requireBudget, type SharedOptions } from './options.ts';
import { drawKeyOf } from './stored-draws.ts';

/** As long as OpenAI advises waiting for a reply at its flex tier. */
const FLEX_TIMEOUT_MS = 900_000;

const PROBE: ModelRequest = { messages: [{ role: 'user', content: 'Say OK.' }], maxTokens: 16 };

/** What guards need of their session. */
export interface Host extends BatchHost {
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
  /** Set when models that can are called in batches. */
  #rounds: Rounds | undefined;

  constructor(options: SharedOptions, host: Host) {
    this.#options = options;
    this.#host = host;
    this.#budget = createBudget(requireBudget(options.budget ?? {}));
  }

  get spent(): Cost {
    return this.#budget.spent();
  }

  /** Call it before any model is guarded. Their draws must then be stored. */
  useBatches(): void {
    if (this.#options.store === false)
      throw new InputError(
        settingName('--batch'),
        'it needs a store, to keep track of pending batches',
        `Leave out ${setting('--no-store', 'store: false')}.`,
      );
    forgetFinishedBatches(this.#host.store());
    this.#rounds = new Rounds(this.#options.signal);
  }

  get usesBatches(): boolean {
    return this.#rounds !== undefined;
  }

  /** Says which of these guarded models are not called in batches, and refuses if none is. */
  checkBatches(models: readonly NamedModel[]): void {
    if (!this.usesBatches || models.length === 0) return;
    const direct = models.filter(({ tier }) => tier !== 'batch');
    const able = `Only openai: and anthropic: models have one, and not through ${setting('--queue', 'a queue')}.`;
    if (direct.length === models.length)
      throw new InputError(settingName('--batch'), 'no model in use has a batch API', able);
    for (const { name } of direct)
      this.#host.warn(`${name} is called directly, because it has no batch API.`);
  }

  guard(plain: NamedModel): NamedModel {
    const price = this.#declaredPrice(plain.name);
    const priced = price ? withPrice(plain, price) : plain;
    const model = this.#inBatches(priced) ?? this.#direct(priced);
    const retried = withRetry(model.call, {
      name: model.name,
      late: delayed,
      probe: model.embeds ? undefined : PROBE,
      inBatches: model.tier === 'batch',
      warn: (warning) => this.#host.warn(warning),
    });
    const call: Model = async (request, context) => {
      if (!price && !model.embeds) this.#warnOfStrayPrices();
      const replying = retried(request, context);
      const reply = await (model.tier === 'batch' ? replying : this.#holdRound(replying));
      this.#host.onReply(model.name, reply);
      return reply;
    };
    return { ...model, call: withSpan(call, model) };
  }

  holdingRounds(source: EmbeddingSource): EmbeddingSource {
    return { ...source, embed: (text, signal) => this.#holdRound(source.embed(text, signal)) };
  }

  /** A batch waits for this work, since its row may need one next. */
  #holdRound<T>(work: Promise<T>): Promise<T> {
    return this.#rounds?.holdFor(work) ?? work;
  }

  close(): void {
    this.#rounds?.close();
  }

  /** A batch sets its own pace, so it has no limit on time or on calls in flight. */
  #inBatches(plain: NamedModel): NamedModel | undefined {
    if (!this.#rounds || !plain.batchApi) return undefined;
    const queue = new BatchQueue(plain.name, plain.batchApi(this.#rounds.signal), this.#host, this.#rounds);
    const call: Model = (request, context) =>
      plain.call(request, { ...context, viaBatch: queue.transportFor(drawKeyOf(plain, request, context)) });
    const model: NamedModel = { ...plain, tier: 'batch', call };
    return { ...model, call: withBudget(model, this.#budget) };
  }

  #direct(plain: NamedModel): NamedModel {
    const model = this.#atFlexTier(plain);
    const atOnce = Math.min(this.#host.concurrency, model.maxConcurrency ?? Infinity);
    const limited = withConcurrency(withBudget(model, this.#budget), atOnce);
    return { ...model, call: model.hasPromptCache ? withWarmCache(limited) : limited };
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
