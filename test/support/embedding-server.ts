import { onTestFinished, vi } from 'vitest';
import { type ChatAnswer, chatServer } from './chat-server.ts';

/** The vector that the server gives a text: its letters, counted. */
export function lettersOf(text: string): number[] {
  return [...'abcdefghijklmnopqrstuvwxyz'].map((letter) => text.split(letter).length - 1).concat(1);
}

/**
 * Points `openai:` and `ollama:` embedders at a loopback server for the length of a test. It bills a token for
 * each word, and lists its vectors backwards. `instead` may answer a request in its place.
 */
export async function embeddingServer(instead?: (texts: string[], index: number) => ChatAnswer | undefined) {
  const batches: string[][] = [];
  const tags = { models: [{ name: 'tiny:latest', digest: 'aaa' }] };
  const server = await chatServer((body, { request }) => {
    if (request.url === '/api/tags') return { json: tags };
    if (request.url !== '/v1/embeddings') return { status: 404 };
    const texts = body.input as string[];
    const index = batches.push(texts) - 1;
    const data = texts.map((text, index) => ({ index, embedding: lettersOf(text) })).reverse();
    const usage = { prompt_tokens: texts.join(' ').split(' ').length };
    return instead?.(texts, index) ?? { json: { data, usage } };
  });
  for (const [name, value] of Object.entries({ ...server.env, OLLAMA_HOST: server.url }))
    vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    return server.close();
  });
  return { batches, tags };
}
