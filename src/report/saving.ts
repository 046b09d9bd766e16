import { BASELINE, type Figures, type GrowRecord } from '../grow/result.ts';
import { BATCH, batchCost, type Unit, unitFor } from './figures.ts';

/** A single call this little behind the protocol counts as about as accurate. */
const NEARLY = 0.02;

export interface Saving {
  reference: Figures;
  /** Why that is the reference. */
  basis: 'baseline' | 'as accurate' | 'most accurate';
  /** The search found nothing better than the reference itself. */
  isSame: boolean;
  unit: Unit;
  /** Negative when the protocol costs more. */
  perBatch: number;
  /** Tasks after which the search has paid for itself. `null` with no saving, or if its cost is unknown. */
  payback: number | null;
}

function referenceFor(chosen: Figures, others: readonly Figures[]) {
  const baseline = others.find(({ name }) => name === BASELINE);
  if (baseline) return { reference: baseline, basis: 'baseline' } as const;
  const unit = unitFor(others);
  const byCost = others.toSorted((a, b) => batchCost(a, unit) - batchCost(b, unit));
  const rival = byCost.find(({ accuracy }) => accuracy >= chosen.accuracy - NEARLY - Number.EPSILON);
  if (rival) return { reference: rival, basis: 'as accurate' } as const;
  const [best] = byCost.toSorted((a, b) => b.accuracy - a.accuracy);
  return best && ({ reference: best, basis: 'most accurate' } as const);
}

/** The chosen protocol's cost against what the user would otherwise run, on the same rows. */
export function savingOf({ comparison, ancestry, searchCost }: GrowRecord): Saving | undefined {
  const [chosen, ...others] = comparison;
  const found =
    chosen &&
    referenceFor(
      chosen,
      others.filter(({ n }) => n > 0),
    );
  if (!chosen || !found) return undefined;
  const unit = unitFor([chosen, found.reference]);
  const isSame = ancestry.at(-1)?.name === found.reference.name;
  const perBatch = isSame ? 0 : batchCost(found.reference, unit) - batchCost(chosen, unit);
  const outlay = unit.of(searchCost);
  const payback = perBatch > 0 && outlay !== null ? Math.ceil((outlay * BATCH) / perBatch) : null;
  return { ...found, isSame, unit, perBatch, payback };
}
