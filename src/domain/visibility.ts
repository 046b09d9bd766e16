import { InputError } from '../core/errors.ts';
import { own, ownPath } from '../core/json.ts';
import { asWritten, picked } from '../core/spelling.ts';
import { suggest } from '../core/suggest.ts';
import { type MessageTemplate, withPlainTurns } from './conversation.ts';
import type { DeclaredRule } from './rules/compile.ts';
import type { FieldUse, Rule } from './rules/rule.ts';
import type { Source } from './source.ts';
import type { Fields, Instance } from './types.ts';

/** The line between what a protocol may see and what only a grader may. */
export interface Visibility {
  names: string[];
  /** The visible fields that every instance must have. */
  required: FieldUse[];
  /** Whether `reader` reads visible fields only. */
  covers(reader: Pick<Rule, 'uses' | 'opaque'>): boolean;
  /** A copy with the visible fields alone. */
  project(instance: Instance): Fields;
  fieldsOf(instance: Instance, place?: string): Fields;
}

export const rootOf = (path: string): string => path.split('.')[0] ?? path;

const isPartOf = (path: string, whole: string) => path.startsWith(`${whole}.`);
const overlap = (one: string, another: string) =>
  one === another || isPartOf(one, another) || isPartOf(another, one);

/**
 * Naming or listing `a.b` shows that part of `a` and hides the rest. A name inside a template's section may be
 * the item's rather than the instance's, so it shows a field only where the prompt does, and never one that a
 * rule is known to read. A row may lack `turnsColumn`.
 */
export function visibilityOf(
  messages: readonly MessageTemplate[],
  turnsColumn: string | undefined,
  listed: readonly string[],
  graded: readonly FieldUse[],
  source: Source,
): Visibility {
  const wanted = messages
    .flatMap(({ template, source }) => template.paths.map((path) => ({ path, source })))
    .filter((use) => !listed.some((path) => isPartOf(path, use.path)));
  const wholes = [...wanted.map(({ path }) => path), ...listed];
  const required = [
    ...wanted.filter(({ path }) => !wholes.some((whole) => isPartOf(path, whole))),
    ...listed.map((path, index) => ({ path, source: source.at('visible', index) })),
  ];
  const always = [...new Set([...required.map((use) => use.path), ...(turnsColumn ? [turnsColumn] : [])])];
  const taken = [...always, ...graded.map((use) => use.path)];
  const inSections = new Set(messages.flatMap(({ template }) => template.sectionPaths));
  const optional = [...inSections].filter((name) => !taken.some((path) => overlap(path, name)));

  function shownInSections(instance: Instance): string[] {
    if (optional.every((name) => ownPath(instance, name) === undefined)) return [];
    const read = new Set<string>();
    for (const { template } of messages)
      template.render((name) => {
        read.add(name);
        return own(instance, name);
      });
    return optional.filter((name) => read.has(name));
  }

  function project(instance: Instance): Fields {
    const shown = optional.length > 0 ? [...always, ...shownInSections(instance)] : always;
    return picked(instance, shown);
  }

  return {
    names: [...always, ...optional],
    required,
    covers: ({ uses, opaque }) =>
      !opaque && uses.every(({ path }) => always.includes(path) || always.includes(rootOf(path))),
    project,
    fieldsOf(instance, place = 'instance') {
      const missing = required.find(({ path }) => ownPath(instance, path) === undefined);
      if (!missing) return withPlainTurns(asWritten(project(instance)), turnsColumn, place);
      const present = Object.keys(instance).filter((name) => instance[name] !== undefined);
      const hint = present.length > 0 ? suggest(missing.path, present) : '';
      throw new InputError(
        place,
        `there is no \`${missing.path}\`, which the prompt needs`,
        hint.startsWith('Did')
          ? hint
          : `Add it. This row has: ${present.slice(0, 24).join(', ') || 'nothing'}.`,
      );
    },
  };
}

/** Whether a rule may run inside a protocol. Throws if its mark asks for more than that allows. */
export function runsInProtocol(rule: DeclaredRule, visibility: Visibility): boolean {
  if (rule.marked === undefined) return visibility.covers(rule);
  const hidden = rule.uses.find((use) => !visibility.covers({ uses: [use] }));
  if (rule.marked && hidden) {
    throw rule.source
      .at('runtime')
      .error(
        `this rule reads \`${hidden.path}\`, which a protocol may not see`,
        'Remove `runtime: true`; or, if that field is no answer key, list it under `visible`.',
      );
  }
  return rule.marked;
}

/**
 * Refuses a domain that shows the whole right answer, or every key that it has, unless a `runtime` mark says that
 * this is meant. One shown key among hidden ones is a field that the model is to copy.
 */
export function refuseShownKey(
  rules: readonly DeclaredRule[],
  solution: readonly FieldUse[],
  visibility: Visibility,
): void {
  const isShown = ({ path }: FieldUse) =>
    visibility.required.some((field) => path === field.path || isPartOf(path, field.path));
  const hidesNothing = rules.every((rule) => !rule.opaque && rule.uses.every(isShown));
  const isWholeAnswer = ({ type, field }: DeclaredRule) =>
    field === undefined && /^(equals|number)$/.test(type);
  const keys = rules
    .filter((rule) => !rule.marked && rule.type !== 'code_exec' && (hidesNothing || isWholeAnswer(rule)))
    .flatMap((rule) => rule.uses.filter((use) => use.identify));
  const shown = [...keys, ...solution].find(isShown);
  if (!shown) return;
  throw shown.source.error(
    `the answer key \`${shown.path}\` is shown to the model, so every score would be too high`,
    `Take \`${shown.path}\`, and any field that holds it, out of \`taskTemplate\` and \`visible\`. If the model is meant to copy it, mark the rule \`runtime: true\`.`,
  );
}
