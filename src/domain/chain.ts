import { VerifierError } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { nonJsonIn } from './plain-json.ts';
import type { Source } from './source.ts';
import type { EscapeHatches, ValidSpec } from './spec.ts';
import type { Chain, Instance } from './types.ts';
import { guarded, resolveFunction } from './user-functions.ts';

function asState(state: unknown, complaint: string): Instance {
  if (!isRecord(state)) throw new VerifierError(complaint);
  const fault = nonJsonIn(state);
  if (fault) throw new VerifierError(`${complaint} It gave ${fault}, which is not JSON.`);
  return state as Instance;
}

function asLength(steps: number | undefined): number | undefined {
  if (steps === undefined || (Number.isInteger(steps) && steps >= 0)) return steps;
  throw new VerifierError('`chain.length` must return a whole number, or undefined if it is not known.');
}

export function compileChain(spec: ValidSpec, hatches: EscapeHatches, domain: Source): Chain | undefined {
  if (!spec.chain) {
    if (spec.type !== 'chain') return undefined;
    throw domain.at('type').error('a chain needs the key `chain`', 'Add `chain: { start, next }`.');
  }
  const source = domain.at('chain');
  const start = resolveFunction<'start'>(spec.chain.start, hatches, source.at('start'));
  const next = resolveFunction<'next'>(spec.chain.next, hatches, source.at('next'));
  const length = spec.chain.length
    ? resolveFunction<'length'>(spec.chain.length, hatches, source.at('length'))
    : undefined;
  return {
    start: (parameters) =>
      asState(
        guarded('`chain.start`', () => start(parameters)),
        '`chain.start` must return an object of fields.',
      ),
    next(state, answer) {
      const following = guarded('`chain.next`', () => next(state, answer.value, answer));
      return following === null
        ? null
        : asState(following, '`chain.next` must return an object, or null at the end.');
    },
    length: (first) => asLength(guarded('`chain.length`', () => length?.(first)) ?? undefined),
  };
}
