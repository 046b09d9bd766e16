import { InputError } from '../core/errors.ts';
import { isRecord, type Json } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import { compileExpression } from '../expr/expression.ts';
import { compileTemplate } from '../expr/template.ts';
import { embeddersOf, extentOf } from './bounds.ts';
import { PLACES } from './scanner.ts';
import {
  type Action,
  actionsOf,
  childrenOf,
  type Definition,
  type Node,
  nodesOf,
  type Protocol,
  type SymbolType,
} from './types.ts';

/** Names that every expression and template of a protocol can read, besides symbols and visible fields. */
const BUILT_IN_NAMES = ['task', 'input', 'slice', 'result', 'tokens', 'said', 'confidence', 'critique'];
const STUDENT_NAMES = ['novelty', 'chances'];
const TALLY_NAMES = ['lead', 'votes', 'total'];
const MAX_STEPS = 100_000_000;
const MAX_BRANCHES = 100_000;

export const placeOf = (part: object, name?: string): string => PLACES.get(part)?.(name) ?? 'protocol';

/** Throws at the part's place in the text, or at its first mention of `name`. */
export function refuse(part: object, problem: string, remedy: string, name?: string): never {
  throw new InputError(placeOf(part, name), problem, remedy);
}

export function hasType(value: Json, type: SymbolType): boolean {
  if (type === 'any' || value === null) return true;
  if (type === 'array') return Array.isArray(value);
  return type === 'object' ? isRecord(value) : typeof value === type;
}

const namesIn = (expression: string | undefined): string[] =>
  expression === undefined
    ? []
    : compileExpression(expression).reads.map(([name = '', field]) =>
        name === 'input' && field !== undefined ? `input.${field}` : name,
      );

/** Inside a section a plain name may belong to the section's item, but a symbol never does. */
function namesInTemplate(template: string | undefined): string[] {
  if (template === undefined) return [];
  const { names, paths, sectionNames } = compileTemplate(template);
  const isSymbol = (name: string) => name.startsWith('@');
  const fields = paths.filter((path) => !isSymbol(path) && !path.startsWith('input.'));
  return [...fields, ...[...names, ...sectionNames].filter(isSymbol)];
}

function namesReadBy(definition: Definition): string[] {
  if (definition.kind === 'condition') return namesIn(definition.when);
  if (definition.kind === 'check') {
    return [
      ...namesIn(definition.verify),
      ...namesIn(definition.require),
      ...namesInTemplate(definition.critique),
    ];
  }
  return [
    ...[definition.task, definition.system].flatMap(namesInTemplate),
    ...namesIn(definition.weight),
    ...definition.flags.flatMap((flag) => (flag.kind === 'when' ? namesIn(flag.expression) : [])),
    ...[...definition.onSuccess, ...definition.onFailure].flatMap(({ expression }) => namesIn(expression)),
  ];
}

/** Each part of the protocol with the names that it reads. */
function readers(protocol: Protocol): [part: object, names: string[]][] {
  const namesOfNode = (node: Node) =>
    node.kind === 'settle'
      ? namesIn(node.when).filter((name) => !TALLY_NAMES.includes(name))
      : namesIn(node.kind === 'loop' ? node.until : undefined);
  return [
    ...protocol.definitions.map((definition): [object, string[]] => [definition, namesReadBy(definition)]),
    ...nodesOf(protocol.root).map((node): [object, string[]] => [node, namesOfNode(node)]),
    [protocol.postconditions, protocol.postconditions.flatMap(namesIn)],
  ];
}

function checkUnique(parts: readonly { name: string }[]): void {
  const seen = new Set<string>();
  for (const part of parts) {
    if (seen.has(part.name)) refuse(part, `\`${part.name}\` is defined twice`, 'Rename or remove one.');
    seen.add(part.name);
  }
}

const measuresConfidence = ({ confidence, student }: Action) => Boolean(confidence || student);

function checkDefinition(definition: Definition): void {
  const name = `${definition.kind} \`${definition.name}\``;
  if (definition.kind === 'condition' && !definition.when) {
    refuse(definition, `${name} tests nothing`, 'Add a line such as `when @done`.');
  }
  if (definition.kind === 'check' && !definition.verify && !definition.require) {
    refuse(definition, `${name} tests nothing`, 'Add `verify @answer` or `require EXPRESSION`.');
  }
  if (definition.kind !== 'action') return;
  if (
    definition.task === undefined &&
    !definition.tool &&
    !definition.student &&
    definition.onSuccess.length === 0
  ) {
    refuse(definition, `${name} does nothing`, 'Add `task "{{task}}"`.');
  }
  if (definition.task === undefined && definition.model !== undefined) {
    refuse(definition, `${name} names a model but asks it nothing`, 'Add `task "{{task}}"`.');
  }
  if (definition.task !== undefined && definition.tool) {
    refuse(definition, `${name} has both a task and a tool`, 'Split it into two actions.');
  }
  if (definition.student && (definition.task !== undefined || definition.tool)) {
    refuse(definition, `${name} asks both the student and a model or tool`, 'Split it into two actions.');
  }
  if (definition.embedder && definition.examples?.pick !== 'nearest' && !definition.lessons) {
    refuse(definition, `${name} has no use for an embedder`, 'Add `examples 4 nearest` or `lessons 200`.');
  }
  if (!measuresConfidence(definition) && namesIn(definition.weight).includes('confidence')) {
    refuse(
      definition,
      `${name} is weighted by a confidence that it does not measure`,
      'Add `confidence ptrue`.',
    );
  }
}

function checkNode(protocol: Protocol, node: Node, parent: Node | undefined): void {
  if ('name' in node) {
    const found = protocol.definitions.find(({ name }) => name === node.name);
    if (!found) {
      const names = protocol.definitions.filter(({ kind }) => kind === node.kind).map(({ name }) => name);
      refuse(node, `there is no ${node.kind} \`${node.name}\``, suggest(node.name, names));
    }
    if (found.kind !== node.kind) {
      refuse(
        node,
        `\`${node.name}\` is not defined as ${node.kind}`,
        `Write \`${found.kind} ${node.name}\`.`,
      );
    }
  }
  if (node.kind === 'settle' && parent?.kind !== 'poll') {
    refuse(node, '`settle` stands outside a poll', 'Put it directly inside `poll { }`.');
  }
  if (node.kind === 'poll' && !node.children.some(({ kind }) => kind === 'settle' || kind === 'vote')) {
    refuse(node, 'this poll can never choose an answer', 'End it with `settle`.');
  }
  if (node.kind === 'parallel' && (node.need ?? 0) > node.children.length) {
    refuse(node, `it needs ${node.need} of only ${node.children.length} branches`, 'Lower `need`.');
  }
  if (node.kind === 'fallback' && node.children.length < 2) {
    refuse(node, 'this fallback has nothing to fall back on', 'Add a second child, such as `abstain`.');
  }
  if (node.kind === 'vote' || node.kind === 'best') checkContest(protocol, node, parent);
  for (const child of childrenOf(node)) checkNode(protocol, child, node);
}

function checkContest(
  protocol: Protocol,
  node: Node & { kind: 'vote' | 'best' },
  parent: Node | undefined,
): void {
  for (const child of node.children) {
    if (!nodesOf(child).some(({ kind }) => kind === 'action')) {
      refuse(
        child,
        `each child of ${node.kind} gives an answer, and this one has no action`,
        'Wrap it and its action in `sequence { }`.',
      );
    }
  }
  const actions = actionsOf(protocol, node);
  if (node.kind === 'best') {
    if (node.by === 'confidence' && !actions.some(measuresConfidence)) {
      refuse(node, 'no action here measures a confidence', 'Add `confidence ptrue` to one.');
    }
  } else if (parent?.kind === 'poll') {
    if (node.by === 'field')
      refuse(node, 'a poll counts whole answers', 'Remove `by: field`, or move the vote.');
  } else if (node.else === 'fail' && node.ahead > node.max && actions.every(({ weight }) => !weight)) {
    refuse(
      node,
      `no answer can lead by ${node.ahead} in ${node.max} draws`,
      'Raise `max`, or add `else: leader`.',
    );
  }
}

function checkExtent(root: Node): void {
  const { steps, branches } = extentOf(root);
  const remedy = 'Nested limits multiply: lower a `max` or an `of`.';
  if (steps > MAX_STEPS) refuse(root, `one answer could take more than ${MAX_STEPS} steps`, remedy);
  if (branches > MAX_BRANCHES) refuse(root, `more than ${MAX_BRANCHES} branches could run at once`, remedy);
}

/** Throws `InputError` at the first thing that makes the protocol meaningless in any domain. */
export function checkProtocol(protocol: Protocol): void {
  checkUnique(protocol.symbols);
  checkUnique(protocol.definitions);
  const symbols = new Set(protocol.symbols.map(({ name }) => name));
  const requireSymbol = (part: object, name: string) => {
    if (symbols.has(name)) return;
    const remedy = `Declare it under SYMBOLS: \`${name} : any = null\`.`;
    const guess = suggest(name, [...symbols]);
    refuse(part, `there is no symbol \`${name}\``, guess.startsWith('Did') ? guess : remedy, name);
  };

  for (const symbol of protocol.symbols) {
    if (!hasType(symbol.initial, symbol.type)) {
      refuse(
        symbol,
        `the first value of \`${symbol.name}\` is not of type ${symbol.type}`,
        'Change one of them.',
      );
    }
  }
  for (const definition of protocol.definitions) {
    checkDefinition(definition);
    if (definition.kind !== 'action') continue;
    for (const each of [...definition.onSuccess, ...definition.onFailure]) requireSymbol(each, each.symbol);
  }
  for (const [part, names] of readers(protocol)) {
    for (const name of names) if (name.startsWith('@')) requireSymbol(part, name);
  }
  checkNode(protocol, protocol.root, undefined);
  checkExtent(protocol.root);
  const embedders = new Set(embeddersOf(protocol).map(({ name }) => name));
  if (embedders.size > 1)
    refuse(protocol, `it uses ${[...embedders].join(' and ')}`, 'Use one embedder in a protocol.');
}

/** Throws `InputError` if the protocol reads a name that is neither built in nor a visible field. */
export function checkVisibility(protocol: Protocol, visible: readonly string[]): void {
  const known = [
    ...BUILT_IN_NAMES,
    ...(protocol.student ? STUDENT_NAMES : []),
    ...visible,
    ...visible.map((field) => `input.${field}`),
  ];
  const isKnown = (name: string) =>
    known.some((field) => name === field || (field !== 'input' && name.startsWith(`${field}.`)));
  for (const [part, names] of readers(protocol)) {
    const hidden = names.find((name) => !name.startsWith('@') && !isKnown(name));
    if (hidden === undefined) continue;
    refuse(
      part,
      `\`${hidden}\` is not something that a protocol can see`,
      `${suggest(hidden, [...BUILT_IN_NAMES, ...visible])} The domain's \`visible\` key shows more fields.`,
      hidden,
    );
  }
}
