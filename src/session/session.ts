import { setMaxListeners } from 'node:events';
import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { formatSpend } from '../core/format.ts';
import { setting, settingName } from '../core/settings.ts';
import { suggest } from '../core/suggest.ts';
import { openEmbedder } from '../model/embed/open.ts';
import type { Embedder, EmbeddingSource } from '../model/embed/types.ts';
import { resolveModel } from '../model/resolve.ts';
import { suppliedModel } from '../model/supplied.ts';
import { withTiming } from '../model/timing.ts';
import type { NamedModel, Reply } from '../model/types.ts';
import { embeddersOf, modelsOf } from '../protocol/bounds.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Database } from '../store/database.ts';
import { type DrawLog, drawLog } from '../store/draws.ts';
import { DEFAULT_STORE, openStore } from '../store/store.ts';
import { checkType } from './check-options.ts';
import { DrawDates } from './draw-dates.ts';
import { embedderOf, requireSame, type StoredEmbedding, withStoredEmbeddings } from './embedders.ts';
import { Guards } from './guards.ts';
import { SHARED } from './option-tables.ts';
import { type ModelChoice, requireCount, type SharedOptions } from './options.ts';
import { Sightings } from './sightings.ts';
import { filingOf, withStoredDraws } from './stored-draws.ts';

const DEFAULT_CONCURRENCY = 8;
const PROGRESS_INTERVAL_MS = 100;

export const nameOf = (choice: ModelChoice): string => (typeof choice === 'string' ? choice : choice.name);

export type Evidence = 'measured' | 'recorded' | 'simulated';

function addByName(models: Map<string, NamedModel>, model: NamedModel): void {
  if ((models.get(model.name) ?? model) !== model)
    throw new InputError(
      `model "${model.name}"`,
      'two model objects have this name',
      'Give each its own `name`.',
    );
  models.set(model.name, model);
}

export interface SessionOptions extends SharedOptions {
  /** Finds an embedder before the built-in prefixes do. */
  findEmbedder?: (name: string) => Promise<EmbeddingSource | undefined>;
}

/** One invocation's models, budget and store. */
export class Session {
  readonly concurrency: number;
  readonly seed: number;
  readonly signal: AbortSignal | undefined;
  readonly warnings = new Set<string>();
  readonly dates = new DrawDates();
  readonly guards: Guards;
  readonly sightings = new Sightings();
  /** Told of each draw that is used, whether paid for now or replayed. It may hear of one twice. */
  onDraw: ((key: string, cost: Cost) => void) | undefined;
  private readonly options: SessionOptions;
  private readonly supplied = new Map<string, NamedModel>();
  /** Models under budget, retry and concurrency limit, whose every call is paid. */
  private readonly paid = new Map<string, NamedModel>();
  private readonly replaying = new Map<string, NamedModel>();
  private readonly embedders = new Map<string, Promise<EmbeddingSource>>();
  private readonly liveEmbedders = new Map<string, Embedder>();
  private readonly storingEmbedders = new Map<string, Embedder>();
  private readonly opened: Pick<NamedModel, 'close'>[] = [];
  private isProduction = false;
  private database: Database | undefined;
  private draws: DrawLog<Reply> | undefined;
  private lastProgress = { stage: '', at: 0 };

  constructor(options: SessionOptions) {
    checkType('budget', SHARED.budget, options.budget);
    this.options = options;
    for (const choice of [options.model, ...(options.models ?? [])]) {
      if (typeof choice === 'object') addByName(this.supplied, choice);
    }
    this.concurrency = requireCount('--concurrency', options.concurrency ?? DEFAULT_CONCURRENCY);
    this.seed = options.seed ?? 0;
    this.signal = options.signal;
    if (this.signal) setMaxListeners(0, this.signal);
    this.guards = new Guards(options, {
      concurrency: this.concurrency,
      warn: (warning) => this.warn(warning),
      store: () => this.store,
      announce: (line) => this.announce(line),
      progress: (activity, done) => this.progress(activity, done),
      names: () => [...this.paid.keys(), ...this.embedders.keys()],
      isSupplied: (name) => this.supplied.has(name),
      onReply: (name, reply) => this.relay(name, reply),
    });
  }

  /** Opened on first use, so that a refused or dry run leaves nothing behind. */
  get store(): Database {
    this.database ??= openStore(this.options.store ?? DEFAULT_STORE);
    return this.database;
  }

  /** Whether a claim is about time, so that every reply must say how long it took. */
  get isTimed(): boolean {
    return 'latencyP95' in this.options && Boolean(this.options.latencyP95);
  }

  get spent(): Cost {
    return this.guards.spent;
  }

  get defaultModel(): string | undefined {
    const { model, models = [] } = this.options;
    const choice = model ?? (models.length === 1 ? models[0] : undefined);
    return choice && nameOf(choice);
  }

  /** Makes these models, and those that these protocols name, ready to call. It calls none. */
  async load(choices: readonly ModelChoice[], protocols: readonly Protocol[] = []): Promise<void> {
    const named = protocols.flatMap(modelsOf).map((name) => name ?? this.defaultModel);
    for (const choice of [...choices, ...named]) {
      if (typeof choice === 'object') addByName(this.supplied, choice);
      if (choice === undefined || this.paid.has(nameOf(choice))) continue;
      this.paid.set(nameOf(choice), this.guards.guard(await this.open(choice)));
    }
    for (const wanted of protocols.flatMap(embeddersOf))
      requireSame(await this.liveEmbedder(wanted.name), wanted);
    this.guards.checkBatches([...this.paid.values()]);
    const given = this.options.model && nameOf(this.options.model);
    if (given && protocols.length > 0 && !this.paid.has(given))
      this.warn(`${setting('--model')} ${given} is not used, because every action names its own model.`);
  }

  /** A loaded model whose every call is paid for. */
  liveModel(name: string | undefined): NamedModel {
    const wanted = name ?? this.defaultModel;
    if (wanted === undefined) {
      throw new InputError(
        settingName('--model'),
        'an action names no model',
        `Give ${setting('--model')} a provider:name, or add a \`model\` line to the action.`,
      );
    }
    const model = this.paid.get(wanted);
    if (!model)
      throw new InputError(wanted, 'this model was not configured', suggest(wanted, [...this.paid.keys()]));
    return model;
  }

  /** A loaded model whose draws are stored and replayed. */
  model(name: string | undefined): NamedModel {
    const live = this.liveModel(name);
    const model = this.replaying.get(live.name) ?? {
      ...live,
      call: withStoredDraws(live, this.dates.logFor(live, this.usualLog), (key, cost, reply) => {
        this.onDraw?.(key, cost);
        this.relay(live.name, reply);
      }),
    };
    this.replaying.set(live.name, model);
    return model;
  }

  /** An embedder that stores nothing. Loading it may download it, but makes no paid call. */
  async liveEmbedder(name: string): Promise<Embedder> {
    const source = await this.embeddingSource(name);
    const embedder = this.liveEmbedders.get(name) ?? embedderOf(name, source, this);
    this.liveEmbedders.set(name, embedder);
    return embedder;
  }

  /** An embedder whose embeddings are stored and replayed. */
  async embedder(name: string): Promise<Embedder> {
    const source = await this.embeddingSource(name);
    const current = () => drawLog<StoredEmbedding>(this.store, this.isProduction, 'embeddings');
    const embedder =
      this.storingEmbedders.get(name) ??
      embedderOf(
        name,
        withStoredEmbeddings(source, current, (key, cost) => this.onDraw?.(key, cost)),
        this,
      );
    this.storingEmbedders.set(name, embedder);
    return embedder;
  }

  /** What a protocol can reach. With `replays`, nothing that it has paid for before is paid for again. */
  reach(replays: boolean) {
    return {
      model: (name: string | undefined) => (replays ? this.model(name) : this.liveModel(name)),
      embedder: (name: string) => (replays ? this.embedder(name) : this.liveEmbedder(name)),
    };
  }

  /** Tells these loaded models from others of the same names. */
  filingsOf(names: readonly string[]): string[] {
    return names.map((name) => filingOf(this.liveModel(name)));
  }

  /** Sends this session's draws to another log than the store's lasting one, and lets a prune erase its embeddings. */
  keepDrawsIn(log: DrawLog<Reply>): void {
    this.draws = log;
    this.isProduction = true;
  }

  /** The weakest kind of evidence among the loaded models, by which figures are labelled. */
  get evidence(): Evidence {
    const sources = [...this.paid.values()].map(({ source }) => source);
    return sources.includes('simulated')
      ? 'simulated'
      : sources.includes('recorded')
        ? 'recorded'
        : 'measured';
  }

  warn(...warnings: string[]): void {
    for (const warning of warnings) {
      if (this.warnings.has(warning)) continue;
      this.warnings.add(warning);
      this.options.onWarning?.(warning);
    }
  }

  progress(stage: string, done?: number, total?: number): void {
    if (!this.options.onProgress) return;
    const at = performance.now();
    if (stage === this.lastProgress.stage && at - this.lastProgress.at < PROGRESS_INTERVAL_MS) return;
    this.lastProgress = { stage, at };
    const count = done === undefined ? '' : `: ${done}${total === undefined ? '' : `/${total}`}`;
    this.options.onProgress(`${stage}${count} (spent ${formatSpend(this.spent)})`);
  }

  /** Says something that the user should still see when the next progress line comes. */
  announce(line: string): void {
    this.options.onProgress?.(line, true);
  }

  async close(): Promise<void> {
    this.guards.close();
    this.database?.close();
    this.database = undefined;
    for (const model of this.opened.splice(0)) await model.close?.();
  }

  private readonly usualLog = (): DrawLog<Reply> => {
    this.draws ??= drawLog(this.store, false);
    return this.draws;
  };

  private async open(choice: ModelChoice): Promise<NamedModel> {
    const { findModel, onProgress } = this.options;
    const name = nameOf(choice);
    const given = typeof choice === 'object' ? choice : this.supplied.get(name);
    const timed = (model: NamedModel) => (this.isTimed ? withTiming(model) : model);
    if (given) return timed(suppliedModel(given));
    const found = await findModel?.(name);
    const opened = found ?? (await resolveModel(name, { seed: this.seed, onProgress }));
    this.opened.push(opened);
    return found || opened.source === 'recorded' ? timed(opened) : opened;
  }

  private embeddingSource(name: string): Promise<EmbeddingSource> {
    const known = this.embedders.get(name);
    if (known) return known;
    const signal = this.signal ?? new AbortController().signal;
    const job = { name, signal, report: (line: string) => this.options.onProgress?.(line) };
    const opening = Promise.resolve(this.options.findEmbedder?.(name))
      .then((found) => found ?? openEmbedder(job, (model) => this.guards.guard(model)))
      .then((source) => this.guards.holdingRounds(source));
    this.embedders.set(name, opening);
    opening.then(
      (source) => this.opened.push(source),
      () => this.embedders.delete(name),
    );
    return opening;
  }

  private relay(name: string, reply: Reply): void {
    this.warn(...(reply.warnings ?? []), ...this.sightings.note(name, reply));
  }
}

/** Runs `work` in a session, and closes it after. */
export async function inSession<T>(
  options: SessionOptions,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const session = new Session(options);
  try {
    return await work(session);
  } finally {
    await session.close();
  }
}
