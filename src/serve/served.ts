import { randomUUID } from 'node:crypto';
import type { Domain } from '../domain/types.ts';
import type { Result, Task } from '../engine/types.ts';
import type { Answerer } from '../operations/answerer.ts';
import { Watch, type WatchStatus } from './learning/watch.ts';

/** One request to a served protocol, and what came of it. */
export interface Exchange {
  /** The id of the reply, as the client sees it. */
  id: string;
  task: Task;
  result: Result;
}

export interface Status extends WatchStatus {
  /** Those that reached the protocol, however they ended. */
  requests: number;
  /** Those that were answered with no call to a language model. */
  answeredLocally: number;
}

/** Hears of each request as it ends. Without a result, a stop or the client cut it short. */
export type Observer = (name: string, seconds: number, result: Result | undefined) => void;

/** What answers under one model name. */
export class Served {
  readonly name: string;
  readonly counts = { requests: 0, answeredLocally: 0 };
  private readonly answerer: Answerer | Watch;
  private readonly observe: Observer;

  constructor(name: string, answerer: Answerer | Watch, observe: Observer) {
    this.name = name;
    this.answerer = answerer;
    this.observe = observe;
  }

  get domain(): Domain {
    return this.answerer.domain;
  }

  /** Set where requests are audited or learned from. */
  get watch(): Watch | undefined {
    return this.answerer instanceof Watch ? this.answerer : undefined;
  }

  get status(): Status {
    const { answerer, counts } = this;
    if (answerer instanceof Watch) return { ...answerer.status, ...counts };
    return {
      state: answerer.certificate ? 'certified' : 'uncertified',
      ...counts,
      audits: 0,
      disagreements: 0,
    };
  }

  /** Every request passes through here, whatever its route. Each API begins its ids in its own way. */
  readonly answer = async (task: Task, signal: AbortSignal, idPrefix: string): Promise<Exchange> => {
    const id = `${idPrefix}${randomUUID()}`;
    const startedAt = performance.now();
    let result: Result | undefined;
    try {
      result = await this.answerer.answer(task, signal, id);
      if (result.outcome === 'answered' && result.cost.calls === 0) this.counts.answeredLocally++;
      return { id, task, result };
    } finally {
      this.counts.requests++;
      this.observe(this.name, (performance.now() - startedAt) / 1000, result);
    }
  };
}
