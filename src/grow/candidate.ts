import type { Tally } from '../certify/claims/claim.ts';
import type { Cost } from '../core/cost.ts';
import type { Action, Protocol } from '../protocol/types.ts';
import type { Replays } from './replay.ts';

/** How a candidate did on one row, averaged over its replays. */
export interface RowScore {
  correct: number;
  answered: number;
  /** For each of the study's claims. */
  tallies: Tally[];
  cost: Cost;
  ms: number;
  confidence?: number;
}

export interface Proposal {
  protocol: Protocol;
  /** What was changed, in words. */
  edit: string;
  parent?: Candidate;
  /** What its student hands unsure rows over to. */
  fallback?: Candidate;
  /** Set when the protocol is this one call and nothing else, so that it can be built on. */
  action?: Action;
  /** How many of its settings were fitted to the search rows. Each is a chance to fit noise. */
  fitted?: number;
  /** Set when it is measured only to learn from. It could lead by luck alone, so it cannot win. */
  isProbe?: boolean;
  /** Set when it is shown beside the winner. It is then measured even if it may take too many calls to win. */
  isReference?: boolean;
}

export interface Candidate extends Proposal {
  /** For the first so many scoring rows. A candidate that lost a race has fewer than all. */
  scores: RowScore[];
  /** The orders of draws that its scores are averaged over. Without them, each row is answered once. */
  replays?: Replays;
}

/** A candidate's figures on the search rows. */
export interface Standing {
  n: number;
  accuracy: number;
  coverage: number;
  /** By the name of the claim. A forecast has only accuracy and coverage. */
  tallies: Record<string, Tally | undefined>;
  /** The accuracy that fitting may have added by luck. */
  luck: number;
  /** The one number that the search minimises: dollars, or tokens when a price is unknown. */
  price: number;
  /** The one number that it maximises: accuracy, less its luck and any shortfall in another claim. */
  quality: number;
}

export function ancestryOf(candidate: Candidate): Candidate[] {
  return [...(candidate.parent ? ancestryOf(candidate.parent) : []), candidate];
}

/** Those that no other beats on both price and quality, the best first. */
export function frontOf<Item>(items: readonly Item[], standingOf: (item: Item) => Standing): Item[] {
  const front: Item[] = [];
  let best = -Infinity;
  const ranked = items.map((item) => ({ item, ...standingOf(item) }));
  for (const { item, quality } of ranked.sort((a, b) => a.price - b.price || b.quality - a.quality)) {
    if (quality > best + 1e-9) front.unshift(item);
    best = Math.max(best, quality);
  }
  return front;
}
