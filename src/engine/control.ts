import { compileExpression } from '../expr/expression.ts';
import { compileTemplate } from '../expr/template.ts';
import type { Check, Condition } from '../protocol/types.ts';
import { accept } from './action.ts';
import { type Branch, runBranches } from './branches.ts';
import type { Runner } from './state.ts';
import { answerFrom } from './symbols.ts';

/** Runs children in order until one gives `stopAt`: false for a sequence, true for a selector. */
export function inOrder(children: readonly Runner[], stopAt: boolean): Runner {
  if (children.length === 1 && children[0]) {
    const [only] = children;
    return (state) => only(state);
  }
  return async (state) => {
    for (const child of children) if ((await child(state)) === stopAt) return stopAt;
    return !stopAt;
  };
}

export function optional(body: Runner): Runner {
  return async (state) => {
    await body(state);
    return true;
  };
}

export function parallel(branches: readonly Branch[], need: number): Runner {
  return async (state) => {
    let successes = 0;
    for (const branch of await runBranches(state, branches)) {
      if (branch.succeeded) {
        state.adopt(branch.state);
        successes++;
      } else state.failure = branch.state.failure;
    }
    return successes >= need;
  };
}

export function retry(body: Runner, max: number, withCritique: boolean): Runner {
  return async (state) => {
    const outer = state.critique;
    let succeeded = false;
    for (let attempt = 1; attempt <= max && !succeeded; attempt++) {
      succeeded = await body(state);
      if (withCritique) state.critique = state.failure;
      const pause = state.run.turn();
      if (pause) await pause;
    }
    state.critique = outer;
    return succeeded;
  };
}

export function loop(body: Runner, max: number, until: string | undefined): Runner {
  const isDone = until === undefined ? undefined : compileExpression(until).evaluate;
  return async (state) => {
    for (let turn = 1; !isDone?.(state.scope); turn++) {
      if (turn > max) return !isDone || state.fail('rejected', `The loop ended before ${until}.`);
      if (!(await body(state))) return false;
      const pause = state.run.turn();
      if (pause) await pause;
    }
    return true;
  };
}

export function condition({ when }: Condition): Runner {
  const { evaluate } = compileExpression(when);
  return (state) => Boolean(evaluate(state.scope)) || state.fail('rejected', `It is not true that ${when}.`);
}

export function check(definition: Check): Runner {
  const subject = definition.verify === undefined ? undefined : compileExpression(definition.verify).evaluate;
  const holds = definition.require === undefined ? undefined : compileExpression(definition.require).evaluate;
  const critique =
    definition.critique === undefined ? undefined : compileTemplate(definition.critique).render;
  return async (state) => {
    if (subject) {
      const answer = answerFrom(state, subject(state.scope));
      if (!answer) return state.fail('rejected', 'There is no answer to check.');
      if (!accept(state, await state.run.domain.check(answer, state.run.task.fields), answer)) return false;
    }
    if (!holds || holds(state.scope)) return true;
    const reason = critique?.(state.scope) ?? `It must be true that ${definition.require}.`;
    return state.fail('rejected', reason, state.last?.answer.text);
  };
}
