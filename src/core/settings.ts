import { AsyncLocalStorage } from 'node:async_hooks';

/** The flags whose option is not the flag in camel case. */
const OPTIONS = new Map([
  ['--budget-usd', 'budget.usd'],
  ['--budget-tokens', 'budget.tokens'],
  ['--budget-calls', 'budget.calls'],
  ['--chain-target', 'chain.target'],
  ['--price', 'prices'],
]);

const naming = new AsyncLocalStorage<'flags' | 'options'>();
const usesFlags = () => naming.getStore() === 'flags';

/** Says how messages name settings within `work` and all that it starts. Elsewhere they name options. */
export function namingSettingsAs<T>(names: 'flags' | 'options', work: () => T): T {
  return naming.run(names, work);
}

/**
 * A setting as its user wrote it, for a message: the flag on the command line, and the option in a program or an
 * MCP call. Give `option` where the flag does not tell it.
 */
export function settingName(flag: string, option = OPTIONS.get(flag)): string {
  if (usesFlags()) return flag;
  return option ?? flag.slice(2).replace(/-([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

/** The same within a sentence, where an option needs marking off from the words around it. */
export function setting(flag: string, option?: string): string {
  return usesFlags() ? flag : `\`${settingName(flag, option)}\``;
}
