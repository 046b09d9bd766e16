import { readsPrompt } from '../../model/abilities.ts';
import type { NamedModel } from '../../model/types.ts';
import { plainAction, singleCall } from '../build.ts';
import type { Candidate, Proposal } from '../candidate.ts';
import { type Move, onEveryRow } from '../move.ts';
import { FIRST_BATCH } from '../plan.ts';
import type { StudyView } from '../study.ts';

export function plainCall({ view, learned }: StudyView, model: NamedModel): Proposal {
  const action = plainAction(model, view);
  return { protocol: singleCall(learned, action), edit: `one call to ${model.name}`, action };
}

/** The single calls to a model that finished, the most accurate first. */
export function singlesOf(study: StudyView, model: NamedModel): Candidate[] {
  return study.front(study.finishers.filter(({ action }) => action?.model === model.name));
}

/** The plain calls whose prompts can be edited, the cheapest first. */
export function editableCalls(study: StudyView): { plain: Candidate; model: NamedModel }[] {
  return study.findings.plainCalls
    .map((plain) => ({ plain, model: study.measurer.session.model(plain.action?.model) }))
    .filter(({ model }) => readsPrompt(model))
    .sort((a, b) => study.standing(a.plain).price - study.standing(b.plain).price);
}

/** One call to each model with the domain's own prompt. */
export const singleCalls: Move = {
  name: 'single calls',
  mostCalls: (plan) => onEveryRow(plan, 1),
  async *propose(study) {
    const callsTo = (models: readonly NamedModel[]) => models.map((model) => plainCall(study, model));
    const entered = yield { proposals: callsTo(study.models), activity: 'Entering single calls', trial: 0 };
    study.findings.plainCalls = entered.map(({ candidate }) => candidate);
    const fixed = study.models.filter((model) => !readsPrompt(model));
    yield { proposals: callsTo(fixed), activity: 'Measuring single calls' };
    // A first batch gives a model's price. Its plain call then races beside its edited ones.
    for (const plain of callsTo(study.models.filter(readsPrompt)))
      yield { proposals: [plain], activity: `Measuring ${plain.edit}`, trial: FIRST_BATCH };
  },
};
