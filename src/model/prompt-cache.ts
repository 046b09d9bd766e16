import { setImmediate as nextTurn } from 'node:timers/promises';
import { fingerprint } from '../core/json.ts';
import type { CallContext, Model, ModelRequest, Reply, Usage } from './types.ts';
import { WaitingLine } from './waiting.ts';

/** No service that must be asked caches fewer than 512 tokens. */
const LEAST_CACHED_BYTES = 1500;
/** OpenAI's cache, which is the coarsest of the common ones, holds whole blocks from a least length. */
const COARSE_CACHE = { least: 1024, block: 128 };
/** How far the tokens of a row's own text may fall short of their estimate. Under half, so that a doubled prompt shows. */
const ESTIMATE_ERROR = 0.45;
const MOST_REMEMBERED = 100_000;

const textOf = ({ messages }: ModelRequest): string => messages.map(({ content }) => content).join('');

/** How many characters to mark for the cache. A short prompt is sent as it is. */
export function cacheMarkFor(request: ModelRequest, shared: number | undefined): number | undefined {
  const text = textOf(request);
  if (shared === undefined || Buffer.byteLength(text) < LEAST_CACHED_BYTES) return undefined;
  return Buffer.byteLength(text.slice(0, shared)) < LEAST_CACHED_BYTES ? 0 : shared;
}

/** The input tokens that every row shares: an estimate from their share of the bytes, and the most they can be. */
function sharedTokens(request: ModelRequest, shared: number, { inputTokens }: Usage) {
  const text = textOf(request);
  const bytes = Buffer.byteLength(text + JSON.stringify(request.schema ?? ''));
  const ownBytes = Buffer.byteLength(text.slice(shared));
  // No token is shorter than a byte. More come from a prompt that the service adds, which every row shares.
  const own = ownBytes * Math.min(1, inputTokens / bytes);
  return { estimate: inputTokens - own, most: inputTokens - own * (1 - ESTIMATE_ERROR) };
}

const touchedBy = ({ cachedTokens = 0, cacheWriteTokens = 0 }: Usage) => cachedTokens + cacheWriteTokens;

/**
 * The usage that a new row would have in steady production, where the first `shared` characters are cached if the
 * service caches them at all, and nothing after them is.
 */
export function steadyUsage(request: ModelRequest, shared: number, usage: Usage): Usage {
  const touched = touchedBy(usage);
  if (touched === 0)
    return usage.steadyCachedTokens ? { ...usage, cachedTokens: usage.steadyCachedTokens } : usage;
  const { estimate, most } = sharedTokens(request, shared, usage);
  const { least, block } = COARSE_CACHE;
  const shown = usage.steadyCachedTokens ?? (touched <= most ? touched : undefined);
  // A cache that has held less than the least length has none.
  const assumed = estimate < least && touched >= least ? 0 : Math.floor(estimate / block) * block;
  const cachedTokens = Math.min(touched, shown ?? assumed);
  return {
    ...usage,
    cachedTokens,
    // A service that charges to cache a row's own text will do so for every new row.
    cacheWriteTokens: usage.cacheWriteTokens ? touched - cachedTokens : 0,
    ...(shown === undefined && shared >= LEAST_CACHED_BYTES && { estimated: true }),
  };
}

interface Prefix {
  line: WaitingLine<true>;
  status: 'cold' | 'warming' | 'warm';
  /** The most that the cache has held of a prompt that was new to it. */
  cachedTokens?: number;
  second?: Promise<Reply>;
}

const withSteady = (reply: Reply, steadyCachedTokens: number | undefined): Reply =>
  reply.usage && steadyCachedTokens !== undefined
    ? { ...reply, usage: { ...reply.usage, steadyCachedTokens } }
    : reply;

/**
 * Sends the first call with a long shared prefix alone, so that those behind it find the prefix cached. On the reply to
 * that call, and to a repeated prompt, it notes how much of a new prompt is cached.
 */
export function withWarmCache(model: Model): Model {
  const prefixes = new Map<string, Prefix>();
  const sent = new Set<string>();

  function isRepeat(prompt: string): boolean {
    if (sent.size >= MOST_REMEMBERED) sent.clear();
    return sent.size === sent.add(prompt).size;
  }

  async function observed(
    prefix: Prefix,
    request: ModelRequest,
    context: CallContext,
    wasSent: boolean,
  ): Promise<Reply> {
    const reply = await model(request, context);
    const { usage } = reply;
    if (!usage) return reply;
    const touched = touchedBy(usage);
    if (wasSent || touched > sharedTokens(request, context.shared ?? 0, usage).most)
      return touched > 0 ? withSteady(reply, prefix.cachedTokens) : reply;
    prefix.cachedTokens = Math.max(prefix.cachedTokens ?? 0, touched);
    return reply;
  }

  return async (request, context = {}) => {
    const { shared = 0, signal } = context;
    const text = textOf(request);
    if (Buffer.byteLength(text.slice(0, shared)) < LEAST_CACHED_BYTES) return model(request, context);
    const key = fingerprint([text.slice(0, shared), request.schema, request.reasoning]);
    const prefix = prefixes.get(key) ?? { line: new WaitingLine<true>(), status: 'cold' };
    prefixes.set(key, prefix);
    const isFirst = prefix.status === 'cold';
    const send = () => observed(prefix, request, context, isRepeat(fingerprint([key, text.slice(shared)])));
    if (!isFirst) {
      if (prefix.status === 'warming')
        await prefix.line.join(() => prefix.status === 'warm' || undefined, signal);
      const replying = send();
      prefix.second ??= replying;
      return replying;
    }
    prefix.status = 'warming';
    const reply = await send().finally(() => {
      // Also after a failure, or a service that is down would be waited for one call at a time.
      prefix.status = 'warm';
      prefix.line.advance();
    });
    if (!reply.usage || touchedBy(reply.usage) > 0) return reply;
    // It found nothing cached. A call that was waiting behind it shows what every later row will find.
    await nextTurn();
    await prefix.second?.catch(() => {});
    return withSteady(reply, prefix.cachedTokens || undefined);
  };
}
