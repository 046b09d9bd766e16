import Mustache from 'mustache';
import { messageOf } from '../core/errors.ts';
import { asText, own, ownPath } from '../core/json.ts';
import { type Scope, SyntaxProblem } from './expression.ts';

/** Mustache text for prompts: nothing is escaped, and what is filled in is never expanded again. */
export interface Template {
  /** The first part of each name outside any section. These must exist. */
  names: readonly string[];
  /** The first part of each name inside a section, which may belong to the section's item instead. */
  sectionNames: readonly string[];
  /** The same names in full, such as `item.question`. */
  paths: readonly string[];
  sectionPaths: readonly string[];
  /** A value that is not text is written as JSON; `null` and a missing one as nothing. */
  render(scope: Scope): string;
}

type Span = [kind: string, value: string, start: number, end: number, children?: unknown];
type Render = (scope: Scope, items: readonly unknown[]) => string;

const MAX_DEPTH = 32;
/** Mustache takes quadratic time over a run of white space in a tag. */
const MAX_SPACES = 1000;

/** A CSV file has only text, so `false` and `0` close a section as text just as they do in JSON. */
const isOff = (value: unknown) =>
  !value || (typeof value === 'string' && /^(false|-?0(\.0+)?)$/i.test(value));

function resolve(name: string, scope: Scope, items: readonly unknown[]): unknown {
  if (name === '.') return items[0];
  for (const item of items) {
    const found = ownPath(item, name);
    if (found !== undefined) return found;
  }
  const [first = '', ...rest] = name.split('.');
  return scope(name) ?? rest.reduce(own, scope(first));
}

function compileSpans(spans: Span[], names: Set<string>, sectionNames: Set<string>, depth: number): Render {
  const parts = spans.map(([kind, value, start, , children]): Render => {
    if (kind === 'text') return () => value;
    if (kind === '!' || kind === '=') return () => '';
    if (kind === '>')
      throw new SyntaxProblem('templates have no partials', 'Write the text in place.', start);
    if (value !== '.') names.add(value);
    if (kind !== '#' && kind !== '^') return (scope, items) => asText(resolve(value, scope, items) ?? '');
    if (depth >= MAX_DEPTH) {
      throw new SyntaxProblem(`sections nest deeper than ${MAX_DEPTH} levels`, 'Flatten them.', start);
    }
    const body = compileSpans(children as Span[], sectionNames, sectionNames, depth + 1);
    return (scope, items) => {
      const found = resolve(value, scope, items);
      const entries: unknown[] = Array.isArray(found) ? found : isOff(found) ? [] : [found];
      if (kind === '^') return entries.length === 0 ? body(scope, items) : '';
      return entries.map((entry) => body(scope, [entry, ...items])).join('');
    };
  });
  return (scope, items) => parts.reduce((text, part) => text + part(scope, items), '');
}

/** Throws `SyntaxProblem`. Mustache only parses: its renderer would follow prototypes and call functions. */
export function compileTemplate(source: string): Template {
  if (source.match(/\s+/g)?.some((run) => run.length > MAX_SPACES)) {
    throw new SyntaxProblem(`the template has more than ${MAX_SPACES} spaces in a row`, 'Remove some.');
  }
  let spans: Span[];
  try {
    spans = new Mustache.Writer().parse(source) as Span[];
  } catch (error) {
    throw new SyntaxProblem(
      `cannot read the template (${messageOf(error)})`,
      'Close every `{{name}}` and `{{#section}}`.',
    );
  }
  const names = new Set<string>();
  const sectionNames = new Set<string>();
  const render = compileSpans(spans, names, sectionNames, 0);
  const firstParts = (paths: Set<string>) => [...new Set([...paths].map((path) => path.split('.')[0] ?? ''))];
  return {
    names: firstParts(names),
    sectionNames: firstParts(sectionNames),
    paths: [...names],
    sectionPaths: [...sectionNames],
    render: (scope) => render(scope, []),
  };
}
