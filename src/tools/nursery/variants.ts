import { asVoter } from '../../grow/build.ts';
import type { Candidate, Proposal } from '../../grow/candidate.ts';
import { additions } from '../../grow/prompts.ts';
import { essenceOf, fitToSearch } from '../../grow/proposer/tree.ts';
import type { Search } from '../../grow/search.ts';
import { worstCaseCalls } from '../../protocol/bounds.ts';
import { type Action, type Node, nodesOf, type Protocol } from '../../protocol/types.ts';

const VARIANTS_PER_ROUND = 3;
const VOTES = [
  { ahead: 2, max: 3 },
  { ahead: 3, max: 7 },
];

/** The protocol with each action that asks a model changed, and its tree wrapped. */
function rebuilt(
  search: Search,
  protocol: Protocol,
  change: (action: Action) => Action,
  wrap = (root: Node) => root,
): Protocol {
  const definitions = protocol.definitions.map((each) =>
    each.kind === 'action' && each.task !== undefined ? change(each) : each,
  );
  return fitToSearch(search, { ...protocol, definitions, root: wrap(protocol.root) });
}

function edits(search: Search, protocol: Protocol): Pick<Proposal, 'edit' | 'protocol'>[] {
  const { view, models } = search;
  const has = (kind: Node['kind']) => nodesOf(protocol.root).some((node) => node.kind === kind);
  const readsPrompts = models.some(({ ignoresPrompt }) => !ignoresPrompt);
  const prompts = (readsPrompts ? additions(search) : []).map(({ words, change }) => ({
    edit: words,
    protocol: rebuilt(search, protocol, (action) => ({ ...action, ...change })),
  }));
  const votes = (has('vote') ? [] : VOTES).map(({ ahead, max }) => ({
    edit: `a vote of up to ${max}`,
    protocol: rebuilt(
      search,
      protocol,
      (action) => asVoter(action, view),
      (root) => ({ kind: 'vote', ahead, max, else: 'leader', by: 'answer', children: [root] }),
    ),
  }));
  const repairs = (view.hasChecks && readsPrompts && !has('retry') ? [2] : []).map((max) => ({
    edit: `verify and repair, up to ${max} tries`,
    protocol: rebuilt(
      search,
      protocol,
      (action) => ({ ...action, flags: [...action.flags, { kind: 'check' }] }),
      (root) => ({ kind: 'retry', max, critique: true, children: [root] }),
    ),
  }));
  // Each kind of edit gets a turn in the first round.
  const kinds = [prompts, votes, repairs];
  return [...kinds.flatMap((kind) => kind.slice(0, 1)), ...kinds.flatMap((kind) => kind.slice(1))];
}

/** A few edits of a protocol of any shape, which the search has not tried. */
export function variantsOf(search: Search, parent: Candidate): Proposal[] {
  const tried = new Set(search.candidates.map(({ protocol }) => essenceOf(protocol)));
  return edits(search, parent.protocol)
    .filter(({ protocol }) => !tried.has(essenceOf(protocol)) && worstCaseCalls(protocol) <= search.maxCalls)
    .slice(0, VARIANTS_PER_ROUND)
    .map((variant) => ({ ...variant, parent }));
}
