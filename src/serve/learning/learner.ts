import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Cost } from '../../core/cost.ts';
import { messageOf, ProviderError } from '../../core/errors.ts';
import { costOfReply } from '../../model/prices.ts';
import type { Session } from '../../session/session.ts';
import type { Progress, Watched } from '../../store/served.ts';
import { conclude, takeLease } from './rounds.ts';
import type { Job, JobResult, Purchases, Trainer } from './trainer.ts';

interface LearnerOptions {
  job: Omit<Job, 'progress'>;
  session: Session;
  train: Trainer;
  onCost(cost: Cost): void;
}

interface Running {
  stop: AbortController;
  ended: Promise<void>;
  result?: JobResult;
}

/** This process's part in learning: it runs one job at a time, whenever the shared state gives it the lease. */
export class Learner {
  private readonly options: LearnerOptions;
  private holder = randomUUID();
  private running: Running | undefined;
  private isClosed = false;

  constructor(options: LearnerOptions) {
    this.options = options;
  }

  /** Resolves when the job that is under way has ended. */
  get job(): Promise<void> | undefined {
    return this.running?.ended;
  }

  /** Its change to the shared state. */
  edit(state: Watched): void {
    const result = this.running?.result;
    if (result) conclude(state, this.holder, result, this.options.job.maxRows);
    else if (!this.isClosed) takeLease(state, this.holder, !this.running);
    else if (state.progress.lease?.holder === this.holder) state.progress.lease = null;
  }

  /** Begins or drops a job, once the state has been changed. */
  follow({ progress }: Watched): void {
    const holdsLease = progress.lease?.holder === this.holder;
    if (holdsLease && !this.isClosed) this.running ??= this.begin(progress);
    else if (this.running) {
      this.running.stop.abort();
      this.running = undefined;
      this.holder = randomUUID();
    }
  }

  /** Drops the job, which the next process to start takes up again. */
  close(): void {
    this.isClosed = true;
    this.running?.stop.abort();
  }

  private begin(progress: Progress): Running {
    const { job, train } = this.options;
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const running: Running = {
      stop,
      ended: train({ ...job, progress }, this.purchases(stop.signal), stop.signal)
        .catch((error): JobResult => ({ learnedFrom: progress.keys, failure: messageOf(error) }))
        .then((result) => {
          if (!stop.signal.aborted) running.result = result;
        }),
    };
    return running;
  }

  private purchases(signal: AbortSignal): Purchases {
    const { session, job, onCost } = this.options;
    return {
      async call(name, request, context) {
        const model = session.liveModel(name);
        const reply = await model.call(request, { ...context, signal }).catch((error) => {
          // It has had its retries here. And what a service says of a request may quote the customer.
          if (!(error instanceof ProviderError)) throw error;
          throw new ProviderError(`${name} failed${error.status ? ` (HTTP ${error.status})` : ''}.`);
        });
        onCost(costOfReply(model, request, reply));
        return reply;
      },
      async embed(text) {
        const embedder = await session.liveEmbedder(job.embedder ?? '');
        const { vector, cost, ms } = await embedder.embed(text, { signal });
        onCost(cost);
        return { vector, ms, tokens: cost.tokens };
      },
    };
  }
}
