import { type JsonObject, own } from '../core/json.ts';
import type { Api } from './api.ts';
import { jsonResponse } from './api-error.ts';
import { eventStream, type Reply, unixTime } from './reply.ts';
import { type ApiRequest, modelOf, offersTools, turnsIn } from './request.ts';

const ID_PREFIX = 'resp_';

function parse(body: JsonObject): ApiRequest {
  const { input, instructions } = body;
  const items: unknown[] = Array.isArray(input) ? input : [{ role: 'user', content: input }];
  const format = own(body.text, 'format');
  return {
    model: modelOf(body),
    messages: turnsIn([{ role: 'system', content: instructions }, ...items], 'input', ['input_text', 'text']),
    offersTools: offersTools(body),
    format: { type: own(format, 'type'), schema: own(format, 'schema') },
    citesStored:
      Boolean(body.previous_response_id ?? body.conversation ?? body.prompt) ||
      items.some((item) => own(item, 'type') === 'item_reference'),
  };
}

/** The one part of a reply's message: whole, as it begins, and the events that fill it in. */
function partOf({ text, espalier }: Reply) {
  if (espalier.outcome !== 'answered') {
    return {
      whole: { type: 'refusal', refusal: text },
      empty: { type: 'refusal', refusal: '' },
      events: [
        { type: 'response.refusal.delta', delta: text },
        { type: 'response.refusal.done', refusal: text },
      ],
    };
  }
  const empty = { type: 'output_text', text: '', annotations: [], logprobs: [] };
  return {
    whole: { ...empty, text },
    empty,
    events: [
      { type: 'response.output_text.delta', delta: text, logprobs: [] },
      { type: 'response.output_text.done', text, logprobs: [] },
    ],
  };
}

function respond(body: JsonObject, reply: Reply): Response {
  const { id, inputTokens, outputTokens, espalier } = reply;
  const status = espalier.outcome === 'truncated' ? 'incomplete' : 'completed';
  const part = partOf(reply);
  const item = {
    id: id.replace(ID_PREFIX, 'msg_'),
    type: 'message',
    role: 'assistant',
    status,
    content: [part.whole],
  };
  const head = {
    id,
    object: 'response',
    created_at: unixTime(),
    model: body.model,
    error: null,
    incomplete_details: null,
    // Clients with strict types require these.
    instructions: null,
    metadata: {},
    parallel_tool_calls: false,
    temperature: null,
    tool_choice: 'none',
    tools: [],
    top_p: null,
  };
  const response = {
    ...head,
    status,
    incomplete_details: status === 'incomplete' ? { reason: 'max_output_tokens' } : null,
    output: [item],
    usage: {
      input_tokens: inputTokens,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: inputTokens + outputTokens,
    },
    espalier,
  };
  if (!body.stream) return jsonResponse(response);

  const begun = { ...head, status: 'in_progress', output: [], usage: null };
  const place = { item_id: item.id, output_index: 0, content_index: 0 };
  const events = [
    { type: 'response.created', response: begun },
    { type: 'response.in_progress', response: begun },
    {
      type: 'response.output_item.added',
      output_index: 0,
      item: { ...item, status: 'in_progress', content: [] },
    },
    { type: 'response.content_part.added', ...place, part: part.empty },
    ...part.events.map((event) => ({ ...event, ...place })),
    { type: 'response.content_part.done', ...place, part: part.whole },
    { type: 'response.output_item.done', output_index: 0, item },
    { type: `response.${status}`, response },
  ];
  return eventStream(
    events.map(
      (event, at) => `event: ${event.type}\ndata: ${JSON.stringify({ ...event, sequence_number: at })}`,
    ),
  );
}

export const RESPONSES: Api = { idPrefix: ID_PREFIX, messagesParam: 'input', parse, respond };
