import jsep from 'jsep';
import { messageOf } from '../core/errors.ts';
import { own } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import { BINARY_OPERATORS, type Builtin, FUNCTIONS, METHODS, UNARY_OPERATORS } from './builtins.ts';
import { LIST_METHODS, Meter } from './lists.ts';
import { adviceOn } from './unsupported.ts';

/** Gives the value of a name, or `undefined`. */
export type Scope = (name: string) => unknown;

/** A side-effect-free expression in JavaScript's syntax. It reads own properties only. */
export interface Expression {
  source: string;
  /** Every name that it reads, with the fixed properties that follow: `a.b[c]` gives `[a, b]` and `[c]`. */
  reads: readonly (readonly string[])[];
  evaluate(scope: Scope): unknown;
}

/** The text is no expression or template. The caller knows the place. */
export class SyntaxProblem extends Error {
  readonly remedy: string;
  /** From 0, within the text. */
  readonly offset: number;

  constructor(problem: string, remedy: string, offset = 0) {
    super(problem);
    this.remedy = remedy;
    this.offset = offset;
  }
}

class UnknownName extends SyntaxProblem {
  readonly unknown: string;

  constructor(kind: string, name: string, known: string[]) {
    super(`unknown ${kind} \`${name}\``, suggest(name, known));
    this.unknown = name;
  }
}

export const MAX_LENGTH = 2000;
const MAX_DEPTH = 64;

type Node = jsep.CoreExpression;
type Evaluate = (scope: Scope) => unknown;

/** What a node is compiled within. */
interface Context {
  reads: string[][];
  depth: number;
  /** The parameters of the functions around it, each with the value of the call in progress. */
  parameters: ReadonlyMap<string, { value: unknown }>;
  meter: Meter;
}

jsep.addIdentifierChar('@');
// An operator that binds this loosely takes a whole `a ? b : c` as its right side.
jsep.addBinaryOp('=>', 0.1);

function parse(source: string): Node {
  try {
    return jsep(source) as Node;
  } catch (error) {
    const problem = error instanceof RangeError ? 'nested too deeply' : messageOf(error);
    const offset = own(error, 'index');
    throw new SyntaxProblem(
      `cannot read the expression (${problem.replace(/ at character \d+$/, '')})`,
      'Write it as in JavaScript, such as `tokens > 200`; compare with `==`.',
      typeof offset === 'number' ? offset : 0,
    );
  }
}

/** The names along a chain such as `a.b["c"]`, if all of them are fixed. */
function fixedPath(node: Node): string[] | undefined {
  if (node.type === 'Identifier') return [node.name];
  if (node.type !== 'MemberExpression') return undefined;
  const property = node.property as Node;
  const key = !node.computed ? property.name : property.type === 'Literal' ? property.value : undefined;
  const path = key === undefined ? undefined : fixedPath(node.object as Node);
  return path && [...path, String(key)];
}

function lookUp<T>(table: ReadonlyMap<string, T>, name: string, kind: string, known?: string[]): T {
  const found = table.get(name);
  if (!found) throw new UnknownName(kind, name, known ?? [...table.keys()]);
  return found;
}

const isOrdering = (node: jsep.Expression) =>
  node.type === 'BinaryExpression' && /^[<>]=?$/.test(String(node.operator));

/** Refuses what would compile, and never mean what its writer thinks. */
function refuseTraps(node: Node): void {
  if (node.type === 'BinaryExpression' && isOrdering(node) && isOrdering(node.left)) {
    throw new SyntaxProblem('comparisons cannot be chained', 'Write `1 < a && a < 5`.');
  }
  if (
    node.type === 'MemberExpression' &&
    node.property.type === 'UnaryExpression' &&
    node.property.operator === '-'
  ) {
    throw new SyntaxProblem('an index cannot be negative', 'Write `a[len(a) - 1]` for the last entry.');
  }
  if (node.type === 'Identifier' && /[“”„‘’]/.test(node.name)) {
    throw new SyntaxProblem('these quotes are typographic', 'Use straight quotes.');
  }
}

/** The parameters and body of `x => body` or `(x, index) => body`, which must be the only argument. */
function functionIn(method: string, [arrow, ...others]: jsep.Expression[]): { names: string[]; body: Node } {
  if (arrow?.operator === '=>' && others.length === 0) {
    const { left, right } = arrow as jsep.BinaryExpression;
    const parameters = (left.type === 'SequenceExpression' ? left.expressions : [left]) as Node[];
    const names = parameters.flatMap((each) => (each.type === 'Identifier' ? each.name : []));
    if (names.length === parameters.length && names.length <= 2) return { names, body: right as Node };
  }
  throw new SyntaxProblem(
    `\`${method}\` takes one function of an entry`,
    `Write \`list.${method}(x => x > 0)\`, or \`(x, index) => …\`.`,
  );
}

function compileCall(node: jsep.CallExpression, context: Context): Evaluate {
  const callee = node.callee as Node;
  const name = fixedPath(callee)?.join('.') ?? '';
  if (callee.type !== 'MemberExpression' || callee.computed || FUNCTIONS.has(name)) {
    return compileBuiltin(lookUp(FUNCTIONS, name, 'function'), node.arguments, context);
  }
  const method = String(callee.property.name);
  const iterate = LIST_METHODS.get(method);
  if (!iterate) {
    const apply = lookUp(METHODS, method, 'method', [...METHODS.keys(), ...LIST_METHODS.keys()]);
    return compileBuiltin(apply, [callee.object, ...node.arguments], context);
  }
  const { names, body } = functionIn(method, node.arguments);
  const slots = names.map((each): [string, { value: unknown }] => [each, { value: undefined }]);
  const list = compileChild(callee.object, context);
  const result = compileChild(body, { ...context, parameters: new Map([...context.parameters, ...slots]) });
  return (scope) => {
    const entries = list(scope);
    if (!Array.isArray(entries)) return undefined;
    return iterate(entries, (...values) => {
      for (const [index, [, slot]] of slots.entries()) slot.value = values[index];
      return context.meter.weigh(result(scope));
    });
  };
}

/** Within a function, a builtin's work is counted by the size of its operands. */
function compileOperand(node: jsep.Expression, context: Context): Evaluate {
  const operand = compileChild(node, context);
  return context.parameters.size === 0 ? operand : (scope) => context.meter.weigh(operand(scope));
}

function compileBuiltin(apply: Builtin, nodes: jsep.Expression[], context: Context): Evaluate {
  const operands = nodes.map((node) => compileOperand(node, context));
  return (scope) => apply(...operands.map((operand) => operand(scope)));
}

function compileChild(node: jsep.Expression | null, context: Context): Evaluate {
  if (!node) return () => undefined;
  const evaluate = compileNode(node as Node, { ...context, depth: context.depth + 1 });
  if (context.parameters.size === 0) return evaluate;
  return (scope) => {
    context.meter.step();
    return evaluate(scope);
  };
}

function compileNode(node: Node, context: Context): Evaluate {
  if (context.depth > MAX_DEPTH) {
    throw new SyntaxProblem(`the expression nests deeper than ${MAX_DEPTH} levels`, 'Flatten it.');
  }
  refuseTraps(node);
  const inner = (child: jsep.Expression | null) => compileChild(child, context);

  const path = fixedPath(node);
  if (path) {
    const [name = '', ...properties] = path;
    if (name === 'undefined') return () => undefined;
    const parameter = context.parameters.get(name);
    if (parameter) return () => properties.reduce(own, parameter.value);
    context.reads.push(path);
    return properties.length === 0 ? (scope) => scope(name) : (scope) => properties.reduce(own, scope(name));
  }
  switch (node.type) {
    case 'Literal':
      return () => node.value;
    case 'ArrayExpression': {
      const elements = node.elements.map(inner);
      return (scope) => elements.map((element) => element(scope));
    }
    case 'MemberExpression': {
      const object = inner(node.object);
      const key = node.computed ? inner(node.property) : () => node.property.name;
      return (scope) => {
        const name = key(scope);
        return typeof name === 'string' || typeof name === 'number' ? own(object(scope), name) : undefined;
      };
    }
    case 'UnaryExpression': {
      const apply = lookUp(UNARY_OPERATORS, node.operator, 'operator');
      const argument = compileOperand(node.argument, context);
      return (scope) => apply(argument(scope));
    }
    case 'BinaryExpression': {
      if (node.operator === '=>') throw new SyntaxProblem('a function is out of place', 'Remove it.');
      const compileSide = BINARY_OPERATORS.has(node.operator) ? compileOperand : compileChild;
      const left = compileSide(node.left, context);
      const right = compileSide(node.right, context);
      if (node.operator === '&&') return (scope) => left(scope) && right(scope);
      if (node.operator === '||') return (scope) => left(scope) || right(scope);
      if (node.operator === '??') return (scope) => left(scope) ?? right(scope);
      const apply = lookUp(BINARY_OPERATORS, node.operator, 'operator');
      return (scope) => apply(left(scope), right(scope));
    }
    case 'ConditionalExpression': {
      const [test, yes, no] = [inner(node.test), inner(node.consequent), inner(node.alternate)];
      return (scope) => (test(scope) ? yes(scope) : no(scope));
    }
    case 'CallExpression':
      return compileCall(node, context);
    default:
      throw new SyntaxProblem(
        'expected one expression',
        'Join conditions with `&&` or `||`, and quote text.',
      );
  }
}

/** Throws `SyntaxProblem`. The result never throws, whatever the scope holds. */
export function compileExpression(source: string): Expression {
  if (source.length > MAX_LENGTH) {
    throw new SyntaxProblem(`the expression is longer than ${MAX_LENGTH} characters`, 'Shorten it.');
  }
  const reads: string[][] = [];
  try {
    const meter = new Meter();
    const root = compileNode(parse(source), { reads, depth: 0, parameters: new Map(), meter });
    const evaluate: Evaluate = source.includes('=>') ? (scope) => meter.run(() => root(scope)) : root;
    return { source, evaluate, reads };
  } catch (error) {
    const advice = adviceOn(source, error instanceof UnknownName ? error.unknown : undefined);
    throw advice ? new SyntaxProblem(advice.problem, advice.remedy, advice.offset) : error;
  }
}
