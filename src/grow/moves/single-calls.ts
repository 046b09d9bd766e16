import { plainAction } from '../../engine/plain-call.ts';
import { readsPrompt } from '../../model/abilities.ts';
import type { NamedModel } from '../../model/types.ts';
import type { Prompt } from '../../protocol/types.ts';
import { singleCall } from '../build.ts';
import { ancestryOf, type Candidate, type Proposal } from '../candidate.ts';
import { type Move, onEveryRow } from '../move.ts';
import { FIRST_BATCH } from '../plan.ts';
import type { StudyView } from '../study.ts';

const POOR_ACCURACY = 0.25;

/** A change to a single call's prompt. */
export interface Edit {
  words: string;
  change: Prompt;
}

export const CONSTRAINED: Edit = { words: 'constrained output', change: { constrain: true } };

export function edited(study: StudyView, parent: Candidate, { words, change }: Edit): Proposal[] {
  const action = parent.action && { ...parent.action, ...change };
  return action ? [{ protocol: singleCall(study.learned, action), edit: words, parent, action }] : [];
}

export function plainCall({ view, learned }: StudyView, model: NamedModel): Proposal {
  const action = plainAction(model, view);
  return { protocol: singleCall(learned, action), edit: `one call to ${model.name}`, action };
}

/** The single calls to a model that finished, the most accurate first. */
export function singlesOf(study: StudyView, model: NamedModel): Candidate[] {
  return study.front(study.finishers.filter(({ action }) => action?.model === model.name));
}

/** The most accurate single call to a model, named by all its edits. One that finished goes before one that did not. */
export function bestSingle(study: StudyView, model: NamedModel): Candidate | undefined {
  const tried = study.candidates.filter(
    ({ action, scores, isProbe }) => action?.model === model.name && scores.length > 0 && !isProbe,
  );
  const [best] = [
    ...singlesOf(study, model),
    ...tried.sort((a, b) => study.standing(b).accuracy - study.standing(a).accuracy),
  ];
  return (
    best && {
      ...best,
      edit: ancestryOf(best)
        .map(({ edit }) => edit)
        .join(', with '),
    }
  );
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
  mostCalls: (plan) => onEveryRow(plan, 2),
  async *propose(study) {
    const callsTo = (models: readonly NamedModel[]) => models.map((model) => plainCall(study, model));
    const entered = yield { proposals: callsTo(study.models), activity: 'Entering single calls', trial: 0 };
    study.findings.plainCalls = entered.map(({ candidate }) => candidate);
    const fixed = study.models.filter((model) => !readsPrompt(model));
    yield { proposals: callsTo(fixed), activity: 'Measuring single calls' };
    // A first batch gives a model's price. Its plain call then races beside its edited ones.
    for (const plain of callsTo(study.models.filter(readsPrompt))) {
      const round = { activity: `Measuring ${plain.edit}`, trial: FIRST_BATCH };
      const [trial] = yield { ...round, proposals: [plain] };
      // A model that only ignores the format should not look useless, as a fallback or in the comparison.
      if (trial && trial.standing.accuracy < POOR_ACCURACY && study.view.answerSchema)
        yield { ...round, proposals: edited(study, trial.candidate, CONSTRAINED) };
    }
  },
};
