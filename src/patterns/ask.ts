import { stripReasoning } from '../core/reasoning.ts';
import type { Model, ModelRequest, Reply } from '../model/types.ts';

export interface JudgeOptions {
  signal?: AbortSignal;
  /** The output cap of each call. The default leaves no room for reasoning. */
  maxTokens?: number;
  /** Defaults to 0. */
  temperature?: number;
}

type Settings = Pick<ModelRequest, 'maxTokens' | 'logprobs' | 'schema'>;

/** Calls the model at once, and gives its reply without reasoning blocks. */
export async function ask(
  model: Model,
  prompt: string,
  settings: Settings,
  options: JudgeOptions,
): Promise<Reply> {
  options.signal?.throwIfAborted();
  const reply = await model(
    {
      ...settings,
      messages: [{ role: 'user', content: prompt }],
      maxTokens: options.maxTokens ?? settings.maxTokens,
      temperature: options.temperature ?? 0,
    },
    { signal: options.signal },
  );
  return { ...reply, text: stripReasoning(reply.text) };
}
