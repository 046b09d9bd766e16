import { setTimeout as sleep } from 'node:timers/promises';
import type { Certificate } from '../../certify/certificate.ts';
import { claimsOf } from '../../certify/claims/index.ts';
import { messageOf } from '../../core/errors.ts';
import { fingerprint } from '../../core/json.ts';
import type { Domain } from '../../domain/types.ts';
import type { Result, Task } from '../../engine/types.ts';
import type { Answerer } from '../../operations/answerer.ts';
import type { Bounds, KeptRequest, Memory, Version, WatchEvent, Watched } from '../../store/served.ts';
import type { Auditor } from './auditor.ts';
import type { Learner } from './learner.ts';
import { absorb, type Brief, type Incumbent, resumed } from './state.ts';

/** How often a process writes its news and reads that of others. A kill loses no more than this. */
const SYNC_MS = 500;
/** How long a stopping server waits for its audits, and then for the memory. */
const CLOSING_MS = 2000;
/** A memory that takes this long is out of reach. */
const SILENCE_MS = 5000;

export interface WatchStatus {
  state: 'learning' | 'certified' | 'uncertified' | 'alarm';
  audits: number;
  disagreements: number;
  /** Where it learns: the version that answers, or `null` for the teacher. */
  version?: number | null;
  servedBy?: Watched['servedBy'];
}

interface WatchParts {
  brief: Brief;
  memory: Memory;
  bounds: Bounds;
  auditor: Auditor;
  learner: Learner | undefined;
  /** The protocol that was given, where it is only audited. */
  given: Answerer | undefined;
  /** The teacher's plain call. There is one wherever there is no `given`. */
  plain: Answerer | undefined;
  open(version: Version): Promise<Answerer>;
  /** Logs something every time, where `warn` logs it once. */
  onEvent(event: WatchEvent): void;
  warn(warning: string): void;
}

/** The claims that audits can watch. One that compares with a baseline is not among them. */
export function claimsIn(certificate: Certificate | undefined) {
  if (!certificate) return [];
  const { target, minCoverage, confidence, agreesWith, recall, precision, latencyP95 } = certificate;
  return claimsOf({ target, minCoverage, confidence, agreesWith, recall, precision, latencyP95 });
}

const briefly = (work: Promise<unknown>) =>
  Promise.race([work, sleep(CLOSING_MS, undefined, { ref: false })]);

/** Keeps one model name's promise: it audits what answers, and follows the shared state on what that should be. */
export class Watch {
  private readonly parts: WatchParts;
  private state: Watched;
  private incumbent: Incumbent;
  private syncing = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  /** Nothing is answered before `start` has resolved. */
  constructor(parts: WatchParts, state: Watched) {
    this.parts = parts;
    this.state = state;
    this.incumbent = this.incumbentOf(parts.given, -1);
  }

  get domain(): Domain {
    return this.incumbent.answerer.domain;
  }

  get learns(): boolean {
    return this.parts.brief.learns;
  }

  get status(): WatchStatus {
    const { hasAlarm, serving, servedBy } = this.state;
    const { isTeacher, answerer } = this.incumbent;
    const usual = isTeacher ? 'learning' : answerer.certificate ? 'certified' : 'uncertified';
    return {
      state: hasAlarm ? 'alarm' : usual,
      ...this.parts.auditor.counts,
      ...(this.learns && { version: isTeacher ? null : serving }),
      ...(Object.keys(servedBy).length > 0 && { servedBy }),
    };
  }

  async start(): Promise<void> {
    await this.adopt(this.state);
    this.schedule();
  }

  answer(task: Task, signal: AbortSignal, id: string): Promise<Result> {
    const { incumbent, state, parts } = this;
    if (state.promise !== parts.brief.promise) return incumbent.answerer.answer(task, signal);
    return parts.auditor.answer(incumbent, state.progress.test, id, task, signal);
  }

  /** A request that any process has answered, if it is still kept. */
  async request(id: string): Promise<KeptRequest | undefined> {
    const { auditor, memory } = this.parts;
    const found = auditor.find(id) ?? (await memory.request(id));
    if (found) return found;
    // The process that answered it may not have written it yet.
    await sleep(2 * SYNC_MS);
    return memory.request(id);
  }

  /** Resolves once the memory holds it. */
  async keep(request: KeptRequest): Promise<void> {
    const { memory, bounds, auditor } = this.parts;
    await memory.keep([request], bounds);
    auditor.news.requests.push(request);
  }

  /** Resolves when every audit has been counted, and no job is under way or due here. */
  async settled(): Promise<void> {
    const { auditor, learner } = this.parts;
    await auditor.settled();
    await this.sync();
    while (learner?.job) {
      await learner.job;
      await this.sync();
    }
  }

  async close(): Promise<void> {
    const { auditor, learner, memory } = this.parts;
    this.isClosed = true;
    clearTimeout(this.timer);
    learner?.close();
    await briefly(auditor.settled());
    auditor.abort();
    await briefly(this.sync());
    memory.close();
  }

  private schedule(): void {
    if (!this.isClosed)
      this.timer = setTimeout(() => this.sync().then(() => this.schedule()), SYNC_MS).unref();
  }

  /** One at a time. A memory that fails costs what was learned meanwhile, and never an answer. */
  private sync(): Promise<void> {
    this.syncing = this.syncing
      .then(() => this.exchangeNews())
      .catch((error) => {
        const cause = this.isClosed ? 'The server stopped first.' : messageOf(error);
        this.parts.warn(`Some audits and keys were not stored. ${cause}`);
      });
    return this.syncing;
  }

  private async exchangeNews(): Promise<void> {
    const { brief, memory, bounds, auditor, learner, onEvent } = this.parts;
    const news = auditor.takeNews();
    const text =
      'The shared state is out of reach. Until it returns, nothing is learned and no alarm can fire.';
    const silence = setTimeout(() => onEvent({ kind: 'warning', text }), SILENCE_MS).unref();
    try {
      if (this.state.promise === brief.promise) await memory.keep(news.requests, bounds);
      const state = await memory.update((stored = resumed(undefined, brief)) => {
        if (stored.promise !== brief.promise) return stored;
        absorb(stored, news, this.incumbent);
        learner?.edit(stored);
        return stored;
      });
      clearTimeout(silence);
      learner?.follow(state);
      await this.adopt(state);
    } finally {
      clearTimeout(silence);
      auditor.recorded(news);
    }
  }

  private async adopt(state: Watched): Promise<void> {
    const { brief, given, open, onEvent, warn } = this.parts;
    if (state.promise !== brief.promise) {
      warn(
        'Another server with other settings has taken over the stored state, so this one no longer audits or learns.',
      );
      this.state = { ...this.state, promise: state.promise };
      return;
    }
    if (state.epoch !== this.incumbent.epoch) {
      const version = this.learns ? state.versions.find(({ number }) => number === state.serving) : undefined;
      const answerer = version ? await open(version) : state.hasAlarm ? undefined : given;
      this.incumbent = this.incumbentOf(answerer, state.epoch);
    }
    const heard = this.state.events.at(-1)?.number ?? 0;
    this.state = state;
    for (const event of state.events) if (event.number > heard) onEvent(event);
  }

  private incumbentOf(answerer: Answerer | undefined, epoch: number): Incumbent {
    const certificate = answerer?.certificate;
    return {
      answerer: answerer ?? (this.parts.plain as Answerer),
      epoch,
      claims: claimsIn(certificate),
      hash: certificate ? fingerprint(certificate) : null,
      isTeacher: !answerer,
    };
  }
}
