import { StoppedError } from '../core/errors.ts';
import { TimedOut } from './faults.ts';
import type { Model, NamedModel } from './types.ts';

const MISSES_IN_AN_OUTAGE = 5;
const REST_MS = 5000;

/**
 * Spares answers the wait for a model that has stopped replying. Once several have waited in vain, calls that have a
 * fallback fail at once, and one answer at intervals tries the model. The calls of one answer share their signal.
 */
export function withBreaker(model: NamedModel): NamedModel {
  const misses = new Set<AbortSignal | undefined>();
  let replies = 0;
  let rest: { until: number; trial?: AbortSignal } = { until: 0 };

  const call: Model = async (request, context) => {
    const signal = context?.signal;
    if (context?.hasFallback && misses.size >= MISSES_IN_AN_OUTAGE && signal !== rest.trial) {
      if (performance.now() < rest.until) throw new StoppedError('outage', `${model.name} is down.`);
      rest = { until: performance.now() + REST_MS, trial: signal };
    }
    const repliesAtStart = replies;
    try {
      const reply = await model.call(request, context);
      replies++;
      misses.clear();
      return reply;
    } catch (error) {
      // A model that has answered another call meanwhile is only slow on this one.
      if (error instanceof TimedOut && replies === repliesAtStart && misses.size < MISSES_IN_AN_OUTAGE) {
        misses.add(signal);
        rest = { until: performance.now() + REST_MS };
      }
      throw error;
    }
  };
  return { ...model, call };
}
