import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Claim } from '../../certify/claims/claim.ts';
import { addCost } from '../../core/cost.ts';
import { StoppedError } from '../../core/errors.ts';
import type { Result, Task } from '../../engine/types.ts';
import { isFault } from '../../measure/grader.ts';
import type { NamedModel } from '../../model/types.ts';
import type { Answerer } from '../../operations/answerer.ts';
import { outputOf } from '../../operations/run.ts';
import { isRouter } from '../../session/sightings.ts';
import { binOf } from '../../store/history.ts';
import type { KeptRequest, Test } from '../../store/served.ts';
import { type News, noNews } from './state.ts';
import type { LiveTeacher } from './teacher.ts';

/** While this many audits wait for the teacher, no request is drawn. */
const MOST_AUDITS_IN_FLIGHT = 64;

/** What answers now, and what is promised of it. */
export interface Incumbent {
  answerer: Answerer;
  epoch: number;
  claims: readonly Claim[];
  /** Whether it is the teacher's plain call, which needs no audit. */
  isTeacher: boolean;
}

interface AuditorOptions {
  share: number;
  /** Which requests are kept: none, the audited ones, or all, to learn from. */
  keeps: 'none' | 'audited' | 'all';
  maxRows: number;
  random: () => number;
  warn(warning: string): void;
}

interface Arrival extends Pick<KeptRequest, 'id' | 'at' | 'test'> {
  task: Task;
  incumbent: Incumbent;
  isDrawn: boolean;
}

/** Draws a random sample of requests, gets their keys once their answers have gone out, and collects the news. */
export class Auditor {
  readonly counts = { audits: 0, disagreements: 0 };
  /** Without one, the sample is only kept, for people to label. */
  teacher: LiveTeacher | undefined;
  news = noNews();
  private readonly options: AuditorOptions;
  private readonly following = new Set<Promise<void>>();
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
    const arrival: Arrival = { id, at: Date.now(), task, incumbent, isDrawn };
    if (isDrawn && isWanted) {
      arrival.test = test.number;
      this.drawnAhead++;
    }
    const startedAt = performance.now();
    let result: Result | undefined;
    try {
      result = await incumbent.answerer.answer(task, signal);
      this.count(result, performance.now() - startedAt);
      return result;
    } finally {
      const following = this.follow(arrival, result).finally(() => this.following.delete(following));
      this.following.add(following);
    }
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
    await Promise.all(this.following);
  }

  abort(): void {
    this.stop.abort();
  }

  private count({ outcome, cost }: Result, ms: number): void {
    const { totals } = this.news;
    totals.requests++;
    if (outcome === 'answered' && cost.calls === 0) totals.local++;
    totals.answering = addCost(totals.answering, cost);
    totals.latency[binOf(ms)] = (totals.latency[binOf(ms)] ?? 0) + 1;
  }

  private async follow(arrival: Arrival, result: Result | undefined): Promise<void> {
    const { keeps, maxRows, warn } = this.options;
    const request = await this.examine(arrival, result).catch((error) => {
      // What a service says of a failed request may quote the customer.
      const cause = error instanceof StoppedError ? error.reason : 'a fault';
      if (!this.stop.signal.aborted)
        warn(`Some audits were left out, because the teacher was stopped (${cause}).`);
    });
    const isKept = request && (keeps === 'all' || (keeps === 'audited' && request.kind === 'random'));
    // While the memory is out of reach, the news must not grow without end.
    if (isKept && this.news.requests.length < maxRows) this.news.requests.push(request);
    else if (arrival.test !== undefined) this.drawnAhead--;
  }

  /** Hard requests take longest, and are the likeliest to be cut short. So a drawn one gets its key even without a result. */
  private async examine(arrival: Arrival, result: Result | undefined): Promise<KeptRequest | undefined> {
    const { id, at, test, task, incumbent, isDrawn } = arrival;
    const output = result ? outputOf(incumbent.answerer.domain, result) : null;
    const request = { id, at, test, fields: task.fields, output };
    if (!isDrawn) {
      const key = this.options.keeps === 'all' ? (await this.teacher?.known(task))?.key?.text : undefined;
      return result && { ...request, kind: key === undefined ? 'local' : 'picked', key };
    }
    if (!this.teacher) {
      this.countAudit(true);
      return { ...request, kind: 'random' };
    }
    const known = await this.teacher.known(task);
    if (!known && incumbent.isTeacher) return result && { ...request, kind: 'random' };
    const lookup = known ?? (await this.buy(this.teacher, task));
    const { totals } = this.news;
    totals.overhead = addCost(totals.overhead, lookup.paid);
    totals.teacher = addCost(totals.teacher, lookup.cost);
    // A broken service says nothing of the protocol, and going to the teacher would not mend it.
    const isComparable = result && !incumbent.isTeacher && !lookup.isFault && !result.fallback;
    const graded = isComparable && (await this.teacher.grade(task, result, lookup));
    if (graded && !isFault(graded.grade)) {
      this.countAudit(graded.grade === 'correct' || graded.grade === 'abstained');
      const tallies = incumbent.claims.map(({ name, count }) => ({ name, ...count(graded) }));
      const trials = tallies.flatMap(({ name, hits, trials }) => (trials > 0 ? [[name, hits > 0]] : []));
      this.news.findings.push({ epoch: incumbent.epoch, finding: Object.fromEntries(trials) });
    }
    return { ...request, kind: 'random', key: lookup.key?.text };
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
