import { asText, type JsonObject, own } from '../core/json.ts';
import type { ModelRequest, Reply } from './types.ts';

const WRAPPER_OPENING = /^\s*\{\s*"answer"\s*:\s*"?/;
/** The wrapper as models lay it out, over several lines, with room to spare. */
const WRAPPER_TOKENS = 24;

/** Services take only an object at the top of a schema, so anything else travels as `{"answer": …}`. */
export function needsWrapping(schema: JsonObject): boolean {
  return schema.type !== 'object' && schema.properties === undefined;
}

/** The output cap that a service is sent. The request's own is for the answer, so a wrapper comes on top of it. */
export function capOnTheWire({ maxTokens, schema }: ModelRequest): number {
  return schema && needsWrapping(schema) ? maxTokens + WRAPPER_TOKENS : maxTokens;
}

export function isChoiceOfTexts(schema: JsonObject): boolean {
  return Array.isArray(schema.enum) && schema.enum.every((choice) => typeof choice === 'string');
}

export function wrapSchema(schema: JsonObject): JsonObject {
  // References are resolved from the root, so definitions must stay there.
  const { $schema: _dialect, $defs, definitions, ...inner } = schema;
  return {
    type: 'object',
    properties: { answer: isChoiceOfTexts(schema) ? { type: 'string', ...inner } : inner },
    required: ['answer'],
    additionalProperties: false,
    ...($defs ? { $defs } : {}),
    ...(definitions ? { definitions } : {}),
  };
}

function answerIn(text: string): unknown {
  try {
    return own(JSON.parse(text), 'answer');
  } catch {
    return undefined;
  }
}

/** Takes the wrapper off the text and the front of the logprobs. A reply that has none stays as it is. */
export function unwrapReply(reply: Reply): Reply {
  const answer = answerIn(reply.text);
  if (answer === undefined) return reply;
  const unwrapped = { ...reply, text: asText(answer) };
  if (reply.logprobs) {
    let opening = WRAPPER_OPENING.exec(reply.text)?.[0].length ?? 0;
    unwrapped.logprobs = reply.logprobs.filter(({ token }) => {
      opening -= token.length;
      return opening < 0;
    });
  }
  return unwrapped;
}
