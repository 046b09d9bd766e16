import { EspalierError, messageOf, VerifierError } from '../core/errors.ts';
import { own } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import type { Source } from './source.ts';
import type { EscapeHatches, UserFunctions } from './spec.ts';

/** The function that `reference` is or names. */
export function resolveFunction<Role extends keyof UserFunctions>(
  reference: string | UserFunctions[Role],
  hatches: EscapeHatches,
  source: Source,
): UserFunctions[Role] {
  const found = typeof reference === 'string' ? own(hatches, reference) : reference;
  if (typeof found === 'function') return found as UserFunctions[Role];
  const known = Object.keys(hatches);
  throw source.error(
    `there is no function \`${reference}\``,
    known.length > 0
      ? suggest(String(reference), known)
      : 'Write the domain as a .mjs module, and export the function in `jsEscapeHatch`; in a program, pass that as an option.',
  );
}

/** What a user's function threw, as a fault of the verifier. */
export function brokenBy(what: string, cause: unknown): EspalierError {
  return cause instanceof EspalierError
    ? cause
    : new VerifierError(`${what} threw: ${messageOf(cause)}`, { cause });
}

export function guarded<T>(what: string, call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw brokenBy(what, error);
  }
}
