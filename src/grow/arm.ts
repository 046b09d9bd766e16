import type { NamedModel } from '../model/types.ts';
import type { Action } from '../protocol/types.ts';
import { mean } from '../stats/summary.ts';
import type { Candidate } from './candidate.ts';
import { MOST_ORDERS } from './replay.ts';

const SPREAD_ORDERS = 16;

/** What one draw would cast in a vote. */
export interface Ballot {
  /** Missing when the reply was cut off or failed a run-time rule. */
  key: string | undefined;
  /** With no key: whether the reply was cut off or malformed, and not merely rejected by a check. */
  spoiled: boolean;
  right: boolean;
  tokens: number;
  price: number;
}

/** A model and a prompt, with its draws on every search row. */
export interface Arm {
  single: Candidate;
  model: NamedModel;
  /** The action as it stands in a vote. */
  voter: Action;
  /** For each row, the draw at temperature 0, which comes first. Empty for a recorded model. */
  greedy: Ballot[];
  /** For each row, draws that may come in any order. */
  samples: Ballot[][];
  /** The most draws that a protocol may take from it. */
  uses: number;
  /** What one more output token adds to the price. */
  pricePerToken: number;
}

export const ballotsOf = ({ greedy, samples }: Arm, row: number): Ballot[] => [
  ...greedy.slice(row, row + 1),
  ...(samples[row] ?? []),
];

/** The right ballots of one row, and by how many they lead the commonest wrong answer. */
export function marginOf(ballots: readonly Ballot[]): { right: number; lead: number } {
  const wrong = new Map<string, number>();
  for (const { key, right } of ballots) {
    if (key !== undefined && !right) wrong.set(key, (wrong.get(key) ?? 0) + 1);
  }
  const right = ballots.filter((ballot) => ballot.right).length;
  return { right, lead: right - Math.max(0, ...wrong.values()) };
}

/** The share of rows on which some draw of some arm was right. No way of choosing among them can do better. */
export function oracleOf(arms: readonly Arm[]): number {
  const rows = arms[0]?.samples ?? [];
  return mean(
    rows.map((_, row) => Number(arms.some((arm) => ballotsOf(arm, row).some(({ right }) => right)))),
  );
}

/** For each row, the places in its samples at which replays start: all of a few, and an even spread of many. */
export function ordersOf(arms: readonly Arm[]): number[][] {
  return (arms[0]?.samples ?? []).map((_, row) => {
    const depth = Math.max(1, ...arms.map(({ samples }) => samples[row]?.length ?? 0));
    const count = depth < MOST_ORDERS ? depth : SPREAD_ORDERS;
    return Array.from({ length: count }, (_, turn) => Math.floor((turn * depth) / count));
  });
}
