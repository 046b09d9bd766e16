import { StoppedError } from '../core/errors.ts';
import { summarize } from '../measure/evaluation.ts';
import type { Candidate } from './candidate.ts';
import type { Plan } from './plan.ts';
import { type Figures, sealedFigures } from './result.ts';

/**
 * Measures the references on sealed rows, only to show them beside a choice that is made. One that meets a fault
 * gets no figure: counting the row as wrong would flatter the grown protocol, and stopping would hold up its certificate.
 */
export async function compare(plan: Plan, references: readonly Candidate[]): Promise<Figures[]> {
  const { measurer, goal } = plan;
  const rows = plan.sealed.slice(0, plan.ampleRows);
  const figures: Figures[] = [];
  for (const { protocol, edit } of references) {
    try {
      const scored = await measurer.measure(protocol, rows, {
        activity: `Comparing with ${edit}`,
        stopAtFault: true,
      });
      figures.push(sealedFigures(edit, summarize(scored, goal)));
    } catch (error) {
      if (!(error instanceof StoppedError) || error.reason === 'budget' || error.reason === 'storage')
        throw error;
      measurer.session.warn(`The comparison leaves out ${edit}. ${error.message}`);
    }
  }
  return figures;
}
