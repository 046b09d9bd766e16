import { ProviderError } from '../../core/errors.ts';
import { own } from '../../core/json.ts';
import { Unreachable } from '../faults.ts';
import type { Connection } from '../hosted.ts';
import { withRetry, withTimeout } from '../retry.ts';
import { errorForSilence, parsedBody } from '../service-errors.ts';
import type { Model } from '../types.ts';

const LIST_TIMEOUT_MS = 10_000;

/** The checksum under which Ollama lists a model, or nothing if the server lists none. Asking is free. */
export async function ollamaDigest(
  { baseUrl, modelId, endpoint }: Connection,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { name, apiKey } = endpoint;
  const list: Model = async (_request, context) => {
    const response = await fetch(baseUrl.replace(/\/v1$/, '/api/tags'), {
      headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {},
      signal: context?.signal,
    }).catch((error) => {
      const fault = errorForSilence(error, endpoint);
      throw fault instanceof Unreachable ? fault : new ProviderError(fault.message, { retryable: true });
    });
    const { status } = response;
    // Going on without the checksum would make a passing failure look like other weights.
    if (status === 429 || status >= 500)
      throw new ProviderError(`${name}: HTTP ${status} for the list of models`, { retryable: true, status });
    return { text: await response.text(), finish: 'stop', usage: null };
  };
  const patiently = withRetry(withTimeout(list, LIST_TIMEOUT_MS), { name });
  const { text } = await patiently({ messages: [], maxTokens: 0 }, { signal });
  const models = own(parsedBody(text), 'models');
  const names: unknown[] = [modelId, `${modelId}:latest`];
  const listed = Array.isArray(models) && models.find((model) => names.includes(own(model, 'name')));
  const digest = own(listed, 'digest');
  return typeof digest === 'string' ? digest : undefined;
}
