import type { DomainView } from '../../../domain/types.ts';
import { defaultCap } from '../../../engine/requests.ts';
import { worstUsage } from '../../../model/tokens.ts';
import type { ModelRequest, NamedModel } from '../../../model/types.ts';
import type { CallLimit } from '../../move.ts';
import type { SearchPlan } from '../../plan.ts';

export type ProposalKind = 'instruction' | 'tree';

/** The most proposals asked for (instructions: for each model), and how many in a row may bring nothing. */
export const ROUNDS = { instruction: { most: 6, patience: 3 }, tree: { most: 4, patience: 2 } };
export const MOST_CHARACTERS = { instruction: 1500, tree: 4000 };
/** The most training rows on which one protocol is run in search of failures. */
export const MOST_TRAINING_ROWS = 240;
export const MOST_TREE_CALLS = 12;
/** With the reply, a prompt of this size fits a context of 4,096 tokens. */
export const MOST_PROMPT_BYTES = 7000;
/** Leaves a step of a proposed tree room to reason, where the domain's own answers are short. */
const STEP_TOKENS = 512;
/** Room for the 100 words that are asked for, or a tree twice the size of the example. Small models write on to the cap. */
const TERSE_REPLY_TOKENS = { instruction: 160, tree: 320 };
const REPLY_TOKENS = 1024;
/** The pilot's draws are replayed in up to this many orders, and a later step may ask anew in each. */
const REPLAY_ORDERS = 12;

/** The highest output cap that an action of a proposed tree may set. */
export function stepCap(model: NamedModel, domain: DomainView): number {
  return Math.max(STEP_TOKENS, defaultCap(model, domain));
}

/** The output cap of the proposer's own replies. */
export function replyCap(proposer: NamedModel, kind: ProposalKind): number {
  return proposer.terse ? TERSE_REPLY_TOKENS[kind] : Math.max(REPLY_TOKENS, proposer.defaultMaxTokens ?? 0);
}

const filler = (bytes: number) => ({ role: 'user' as const, content: 'x'.repeat(bytes) });

/** A solver's longest request, once proposals may add to its prompt and raise its cap. */
export function widened(request: ModelRequest): ModelRequest {
  return {
    messages: [...request.messages, filler(2 * MOST_CHARACTERS.tree)],
    maxTokens: Math.max(STEP_TOKENS, request.maxTokens),
  };
}

/** The proposer's own calls, and the draws from each model that its proposals of one kind may take. */
export function mostCallsFor(kind: ProposalKind, plan: SearchPlan): CallLimit[] {
  const { proposer, models, maxCalls, sealedCount } = plan;
  if (!proposer) return [];
  const [scoring, training] = [plan.scoring.length, Math.min(MOST_TRAINING_ROWS, plan.training.length)];
  const { lines, draws } = {
    instruction: { lines: models.length, draws: 2 * (scoring + sealedCount) + training },
    tree: {
      lines: 1,
      draws:
        Math.min(MOST_TREE_CALLS, maxCalls) * (REPLAY_ORDERS * scoring + sealedCount) + maxCalls * training,
    },
  }[kind];
  const request = { messages: [filler(MOST_PROMPT_BYTES)], maxTokens: replyCap(proposer, kind) };
  const usage = proposer.worstCase?.(request) ?? worstUsage(request);
  const { most } = ROUNDS[kind];
  return [
    { model: proposer, calls: 2 * lines * most, usage },
    ...models.map((model) => ({ model, calls: most * draws })),
  ];
}
