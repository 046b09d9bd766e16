import { asText, type Json } from '../core/json.ts';
import type { Answer } from '../domain/types.ts';
import { compileExpression } from '../expr/expression.ts';
import { hasType } from '../protocol/check.ts';
import type { Assignment, Protocol, SymbolType } from '../protocol/types.ts';
import { bodyOf, State } from './state.ts';

/** The value in a symbol's type, or `undefined` if it has no such form. */
function conform(value: Json, type: SymbolType): Json | undefined {
  if (hasType(value, type)) return value;
  if (type === 'string') return asText(value);
  const text = typeof value === 'string' ? value.trim().toLowerCase() : '';
  if (type === 'number' && text !== '' && Number.isFinite(Number(text))) return Number(text);
  return type === 'boolean' && (text === 'true' || text === 'false') ? text === 'true' : undefined;
}

/** A value as an answer. A model's own answer is not read a second time. */
export function answerFrom(state: State, value: unknown): Answer | undefined {
  if (value === null || value === undefined) return undefined;
  const known = [state.last?.answer, state.get('@answer')?.answer].find(
    (answer) => answer && bodyOf(answer) === value,
  );
  return known ?? state.run.domain.read(asText(value));
}

export function assign(state: State, symbol: string, value: Json): void {
  if (symbol !== '@answer') state.set(symbol, { value });
  else
    state.set(symbol, {
      value,
      by: state.last?.by,
      answer:
        state.last && value === bodyOf(state.last.answer) ? state.last.answer : answerFrom(state, value),
    });
}

/** Returns a function that makes the assignments in order. At a value of the wrong type it fails, and makes none. */
export function compileAssignments(
  assignments: readonly Assignment[],
  protocol: Protocol,
): (state: State) => boolean {
  const compiled = assignments.map(({ symbol, expression }) => ({
    symbol,
    type: protocol.symbols.find(({ name }) => name === symbol)?.type ?? 'any',
    evaluate: compileExpression(expression).evaluate,
  }));
  const canFailHalfway = compiled.slice(1).some(({ type }) => type !== 'any' && type !== 'string');
  return (state) => {
    const target = canFailHalfway ? new State(state.run, state) : state;
    for (const { symbol, type, evaluate } of compiled) {
      const value = conform((evaluate(target.scope) ?? null) as Json, type);
      if (value === undefined)
        return state.fail('malformed', `The answer must be of type ${type}.`, state.last?.answer.text);
      assign(target, symbol, value);
    }
    if (canFailHalfway) state.adopt(target);
    return true;
  };
}
