import type { JsonObject } from '../core/json.ts';
import { THINKING_TOKENS } from './dialect.ts';
import type { ModelRequest } from './types.ts';

/**
 * The ways to set Claude's thinking, as fields of a request. Newer models take an effort, and some cannot stop.
 * Older ones take a number of tokens: at least 1,024, and here at most half the cap, to leave room to answer.
 */
export function claudeThinking({ reasoning = 'none', maxTokens }: ModelRequest): JsonObject[] {
  if (reasoning === 'none') return [{ thinking: { type: 'disabled' } }, { output_config: { effort: 'low' } }];
  const tokens = Math.max(
    THINKING_TOKENS.low,
    Math.min(THINKING_TOKENS[reasoning], Math.floor(maxTokens / 2)),
  );
  return [
    { thinking: { type: 'adaptive' }, output_config: { effort: reasoning } },
    ...(tokens < maxTokens ? [{ thinking: { type: 'enabled', budget_tokens: tokens } }] : []),
  ];
}
