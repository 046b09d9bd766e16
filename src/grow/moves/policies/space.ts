import { pick, type Random, randomInteger } from '../../../core/random.ts';
import { quantile } from '../../../stats/summary.ts';
import { type Arm, ballotsOf } from '../../arm.ts';
import { drawsIn, type Policy, type Tier } from './policy.ts';

const MOST_TIERS = 6;
const WEIGHTS = [0.5, 1, 1.5, 2, 3];
const LENGTH_QUANTILES = [0.2, 0.35, 0.5, 0.6, 0.7, 0.76, 0.82, 0.87, 0.91, 0.94, 0.97];
/** Replies shorter than this say nothing by their length. */
const TELLING_LENGTH = 16;
/** Plain votes, as the most draws and the lead. Each lead comes with limits from tight to loose. */
const VOTES: readonly (readonly [number, number])[] = [
  [1, 1],
  [3, 1],
  [2, 2],
  ...[2, 3, 4, 5, 6].flatMap((lead) =>
    [2 * lead - 1, 2 * lead + 1, 4 * lead, 6 * lead].map((times) => [times, lead] as const),
  ),
];

function tierOf(arm: number, times = 1, lead = 1, weight = 1): Tier {
  return { arm, times, lead, weight, short: 0, cap: 0 };
}

/** The policies that may be tried, and the small steps between them. */
export class PolicySpace {
  private readonly arms: readonly Arm[];
  private readonly maxCalls: number;
  private readonly mayAbstain: boolean;
  /** For each arm, round reply lengths at which a rule might cut. */
  private readonly lengths: number[][];

  constructor(arms: readonly Arm[], maxCalls: number, mayAbstain: boolean) {
    this.arms = arms;
    this.maxCalls = maxCalls;
    this.mayAbstain = mayAbstain;
    this.lengths = arms.map((arm) => {
      const all = arm.samples.flatMap((_, row) =>
        ballotsOf(arm, row)
          .slice(0, 3)
          .map(({ tokens }) => tokens),
      );
      const longest = quantile(all, 1);
      const cuts = LENGTH_QUANTILES.map((share) => Number(quantile(all, share).toPrecision(2)));
      return [...new Set(cuts)].filter((cut) => cut >= TELLING_LENGTH && cut < longest);
    });
  }

  /** Single calls, and ahead-by-k votes of each arm. */
  votes(): Policy[] {
    const votes = this.arms.flatMap(({ uses }, arm) =>
      VOTES.map(([times, lead]) => tierOf(arm, Math.min(times, uses, this.maxCalls), lead)),
    );
    const canLead = votes.filter(({ times, lead }) => times >= lead);
    const distinct = new Map(canLead.map((tier) => [JSON.stringify(tier), [tier]]));
    return this.withEndings([...distinct.values()]);
  }

  /** The usual cascades between each pair of arms. */
  cascades(): Policy[] {
    const indexes = this.arms.map((_, arm) => arm);
    const vote = (arm: number, times: number, lead: number, weight = 1) =>
      tierOf(arm, Math.min(times, this.arms[arm]?.uses ?? 1), lead, weight);
    const cascades = indexes.flatMap((cheap) =>
      indexes
        .filter((strong) => strong !== cheap)
        .flatMap((strong) => [
          [tierOf(cheap), tierOf(strong)],
          [tierOf(cheap, 2, 2), tierOf(strong, 1, 1, 3)],
          [vote(cheap, 4, 2), tierOf(strong, 1, 1, 3)],
          [tierOf(cheap, 1, 2), vote(strong, 4, 2)],
          [tierOf(cheap, 1, 3), vote(strong, 5, 3, 2)],
        ]),
    );
    return this.withEndings(cascades);
  }

  seeds(): Policy[] {
    return [...this.votes(), ...this.cascades()];
  }

  /** A policy one or two steps away, or a cross with `mate`, if that is a valid one. */
  near(policy: Policy, mate: Policy, random: Random): Policy | undefined {
    const chance = random();
    if (chance < 0.1) {
      const head = policy.tiers.slice(0, randomInteger(random, 1, policy.tiers.length));
      return this.tidied({
        ...mate,
        tiers: [...head, ...mate.tiers.slice(randomInteger(random, 0, mate.tiers.length - 1))],
      });
    }
    const once = this.step(policy, random);
    return this.tidied(chance < 0.5 ? this.step(once, random) : once);
  }

  /** The policies that are one setting plainer, for trimming what does nothing. */
  plainer({ tiers, abstains }: Policy): Policy[] {
    const variants = tiers.flatMap((tier, at) => {
      const changes = [
        { weight: 1, lead: Math.ceil(tier.lead / tier.weight) },
        { weight: 1 },
        { short: 0 },
        { cap: 0 },
        { times: tier.times - 1 },
        { lead: Math.ceil(tier.lead) },
      ];
      return [tiers.toSpliced(at, 1), ...changes.map((change) => tiers.with(at, { ...tier, ...change }))];
    });
    return variants.flatMap((variant) => this.tidied({ tiers: variant, abstains }) ?? []);
  }

  private withEndings(all: Tier[][]): Policy[] {
    const endings = this.mayAbstain ? [false, true] : [false];
    return all.flatMap((tiers) => endings.flatMap((abstains) => this.tidied({ tiers, abstains }) ?? []));
  }

  private step({ tiers, abstains }: Policy, random: Random): Policy {
    const at = randomInteger(random, 0, tiers.length - 1);
    const tier = tiers[at] ?? tierOf(0);
    const anyArm = randomInteger(random, 0, this.arms.length - 1);
    const anyLength = pick(random, [0, ...(this.lengths[tier.arm] ?? [])]);
    const shift = pick(random, [-1, -0.5, 0.5, 1]);
    const changed = (change: Partial<Tier>) => tiers.with(at, { ...tier, ...change });
    const raised = (some: Tier[], by: number) => some.map((each) => ({ ...each, lead: each.lead + by }));
    const moves: (() => Tier[])[] = [
      () => changed({ lead: tier.lead + shift }),
      () => [...tiers.slice(0, at), ...raised(tiers.slice(at), shift)],
      () => changed({ times: tier.times + pick(random, [-3, -1, -1, 1, 1, 2, 4]) }),
      () => changed({ weight: pick(random, WEIGHTS) }),
      () => changed({ arm: anyArm, short: 0, cap: 0 }),
      () =>
        tiers.toSpliced(
          at + randomInteger(random, 0, 1),
          0,
          tierOf(anyArm, pick(random, [1, 1, 2, 3]), Math.max(2, tier.lead)),
        ),
      // A new first voter adds to every later lead, so the leads that settle the poll rise with it.
      () => [tierOf(anyArm, 1, 2), ...raised(tiers, pick(random, [0.5, 1]))],
      () => (tiers.length > 1 ? tiers.toSpliced(at, 1) : tiers),
      () => tiers.toSpliced(at, 1).toSpliced(randomInteger(random, 0, tiers.length - 1), 0, tier),
    ];
    if (this.lengths[tier.arm]?.length) {
      moves.push(
        () => changed({ cap: anyLength }),
        () => changed({ short: anyLength }),
        () => changed({ short: anyLength, lead: 2 * tier.weight }),
      );
    }
    return {
      tiers: pick(random, moves)(),
      abstains: this.mayAbstain && random() < 0.1 ? !abstains : abstains,
    };
  }

  /** The policy without settings that change nothing, or nothing if it is out of bounds. */
  private tidied({ tiers, abstains }: Policy): Policy | undefined {
    const isValid = ({ arm, times, lead }: Tier) =>
      times >= 1 && lead >= 0.5 && drawsIn(tiers, arm) <= (this.arms[arm]?.uses ?? 0);
    const fits = tiers.length > 0 && tiers.length <= MOST_TIERS && drawsIn(tiers) <= this.maxCalls;
    if (!fits || !tiers.every(isValid)) return undefined;
    const last = tiers.length - 1;
    const tidy = (tier: Tier, index: number): Tier => {
      if (index !== last || abstains || tier.times > 1) return tier;
      return last === 0 ? { ...tierOf(tier.arm), cap: tier.cap } : { ...tier, lead: 1 };
    };
    return { tiers: tiers.map(tidy), abstains };
  }
}
