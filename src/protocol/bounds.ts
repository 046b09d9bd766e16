import type { Action, Best, Node, Protocol } from './types.ts';

/** One model call, as far as it can be known before the protocol runs. */
export type CallSite = { action: Action; probe: boolean } | { judge: Best };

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
    } else if (current.kind === 'vote' || current.kind === 'best') {
      const turns = current.kind === 'vote' ? current.max : current.of;
      const { length } = current.children;
      current.children.forEach((child, index) => {
        visit(child, times * Math.max(0, Math.ceil((turns - index) / length)));
      });
      if (current.kind === 'best' && current.by !== 'confidence') {
        add({ judge: current }, times * (current.by === 'ranking' ? 1 : 2 * (turns - 1)));
      }
    } else if ('children' in current) {
      for (const child of current.children) visit(child, times * ('max' in current ? current.max : 1));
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
  return [
    ...callBounds(protocol, protocol.root, (site) =>
      'judge' in site ? site.judge.judge : site.action.model,
    ).keys(),
  ];
}
