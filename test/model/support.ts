import { onTestFinished } from 'vitest';
import { resolveModel } from '../../src/model/resolve.ts';
import { SERVICES } from '../../src/model/services.ts';
import type { ModelRequest } from '../../src/model/types.ts';
import { type ChatHandler, chatServer } from '../support/chat-server.ts';

export const KEY = 'secret0123456789key';

export function ask(extra: Partial<ModelRequest> = {}): ModelRequest {
  return { messages: [{ role: 'user', content: 'hello' }], maxTokens: 100, ...extra };
}

export function failure(promise: Promise<unknown>) {
  return promise.then(
    () => Promise.reject(new Error('The call succeeded.')),
    (error) => error,
  );
}

/** A hosted model whose service is a loopback server that lives as long as the test. */
export async function served(handler: ChatHandler, name = 'openai:test') {
  const server = await chatServer(handler);
  onTestFinished(server.close);
  const { urlVariable, keyVariable } = SERVICES.get(name.split(':')[0]);
  const model = await resolveModel(name, { env: { [urlVariable]: server.url, [keyVariable]: KEY } });
  return { model, server, requests: server.requests };
}
