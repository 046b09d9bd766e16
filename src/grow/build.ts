import { canonicalJson } from '../core/json.ts';
import type { DomainView } from '../domain/types.ts';
import { type Learned, usedBy } from '../protocol/artefacts.ts';
import type { Action, Definition, Node, Protocol, Vote } from '../protocol/types.ts';

/** The temperature of every draw after the first, which is greedy. */
export const SAMPLING_TEMPERATURE = 0.7;

/** The action as a voter: later draws vary, and an answer that fails a run-time rule casts no ballot. */
export function asVoter(action: Action, domain: DomainView): Action {
  return {
    ...action,
    ...(action.temperature === undefined ? {} : { laterTemperature: SAMPLING_TEMPERATURE }),
    flags: domain.hasChecks ? [...action.flags, { kind: 'check' }] : action.flags,
  };
}

/** Adds a definition to the protocol being built, and gives the node that runs it. */
export interface Parts {
  use(definition: Definition): Node;
  /** Adds a whole protocol, and gives its root. */
  graft(protocol: Protocol): Node;
}

/** Builds a protocol from a tree. Equal definitions are shared, and unequal ones with one name are numbered. */
export function assemble(learned: Learned, buildTree: (parts: Parts) => Node): Protocol {
  const definitions = new Map<string, Definition>();
  const symbols = new Map<string, Protocol['symbols'][number]>([
    ['@answer', { name: '@answer', type: 'any', initial: null }],
  ]);

  function use(definition: Definition): Node {
    const content = canonicalJson({ ...definition, name: '' });
    let added = definitions.get(content);
    if (!added) {
      const taken = new Set([...definitions.values()].map(({ name }) => name));
      let { name } = definition;
      for (let number = 2; taken.has(name); number++) name = `${definition.name}-${number}`;
      added = { ...definition, name };
      definitions.set(content, added);
    }
    return { kind: added.kind, name: added.name };
  }

  function graft(protocol: Protocol): Node {
    for (const symbol of protocol.symbols) if (!symbols.has(symbol.name)) symbols.set(symbol.name, symbol);
    const copy = (node: Node): Node => {
      if ('children' in node) return { ...node, children: node.children.map(copy) };
      const definition = 'name' in node && protocol.definitions.find(({ name }) => name === node.name);
      return definition ? use(definition) : node;
    };
    return copy(protocol.root);
  }

  const root = buildTree({ use, graft });
  const actions = [...definitions.values()].filter((each) => each.kind === 'action');
  return {
    notes: [],
    symbols: [...symbols.values()],
    definitions: [...definitions.values()],
    postconditions: [],
    root,
    ...usedBy(actions, learned),
  };
}

/** Whether a protocol can stand inside another tree unchanged. */
export function isPortable(
  { postconditions, examples, lessons, student }: Protocol,
  learned: Learned,
): boolean {
  return (
    postconditions.length === 0 &&
    examples.every((example, index) => example === learned.examples[index]) &&
    (lessons.length === 0 || lessons === learned.lessons) &&
    (!student || student === learned.student)
  );
}

export function singleCall(learned: Learned, action: Action): Protocol {
  return assemble(learned, ({ use }) => use(action));
}

/** A vote that takes the leader when it ends undecided. */
export function voteNode(voter: Node, rule: Pick<Vote, 'ahead' | 'max'> & Partial<Vote>): Vote {
  return { kind: 'vote', else: 'leader', by: 'answer', children: [voter], ...rule };
}

export function voteOf(learned: Learned, voter: Action, rule: Parameters<typeof voteNode>[1]): Protocol {
  return assemble(learned, ({ use }) => voteNode(use(voter), rule));
}

/** The protocol with each action that asks a model changed, and its tree wrapped. */
export function rebuilt(
  protocol: Protocol,
  change: (action: Action) => Action,
  wrap = (root: Node) => root,
): Protocol {
  const definitions = protocol.definitions.map((each) =>
    each.kind === 'action' && each.task !== undefined ? change(each) : each,
  );
  return { ...protocol, definitions, root: wrap(protocol.root) };
}
