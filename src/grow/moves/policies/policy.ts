import type { Learned } from '../../../protocol/artefacts.ts';
import type { Action, Node, Protocol } from '../../../protocol/types.ts';
import type { Arm } from '../../arm.ts';
import { assemble } from '../../build.ts';

/** Draws from one arm until some answer is far enough ahead, counting the ballots of earlier tiers too. */
export interface Tier {
  arm: number;
  /** The most draws. */
  times: number;
  /** The lead that settles the poll. */
  lead: number;
  /** What each ballot counts. */
  weight: number;
  /** A reply shorter than this counts double. 0 for no such rule. */
  short: number;
  /** An output cap lower than the arm's own. 0 for none. */
  cap: number;
}

/** A stopping rule for a vote across models. Plain votes and cascades are special cases. */
export interface Policy {
  tiers: Tier[];
  /** Whether it abstains when the last tier ends short of its lead, instead of taking the leader. */
  abstains: boolean;
}

/** The settings beyond those of a single call. */
export function settingsIn({ tiers, abstains }: Policy): number {
  const ofTier = ({ times, weight, short, cap }: Tier) =>
    Number(times > 1) + Number(weight !== 1) + Number(short > 0) + Number(cap > 0);
  return tiers.reduce((total, tier) => total + 1 + ofTier(tier), Number(abstains) - 1);
}

/** Whether it is a single call or an ahead-by-k vote of one arm. */
export function isPlain({ tiers }: Policy): boolean {
  return (
    tiers.length === 1 && tiers.every(({ weight, short, cap }) => weight === 1 && short === 0 && cap === 0)
  );
}

function voterOf({ voter }: Arm, { weight, short, cap }: Tier): Action {
  const expression =
    short > 0 ? `tokens < ${short} ? ${2 * weight} : ${weight}` : weight === 1 ? undefined : `${weight}`;
  return { ...voter, ...(expression ? { weight: expression } : {}), ...(cap > 0 ? { maxTokens: cap } : {}) };
}

/** The most draws that the tiers take, from one arm or from all. */
export function drawsIn(tiers: readonly Tier[], arm?: number): number {
  return tiers.reduce((total, tier) => total + (arm === undefined || tier.arm === arm ? tier.times : 0), 0);
}

export function protocolOf({ tiers, abstains }: Policy, arms: readonly Arm[], learned: Learned): Protocol {
  return assemble(learned, ({ use }) => {
    let mostLead = 0;
    const steps = tiers.flatMap((tier, index): Node[] => {
      const { times, lead, weight, short } = tier;
      const voter = voterOf(arms[tier.arm] as Arm, tier);
      if (drawsIn(tiers, tier.arm) === 1) delete voter.laterTemperature;
      const action = use(voter);
      const isLast = index === tiers.length - 1;
      const takesLeader = isLast && !abstains;
      mostLead += times * weight * (short > 0 ? 2 : 1);
      if (times > 1)
        return [
          {
            kind: 'vote',
            ahead: lead,
            max: times,
            else: takesLeader ? 'leader' : 'fail',
            by: 'answer',
            children: [action],
          },
        ];
      if (takesLeader) return [action, { kind: 'settle' }];
      // Without a rule that could never hold, this ballot is drawn beside the next.
      return mostLead < lead && !isLast ? [action] : [action, { kind: 'settle', when: `lead >= ${lead}` }];
    });
    const [first] = steps;
    const needsNoPoll =
      tiers.length === 1 && (!abstains || (first?.kind === 'vote' && first.ahead <= first.max));
    return needsNoPoll && first ? first : { kind: 'poll', children: steps };
  });
}

/** Tiers in a row that differ only in lead and weight read as one vote. */
function merged(tiers: readonly Tier[]): Tier[] {
  const runs: Tier[] = [];
  for (const tier of tiers) {
    const last = runs.at(-1);
    if (last?.arm === tier.arm && last.short === tier.short && last.cap === tier.cap)
      last.times += tier.times;
    else runs.push({ ...tier });
  }
  return runs;
}

export function describePolicy({ tiers, abstains }: Policy, arms: readonly Arm[]): string {
  const words = merged(tiers).map(({ arm, times, short, cap }) => {
    const rules = [
      times > 1 && `vote of up to ${times}`,
      short > 0 && 'short replies count double',
      cap > 0 && `cap of ${cap} tokens`,
    ].filter(Boolean);
    return `${arms[arm]?.voter.name}${rules.length > 0 ? ` (${rules.join(', ')})` : ''}`;
  });
  return [...words, ...(abstains ? ['abstain'] : [])].join(', then ');
}
