import { asText, isRecord, type JsonObject, own, parseJson } from '../core/json.ts';
import { stripReasoning } from '../core/reasoning.ts';
import type { ModelRequest, Reply, TokenLogprobs } from './types.ts';

const WRAPPER_OPENING = /^[^{]*\{\s*"answer"\s*:\s*"?/;
const WRAPPER_CLOSING = /"?\s*\}[\s`]*$/;
/** The wrapper as models lay it out, over several lines, with room to spare. */
const WRAPPER_TOKENS = 24;
/** llama-server reads an empty schema as "an object". With a description, it means any value everywhere. */
const ANY_VALUE = { description: 'Any value.' };

/** Services take only an object at the top of a schema, so anything else travels as `{"answer": …}`. */
export function needsWrapping(schema: JsonObject): boolean {
  return schema.type !== 'object' && schema.properties === undefined;
}

/** The output cap that a service is sent. The request's own is for the answer, so a wrapper comes on top of it. */
export function capOnTheWire({ maxTokens, schema }: ModelRequest): number {
  return schema && needsWrapping(schema) ? maxTokens + WRAPPER_TOKENS : maxTokens;
}

function isChoiceOfTexts(schema: JsonObject): boolean {
  return Array.isArray(schema.enum) && schema.enum.every((choice) => typeof choice === 'string');
}

const STRICT_KEYWORDS = [
  'type',
  'enum',
  'description',
  'properties',
  'required',
  'additionalProperties',
  'items',
];

function fitsStrictMode(schema: unknown): boolean {
  if (!isRecord(schema) || Object.keys(schema).some((key) => !STRICT_KEYWORDS.includes(key))) return false;
  const { type, properties, required } = schema;
  if (type === 'array') return fitsStrictMode(schema.items);
  if (type !== 'object')
    return [type].flat().every((name) => /^(string|number|integer|boolean|null)$/.test(String(name)));
  if (schema.additionalProperties !== false || !isRecord(properties) || !Array.isArray(required))
    return false;
  return Object.entries(properties).every(
    ([name, inner]) => required.includes(name) && fitsStrictMode(inner),
  );
}

/** Whether OpenAI's strict mode takes it. That mode refuses, among others, any schema with an optional key. */
export function isStrict(schema: JsonObject): boolean {
  return isChoiceOfTexts(schema) || fitsStrictMode(schema);
}

function wrapSchema(schema: JsonObject): JsonObject {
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

/** Replaces each property's empty schema, which allows any value and which grammars misread. */
export function withEmptyPropertiesAs(anyValue: JsonObject, schema: JsonObject): JsonObject {
  if (!isRecord(schema.properties)) return schema;
  const properties = Object.entries(schema.properties).map(([name, property]) => {
    if (!isRecord(property)) return [name, property];
    const isEmpty = Object.keys(property).length === 0;
    return [name, isEmpty ? anyValue : withEmptyPropertiesAs(anyValue, property as JsonObject)];
  });
  return { ...schema, properties: Object.fromEntries(properties) };
}

export function schemaOnTheWire(schema: JsonObject): JsonObject {
  return needsWrapping(schema) ? wrapSchema(schema) : withEmptyPropertiesAs(ANY_VALUE, schema);
}

/** For JSON mode, which takes no schema, and is refused unless the prompt asks for JSON. */
export function withSchemaInPrompt(request: ModelRequest): ModelRequest {
  const { messages, schema = {} } = request;
  const rule = `Reply with only JSON that fits this schema: ${JSON.stringify(schemaOnTheWire(schema))}`;
  const system = messages[0]?.role === 'system' ? messages[0] : undefined;
  const content = system ? `${system.content}\n\n${rule}` : rule;
  return { ...request, messages: [{ role: 'system', content }, ...messages.slice(system ? 1 : 0)] };
}

const answerIn = (text: string) => own(parseJson(text), 'answer');

/** The wrapper is sought in the tokens themselves: a server may strip a code fence from the text and not from them. */
function tokensOfAnswer(logprobs: readonly TokenLogprobs[]): TokenLogprobs[] {
  const written = logprobs.map(({ token }) => token).join('');
  const start = WRAPPER_OPENING.exec(written)?.[0].length ?? 0;
  const end = WRAPPER_CLOSING.exec(written)?.index ?? written.length;
  let at = 0;
  return logprobs.filter(({ token }) => {
    at += token.length;
    return at > start && at - token.length < end;
  });
}

/** Takes the wrapper off the text and the logprobs. A reply that has none stays as it is. */
export function unwrapReply(reply: Reply): Reply {
  const answer = answerIn(reply.text) ?? answerIn(stripReasoning(reply.text));
  if (answer === undefined) return reply;
  const unwrapped = { ...reply, text: asText(answer) };
  if (reply.logprobs) unwrapped.logprobs = tokensOfAnswer(reply.logprobs);
  return unwrapped;
}
