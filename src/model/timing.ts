import { InputError } from '../core/errors.ts';
import { settingName } from '../core/settings.ts';
import type { NamedModel, Reply } from './types.ts';

/** The caller has waited through failed attempts and time-outs too, so a reply's time includes them. */
export const delayed = (reply: Reply, lostMs: number): Reply =>
  reply.ms === undefined ? reply : { ...reply, ms: reply.ms + lostMs };

/** A model whose every reply says how long it took. Its draws are filed apart from those that may not. */
export function withTiming(model: NamedModel): NamedModel {
  if (model.source === 'recorded') {
    const remedy = 'Name a live model, or leave this claim out.';
    throw new InputError(
      settingName('--latency-p95'),
      `${model.name} replays samples, which take no time`,
      remedy,
    );
  }
  return {
    ...model,
    identity: `${model.identity ?? model.name}, timed`,
    async call(request, context) {
      const start = performance.now();
      const reply = await model.call(request, context);
      return { ...reply, ms: reply.ms ?? performance.now() - start };
    },
  };
}
