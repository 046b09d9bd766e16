import { type Arm, ballotsOf } from '../../arm.ts';
import { drawsIn, type Policy, type Tier } from './policy.ts';

/** In place of a slot: a draw that casts no ballot. With nothing else cast, the first is a wrong answer. */
const SPOILED = -1;
const WITHHELD = -2;

/** One arm's draws. The `use`th draw of a replay is at `use * replays + replay`. */
interface Column {
  /** The ballot's place in `votes`, or why there is none. */
  slots: Int32Array;
  tokens: Float32Array;
  prices: Float64Array;
  pricePerToken: number;
  /** For each replay, how many draws it has taken so far. */
  used: Int32Array;
}

export interface Forecast {
  accuracy: number;
  coverage: number;
  price: number;
}

/** Numbers the distinct answers to one row, and says which are right. */
function answersTo(
  arms: readonly Arm[],
  row: number,
): { numbers: Map<string | undefined, number>; right: number[] } {
  const numbers = new Map<string | undefined, number>();
  const right: number[] = [];
  for (const ballot of arms.flatMap((arm) => ballotsOf(arm, row))) {
    if (ballot.key !== undefined && !numbers.has(ballot.key))
      numbers.set(ballot.key, right.push(Number(ballot.right)) - 1);
  }
  return { numbers, right };
}

/**
 * The pilot's draws as flat arrays, on which a policy is tried far faster than the engine could run it. It only
 * guides the fit: every policy that is proposed is then measured by the engine, and a test holds the two equal.
 * A replay is one row with its draws in one order.
 */
export class DrawTable {
  private readonly columns: Column[];
  private readonly mayAbstain: boolean;
  /** For each row, how many replays it has. They lie side by side. */
  private readonly replaysOfRow: number[];
  /** By replay: its weight in the mean, its leading slot, and the votes of the first and second answers. */
  private readonly shares: Float64Array;
  private readonly leader: Int32Array;
  private readonly best: Float32Array;
  private readonly second: Float32Array;
  /** The replays that have not settled. */
  private readonly open: Int32Array;
  /** By slot, of which each replay has one for each answer: whether it is right, its votes, and when it got its first. */
  private readonly right: Uint8Array;
  private readonly votes: Float32Array;
  private readonly since: Int16Array;
  private price = 0;

  constructor(arms: readonly Arm[], orders: readonly (readonly number[])[], mayAbstain: boolean) {
    const right: number[] = [];
    const replays = orders.flatMap((offsets, row) => {
      const answers = answersTo(arms, row);
      const share = 1 / (orders.length * offsets.length);
      return offsets.map((offset) => ({
        row,
        offset,
        share,
        numbers: answers.numbers,
        firstSlot: right.push(...answers.right) - answers.right.length,
      }));
    });
    const count = replays.length;
    this.columns = arms.map(({ uses, greedy, samples, pricePerToken }) => {
      const slots = new Int32Array(count * uses);
      const tokens = new Float32Array(count * uses);
      const prices = new Float64Array(count * uses);
      replays.forEach(({ row, offset, numbers, firstSlot }, replay) => {
        const [first, later = []] = [greedy[row], samples[row]];
        for (let use = 0; use < uses; use++) {
          // A row that was sampled less deeply was unanimous, so its draws stand in for those not made.
          const ballot =
            first && use === 0 ? first : later[(use - Number(Boolean(first)) + offset) % later.length];
          const number = numbers.get(ballot?.key);
          slots[use * count + replay] =
            number !== undefined ? firstSlot + number : ballot?.spoiled ? SPOILED : WITHHELD;
          tokens[use * count + replay] = ballot?.tokens ?? 0;
          prices[use * count + replay] = ballot?.price ?? 0;
        }
      });
      return { slots, tokens, prices, pricePerToken, used: new Int32Array(count) };
    });
    this.mayAbstain = mayAbstain;
    this.replaysOfRow = orders.map(({ length }) => length);
    this.shares = Float64Array.from(replays, ({ share }) => share);
    this.leader = new Int32Array(count);
    this.best = new Float32Array(count);
    this.second = new Float32Array(count);
    this.open = new Int32Array(count);
    this.right = Uint8Array.from(right);
    this.votes = new Float32Array(right.length);
    this.since = new Int16Array(right.length);
  }

  forecast({ tiers, abstains }: Policy): Forecast {
    const { shares, leader, open, right } = this;
    for (const tally of [this.votes, this.best, this.second]) tally.fill(0);
    for (const { arm } of tiers) this.columns[arm]?.used.fill(0);
    leader.fill(WITHHELD);
    this.price = 0;
    let unsettled = open.length;
    for (let replay = 0; replay < unsettled; replay++) open[replay] = replay;

    tiers.forEach((tier, index) => {
      unsettled = this.play(
        tier,
        unsettled,
        index === tiers.length - 1 && !abstains,
        drawsIn(tiers.slice(0, index)),
      );
    });
    for (const replay of open.subarray(0, abstains ? unsettled : 0)) {
      if (leader[replay] !== SPOILED) leader[replay] = WITHHELD;
    }

    let correct = 0;
    let answered = 0;
    for (let replay = 0; replay < leader.length; replay++) {
      const slot = leader[replay] as number;
      if (slot === WITHHELD) continue;
      answered += shares[replay] as number;
      if (slot !== SPOILED) correct += (shares[replay] as number) * (right[slot] as number);
    }
    const coverage = this.mayAbstain ? answered : 1;
    return { accuracy: coverage === 0 ? 0 : correct / coverage, coverage, price: this.price };
  }

  /** Given the last forecast, by how much each row pulls its accuracy up or down. A row it abstains on does neither. */
  residuals({ accuracy, coverage }: Forecast): number[] {
    let replay = 0;
    return this.replaysOfRow.map((count) => {
      let total = 0;
      for (const end = replay + count; replay < end; replay++) {
        const slot = this.leader[replay] as number;
        if (slot === WITHHELD && this.mayAbstain) continue;
        total += (slot < 0 ? 0 : (this.right[slot] as number)) - accuracy;
      }
      return total / (count * coverage || 1);
    });
  }

  /**
   * Plays a tier on the first `count` open replays by the engine's rules for polls and votes, and returns how many
   * stay open. It is one flat loop because it runs some hundred million times.
   */
  private play(tier: Tier, count: number, takesLeader: boolean, clock: number): number {
    const { times, lead, weight, short } = tier;
    const { slots, tokens, prices, pricePerToken, used } = this.columns[tier.arm] as Column;
    const { shares, leader, best, second, open, votes, since } = this;
    const cap = tier.cap || Infinity;
    const reach = short > 0 ? Infinity : weight;
    let price = 0;
    let stillOpen = 0;
    for (let position = 0; position < count; position++) {
      const replay = open[position] as number;
      let top = leader[replay] as number;
      let most = best[replay] as number;
      let next = second[replay] as number;
      let use = used[replay] as number;
      let spent = 0;
      for (let left = times, batch = 0; left > 0; left--, batch--) {
        const gap = most - next;
        if (times > 1 && batch === 0) {
          if (gap >= lead || (takesLeader ? gap > left * reach : gap + left * reach < lead)) break;
          batch = takesLeader ? 1 : Math.max(1, Math.ceil((lead - gap) / reach));
        }
        const draw = use++ * shares.length + replay;
        const length = tokens[draw] as number;
        const slot = slots[draw] as number;
        spent += (prices[draw] as number) - (length > cap ? (length - cap) * pricePerToken : 0);
        if (slot < 0 || length > cap) {
          if (top < 0) top = length > cap ? SPOILED : slot;
          continue;
        }
        if (votes[slot] === 0) since[slot] = clock + times - left;
        const total = (votes[slot] as number) + (length < short ? 2 * weight : weight);
        votes[slot] = total;
        if (slot === top) most = total;
        else if (total > most || (total === most && (since[slot] as number) < (since[top] as number))) {
          next = most;
          most = total;
          top = slot;
        } else if (total > next) next = total;
      }
      leader[replay] = top;
      best[replay] = most;
      second[replay] = next;
      used[replay] = use;
      price += spent * (shares[replay] as number);
      if (most - next < lead) open[stillOpen++] = replay;
    }
    this.price += price;
    return stillOpen;
  }
}
