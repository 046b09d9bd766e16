import { messageOf } from '../core/errors.ts';
import { callBounds } from '../protocol/bounds.ts';
import { labelOf } from '../protocol/print.ts';
import { actionsOf, childrenOf, type Node, nodesOf, type Protocol } from '../protocol/types.ts';
import { compileAction } from './action.ts';
import { compileBest } from './best.ts';
import { kindOfCall, modelAt } from './calls.ts';
import { check, condition, inOrder, loop, optional, parallel, retry } from './control.ts';
import { fallback } from './fallback.ts';
import { withStepSpan } from './spans.ts';
import { ABSTENTION, type Runner } from './state.ts';
import type { Environment, Step } from './types.ts';
import { compilePoll, compileVote, type PollPart, type Voter } from './vote.ts';

function traced(node: Node, id: number, runner: Runner): Runner {
  const label = labelOf(node);
  return async (state) => {
    const step: Step = { node: id, label, depth: state.depth++, status: 'fault' };
    state.steps.push(step);
    try {
      step.status = (await runner(state, step)) ? 'success' : 'failure';
      if (step.status === 'failure' && state.failure)
        step.note ??= state.failure.advice ?? state.failure.reason;
      return step.status === 'success';
    } catch (error) {
      if (error === ABSTENTION) step.status = 'abstained';
      else step.note = messageOf(error);
      throw error;
    } finally {
      state.depth--;
    }
  };
}

/** A node with its index in tree order. Grown trees may hold one node object in several places. */
interface Placed {
  node: Node;
  id: number;
}

function placedChildren({ node, id }: Placed): Placed[] {
  let next = id + 1;
  return childrenOf(node).map((child) => {
    const placed = { node: child, id: next };
    next += nodesOf(child).length;
    return placed;
  });
}

/** Turns the tree into nested functions. All that can be decided before a run is decided here. */
export function compileTree(protocol: Protocol, environment: Environment): Runner {
  const leaves = new Map<string, Runner>();
  const tracing =
    ({ node, id }: Placed) =>
    (runner: Runner) => {
      const inner = environment.spans ? withStepSpan(node, id, runner) : runner;
      return environment.trace ? traced(node, id, inner) : inner;
    };
  const compile = (placed: Placed): Runner => tracing(placed)(compileNode(placed));

  function leaf(name: string): Runner {
    const definition = protocol.definitions.find((each) => each.name === name);
    if (!definition) throw new Error(`\`${name}\` is not defined; the protocol was not checked.`);
    const runner =
      leaves.get(name) ??
      (definition.kind === 'action'
        ? compileAction(definition, protocol, environment)
        : definition.kind === 'check'
          ? check(definition)
          : condition(definition));
    leaves.set(name, runner);
    return runner;
  }

  function voter(placed: Placed): Voter {
    const actions = actionsOf(protocol, placed.node);
    const weights = actions.map(({ weight = '1' }) =>
      Number.isNaN(Number(weight)) ? Infinity : Number(weight),
    );
    return {
      run: compile(placed),
      bounds: callBounds(protocol, placed.node, (site) => kindOfCall(site, modelAt(site, environment))),
      immediate: placed.node.kind === 'action' && !actions[0]?.confidence,
      weight: Math.max(0, ...weights),
    };
  }

  /** Ballots with no stopping rule between them are drawn side by side. */
  function partsOf(poll: Placed): PollPart[] {
    const parts: PollPart[] = [];
    for (const placed of placedChildren(poll)) {
      const { node } = placed;
      const previous = parts.at(-1);
      if (node.kind === 'settle') parts.push({ kind: 'settle', when: node.when, traced: tracing(placed) });
      else if (node.kind === 'vote') {
        parts.push({
          kind: 'vote',
          vote: node,
          voters: placedChildren(placed).map(voter),
          traced: tracing(placed),
        });
      } else if (previous?.kind === 'ballots') previous.voters.push(voter(placed));
      else parts.push({ kind: 'ballots', voters: [voter(placed)] });
    }
    return parts;
  }

  function compileNode(placed: Placed): Runner {
    const { node } = placed;
    const sequence = () => inOrder(placedChildren(placed).map(compile), false);
    const voters = () => placedChildren(placed).map(voter);
    switch (node.kind) {
      case 'action':
      case 'condition':
      case 'check':
        return leaf(node.name);
      case 'sequence':
        return sequence();
      case 'selector':
        return inOrder(placedChildren(placed).map(compile), true);
      case 'optional':
        return optional(sequence());
      case 'parallel':
        return parallel(voters(), node.need ?? node.children.length);
      case 'retry':
        return retry(sequence(), node.max, node.critique);
      case 'loop':
        return loop(sequence(), node.max, node.until);
      case 'vote':
        return compileVote(node, voters());
      case 'poll':
        return compilePoll(partsOf(placed));
      case 'best':
        return compileBest(node, voters(), environment);
      case 'fallback':
        return fallback(node, placedChildren(placed).map(compile), environment);
      case 'abstain':
        return () => Promise.reject(ABSTENTION);
      case 'settle':
        throw new Error('`settle` stands outside a poll; the protocol was not checked.');
    }
  }

  return compile({ node: protocol.root, id: 0 });
}
