import { own, parseJson } from '../../core/json.ts';
import type { Connection } from '../connection.ts';
import { bearerOf, serviceRequests } from '../service-requests.ts';

const LIST_TIMEOUT_MS = 10_000;

/** The checksum under which Ollama lists a model, or nothing if the server lists none. Asking is free. */
export async function ollamaDigest(connection: Connection, signal: AbortSignal): Promise<string | undefined> {
  const { baseUrl, modelId } = connection;
  // Going on after a passing failure would make the same weights look like others.
  const expects = (status: number) => status < 500 && status !== 429;
  const { retrying } = serviceRequests(connection, bearerOf(connection), LIST_TIMEOUT_MS);
  const { body } = await retrying({ url: baseUrl.replace(/\/v1$/, '/api/tags'), expects }, { signal });
  const models = own(parseJson(String(body)), 'models');
  const names: unknown[] = [modelId, `${modelId}:latest`];
  const listed = Array.isArray(models) && models.find((model) => names.includes(own(model, 'name')));
  const digest = own(listed, 'digest');
  return typeof digest === 'string' ? digest : undefined;
}
