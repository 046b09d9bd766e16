import { own } from '../../src/core/json.ts';
import type { ChatBody } from './chat-server.ts';

export const RATES = { input: 1, output: 4, cachedInput: 0.1, cacheWrite: 1.25 };

/** A token is a word, so that an estimate from bytes is not exact. */
const tokensOf = (text: string) => text.match(/\S+/g) ?? [];

function blocksOf(body: ChatBody): { text: string; isMarked: boolean }[] {
  return [body.system ?? [], ...body.messages.map(({ content }) => content)].flat().map((block: unknown) => ({
    text: String(own(block, 'text') ?? block),
    isMarked: Boolean(own(block, 'cache_control') ?? own(block, 'prompt_cache_breakpoint')),
  }));
}

/**
 * A service with a prompt cache from 1,024 tokens, which keeps its own bill. `automatic` is OpenAI's up to GPT-5.5:
 * any prefix, in blocks of 128, with free writes. `breakpoints` is GPT-5.6's: marked prefixes and, unless told not to,
 * the whole prompt, with dear writes. `anthropic` caches only marked prefixes.
 */
export function cachingService(
  kind: 'automatic' | 'breakpoints' | 'anthropic',
  answer: (prompt: string, body: ChatBody) => string,
) {
  const cache = new Set<string>();
  const bill = { usd: 0, writes: 0 };

  function endsOf(body: ChatBody, total: number): number[] {
    if (kind === 'automatic')
      return Array.from({ length: Math.floor(total / 128) }, (_, at) => (at + 1) * 128);
    let end = 0;
    const marked = blocksOf(body).flatMap(({ text, isMarked }) => {
      end += tokensOf(text).length;
      return isMarked ? [end] : [];
    });
    return kind === 'breakpoints' && own(body.prompt_cache_options, 'mode') !== 'explicit'
      ? [...marked, total]
      : marked;
  }

  function handler(body: ChatBody) {
    const prompt = blocksOf(body)
      .map(({ text }) => text)
      .join('\n');
    const tokens = tokensOf(prompt);
    const ends = endsOf(body, tokens.length).filter((end) => end >= 1024);
    const keyOf = (end: number) => tokens.slice(0, end).join(' ');
    const read = ends.findLast((end) => cache.has(keyOf(end))) ?? 0;
    const written = kind === 'automatic' ? 0 : (ends.at(-1) ?? 0) - read;
    for (const end of ends) cache.add(keyOf(end));
    const plain = tokens.length - read - written;
    bill.usd +=
      (plain * RATES.input + read * RATES.cachedInput + written * RATES.cacheWrite + RATES.output) / 1e6;
    bill.writes += Number(written > 0);
    const text = answer(prompt, body);
    if (kind === 'anthropic') {
      const usage = {
        input_tokens: plain,
        output_tokens: 1,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: written,
      };
      return { json: { type: 'message', content: [{ type: 'text', text }], stop_reason: 'end_turn', usage } };
    }
    const details = { cached_tokens: read, cache_write_tokens: written };
    return {
      text,
      usage: { prompt_tokens: tokens.length, completion_tokens: 1, prompt_tokens_details: details },
    };
  }

  return { handler, bill };
}
