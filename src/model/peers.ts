import { createRequire } from 'node:module';
import { InputError } from '../core/errors.ts';

/** Refuses the model `name` unless these optional packages are installed. `what` says what they are. */
export function requirePeers(name: string, what: string, packages: readonly string[], command: string): void {
  try {
    for (const each of packages) createRequire(import.meta.url).resolve(each);
  } catch (cause) {
    throw new InputError(name, `${what} is not installed`, `Install it with: ${command}`, { cause });
  }
}
