import type { DomainView } from '../domain/types.ts';
import { refuse } from '../protocol/check.ts';
import type { Action, Protocol } from '../protocol/types.ts';
import type { Prediction } from '../student/predict.ts';
import type { Runner, State } from './state.ts';

/** Throws `InputError` if the protocol carries no student. */
export function predictionFor(action: Action, protocol: Protocol): (state: State) => Prediction {
  if (!protocol.student) {
    refuse(
      action,
      `\`${action.name}\` asks the student, and there is none`,
      'Restore the STUDENT section, or run `espalier grow` to fit one.',
    );
  }
  return (state) => state.run.insight?.prediction as Prediction;
}

/** Leaves the student's answer as the state's draft. It is read and checked as a model's reply would be. */
export function compileStudentCall(action: Action, protocol: Protocol, domain: DomainView): Runner {
  const predictionOf = predictionFor(action, protocol);
  const { classes } = domain;
  return (state, step) => {
    const { labels, confidence } = predictionOf(state);
    const answer = domain.read(classes?.isWholeAnswer ? classes.replyFor(labels) : (labels[0] ?? ''));
    if (step) step.answer = answer.text;
    state.draft = { answer, by: 'student', tokens: 0, confidence, weight: 1 };
    return true;
  };
}
