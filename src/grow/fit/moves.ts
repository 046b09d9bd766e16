import { pick, type Random, randomInteger } from '../../core/random.ts';
import { quantile } from '../../stats/summary.ts';
import { type Arm, ballotsOf } from '../pilot.ts';
import type { Policy, Stage } from './policy.ts';

const MOST_STAGES = 6;
const WEIGHTS = [0.5, 1, 1.5, 2, 3];
const LENGTH_QUANTILES = [0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.87, 0.93, 0.97];
/** Replies shorter than this say nothing by their length. */
const TELLING_LENGTH = 16;

export const stageOf = (arm: number, times = 1, lead = 1): Stage => ({
  arm,
  times,
  lead,
  weight: 1,
  short: 0,
  cap: 0,
});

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
          .slice(0, 4)
          .map(({ tokens }) => tokens),
      );
      const longest = quantile(all, 1);
      const cuts = LENGTH_QUANTILES.map((share) => Number(quantile(all, share).toPrecision(2)));
      return [...new Set(cuts)].filter((cut) => cut >= TELLING_LENGTH && cut < longest);
    });
  }

  /** Single calls, plain votes, and agreement cascades between each pair of arms. */
  seeds(): Policy[] {
    const indexes = this.arms.map((_, arm) => arm);
    const votes = indexes.flatMap((arm) =>
      [
        [1, 1],
        [3, 1],
        [2, 2],
        [3, 2],
        [6, 2],
        [8, 3],
        [16, 4],
      ].map(([times = 1, lead]) => [stageOf(arm, Math.min(times, this.arms[arm]?.uses ?? 1), lead)]),
    );
    const cascades = indexes.flatMap((cheap) =>
      indexes
        .filter((strong) => strong !== cheap)
        .flatMap((strong) => [
          [stageOf(cheap), stageOf(strong)],
          [stageOf(cheap, 2, 2), { ...stageOf(strong), weight: 1.5 }],
          [stageOf(cheap, 1, 2), stageOf(strong, 4, 2)],
        ]),
    );
    const endings = this.mayAbstain ? [false, true] : [false];
    return [...votes, ...cascades].flatMap((stages) =>
      endings.flatMap((abstains) => this.tidied({ stages, abstains }) ?? []),
    );
  }

  /** A policy one or two steps away, if the steps lead to a valid one. */
  near(policy: Policy, random: Random): Policy | undefined {
    const once = this.step(policy, random);
    return this.tidied(random() < 0.4 ? this.step(once, random) : once);
  }

  private step({ stages, abstains }: Policy, random: Random): Policy {
    const at = randomInteger(random, 0, stages.length - 1);
    const stage = stages[at] ?? stageOf(0);
    const anyArm = randomInteger(random, 0, this.arms.length - 1);
    const anyLength = pick(random, [0, ...(this.lengths[stage.arm] ?? [])]);
    const changed = (change: Partial<Stage>) => ({
      stages: stages.with(at, { ...stage, ...change }),
      abstains,
    });
    const rearranged = (next: Stage[]) => ({ stages: next.length > 0 ? next : stages, abstains });
    const shift = pick(random, [-1, -0.5, 0.5, 1]);
    const moves: (() => Policy)[] = [
      () => changed({ lead: stage.lead + shift }),
      () =>
        rearranged(stages.map((each, index) => (index >= at ? { ...each, lead: each.lead + shift } : each))),
      () => changed({ times: stage.times + pick(random, [-3, -1, -1, 1, 1, 2, 4]) }),
      () => changed({ weight: pick(random, WEIGHTS) }),
      () => changed({ arm: anyArm, short: 0, cap: 0 }),
      () =>
        rearranged(
          stages.toSpliced(
            at + randomInteger(random, 0, 1),
            0,
            stageOf(anyArm, pick(random, [1, 1, 2, 3]), Math.max(2, stage.lead)),
          ),
        ),
      () => rearranged(stages.toSpliced(at, 1)),
      () =>
        rearranged(stages.toSpliced(at, 1).toSpliced(randomInteger(random, 0, stages.length - 1), 0, stage)),
    ];
    if (this.lengths[stage.arm]?.length)
      moves.push(
        () => changed({ short: anyLength }),
        () => changed({ cap: anyLength }),
      );
    if (this.mayAbstain) moves.push(() => ({ stages, abstains: !abstains }));
    return pick(random, moves)();
  }

  /** The policy without settings that change nothing, or nothing if it is out of bounds. */
  private tidied({ stages, abstains }: Policy): Policy | undefined {
    const draws = (arm?: number) =>
      stages.reduce((total, stage) => total + (arm === undefined || stage.arm === arm ? stage.times : 0), 0);
    const isValid = ({ arm, times, lead }: Stage) =>
      times >= 1 && lead >= 0.5 && draws(arm) <= (this.arms[arm]?.uses ?? 0);
    if (stages.length > MOST_STAGES || draws() > this.maxCalls || !stages.every(isValid)) return undefined;
    const last = stages.length - 1;
    const tidy = (stage: Stage, index: number): Stage => {
      if (index !== last || abstains) return stage;
      if (last === 0 && stage.times === 1) return { ...stageOf(stage.arm), cap: stage.cap };
      return stage.times === 1 ? { ...stage, lead: 1 } : stage;
    };
    return { stages: stages.map(tidy), abstains };
  }
}
