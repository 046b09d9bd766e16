import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { addCost } from '../../core/cost.ts';
import { EspalierError, StoppedError } from '../../core/errors.ts';
import type { Result, Task } from '../../engine/types.ts';
import { isFault } from '../../measure/grader.ts';
import type { NamedModel } from '../../model/types.ts';
import { outputOf } from '../../operations/run.ts';
import { isRouter } from '../../session/sightings.ts';
import { binOf } from '../../store/history.ts';
import type { KeptRequest, Test } from '../../store/served.ts';
import { type Incumbent, type News, noNews } from './state.ts';
import type { LiveTeacher } from './teacher.ts';

/** While this many audits wait for the teacher, no request is drawn. */
const MOST_AUDITS_IN_FLIGHT = 64;

interface AuditorOptions {
  share: number;
  /** Which requests are kept: none, the audited ones, or all, to learn from. */
  keeps: 'none' | 'audited' | 'all';
  maxRows: number;
  random: () => number;
  warn(warning: string): void;
}

/** A request that has ended, as it is kept unless it gets a key. */
interface Ended {
  request: KeptRequest;
  task: Task;
  incumbent: Incumbent;
  /** Absent if a stop or the client cut it short. */
  result: Result | undefined;
}

/** What a service says of a failed request may quote the customer, unless it is about the API key or the model. */
function causeOf(error: unknown): string {
  if (error instanceof StoppedError) return `The teacher was stopped (${error.reason}).`;
  return error instanceof EspalierError ? error.message : 'Espalier failed.';
}

/** Draws a random sample of requests, gets their keys once their answers have gone out, and collects the news. */
export class Auditor {
  readonly counts = { audits: 0, disagreements: 0 };
  /** Without one, the sample is only kept, for people to label. */
  teacher: LiveTeacher | undefined;
  news = noNews();
  private readonly options: AuditorOptions;
  /** By the id of the reply. */
  private readonly following = new Map<string, { request: KeptRequest; done: Promise<void> }>();
  private readonly stop = new AbortController();
  private buying = 0;
  /** Requests that were drawn for a test, and that the shared state does not count yet. */
  private drawnAhead = 0;

  constructor(options: AuditorOptions) {
    this.options = options;
    setMaxListeners(0, this.stop.signal);
  }

  /** The model, such that the names under which its service answers become news. */
  readonly sighting = (model: NamedModel): NamedModel => ({
    ...model,
    call: async (request, context) => {
      const reply = await model.call(request, context);
      const { servedBy } = this.news;
      if (reply.servedBy !== undefined && !isRouter(model.name))
        servedBy.set(model.name, (servedBy.get(model.name) ?? new Set<string>()).add(reply.servedBy));
      return reply;
    },
  });

  /** Whether a request is drawn is settled before it is answered, so nothing about it can bias the sample. */
  async answer(incumbent: Incumbent, test: Test | null, id: string, task: Task, signal: AbortSignal) {
    const { share, random } = this.options;
    const isWanted = test !== null && test.drawn + this.drawnAhead < test.rows;
    const isDrawn =
      incumbent.isTeacher || (this.buying < MOST_AUDITS_IN_FLIGHT && (isWanted || random() < share));
    const kind = isDrawn ? 'random' : 'local';
    const request: KeptRequest = { id, kind, at: Date.now(), fields: task.fields, output: null };
    if (isDrawn && isWanted) {
      request.test = test.number;
      this.drawnAhead++;
    }
    const startedAt = performance.now();
    let result: Result | undefined;
    try {
      result = await incumbent.answerer.answer(task, signal);
      request.output = outputOf(incumbent.answerer.domain, result);
      this.count(result, performance.now() - startedAt);
      return result;
    } finally {
      const done = this.follow({ request, task, incumbent, result }).finally(() => this.following.delete(id));
      this.following.set(id, { request, done });
    }
  }

  /** A request that has been answered, and is not yet on its way to the memory. */
  find(id: string): KeptRequest | undefined {
    return this.following.get(id)?.request ?? this.news.requests.find((each) => each.id === id);
  }

  /** Hands over the news so far. Call `recorded` once the shared state has it. */
  takeNews(): News {
    const { news } = this;
    this.news = noNews();
    return news;
  }

  recorded({ requests }: News): void {
    this.drawnAhead -= requests.filter(({ test }) => test !== undefined).length;
  }

  /** Resolves when every audit that has begun has ended. */
  async settled(): Promise<void> {
    await Promise.all([...this.following.values()].map(({ done }) => done));
  }

  abort(): void {
    this.stop.abort();
  }

  private count({ outcome, cost }: Result, ms: number): void {
    const { totals } = this.news;
    totals.answering = addCost(totals.answering, cost);
    // An error saved no answer of the teacher.
    if (outcome.endsWith('_error')) return;
    totals.requests++;
    if (outcome === 'answered' && cost.calls === 0) totals.local++;
    totals.latency[binOf(ms)] = (totals.latency[binOf(ms)] ?? 0) + 1;
  }

  private async follow(ended: Ended): Promise<void> {
    const { keeps, maxRows, warn } = this.options;
    const request = await this.examine(ended).catch((error): KeptRequest | undefined => {
      if (!this.stop.signal.aborted) warn(`Some audits were left out. ${causeOf(error)}`);
      // It leaves the sample, and may still get feedback.
      return ended.result && { ...ended.request, kind: 'local', test: undefined };
    });
    const isKept = request && (keeps === 'all' || (keeps === 'audited' && request.kind === 'random'));
    // While the memory is out of reach, the news must not grow without end.
    const kept = isKept && this.news.requests.length < maxRows ? request : undefined;
    if (kept) this.news.requests.push(kept);
    if (kept?.test !== ended.request.test) this.drawnAhead--;
  }

  /** Hard requests take longest, and are the likeliest to be cut short. So a drawn one gets its key even without a result. */
  private async examine({ request, task, incumbent, result }: Ended): Promise<KeptRequest | undefined> {
    if (request.kind === 'local') {
      const key = this.options.keeps === 'all' ? (await this.teacher?.known(task))?.key?.text : undefined;
      return result && { ...request, kind: key === undefined ? 'local' : 'picked', key };
    }
    if (!this.teacher) {
      this.countAudit(true);
      return request;
    }
    const known = await this.teacher.known(task);
    if (!known && incumbent.isTeacher) return result && request;
    const lookup = known ?? (await this.buy(this.teacher, task));
    const { totals } = this.news;
    totals.overhead = addCost(totals.overhead, lookup.paid);
    totals.teacher = addCost(totals.teacher, lookup.cost);
    if (lookup.isFault) this.options.warn('Some audits were left out. A call to the teacher failed.');
    // A broken service says nothing of the protocol, and going to the teacher would not mend it.
    const isComparable = result && !incumbent.isTeacher && !lookup.isFault && !result.fallback;
    const graded = isComparable && (await this.teacher.grade(task, result, lookup));
    if (graded && !isFault(graded.grade)) {
      this.countAudit(graded.grade === 'correct' || graded.grade === 'abstained');
      const tallies = incumbent.claims.map(({ name, count }) => ({ name, ...count(graded) }));
      const trials = tallies.flatMap(({ name, hits, trials }) => (trials > 0 ? [[name, hits > 0]] : []));
      this.news.findings.push({ epoch: incumbent.epoch, finding: Object.fromEntries(trials) });
    }
    return { ...request, key: lookup.key?.text };
  }

  private async buy(teacher: LiveTeacher, task: Task) {
    this.buying++;
    try {
      await nextTurn();
      return await teacher.ask(task, this.stop.signal);
    } finally {
      this.buying--;
    }
  }

  private countAudit(agrees: boolean): void {
    for (const counts of [this.counts, this.news.totals]) {
      counts.audits++;
      if (!agrees) counts.disagreements++;
    }
  }
}
