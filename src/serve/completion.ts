import { type JsonObject, own } from '../core/json.ts';
import type { Api } from './api.ts';
import { jsonResponse } from './api-error.ts';
import { eventStream, type Reply, unixTime } from './reply.ts';
import { type ApiRequest, invalid, modelOf, offersTools, turnsIn } from './request.ts';

function parse(body: JsonObject): ApiRequest {
  const model = modelOf(body);
  if ((body.n ?? 1) !== 1) throw invalid('n', 'A protocol gives one answer. Leave out `n`.');
  const format = body.response_format;
  return {
    model,
    messages: turnsIn(body.messages, 'messages', ['text']),
    offersTools: offersTools(body),
    format: { type: own(format, 'type'), schema: own(own(format, 'json_schema'), 'schema') },
    citesStored: false,
  };
}

function respond(body: JsonObject, { id, text, inputTokens, outputTokens, espalier }: Reply): Response {
  const message =
    espalier.outcome === 'answered'
      ? { role: 'assistant', content: text, refusal: null }
      : { role: 'assistant', content: null, refusal: text };
  const head = { id, created: unixTime(), model: body.model };
  const ending = {
    index: 0,
    logprobs: null,
    finish_reason: espalier.outcome === 'truncated' ? 'length' : 'stop',
  };
  const usage = {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
  };
  if (!body.stream) {
    const choices = [{ ...ending, message }];
    return jsonResponse({ ...head, object: 'chat.completion', choices, usage, espalier });
  }
  const includesUsage = own(body.stream_options, 'include_usage') === true;
  const chunk = { ...head, object: 'chat.completion.chunk', ...(includesUsage && { usage: null }) };
  const chunks = [
    { ...chunk, choices: [{ ...ending, delta: message, finish_reason: null }] },
    { ...chunk, choices: [{ ...ending, delta: {} }], espalier },
    ...(includesUsage ? [{ ...chunk, choices: [], usage }] : []),
  ];
  return eventStream([...chunks.map((each) => `data: ${JSON.stringify(each)}`), 'data: [DONE]']);
}

export const CHAT_COMPLETIONS: Api = { idPrefix: 'chatcmpl-', messagesParam: 'messages', parse, respond };
