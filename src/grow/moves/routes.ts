import type { Node } from '../../protocol/types.ts';
import { mean, sum } from '../../stats/summary.ts';
import { assemble, isPortable } from '../build.ts';
import type { Candidate, Proposal } from '../candidate.ts';
import { type Move, noCalls } from '../move.ts';
import type { StudyView } from '../study.ts';
import { luckOver } from './noise.ts';

/** A smaller slice says too little to be treated apart. */
const FEWEST_ROWS = 8;

interface Option {
  candidate: Candidate;
  /** Summed over the slice's rows. */
  correct: number;
  price: number;
  byRow: number[];
}

function routed(study: StudyView, usual: Candidate, special: ReadonlyMap<string, Candidate>): Proposal {
  const protocol = assemble(study.learned, ({ use, graft }) => {
    const branch = (name: string, when: string, { protocol }: Candidate): Node => ({
      kind: 'sequence',
      children: [use({ kind: 'condition', name, when }), graft(protocol)],
    });
    const children = [...special].map(([slice, candidate]) =>
      branch(`is-${slice.replace(/[^\w-]+/g, '-')}`, `slice == ${JSON.stringify(slice)}`, candidate),
    );
    // A branch that abstains must not fall through to the last one, so that has a condition too.
    const elsewhere = [...special.keys()].map((slice) => `slice != ${JSON.stringify(slice)}`).join(' && ');
    return { kind: 'selector', children: [...children, branch('otherwise', elsewhere, usual)] };
  });
  const edit = [...special].map(([slice, candidate]) => `on ${slice}: ${candidate.edit}`).join('; ');
  return {
    protocol,
    edit,
    parent: usual,
    fitted: sum([usual, ...special.values()].map(({ fitted = 0 }) => fitted)) + special.size,
  };
}

function lessLuck(options: readonly Option[], usual: Candidate | undefined): Option[] {
  const plain = options.find(({ candidate }) => candidate === usual)?.byRow ?? [];
  return options.map((option) =>
    option.candidate === usual
      ? option
      : { ...option, correct: option.correct - plain.length * luckOver(plain, option.byRow) },
  );
}

/**
 * Gives each slice the candidate that pays there. At each of several prices for a correct answer, a slice
 * takes the candidate whose corrections, less its corruptions, are worth most after its cost. The largest slice
 * sets the usual candidate, and another must do better than that by more than luck.
 */
function routesOf(study: StudyView): Proposal[] {
  const slices = new Map<string, number[]>();
  study.rows.forEach(({ task }, row) => {
    const slice = study.view.routeOf(task.fields);
    const rows = slices.get(slice) ?? [];
    rows.push(row);
    slices.set(slice, rows);
  });
  const large = [...slices]
    .filter(([, rows]) => rows.length >= FEWEST_ROWS)
    .sort(([, a], [, b]) => b.length - a.length);
  const candidates = study.finishers.filter((candidate) => isPortable(candidate.protocol, study.learned));
  if (large.length < 2 || candidates.length < 2) return [];

  const optionsOn = (rows: number[]) =>
    candidates.map((candidate): Option => {
      const scores = rows.flatMap((row) => candidate.scores[row] ?? []);
      const luck = (candidate.fitted ?? 0) / 2;
      return {
        candidate,
        byRow: scores.map(({ correct }) => correct),
        correct: sum(scores.map(({ correct }) => correct)) - luck,
        price: sum(scores.map(({ cost }) => study.pricing.of(cost))),
      };
    });
  const options = large.map(([slice, rows]) => ({ slice, options: optionsOn(rows) }));
  const typicalPrice = mean(study.front(candidates).map((candidate) => study.standing(candidate).price));

  return [0.5, 1, 2, 4, 8, 16, 32, 64, 256].flatMap((worth) => {
    const value = ({ correct, price }: Option) => correct * worth * typicalPrice - price;
    const bestOf = (some: Option[]) => some.reduce((a, b) => (value(b) > value(a) ? b : a)).candidate;
    const usual = options[0] && bestOf(options[0].options);
    const choices = options.map(({ slice, options }) => [slice, bestOf(lessLuck(options, usual))] as const);
    const special = new Map(choices.filter(([, candidate]) => candidate !== usual));
    return usual && special.size > 0 ? [routed(study, usual, special)] : [];
  });
}

export const routes: Move = {
  name: 'routes by slice',
  mostCalls: noCalls,
  async *propose(study) {
    yield {
      proposals: routesOf(study),
      activity: 'Replaying routes by slice',
      replays: study.findings.replays,
    };
  },
};
