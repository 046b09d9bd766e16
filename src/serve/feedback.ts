import { setTimeout as sleep } from 'node:timers/promises';
import { excerpt } from '../core/format.ts';
import { asText, type JsonObject } from '../core/json.ts';
import { ApiError } from './api-error.ts';
import type { Catalog } from './catalog.ts';
import { invalid } from './request.ts';

const MEMORY_TIMEOUT_MS = 10_000;

async function keepFeedback(catalog: Catalog, id: string, text: string): Promise<void> {
  const learning = [...catalog.values()].flatMap(({ domain, watch }) =>
    watch?.learns ? { domain, watch } : [],
  );
  if (learning.length === 0)
    throw invalid(undefined, 'This server takes no feedback. Start it with --learn.');
  const found = await Promise.any(
    learning.map(async (served) => ({ ...served, request: (await served.watch.request(id)) ?? refuse(id) })),
  ).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
  const { domain, watch, request } = found;
  const answer = domain.read(text);
  const verdict = await domain.grade(
    answer,
    domain.teacher?.withKey(request.fields, answer) ?? request.fields,
  );
  if (!verdict.passed)
    throw invalid('answer', `This cannot be a right answer. ${verdict.message ?? ''}`.trim());
  await watch.keep({ ...request, kind: 'feedback', at: Date.now(), key: answer.text, test: undefined });
}

function refuse(id: string): never {
  const message = `No reply with the id \`${excerpt(id)}\` is kept. It may be older than --max-rows or --max-days allow.`;
  throw new ApiError('reply_not_found', message, { param: 'id' });
}

/** Keeps the right answer to an earlier reply, to learn from. Throws `ApiError` unless it was stored. */
export async function takeFeedback(catalog: Catalog, { id, answer }: JsonObject): Promise<JsonObject> {
  if (typeof id !== 'string') throw invalid('id', '`id` must be the id of a reply.');
  const text = asText(answer ?? '');
  if (text.trim() === '') throw invalid('answer', '`answer` must be the right answer.');
  const isLate = await Promise.race([
    keepFeedback(catalog, id, text),
    sleep(MEMORY_TIMEOUT_MS, true, { ref: false }),
  ]);
  if (isLate)
    throw new ApiError('provider_unavailable', 'Feedback cannot be stored now.', { retryAfterSeconds: 5 });
  return { id, object: 'feedback' };
}
