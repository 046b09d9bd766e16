import { isRecord, type Json } from '../core/json.ts';
import type { Answer, DomainView } from '../domain/types.ts';

/** Forgives the rounding in a sum of weights. */
const rounded = (weight: number) => Math.round(weight * 1e9) / 1e9;

/** Weighted votes for keys. Each key remembers the first thing that was cast for it, and a tie goes to the oldest. */
export class Tally<T> {
  private readonly entries: { key: string; votes: number; first: T }[] = [];
  total = 0;
  votes = 0;
  lead = 0;
  leader: T | undefined;

  cast(key: string, weight: number, ballot: T): void {
    const entry = this.entries.find((each) => each.key === key);
    if (entry) entry.votes = rounded(entry.votes + weight);
    else this.entries.push({ key, votes: weight, first: ballot });
    this.total = rounded(this.total + weight);
    let [best, second] = [-1, 0];
    for (const { votes, first } of this.entries) {
      second = Math.max(second, Math.min(best, votes));
      if (votes <= best) continue;
      best = votes;
      this.leader = first;
    }
    this.votes = best;
    this.lead = rounded(best - second);
  }

  toString(): string {
    return (
      this.entries
        .map(({ votes }) => Number(votes.toFixed(2)))
        .sort((a, b) => b - a)
        .join('–') || 'no votes'
    );
  }
}

const ABSENT = '\0absent';

/** A separate vote on each field of JSON answers. An answer without a field votes for leaving it out. */
export class FieldTally {
  private readonly fields = new Map<string, Tally<Json | undefined>>();
  private readonly domain: DomainView;
  private total = 0;

  constructor(domain: DomainView) {
    this.domain = domain;
  }

  cast({ value }: Answer, weight: number): void {
    if (!isRecord(value)) return;
    const given = new Map(Object.entries(value));
    for (const name of given.keys()) {
      if (this.fields.has(name)) continue;
      const tally = new Tally<Json | undefined>();
      if (this.total > 0) tally.cast(ABSENT, this.total, undefined);
      this.fields.set(name, tally);
    }
    for (const [name, tally] of this.fields) {
      const field = given.get(name);
      tally.cast(field === undefined ? ABSENT : this.domain.keyOf(field, name), weight, field);
    }
    this.total += weight;
  }

  /** The narrowest lead of any field. */
  get lead(): number {
    return [...this.fields.values()].reduce((least, { lead }) => Math.min(least, lead), this.total);
  }

  /** The leading value of every field, as one answer. */
  compose(): Answer | undefined {
    if (this.total === 0) return undefined;
    return this.domain.read(
      JSON.stringify(Object.fromEntries([...this.fields].map(([name, { leader }]) => [name, leader]))),
    );
  }
}
