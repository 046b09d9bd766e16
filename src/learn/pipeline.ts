import { EspalierError, InputError, ProviderError, VerifierError } from '../core/errors.ts';
import type { MaybePromise } from '../core/json.ts';
import { defineDomain } from '../domain/define.ts';
import { compileProtocol } from '../engine/program.ts';
import type { HostTool } from '../engine/types.ts';
import { parseProtocol } from '../protocol/parse.ts';

/** The tree that each item goes through. */
export const FLEX_SPEC = `# A scheduler runs this tree once for each item, and sets @complete for the last.

─── SYMBOLS ───
@itemIndex : number = 0
@complete : boolean = false

─── ACTIONS ───
# An agent may call flex_read, flex_retrieve and flex_search.
retrieve (action):
  tool flex_retrieve

# An agent may call flex_read, flex_explore and flex_search.
explore (action):
  tool flex_explore

# An agent may call flex_read and flex_score.
score (action):
  tool flex_score

# An agent may call flex_read and flex_update.
update (action):
  tool flex_update
  on success: @itemIndex = @itemIndex + 1

─── POSTCONDITIONS ───
@complete == true

─── TREE ───
root = sequence {
  action retrieve
  action explore
  action score
  action update
}
`;

export const STAGES = ['retrieve', 'explore', 'score', 'update'] as const;
export type Stage = (typeof STAGES)[number];

export type Stages<Item> = Record<Stage, (item: Item, signal: AbortSignal | undefined) => MaybePromise<void>>;

function noModel(): never {
  throw new InputError('spec', 'an action asks a model', 'Give each action a `tool` line, and no `task`.');
}

/**
 * Returns a function that takes the item at an index through the tree, and rejects with what a stage throws.
 * Throws `InputError` if `spec` is no valid tree of these stages.
 */
export function createPipeline<Item>(
  items: readonly Item[],
  stages: Stages<Item>,
  spec = FLEX_SPEC,
): (itemIndex: number, signal: AbortSignal | undefined) => Promise<void> {
  const tools = new Map(
    STAGES.map((stage): [string, HostTool] => [
      `flex_${stage}`,
      async ({ fields, signal }) => {
        await stages[stage](items[Number(fields.item)] as Item, signal);
        return stage;
      },
    ]),
  );
  const domain = defineDomain({ name: 'flex', taskTemplate: '{{item}}' });
  const program = compileProtocol(parseProtocol(spec, 'spec'), {
    domain,
    model: noModel,
    tools,
    trace: true,
  });

  return async (itemIndex, signal) => {
    const complete = itemIndex === items.length - 1;
    const task = { key: `${itemIndex}`, fields: { item: itemIndex } };
    const { outcome, reason = '', steps } = await program(task, { signal, symbols: { itemIndex, complete } });
    if (outcome === 'provider_error') throw new ProviderError(reason, { retryable: false });
    if (outcome === 'verifier_error') throw new VerifierError(reason);
    // Postconditions are owed by the whole run, so only its last item answers for them.
    if (complete ? outcome !== 'answered' : steps[0]?.status !== 'success') throw new EspalierError(reason);
  };
}
