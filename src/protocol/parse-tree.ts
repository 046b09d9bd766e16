import type { Scanner } from './scanner.ts';
import type { Node } from './types.ts';

const MAX_DEPTH = 64;
const COUNT = { min: 1, max: 1_000_000, whole: true };

const KINDS = [
  ...['action', 'condition', 'check', 'sequence', 'selector', 'parallel', 'optional'],
  ...['retry', 'loop', 'vote', 'poll', 'settle', 'best', 'fallback', 'abstain'],
] as Node['kind'][];

type Readers = Record<string, () => unknown>;
type Read<R extends Readers> = { [Key in keyof R]?: ReturnType<R[Key]> };

/** Reads `(key: value, …)`, if it is there. */
function parseOptions<R extends Readers>(scanner: Scanner, kind: string, readers: R): Read<R> {
  const options: Record<string, unknown> = {};
  if (!scanner.take(/\(/y)) return {};
  do {
    scanner.skipBlank();
    const key = scanner.oneOf('option', Object.keys(readers), ` of ${kind}`);
    if (key in options) scanner.fail(`\`${key}\` is set twice`, 'Keep one.');
    if (!scanner.take(/:/y)) scanner.expected('`:`', `Write \`${key}: value\`.`);
    options[key] = readers[key]?.();
  } while (scanner.take(/,/y));
  scanner.skipBlank();
  if (!scanner.take(/\)/y)) scanner.expected('`)` or `,`', 'Separate options with commas.');
  return options as Read<R>;
}

function parseChildren(scanner: Scanner, kind: string, depth: number): Node[] {
  scanner.skipBlank();
  const start = scanner.position;
  if (!scanner.take(/\{/y)) scanner.expected('`{`', `Put the children of ${kind} in braces.`);
  const children: Node[] = [];
  for (scanner.skipBlank(); !scanner.take(/\}/y); scanner.skipBlank()) {
    if (scanner.atEnd || scanner.peek(/[─━—=-]{2}/y))
      scanner.fail(`this ${kind} is never closed`, 'Add a `}`.', start);
    children.push(parseNode(scanner, depth + 1));
    scanner.take(/[,;]/y);
  }
  if (children.length === 0) scanner.fail(`this ${kind} is empty`, 'Give it a child, or remove it.', start);
  return children;
}

function parseBody(scanner: Scanner, kind: Node['kind'], depth: number): Node {
  const children = () => parseChildren(scanner, kind, depth);
  const count = (what: string) => () => scanner.number(what, COUNT);
  const needs = (key: string, example: string): never =>
    scanner.fail(`${kind} needs \`${key}\`, so that its calls are bounded`, `Write \`${kind}(${example})\`.`);

  switch (kind) {
    case 'action':
    case 'condition':
    case 'check':
      return { kind, name: scanner.name(`the name of the ${kind}`) };
    case 'abstain':
      return { kind };
    case 'settle':
      return scanner.take(/when\b/y) ? { kind, when: scanner.expression() } : { kind };
    case 'parallel':
      return { kind, ...parseOptions(scanner, kind, { need: count('need') }), children: children() };
    case 'retry': {
      const { max, critique } = parseOptions(scanner, kind, {
        max: count('max'),
        critique: () => scanner.oneOf('value', ['true', 'false']) === 'true',
      });
      return { kind, max: max ?? needs('max', 'max: 3'), critique: critique ?? true, children: children() };
    }
    case 'loop': {
      const options = parseOptions(scanner, kind, { max: count('max'), until: () => scanner.expression() });
      return {
        kind,
        ...options,
        max: options.max ?? needs('max', 'max: 5, until: @done'),
        children: children(),
      };
    }
    case 'vote': {
      const options = parseOptions(scanner, kind, {
        ahead: () => scanner.number('ahead', { min: 0.01, max: 1000 }),
        max: () => scanner.number('max', { ...COUNT, max: 1000 }),
        else: () => scanner.oneOf('value', ['fail', 'leader'] as const),
        by: () => scanner.oneOf('value', ['answer', 'field'] as const),
      });
      const max = options.max ?? needs('max', 'ahead: 2, max: 5');
      const ahead = options.ahead ?? Math.min(2, max);
      return { kind, else: 'fail', by: 'answer', ...options, ahead, max, children: children() };
    }
    case 'best': {
      const options = parseOptions(scanner, kind, {
        of: () => scanner.number('of', { min: 2, max: 64, whole: true }),
        by: () => scanner.oneOf('value', ['ranking', 'tournament', 'confidence'] as const),
        judge: () => scanner.string('a model name'),
      });
      return {
        kind,
        by: 'ranking',
        ...options,
        of: options.of ?? needs('of', 'of: 4'),
        children: children(),
      };
    }
    case 'fallback': {
      const { deadline } = parseOptions(scanner, kind, { deadline: () => scanner.duration('deadline') });
      return { kind, ...(deadline && { deadlineMs: deadline }), children: children() };
    }
    default:
      return { kind, children: children() };
  }
}

export function parseNode(scanner: Scanner, depth = 0): Node {
  if (depth > MAX_DEPTH) scanner.fail(`the tree is deeper than ${MAX_DEPTH} levels`, 'Flatten it.');
  scanner.skipBlank();
  const start = scanner.position;
  const [call, kind, name] = scanner.peek(/(action|condition|check)[ \t]*[(:][ \t]*([\w-]+)/y) ?? [];
  if (call) scanner.fail(`${kind} takes its name after a space`, `Write \`${kind} ${name}\`.`);
  return scanner.placed(parseBody(scanner, scanner.oneOf('node', KINDS), depth), start);
}
