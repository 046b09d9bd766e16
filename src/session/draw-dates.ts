import { plural } from '../core/format.ts';
import type { NamedModel, Reply } from '../model/types.ts';
import type { Database } from '../store/database.ts';
import { type DrawLog, drawLog } from '../store/draws.ts';
import { beginVerdict, finishVerdict } from '../store/verdicts.ts';

/** How old the evidence for a verdict is. It covers live models only, since no other kind can change. */
export interface Dated {
  /** When the oldest draw was made, in ISO 8601; `null` if no live model was asked. */
  drawnAt: string | null;
  /** How many of the draws an earlier run had stored. */
  replayed: number;
}

export const UNDATED: Dated = { drawnAt: null, replayed: 0 };

/** Keeps old draws out of a verdict, and dates those that go into it. */
export class DrawDates {
  private logs: Record<'live' | 'fixed', DrawLog<Reply> | undefined> | undefined;
  private readonly used = new Map<string, { at: number; isNew: boolean }>();

  /** Runs the work of the verdict `id`. Work that is already part of a verdict stays part of that one. */
  async during<T>(store: Database, id: string, isFresh: boolean, work: () => Promise<T>): Promise<T> {
    if (this.logs) return work();
    const window = beginVerdict(store, id, isFresh);
    const onUse = (key: string, at: number, isNew: boolean) => {
      if (!this.used.has(key)) this.used.set(key, { at, isNew });
    };
    const logWith = (told: typeof onUse) => drawLog<Reply>(store, false, 'draws', { ...window, onUse: told });
    this.used.clear();
    this.logs = { live: logWith(onUse), fixed: window.isFresh ? logWith(() => {}) : undefined };
    try {
      const result = await work();
      finishVerdict(store, id, this.times.at(-1) ?? 0);
      return result;
    } finally {
      this.logs = undefined;
    }
  }

  /** The log of a model's draws: the verdict's while there is one, and otherwise the usual one. */
  logFor({ source = 'live' }: NamedModel, usual: () => DrawLog<Reply>): DrawLog<Reply> {
    const current = () => this.logs?.[source === 'live' ? 'live' : 'fixed'] ?? usual();
    return { get: (key) => current().get(key), put: (key, reply) => current().put(key, reply) };
  }

  /** Of the verdict that is under way, or else of the last. */
  get dated(): Dated {
    const [oldest] = this.times;
    if (oldest === undefined) return UNDATED;
    const replayed = [...this.used.values()].filter(({ isNew }) => !isNew).length;
    return { drawnAt: new Date(oldest).toISOString(), replayed };
  }

  private get times(): number[] {
    return [...this.used.values()].map(({ at }) => at).sort((a, b) => a - b);
  }
}

export const formatDrawnAt = (drawnAt: string): string => `${drawnAt.slice(0, 16).replace('T', ' ')} UTC`;

export function describeReplay({ drawnAt, replayed }: Dated): string | undefined {
  if (drawnAt === null || replayed === 0) return undefined;
  return `This replayed ${plural(replayed, 'stored draw')}, the oldest from ${formatDrawnAt(drawnAt)}. Add --fresh to ask the model again.`;
}
