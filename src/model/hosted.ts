import { anthropicBatches } from './batch/anthropic.ts';
import { openAiBatches } from './batch/openai.ts';
import { type Connection, connectionAt, connectionTo } from './connection.ts';
import type { Service } from './services.ts';
import type { NamedModel } from './types.ts';

async function modelOn(
  service: Service,
  connection: Connection,
  env: NodeJS.ProcessEnv,
): Promise<NamedModel> {
  switch (service.wire) {
    case 'anthropic':
      return (await import('./anthropic.ts')).anthropicModel(connection);
    case 'gemini':
      return (await import('./gemini.ts')).geminiModel(connection);
    case 'bedrock':
      return (await import('./bedrock.ts')).bedrockModel(connection, env);
    case 'chat-completions': {
      const habits = (connection.traits.server && service.habitsElsewhere) || service.habits;
      return (await import('./chat-completions.ts')).chatCompletionsModel(connection, habits);
    }
  }
}

/** Opens the model `name`. It makes no call. */
export async function hostedModel(
  service: Service,
  name: string,
  env: NodeJS.ProcessEnv,
): Promise<NamedModel> {
  const connection = await connectionTo(service, name, env);
  const batchesAt = service.wire === 'anthropic' ? anthropicBatches : openAiBatches;
  return {
    ...(await modelOn(service, connection, env)),
    ...connection.traits,
    hasFlex: service.hasFlex,
    batchApi: service.hasBatches && ((signal) => batchesAt(connection, signal)),
  };
}

/** A model at any Chat Completions address, named `openai:MODEL`. It has no price unless the service reports one. */
export async function openAiCompatibleModel(options: {
  baseUrl: string;
  apiKey?: string;
  model: string;
}): Promise<NamedModel> {
  const connection = connectionAt(options);
  const { chatCompletionsModel } = await import('./chat-completions.ts');
  return { ...chatCompletionsModel(connection), ...connection.traits };
}
