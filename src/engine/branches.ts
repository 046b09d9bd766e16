import { ProviderError, VerifierError } from '../core/errors.ts';
import { Lane } from './lane.ts';
import { ABSTENTION, type Runner, State } from './state.ts';

/** A subtree that can run beside others. */
export interface Branch {
  run: Runner;
  /** The most calls of each kind that it can make. */
  bounds: ReadonlyMap<string, number>;
  /** Whether it makes at most one call, as its first act. */
  immediate: boolean;
}

export interface Finished {
  state: State;
  succeeded: boolean;
}

/** An error that ends more than this one answer. */
const endsTheRun = (error: unknown) =>
  error !== undefined &&
  error !== ABSTENTION &&
  !(error instanceof ProviderError || error instanceof VerifierError);

/**
 * Runs branches side by side on their own copies of the state, with the result of running them in order.
 * It waits for all of them even if one throws, so that every paid draw is stored.
 */
export async function runBranches(parent: State, branches: readonly Branch[]): Promise<Finished[]> {
  const needsLanes =
    branches.length > 1 && (parent.lane !== undefined || branches.some((each) => !each.immediate));
  let previous: Lane | undefined;
  const errors: unknown[] = [];
  const finished = await Promise.all(
    branches.map(async ({ run, bounds }, index) => {
      const lane = needsLanes ? new Lane(bounds, previous, parent.lane) : undefined;
      previous = lane;
      const state = new State(parent.run, parent, lane);
      try {
        return { state, succeeded: await run(state) };
      } catch (error) {
        errors[index] = error;
        return { state, succeeded: false };
      } finally {
        lane?.close();
      }
    }),
  );
  let slowest = 0;
  for (const { state } of finished) {
    slowest = Math.max(slowest, state.ms);
    parent.asked |= state.asked;
    for (const step of state.steps) parent.steps.push(step);
  }
  parent.ms += slowest;
  if (errors.length > 0) throw errors.find(endsTheRun) ?? errors.find((error) => error !== undefined);
  return finished;
}
