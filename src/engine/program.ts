import { ProviderError, VerifierError } from '../core/errors.ts';
import { type Json, own } from '../core/json.ts';
import { compileExpression } from '../expr/expression.ts';
import { checkVisibility } from '../protocol/check.ts';
import type { Protocol } from '../protocol/types.ts';
import { compileTree } from './compile.ts';
import { compileInsight } from './insight.ts';
import { withAnswerSpan } from './spans.ts';
import { ABSTENTION, Run, State } from './state.ts';
import { assign } from './symbols.ts';
import type { Environment, Program, Result } from './types.ts';

type Ending = Pick<Result, 'outcome' | 'answer' | 'reason'>;

function endingOfFailure({ failure }: State): Ending {
  return {
    outcome: !failure || failure.kind === 'rejected' ? 'abstained' : failure.kind,
    reason: failure?.advice ?? failure?.reason,
  };
}

function endingOfSuccess({ output: answer, run }: State): Ending {
  if (!answer) return { outcome: 'abstained', reason: 'The protocol ended with no answer.' };
  const form = run.domain.checkFormat(answer, run.task.fields);
  return form.passed
    ? { outcome: 'answered', answer }
    : { outcome: 'malformed', answer, reason: form.message };
}

function endingOfError(error: unknown): Ending {
  if (error === ABSTENTION) return { outcome: 'abstained', reason: 'The protocol abstained.' };
  if (error instanceof ProviderError) return { outcome: 'provider_error', reason: error.message };
  if (error instanceof VerifierError) return { outcome: 'verifier_error', reason: error.message };
  throw error;
}

/**
 * Prepares a checked protocol to run in an environment. Throws `InputError` if the two do not fit.
 * Where answers are scored, a fault ends the whole answer: in another branch it could raise the score.
 */
export function compileProtocol(protocol: Protocol, environment: Environment): Program {
  checkVisibility(protocol, environment.domain.visible);
  const root = compileTree(protocol, environment);
  const lookAt = compileInsight(protocol, environment);
  const postconditions = protocol.postconditions.map(compileExpression);

  const program: Program = async (task, { signal, symbols } = {}) => {
    const run = new Run(task, environment.domain, signal);
    // First values lie in a state of their own, so that a declared `@answer` is never taken for an output.
    const declared = new State(run);
    for (const { name, initial } of protocol.symbols) {
      assign(declared, name, symbols ? ((own(symbols, name.slice(1)) ?? initial) as Json) : initial);
    }
    const state = new State(run, declared);
    let ending: Ending;
    try {
      signal?.throwIfAborted();
      if (lookAt) {
        run.insight = await lookAt(task, signal);
        run.charge(run.insight.cost);
        state.ms += run.insight.ms;
      }
      const succeeded = await root(state);
      const broken = succeeded && postconditions.find(({ evaluate }) => !evaluate(state.scope));
      if (broken) state.fail('rejected', `The postcondition ${broken.source} does not hold.`);
      ending = succeeded && !broken ? endingOfSuccess(state) : endingOfFailure(state);
    } catch (error) {
      ending = endingOfError(error);
    }
    const { outcome, answer, reason } = ending;
    const { cost, outputTokens } = run;
    return {
      outcome,
      answer,
      reason,
      cost,
      outputTokens,
      ms: state.ms,
      by: answer && state.by,
      confidence: state.draft?.confidence,
      fallback: run.fallback,
      steps: state.steps,
    };
  };
  return environment.spans ? withAnswerSpan(environment.domain.name, program) : program;
}
