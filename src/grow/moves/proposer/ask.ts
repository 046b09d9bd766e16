import { InputError, ProviderError } from '../../../core/errors.ts';
import { stripReasoning } from '../../../core/reasoning.ts';
import type { NamedModel } from '../../../model/types.ts';
import { SAMPLING_TEMPERATURE } from '../../build.ts';

/** A reply's text, or why it is of no use. */
type Said = { text: string; problem?: undefined } | { text: ''; problem: string };

export type Ask = (prompt: string, maxTokens: number) => Promise<Said>;

/** Asks a session's model. A prompt that comes again gets the next draw, so that a rerun replays them in order. */
export function askerOf(model: NamedModel, signal: AbortSignal | undefined): Ask {
  const uses = new Map<string, number>();
  return async (prompt, maxTokens) => {
    const draw = uses.get(prompt) ?? 0;
    uses.set(prompt, draw + 1);
    const messages = [{ role: 'user' as const, content: prompt }];
    try {
      const reply = await model.call(
        { messages, maxTokens, temperature: SAMPLING_TEMPERATURE },
        { signal, draw },
      );
      if (reply.finish === 'length') return { text: '', problem: `It was cut off at ${maxTokens} tokens.` };
      if (reply.finish === 'filtered') return { text: '', problem: 'The service withheld the reply.' };
      return { text: stripReasoning(reply.text) };
    } catch (error) {
      if (error instanceof ProviderError) return { text: '', problem: `The call failed: ${error.message}` };
      throw error;
    }
  };
}

/** The value of a check, or its message when it refuses. */
export function checked<T>(check: () => T): { value: T; problem?: undefined } | { problem: string } {
  try {
    return { value: check() };
  } catch (error) {
    if (error instanceof InputError) return { problem: error.message };
    throw error;
  }
}
