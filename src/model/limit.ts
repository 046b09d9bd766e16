import { ProviderError } from '../core/errors.ts';
import type { Model } from './types.ts';
import { WaitingLine } from './waiting.ts';

const OVERLOAD_STATUSES: readonly (number | undefined)[] = [429, 503, 529];
/** Keeps recovery from a deep cut to about four successes a slot. */
const LEAST_GROWTH = 0.25;

/**
 * Keeps at most `max` calls in flight and serves the rest in order of arrival. The limit halves when the
 * service says that it is overloaded, and grows back as calls succeed.
 */
export function withConcurrency(model: Model, max: number): Model {
  const line = new WaitingLine<true>();
  let limit = max;
  let inFlight = 0;
  let cuts = 0;

  function takeSlot(): true | undefined {
    if (inFlight > 0 && inFlight + 1 > limit) return undefined;
    inFlight++;
    return true;
  }

  return async (request, context) => {
    if (!(line.empty && takeSlot())) await line.join(takeSlot, context?.signal);
    const cutsAtStart = cuts;
    try {
      const reply = await model(request, context);
      if (limit < max) limit = Math.min(max, limit + Math.max(1 / limit, LEAST_GROWTH));
      return reply;
    } catch (error) {
      // Calls that were in flight together report the same overload, so only the first of them cuts.
      if (
        cuts === cutsAtStart &&
        error instanceof ProviderError &&
        OVERLOAD_STATUSES.includes(error.status)
      ) {
        limit = Math.max(1, Math.min(limit, inFlight) / 2);
        cuts++;
      }
      throw error;
    } finally {
      inFlight--;
      line.advance();
    }
  };
}
