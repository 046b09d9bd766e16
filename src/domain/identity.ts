/** A registered symbol, because a domain's module may import another copy of this library. */
const IDENTITY = Symbol.for('espalier.functionIdentity');

/**
 * Makes a preset's functions count in a domain's hash by name and version. Their source would differ from
 * one build to the next. Raise the version when a verdict changes, which outdates users' certificates.
 */
export function versionFunctions(version: string, functions: Record<string, object>): void {
  for (const [name, target] of Object.entries(functions))
    Object.defineProperty(target, IDENTITY, { value: `${name} of ${version}` });
}

/** What stands for a function in a domain's hash: its version if it has one, or else its source. */
export function identityOf(target: object): string {
  return Reflect.get(target, IDENTITY) ?? String(target).replaceAll('\r\n', '\n');
}
