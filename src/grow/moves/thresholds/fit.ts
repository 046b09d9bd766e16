import { addTallies, scaleTally, type Tally } from '../../../certify/claims/claim.ts';
import { yieldIfBusy } from '../../../core/async.ts';
import type { RowScore } from '../../candidate.ts';
import type { StudyView } from '../../study.ts';
import { acts, actsAbove, concerns, type Rule, type Sight, signalOf } from './rules.ts';

/** Rules affect each other, so each is fitted again once the others are. */
const PASSES = 2;
/** From one threshold that is tried to the next, a rule acts on this many times the rows. */
const GROWTH = 1.08;
/** What a rule must add to be worth having, in the logarithm of the chance of a certificate. */
const LEAST_GAIN = 0.01;
/** A rule that acts on fewer rows is fitted to their luck. */
const FEWEST_ROWS = 3;

/** One row, and how it would be scored if some rules acted on it. */
export interface Case {
  sight: Sight;
  scoreUnder(acting: readonly Rule[]): Promise<RowScore> | RowScore;
}

/** What counts beside the chance of a certificate, for a whole point of each. */
export interface Weights {
  accuracy: number;
  price: number;
}

interface Total {
  tallies: Tally[];
  /** The weighted accuracy and price. */
  worth: number;
}

function plus(total: Total, part: Total, factor = 1): Total {
  const tallies = part.tallies.map((tally, claim) =>
    addTallies([scaleTally(tally, factor), ...total.tallies.slice(claim, claim + 1)]),
  );
  return { tallies, worth: total.worth + factor * part.worth };
}

/** A number between two signals, in as few digits as there is room for. */
function roundBetween(a: number, b: number): number {
  for (let digits = 1; digits < 12; digits++) {
    const rounded = Number(((a + b) / 2).toFixed(digits));
    if (rounded > Math.min(a, b) && rounded < Math.max(a, b)) return rounded;
  }
  return (a + b) / 2;
}

class Fit {
  private readonly study: StudyView;
  private readonly cases: readonly Case[];
  private readonly weights: Weights;

  constructor(study: StudyView, cases: readonly Case[], weights: Weights) {
    this.study = study;
    this.cases = cases;
    this.weights = weights;
  }

  /** The best threshold for a rule between others, and what it gains over leaving the rule out. */
  async sweep(rule: Rule, before: readonly Rule[], after: readonly Rule[]) {
    let total: Total = { tallies: [], worth: 0 };
    const changes: { signal: number; change: Total }[] = [];
    for (const { sight, scoreUnder } of this.cases) {
      const [first = [], last = []] = [before, after].map((rules) =>
        rules.filter((each) => acts(each, sight)),
      );
      const without = this.totalOf(await scoreUnder([...first, ...last]));
      total = plus(total, without);
      if (!concerns(rule, sight)) continue;
      const change = plus(this.totalOf(await scoreUnder([...first, rule, ...last])), without, -1);
      changes.push({ signal: signalOf(rule, sight), change });
    }
    changes.sort((a, b) => (actsAbove(rule) ? b.signal - a.signal : a.signal - b.signal));

    const start = this.merit(total);
    let [best, due] = [{ rule, gain: 0 }, FEWEST_ROWS - 1];
    for (const [index, { signal, change }] of changes.entries()) {
      total = plus(total, change);
      const next = changes[index + 1]?.signal;
      if (index < due || next === undefined || next === signal) continue;
      due = index * GROWTH;
      const gain = this.merit(total) - start;
      if (gain > best.gain) best = { rule: { ...rule, threshold: roundBetween(signal, next) }, gain };
    }
    return best;
  }

  private totalOf({ tallies, correct, cost }: RowScore): Total {
    const { accuracy, price } = this.weights;
    return { tallies, worth: (accuracy * correct - price * this.study.pricing.of(cost)) / this.cases.length };
  }

  private merit({ tallies, worth }: Total): number {
    return this.study.odds.promise(tallies) + worth;
  }
}

/**
 * Chooses at most one rule from each of the `choices`, and its threshold, so that all claims together are likeliest
 * to pass. It only guides the search: what it proposes is then measured by the engine.
 */
export async function fitRules(
  study: StudyView,
  cases: readonly Case[],
  choices: readonly (readonly Rule[])[],
  weights: Weights,
): Promise<Rule[]> {
  const fit = new Fit(study, cases, weights);
  const chosen: Rule[][] = choices.map(() => []);
  for (let pass = 0; pass < (choices.length > 1 ? PASSES : 1); pass++) {
    for (const [at, rules] of choices.entries()) {
      let most = LEAST_GAIN;
      chosen[at] = [];
      for (const each of rules) {
        const { rule, gain } = await fit.sweep(each, chosen.slice(0, at).flat(), chosen.slice(at + 1).flat());
        if (gain > most) [chosen[at], most] = [[rule], gain];
        await yieldIfBusy();
        study.measurer.session.signal?.throwIfAborted();
      }
    }
  }
  return chosen.flat();
}
