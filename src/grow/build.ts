import { canonicalJson } from '../core/json.ts';
import type { DomainView } from '../domain/types.ts';
import { defaultCap } from '../engine/requests.ts';
import type { NamedModel } from '../model/types.ts';
import type { Action, Definition, Node, Protocol } from '../protocol/types.ts';

/** The temperature of every draw after the first, which is greedy. */
export const SAMPLING_TEMPERATURE = 0.7;

/** What a protocol carries besides its tree. All candidates of a search share it. */
export type Experience = Pick<Protocol, 'examples' | 'lessons'>;

function actionName(modelName: string): string {
  const tail =
    modelName
      .replace(/^[\w-]+:/, '')
      .split(/[\\/]/)
      .at(-1) ?? '';
  const slug = tail
    .replace(/\.(jsonl|gguf)$/, '')
    .toLowerCase()
    .replace(/\W+/g, '-')
    .slice(0, 40)
    .replace(/^-|-$/g, '');
  return /^[a-z_]/.test(slug) ? slug : `model-${slug}`;
}

/** One greedy call with the domain's own prompt. */
export function plainAction(model: NamedModel, domain: DomainView): Action {
  return {
    kind: 'action',
    name: actionName(model.name),
    task: '{{task}}',
    model: model.name,
    ...(model.ignoresPrompt ? {} : { temperature: 0 }),
    maxTokens: defaultCap(model, domain),
    flags: [],
    onSuccess: [{ symbol: '@answer', expression: 'result' }],
    onFailure: [],
  };
}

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
export function assemble(experience: Experience, buildTree: (parts: Parts) => Node): Protocol {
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
  const mostExamples = Math.max(
    0,
    ...actions.map(({ examples }) => (examples?.pick === 'nearest' ? Infinity : (examples?.count ?? 0))),
  );
  return {
    notes: [],
    symbols: [...symbols.values()],
    definitions: [...definitions.values()],
    postconditions: [],
    root,
    examples: mostExamples === Infinity ? experience.examples : experience.examples.slice(0, mostExamples),
    lessons: actions.some(({ lessons }) => lessons) ? experience.lessons : [],
  };
}

export function singleCall(experience: Experience, action: Action): Protocol {
  return assemble(experience, ({ use }) => use(action));
}
