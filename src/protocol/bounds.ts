import {
  type Action,
  actionsOf,
  type Best,
  childrenOf,
  type EmbedderName,
  type Node,
  type Protocol,
} from './types.ts';

/** One model call, as far as it can be known before the protocol runs. */
export type CallSite = { action: Action; probe: boolean } | { judge: Best };

/** `undefined` stands for the default model. */
export const modelNameAt = (site: CallSite): string | undefined =>
  'judge' in site ? site.judge.judge : site.action.model;

/** The most times that one run of a node runs its child at `index`. */
function turnsOf(node: Node, index: number): number {
  if (node.kind !== 'vote' && node.kind !== 'best') return 'max' in node ? node.max : 1;
  const turns = node.kind === 'vote' ? node.max : node.of;
  return Math.max(0, Math.ceil((turns - index) / node.children.length));
}

/** The most steps that a subtree can take, and the most branches that it can have open at once. */
export function extentOf(node: Node): { steps: number; branches: number } {
  const forks = ['parallel', 'vote', 'poll', 'best'].includes(node.kind);
  let [steps, sideBySide, widest] = [1, 0, 1];
  childrenOf(node).forEach((child, index) => {
    const turns = turnsOf(node, index);
    if (turns === 0) return;
    const below = extentOf(child);
    steps += turns * below.steps;
    sideBySide += turns * below.branches;
    widest = Math.max(widest, below.branches);
  });
  return { steps, branches: forks ? sideBySide : widest };
}

/** The most calls that a subtree can make, summed by the group that `groupOf` gives each call. */
export function callBounds<Group>(
  protocol: Protocol,
  node: Node,
  groupOf: (site: CallSite) => Group,
): Map<Group, number> {
  const bounds = new Map<Group, number>();
  const add = (site: CallSite, times: number) => {
    const group = groupOf(site);
    bounds.set(group, (bounds.get(group) ?? 0) + times);
  };
  const visit = (current: Node, times: number): void => {
    if (current.kind === 'action') {
      const action = protocol.definitions.find(({ name }) => name === current.name);
      if (action?.kind !== 'action' || action.task === undefined) return;
      add({ action, probe: false }, times);
      if (action.confidence && action.confidence !== 'logprob') add({ action, probe: true }, times);
    }
    for (const [index, child] of childrenOf(current).entries()) visit(child, times * turnsOf(current, index));
    if (current.kind === 'best' && current.by !== 'confidence') {
      add({ judge: current }, times * (current.by === 'ranking' ? 1 : 2 * (current.of - 1)));
    }
  };
  visit(node, 1);
  return bounds;
}

/** The most model calls that one answer can take. Retries of a failed call come on top. */
export function worstCaseCalls(protocol: Protocol): number {
  return callBounds(protocol, protocol.root, () => 'all').get('all') ?? 0;
}

/** The models that a protocol can call. `undefined` stands for the default one. */
export function modelsOf(protocol: Protocol): (string | undefined)[] {
  return [...callBounds(protocol, protocol.root, modelNameAt).keys()];
}

/** Every mention of an embedder, by the student or by an action. A checked protocol names only one. */
export function embeddersOf(protocol: Protocol): EmbedderName[] {
  return [protocol.student?.classifier, ...actionsOf(protocol)].flatMap((part) => part?.embedder ?? []);
}
