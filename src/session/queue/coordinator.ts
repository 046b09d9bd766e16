import { StoppedError } from '../../core/errors.ts';
import { domainFrom } from '../../domain/load.ts';
import type { Answer, Domain, Instance, Verdict } from '../../domain/types.ts';
import { resolveModel } from '../../model/resolve.ts';
import { SERVICES } from '../../model/services.ts';
import type { NamedModel, Reply } from '../../model/types.ts';
import type { SharedOptions } from '../options.ts';
import { Dispatcher, type Job, WorkerLost } from './dispatcher.ts';
import { Link } from './link.ts';
import { queueName, type ToCoordinator, type ToWorker, termsFor } from './messages.ts';

/** The workers set the pace, so the coordinator only has to keep them supplied. */
const DEFAULT_CONCURRENCY = 128;
/** An answer whose verification ends every worker that tries must not go round for ever. */
const VERIFIER_ATTEMPTS = 5;

/**
 * All that the search and the budget know of a model, found without its key or its weights. Recorded samples
 * have neither and are ordered by this process's seed, so they stay here.
 */
async function describeModel(
  name: string,
  dispatcher: Dispatcher,
  options: SharedOptions,
): Promise<Omit<NamedModel, 'call'> | undefined> {
  const imported = await options.findModel?.(name);
  if (imported) return imported;
  if (name.startsWith('recorded:')) return undefined;
  if (name.startsWith('local:'))
    return { ...(await dispatcher.describe(name, options.signal)), priceOf: () => 0 };
  const placeholderKeys = [...SERVICES.values()].map(({ keyVariable }) => [keyVariable, 'never-sent']);
  const model = await resolveModel(name, { env: { ...process.env, ...Object.fromEntries(placeholderKeys) } });
  if (model.server !== undefined) return model;
  // With no address of its own, this process would file another server's draws as the service's.
  const { server } = await dispatcher.describe(name, options.signal);
  return { ...model, server };
}

function queuedModel(model: Omit<NamedModel, 'call'>, dispatcher: Dispatcher): NamedModel {
  const queue = dispatcher.roster.expect(model);
  return {
    ...model,
    maxConcurrency: undefined,
    timesItself: true,
    batchApi: undefined,
    call: (request, { signal, ...context } = {}) =>
      dispatcher.submit<Reply>({ queue, what: model.name, work: { kind: 'call', request, context } }, signal),
  };
}

async function verdictOf(
  job: Job,
  dispatcher: Dispatcher,
  signal: AbortSignal | undefined,
): Promise<Verdict> {
  for (let attempt = 1; attempt <= VERIFIER_ATTEMPTS; attempt++) {
    try {
      return await dispatcher.submit<Verdict>(job, signal);
    } catch (error) {
      if (!(error instanceof WorkerLost)) throw error;
    }
  }
  throw new StoppedError(
    'verifier',
    `${VERIFIER_ATTEMPTS} workers were lost while verifying one answer. See their logs, then run the same command to resume.`,
  );
}

/** Rules of form are synchronous and cheap, so `checkFormat` stays here. */
function queuedDomain(domain: Domain, dispatcher: Dispatcher, signal: AbortSignal | undefined): Domain {
  const queue = queueName(termsFor(domain.hash));
  const verify = (kind: 'check' | 'grade') => (answer: Answer, instance: Instance) =>
    verdictOf({ queue, what: 'the verifier', work: { kind, answer, instance } }, dispatcher, signal);
  return { ...domain, check: domain.hasChecks ? verify('check') : domain.check, grade: verify('grade') };
}

/**
 * Runs `work` with options whose models and verifier are on the workers at `url`. The engine, the store and
 * the budget stay in this process, so the result is that of a local run.
 */
export async function coordinate<Options extends SharedOptions & { domain: Domain | string }, Result>(
  url: string,
  options: Options,
  work: (options: Options) => Promise<Result>,
): Promise<Result> {
  const domain = await domainFrom(options.domain);
  const link = await Link.open<ToCoordinator, ToWorker>(url, options.onWarning);
  const dispatcher = new Dispatcher(link, termsFor(domain.hash), options);
  try {
    await dispatcher.start();
    return await work({
      ...options,
      concurrency: options.concurrency ?? DEFAULT_CONCURRENCY,
      domain: queuedDomain(domain, dispatcher, options.signal),
      async findModel(name: string) {
        const model = await describeModel(name, dispatcher, options);
        return model && queuedModel(model, dispatcher);
      },
    });
  } finally {
    await dispatcher.close();
  }
}
