import { judgeCap } from '../patterns/ask.ts';
import { UnreadableJudgement } from '../patterns/errors.ts';
import { comparePair } from '../patterns/pairwise.ts';
import { rankItems } from '../patterns/rank.ts';
import { refuse } from '../protocol/check.ts';
import type { Best } from '../protocol/types.ts';
import { type Branch, runBranches } from './branches.ts';
import { judgeFor } from './calls.ts';
import type { Runner, State } from './state.ts';
import type { Environment } from './types.ts';

const CRITERION = 'Which answer to the task is correct?';

type Choose = (state: State, entrants: [State, ...State[]]) => Promise<State> | State;

const textOf = (entrant: State) => entrant.output?.text ?? '';

function compileChoice(best: Best, environment: Environment): Choose {
  if (best.by === 'confidence') {
    const confidenceOf = (entrant: State) => entrant.draft?.confidence ?? 0;
    return (_, entrants) =>
      entrants.reduce((top, each) => (confidenceOf(each) > confidenceOf(top) ? each : top));
  }
  const model = environment.model(best.judge);
  if (model.ignoresPrompt)
    refuse(best, `${model.name} replays recorded samples, and cannot judge`, 'Name a live `judge`.');
  const maxTokens = judgeCap(model);

  return async (state, entrants) => {
    const judge = judgeFor(state, { judge: best }, model);
    const brief = { criterion: CRITERION, context: state.run.domain.render(state.run.task.fields) };
    if (best.by === 'ranking') {
      const items = entrants.map((entrant) => ({ text: textOf(entrant) }));
      const { rankedItems } = await rankItems(judge, { ...brief, items }, { maxTokens });
      return entrants[rankedItems[0]?.index ?? 0] ?? entrants[0];
    }
    let [champion] = entrants;
    for (const challenger of entrants.slice(1)) {
      const pair = { ...brief, left: textOf(champion), right: textOf(challenger) };
      if (
        (await comparePair(judge, pair, { bothOrders: true, verdictOnly: true, maxTokens })).winner ===
        'right'
      )
        champion = challenger;
    }
    return champion;
  };
}

/** Draws several answers side by side, and keeps the one that a judge or a confidence prefers. */
export function compileBest(best: Best, children: readonly Branch[], environment: Environment): Runner {
  const turns = Array.from({ length: best.of }, (_, turn) => children[turn % children.length] as Branch);
  const choose = compileChoice(best, environment);

  return async (state, step) => {
    const finished = await runBranches(state, turns);
    const answered = finished
      .filter((each) => each.succeeded && textOf(each.state))
      .map((each) => each.state);
    const isFirstOfItsKind = (entrant: State) =>
      answered.find(({ output }) => output?.key === entrant.output?.key) === entrant;
    const [first, ...others] = best.by === 'confidence' ? answered : answered.filter(isFirstOfItsKind);
    if (!first) {
      state.failure = finished.at(-1)?.state.failure;
      return false;
    }
    let winner = first;
    try {
      if (others.length > 0) winner = await choose(state, [first, ...others]);
    } catch (error) {
      // This judge is part of the protocol, so its nonsense is the protocol's weakness and no fault.
      if (!(error instanceof UnreadableJudgement)) throw error;
      if (step) step.note = 'The judge gave no verdict, so the first answer stands.';
    }
    state.adopt(winner);
    if (step) step.answer = textOf(winner);
    return true;
  };
}
