import type { ReasoningLevel } from '../../core/reasoning.ts';
import type { NamedModel } from '../../model/types.ts';
import { singleCall } from '../build.ts';
import type { Candidate, Proposal } from '../candidate.ts';
import { type Move, onEveryRow, type Rounds } from '../move.ts';
import type { StudyView } from '../study.ts';
import { MOST_PAID_DRAWS } from './pilot.ts';
import { editPrompt, prompts } from './prompts.ts';
import { editableCalls } from './single-calls.ts';

const LEVELS = ['none', 'low'] as const;
/** A call with no reasoning is so cheap that it is a useful first step even if it is often wrong. */
const USEFUL_SHARE = 0.4;
/** The rows on which to see whether a model that has not reasoned can. */
const PROBE_ROWS = 2;

function atLevel(study: StudyView, plain: Candidate, reasoning: ReasoningLevel): Proposal[] {
  const action = plain.action && { ...plain.action, reasoning };
  const edit = `${reasoning === 'none' ? 'no' : reasoning} reasoning`;
  return action ? [{ protocol: singleCall(study.learned, action), edit, parent: plain, action }] : [];
}

/** Races less reasoning against the usual. Examples and the like may then make up for having none. */
async function* reasonLess(study: StudyView, model: NamedModel, plain: Candidate): Rounds {
  const proposals = [...LEVELS.flatMap((level) => atLevel(study, plain, level)), plain];
  const activity = `Trying less reasoning on ${model.name}`;
  const [none] = yield { proposals, activity, trial: 'race', usefulShare: USEFUL_SHARE };
  if (none && none.standing.price < Math.min(study.safePrice, study.standing(plain).price / 2))
    yield* editPrompt(study, model, none.candidate);
}

/** Some models reason only when asked. That is tried where the plain call falls short. */
async function* reasonMore(study: StudyView, model: NamedModel, plain: Candidate): Rounds {
  const { accuracy, price } = study.standing(plain);
  if (accuracy >= study.odds.accuracyNeeded || price >= study.safePrice) return;
  const round = { proposals: atLevel(study, plain, 'low'), activity: `Trying reasoning on ${model.name}` };
  yield { ...round, trial: PROBE_ROWS };
  if (study.measurer.session.sightings.hasReasoned(model.name)) yield { ...round, trial: 'race' };
}

const takesReasoning = (model: NamedModel) => model.takesReasoning === true;

/** No reasoning, a little, and the model's usual. The pilot samples each, so a cascade can go from one to the next. */
export const reasoning: Move = {
  name: 'reasoning',
  mostCalls(plan) {
    const models = plan.models.filter(takesReasoning);
    return [
      ...onEveryRow(plan, LEVELS.length * (1 + MOST_PAID_DRAWS), models),
      ...prompts.mostCalls({ ...plan, models }),
    ];
  },
  async *propose(study) {
    for (const { plain, model } of editableCalls(study).filter(({ model }) => takesReasoning(model))) {
      const reasonsUnasked = study.measurer.session.sightings.hasReasoned(model.name);
      yield* (reasonsUnasked ? reasonLess : reasonMore)(study, model, plain);
    }
  },
};
