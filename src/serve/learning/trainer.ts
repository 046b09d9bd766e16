import { fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { EspalierError, OutOfSamples } from '../../core/errors.ts';
import type { RawEmbedding } from '../../model/embed/types.ts';
import { withPrice } from '../../model/prices.ts';
import type { CallContext, ModelRequest, NamedModel, Price, Reply } from '../../model/types.ts';
import { type PackedError, packError } from '../../session/queue/packed-errors.ts';
import type { SessionOptions } from '../../session/session.ts';
import type { Progress, Test } from '../../store/served.ts';
import type { Place } from './memory.ts';
import type { Draft } from './versions.ts';

/** What a search needs to know of a model that another process calls. */
interface ModelFacts
  extends Pick<NamedModel, 'name' | 'source' | 'defaultMaxTokens' | 'terse' | 'ignoresPrompt'> {
  price: Price | undefined;
}

/** A search, or the test that `progress` has under way. It is plain data. */
export interface Job {
  place: Place;
  /** The path of the domain, and its hash as the server loaded it. */
  domain: string;
  domainHash: string;
  target: number;
  models: ModelFacts[];
  embedder: string | undefined;
  seed: number;
  maxRows: number;
  progress: Progress;
}

/** `cost` is in answers of the teacher for each request. */
export type JobResult = { learnedFrom: number } & (
  | { failure: string }
  | { cost: number; test: Omit<Test, 'number' | 'drawn'> }
  | { cost: number; version: Draft }
);

/** Whatever a job pays for goes through the server, and so comes under its budget. */
export interface Purchases {
  call(model: string, request: ModelRequest, context: Pick<CallContext, 'instance' | 'draw'>): Promise<Reply>;
  embed(text: string): Promise<RawEmbedding>;
}

export interface Host extends Pick<Purchases, 'call'>, Pick<SessionOptions, 'findEmbedder' | 'signal'> {}

export type Trainer = (job: Job, purchases: Purchases, signal: AbortSignal) => Promise<JobResult>;

export type Order = { call: Parameters<Purchases['call']> } | { embed: string };
export type FromTrainer = { id: number; order: Order } | { result: JobResult } | { failure: string };
export type ToTrainer = { job: Job } | { id: number; value: unknown } | { id: number; error: PackedError };

export function factsOf({
  name,
  source,
  defaultMaxTokens,
  terse,
  ignoresPrompt,
  priceOf,
}: NamedModel): ModelFacts {
  const perThousand = (inputTokens: number, outputTokens: number) =>
    priceOf?.({ usage: { inputTokens, outputTokens } }) ?? null;
  const [input, output] = [perThousand(1000, 0), perThousand(0, 1000)];
  const price =
    input === null || output === null ? undefined : { input: 1000 * input, output: 1000 * output };
  return { name, source, defaultMaxTokens, terse, ignoresPrompt, price };
}

/** A model as a job sees it. Without `call` it has only its logged answers, and nothing more is bought of it. */
export function standIn({ price, ...facts }: ModelFacts, call: Host['call'] | undefined): NamedModel {
  const model: NamedModel = {
    ...facts,
    timeoutMs: Infinity,
    async call(request, { instance, draw } = {}) {
      if (!call) throw new OutOfSamples(`${facts.name} is not asked again.`);
      return call(facts.name, request, { instance, draw });
    },
  };
  return price ? withPrice(model, price) : model;
}

/** Runs a job in a process of its own, which can yield the processor to the server and gives all its memory back. */
export const trainApart: Trainer = (job, purchases, signal) => {
  const extension = extname(fileURLToPath(import.meta.url));
  // Run from source, the module is TypeScript and needs a loader.
  const execArgv =
    extension === '.ts'
      ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href]
      : [];
  const child = fork(fileURLToPath(new URL(`./trainer-process${extension}`, import.meta.url)), {
    execArgv,
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    signal,
    killSignal: 'SIGKILL',
  });
  // A message that is lost means that the process has ended, which is reported below.
  const send = (message: ToTrainer) => child.send(message, () => {});
  const fill = (order: Order) =>
    'call' in order ? purchases.call(...order.call) : purchases.embed(order.embed);
  return new Promise<JobResult>((resolve, reject) => {
    child.on('error', reject);
    child.on('exit', (code, by) =>
      reject(new EspalierError(`Its process ended (${by ?? `exit code ${code}`}).`)),
    );
    child.on('message', (message: FromTrainer) => {
      if ('result' in message) return resolve(message.result);
      if ('failure' in message) return reject(new EspalierError(message.failure));
      const { id, order } = message;
      fill(order).then(
        (value) => send({ id, value }),
        (error) => send({ id, error: packError(error) }),
      );
    });
    send({ job });
  }).finally(() => child.kill('SIGKILL'));
};
