import { type Arm, type Ballot, ballotsOf } from '../pilot.ts';
import type { Policy } from './policy.ts';

const NO_BALLOT = -1;
/** More than the distinct answers that any pilot gives for one row. */
const MOST_ANSWERS = 1024;

/** One arm's draws, laid out flat: `uses` in a row for each replay. */
interface Column {
  uses: number;
  answers: Int16Array;
  tokens: Float32Array;
  prices: Float64Array;
  pricePerToken: number;
}

export interface Forecast {
  accuracy: number;
  coverage: number;
  price: number;
}

/**
 * The pilot's draws as arrays, on which a policy is tried a hundred times faster than the engine could run it.
 * It only guides the fit: every policy that is proposed is then measured by the engine. A test holds the two equal.
 */
export class DrawTable {
  private readonly columns: Column[];
  /** For each replay: its weight in the mean, and where its row's answers start in `right`. */
  private readonly shares: Float64Array;
  private readonly firstAnswer: Int32Array;
  private readonly right: Uint8Array;
  private readonly mayAbstain: boolean;
  private readonly votes = new Float64Array(MOST_ANSWERS);
  private readonly cast = new Int16Array(MOST_ANSWERS);
  private readonly used: Int32Array;

  constructor(arms: readonly Arm[], rotations: readonly (readonly number[])[], mayAbstain: boolean) {
    const replays = rotations.flatMap((offsets, row) => offsets.map((offset) => ({ row, offset })));
    const right: number[] = [];
    const answersOf = rotations.map((_, row) => {
      const numbers = new Map<string | undefined, number>([[undefined, NO_BALLOT]]);
      const first = right.length;
      for (const ballot of arms.flatMap((arm) => ballotsOf(arm, row))) {
        if (!numbers.has(ballot.key)) numbers.set(ballot.key, right.push(Number(ballot.right)) - 1 - first);
      }
      return { first, numbers };
    });
    this.columns = arms.map(({ uses, greedy, samples, pricePerToken }) => {
      const size = replays.length * uses;
      const column = {
        uses,
        pricePerToken,
        answers: new Int16Array(size),
        tokens: new Float32Array(size),
        prices: new Float64Array(size),
      };
      replays.forEach(({ row, offset }, replay) => {
        const [first, later = []] = [greedy[row], samples[row]];
        for (let use = 0; use < uses; use++) {
          // A row that was sampled less deeply was unanimous, so its draws stand in for those not made.
          const ballot: Ballot | undefined =
            first && use === 0 ? first : later[(use - Number(Boolean(first)) + offset) % later.length];
          column.answers[replay * uses + use] = answersOf[row]?.numbers.get(ballot?.key) ?? NO_BALLOT;
          column.tokens[replay * uses + use] = ballot?.tokens ?? 0;
          column.prices[replay * uses + use] = ballot?.price ?? 0;
        }
      });
      return column;
    });
    this.shares = Float64Array.from(
      replays,
      ({ row }) => 1 / (rotations.length * (rotations[row]?.length ?? 1)),
    );
    this.firstAnswer = Int32Array.from(replays, ({ row }) => answersOf[row]?.first ?? 0);
    this.right = Uint8Array.from(right);
    this.mayAbstain = mayAbstain;
    this.used = new Int32Array(arms.length);
  }

  /** Follows the engine's rules for polls and votes. It is one loop because it runs some hundred million times. */
  forecast({ stages, abstains }: Policy): Forecast {
    const { columns, shares, votes, cast, used } = this;
    let [correct, answered, price] = [0, 0, 0];
    for (let replay = 0; replay < shares.length; replay++) {
      let spent = 0;
      let distinct = 0;
      let leader = NO_BALLOT;
      let best = 0;
      let second = 0;
      let settled = false;
      for (const stage of stages) used[stage.arm] = 0;

      for (let index = 0; index < stages.length && !settled; index++) {
        const { arm, times, lead, weight, short, cap } = stages[index] as Policy['stages'][number];
        const column = columns[arm] as Column;
        const takesLeader = index === stages.length - 1 && !abstains;
        const reach = short > 0 ? Infinity : weight;
        for (let left = times; left > 0 && !settled; left--) {
          if (times > 1) {
            settled = best - second >= lead || (takesLeader && best - second > left * reach);
            if (settled || (!takesLeader && best - second + left * reach < lead)) break;
          }
          const draw = replay * column.uses + (used[arm] as number);
          used[arm] = (used[arm] as number) + 1;
          const tokens = column.tokens[draw] as number;
          const isCut = cap > 0 && tokens > cap;
          spent += (column.prices[draw] as number) - (isCut ? (tokens - cap) * column.pricePerToken : 0);
          const answer = column.answers[draw] as number;
          if (answer !== NO_BALLOT && !isCut) {
            if (votes[answer] === 0) cast[distinct++] = answer;
            const count = (votes[answer] as number) + (tokens < short ? 2 * weight : weight);
            votes[answer] = count;
            if (answer === leader) best = count;
            else if (count > best || (count === best && cast.indexOf(answer) < cast.indexOf(leader))) {
              second = best;
              best = count;
              leader = answer;
            } else if (count > second) second = count;
          }
          settled = best - second >= lead;
        }
      }

      const share = shares[replay] as number;
      const hasAnswer = leader !== NO_BALLOT && (settled || !abstains);
      price += share * spent;
      if (hasAnswer || !this.mayAbstain) answered += share;
      if (hasAnswer) correct += share * (this.right[(this.firstAnswer[replay] as number) + leader] as number);
      while (distinct > 0) votes[cast[--distinct] as number] = 0;
    }
    return { accuracy: answered === 0 ? 0 : correct / answered, coverage: answered, price };
  }
}
