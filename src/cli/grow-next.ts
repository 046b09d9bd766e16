import { shellCommand } from '../core/shell.ts';
import type { GrowResult } from '../grow/result.ts';
import { modelsOf } from '../protocol/bounds.ts';
import { parseProtocol } from '../protocol/parse.ts';
import type { TextOptionsOf } from '../session/option-kinds.ts';
import type { GROW } from '../session/option-tables.ts';

const flag = (name: string, value: string | number | false | undefined) => (value ? [name, `${value}`] : []);
const floors = (name: string, byLabel: Record<string, number> = {}) =>
  Object.entries(byLabel).flatMap(([label, floor]) => [name, `${label}=${floor}`]);

/** The command to type after `grow`: `run` if it certified, and otherwise `eval`, with the flags that still matter. */
export function nextCommand(
  { protocol, text, status }: Pick<GrowResult, 'protocol' | 'text' | 'status'>,
  given: TextOptionsOf<typeof GROW> & { modelsFrom?: string },
): string {
  const isRun = status === 'certified';
  const [first] = given.models;
  const named = text ? modelsOf(parseProtocol(text)) : [];
  const used = named.map((name) => name ?? first);
  // `eval` also calls the domain's judges, which no flag of `grow` names.
  const mayJudge = (model: string) => !isRun && !given.models.includes(model) && model !== given.proposer;
  const prices = Object.entries(given.prices ?? {}).filter(
    ([model]) => used.includes(model) || mayJudge(model),
  );
  const rows = isRun
    ? flag('--input', given.chain ? undefined : 'YOUR-ROWS.csv')
    : [
        ...flag('--min-coverage', given.minCoverage),
        ...floors('--recall', given.recall),
        ...floors('--precision', given.precision),
        ...flag('--within', given.within),
        ...flag('--baseline', given.within && given.baseline),
        ...flag('--latency-p95', given.latencyP95),
        ...flag('--sealed', given.sealed),
        ...flag('--instances', given.instances),
        ...flag('--seed', given.seed),
      ];
  return shellCommand([
    ...['espalier', isRun ? 'run' : 'eval', protocol ?? '', '--domain', given.domain, ...rows],
    ...flag('--model', named.includes(undefined) || (!isRun && given.within) ? first : undefined),
    ...flag('--models-from', given.modelsFrom),
    ...prices.flatMap(([model, { input, output }]) => ['--price', `${model}=${input},${output}`]),
    ...flag('--store', given.store),
  ]);
}
