import type { NamedModel, Usage } from '../model/types.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Candidate, Proposal, Standing } from './candidate.ts';
import type { SearchPlan } from './plan.ts';
import type { Replays } from './replay.ts';
import type { StudyView } from './study.ts';

/** Proposals, and the trial that they ask for. */
export interface Round {
  proposals: readonly Proposal[];
  /** Names the work in progress lines. */
  activity: string;
  /**
   * A number measures them on the first so many rows; the default is the search rows. A `race` stops paying for each as soon as
   * another beats it. A `challenge` is a race in which one must clearly beat all that cost no more, or be forgotten.
   */
  trial?: number | 'race' | 'challenge';
  /** In a race, one with less than this share of a rival's accuracy is no use even as a cheap first try. */
  usefulShare?: number;
  /** Orders of the pilot's draws to average their scores over. */
  replays?: Replays;
}

/** What came of a proposal that was admitted. */
export interface Trial {
  candidate: Candidate;
  /** On the rows that it reached. */
  standing: Standing;
}

/** Each `yield` gives back the round's trials, once they are over. */
export type Rounds<Result = void> = AsyncGenerator<Round, Result, Trial[]>;

/** A ceiling on calls to one model. Each is as large as the search's widest, unless `usage` or `protocol` says more. */
export interface CallLimit {
  model: NamedModel;
  calls: number;
  usage?: Usage;
  protocol?: Protocol;
}

export type Variant = Pick<Proposal, 'edit' | 'protocol'>;

/** One way to make candidates. It proposes, and neither scores nor accepts them. */
export interface Move {
  name: string;
  /** The most calls that it adds, to the search and to the test on sealed rows. */
  mostCalls(plan: SearchPlan): CallLimit[];
  propose(study: StudyView): Rounds;
  /** The same idea as edits of a protocol of any shape, for a search that starts from one. */
  vary?(study: StudyView, protocol: Protocol): Variant[];
}

/** For a move that only rearranges the draws of others. */
export const noCalls = (): CallLimit[] => [];

/** So many different draws from each of these models, on every search row and every sealed row. */
export function onEveryRow(plan: SearchPlan, draws: number, models = plan.models): CallLimit[] {
  return models.map((model) => ({ model, calls: draws * (plan.scoring.length + plan.sealedCount) }));
}
