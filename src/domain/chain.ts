import { VerifierError } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { guarded, resolveFunction } from './hatches.ts';
import type { Source } from './source.ts';
import type { DomainSpec, EscapeHatches } from './spec.ts';
import type { Chain, Instance } from './types.ts';

function asState(state: unknown, complaint: string): Instance {
  if (isRecord(state) && !(state instanceof Promise)) return state as Instance;
  throw new VerifierError(complaint);
}

export function compileChain(spec: DomainSpec, hatches: EscapeHatches, domain: Source): Chain | undefined {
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
    length: (first) => guarded('`chain.length`', () => length?.(first)),
  };
}
