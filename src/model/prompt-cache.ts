import { fingerprint } from '../core/json.ts';
import type { Model, ModelRequest, Reply, Usage } from './types.ts';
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
  const own = (inputTokens * Buffer.byteLength(text.slice(shared))) / bytes;
  return { estimate: inputTokens - own, most: inputTokens - own * (1 - ESTIMATE_ERROR) };
}

const touchedBy = ({ cachedTokens = 0, cacheWriteTokens = 0 }: Usage) => cachedTokens + cacheWriteTokens;

/**
 * The usage that a new row would have in steady production, where the first `shared` characters are cached if the
 * service caches them at all, and nothing after them is.
 */
export function steadyUsage(request: ModelRequest, shared: number, usage: Usage): Usage {
  const touched = touchedBy(usage);
  if (touched === 0) return usage;
  const { estimate, most } = sharedTokens(request, shared, usage);
  const { least, block } = COARSE_CACHE;
  const assumed = estimate < least ? 0 : Math.floor(estimate / block) * block;
  const cachedTokens = Math.min(touched, usage.steadyCachedTokens ?? (touched <= most ? touched : assumed));
  // A service that charges to cache a row's own text will do so for every new row.
  return { ...usage, cachedTokens, cacheWriteTokens: usage.cacheWriteTokens ? touched - cachedTokens : 0 };
}

interface Prefix {
  line: WaitingLine<true>;
  status: 'cold' | 'warming' | 'warm';
  /** The most that the cache has held of a prompt that was new to it. */
  cachedTokens?: number;
}

/**
 * Sends the first call with a long shared prefix alone, so that those behind it find the prefix cached. It also notes
 * on the reply to a repeated prompt how much of it would have been cached had it been new.
 */
export function withWarmCache(model: Model): Model {
  const prefixes = new Map<string, Prefix>();
  const sent = new Set<string>();

  function noted(
    reply: Reply,
    prefix: Prefix,
    request: ModelRequest,
    shared: number,
    isRepeat: boolean,
  ): Reply {
    const { usage } = reply;
    if (!usage) return reply;
    if (!isRepeat && touchedBy(usage) <= sharedTokens(request, shared, usage).most) {
      prefix.cachedTokens = Math.max(prefix.cachedTokens ?? 0, touchedBy(usage));
      return reply;
    }
    const steadyCachedTokens = prefix.cachedTokens;
    const isKnown = touchedBy(usage) > 0 && steadyCachedTokens !== undefined;
    return isKnown ? { ...reply, usage: { ...usage, steadyCachedTokens } } : reply;
  }

  return async (request, context) => {
    const shared = context?.shared ?? 0;
    const text = textOf(request);
    if (Buffer.byteLength(text.slice(0, shared)) < LEAST_CACHED_BYTES) return model(request, context);
    const key = fingerprint([text.slice(0, shared), request.schema, request.reasoning]);
    const prefix = prefixes.get(key) ?? { line: new WaitingLine<true>(), status: 'cold' };
    prefixes.set(key, prefix);
    const enter = () => {
      if (prefix.status === 'warming') return undefined;
      if (prefix.status === 'cold') prefix.status = 'warming';
      return true;
    };
    if (!enter()) await prefix.line.join(enter, context?.signal);
    const whole = fingerprint([key, text.slice(shared)]);
    const isRepeat = sent.has(whole);
    if (sent.size >= MOST_REMEMBERED) sent.clear();
    sent.add(whole);
    try {
      return noted(await model(request, context), prefix, request, shared, isRepeat);
    } finally {
      // Also after a failure, or a service that is down would be waited for one call at a time.
      prefix.status = 'warm';
      prefix.line.advance();
    }
  };
}
