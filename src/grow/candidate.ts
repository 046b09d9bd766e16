import type { Cost } from '../core/cost.ts';
import type { Action, Protocol } from '../protocol/types.ts';

/** How a candidate did on one row, averaged over its replays. */
export interface RowScore {
  correct: number;
  answered: number;
  cost: Cost;
  ms: number;
  confidence?: number;
}

export interface Proposal {
  protocol: Protocol;
  /** What was changed, in words. */
  edit: string;
  parent?: Candidate;
  /** Set when the protocol is this one call and nothing else, so that it can be built on. */
  action?: Action;
  /** How many of its settings were fitted to the search rows. Each is a chance to fit noise. */
  fitted?: number;
  /** Set when it is measured only to learn from. It could lead by luck alone, so it cannot win. */
  isProbe?: boolean;
}

export interface Candidate extends Proposal {
  /** For the first so many scoring rows. A candidate that lost a race has fewer than all. */
  scores: RowScore[];
}

/** A candidate's figures on the search rows. */
export interface Standing {
  n: number;
  accuracy: number;
  coverage: number;
  /** The one number that the search minimises: dollars, or tokens when a price is unknown. */
  price: number;
  /** The one number that it maximises: accuracy, less what fitting may have added and any shortfall in coverage. */
  quality: number;
}

export function ancestryOf(candidate: Candidate): Candidate[] {
  return [...(candidate.parent ? ancestryOf(candidate.parent) : []), candidate];
}
