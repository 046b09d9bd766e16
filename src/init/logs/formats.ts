import { InputError } from '../../core/errors.ts';
import { asText, type JsonObject, own, ownPath } from '../../core/json.ts';
import { foldName, isPositional } from '../../data/columns.ts';
import type { PlacedRow } from '../../data/placed-row.ts';
import type { Turn } from '../../domain/types.ts';
import { ANSWER_WORDS } from '../names.ts';
import {
  firstOf,
  hasFailed,
  type LoggedRequest,
  replyIn,
  requestIn,
  requestOfText,
  USES_TOOLS,
  unpacked,
} from './wire.ts';

export type LogFormat = 'chat' | 'batch' | 'pairs' | 'langfuse' | 'litellm';

/** One request of a log, and what became of it. */
export interface Exchange {
  id: string | undefined;
  /** They end with the user's. */
  messages: Turn[];
  reply: string | undefined;
  /** A right answer that the record gives beside the request. */
  key: string | undefined;
  /** What the request and the reply call the model. */
  models: string[];
  provider: string | undefined;
  /** The settings that shape a reply, and that a domain does not send. */
  settings: string[];
}

export interface Log {
  format: LogFormat;
  exchanges: Exchange[];
  /** The places of the records that cannot be used, by reason. A reason follows the word "they". */
  leftOut: Map<string, string[]>;
}

const SHAPING_SETTINGS = ['response_format', 'tools', 'text.format', 'stop', 'stop_sequences', 'logit_bias'];
const REPLY_MEMBERS = ['response', 'response_body', 'output', 'outputs', 'result', 'completion', 'reply'];
const NO_PROMPT = 'are replies without their requests';
const REMEDIES = new Map([
  [
    NO_PROMPT,
    'Give the requests too. For a batch, name its input and its output file, each after its own --from.',
  ],
  [
    USES_TOOLS,
    'A protocol sends text and gets text. Export requests whose answer is in the text of the reply.',
  ],
]);

const hasAll = (row: JsonObject, ...names: string[]) => names.every((name) => Object.hasOwn(row, name));
const keyIn = (row: JsonObject) => firstOf(row, [...(ANSWER_WORDS[0] ?? [])]);
/** `input` is as often a table's column, unless a model and its reply stand beside it. */
const promptIn = (row: JsonObject) =>
  firstOf(row, ['prompt', 'request', ...(hasAll(row, 'model', 'output') ? ['input'] : [])]);
const isBatchOutput = (row: JsonObject) =>
  hasAll(row, 'custom_id') && (hasAll(row, 'response') || hasAll(row, 'result')) && !requestIn(row);

/** A prompt as plain text may as well be a table's input, so it counts only where a model is known. */
function formatOf(row: JsonObject, hasTeacher: boolean): LogFormat | undefined {
  if (isBatchOutput(row) || (hasAll(row, 'custom_id') && (hasAll(row, 'url', 'body') || requestIn(row))))
    return 'batch';
  if (hasAll(row, 'trace_id') && /^[A-Z]+$/.test(String(row.type))) return 'langfuse';
  if (hasAll(row, 'messages', 'start_time') || hasAll(row, 'messages', 'call_type')) return 'litellm';
  if (requestIn(row)) return REPLY_MEMBERS.some((name) => hasAll(row, name)) ? 'pairs' : 'chat';
  if (row.object === 'chat.completion' || row.object === 'response') return 'pairs';
  const isOfModel = hasTeacher || (hasAll(row, 'model') && keyIn(row) === undefined);
  return isOfModel && typeof promptIn(row) === 'string' ? 'pairs' : undefined;
}

function requestOf(row: JsonObject, format: LogFormat): LoggedRequest | undefined {
  const found = requestIn(row);
  const text = unpacked(format === 'langfuse' ? row.input : format === 'litellm' ? row.messages : undefined);
  const prompt = text ?? promptIn(row);
  return found ?? (typeof prompt === 'string' && prompt !== '' ? requestOfText(prompt, row) : undefined);
}

/** The exchange in a record, or why there is none. `output` is the record that holds the reply. */
function exchangeOf(row: JsonObject, format: LogFormat, output: JsonObject): Exchange | string {
  const request = requestOf(row, format);
  if (!request) return isBatchOutput(row) || hasAll(row, 'object') ? NO_PROMPT : 'hold no chat request';
  if (request.obstacle) return request.obstacle;
  const { messages, body } = request;
  if (messages.at(-1)?.content === 'redacted-by-litellm') return 'were redacted by LiteLLM';
  // A gateway's own record names the model that answered, where the request may name only an alias.
  const asked = [firstOf(row, ['provided_model_name', 'model']), own(body, 'model')];
  const awaitsReply = asked.some(Boolean) && messages.at(-1)?.role === 'user';
  const members = awaitsReply ? [...REPLY_MEMBERS, 'answer'] : REPLY_MEMBERS;
  const logged = hasAll(output, 'choices') ? output : firstOf(output, members);
  const reply = replyIn(logged);
  if (reply.callsTool) return USES_TOOLS;
  if (logged === undefined && messages.at(-1)?.role === 'assistant') {
    const target = messages.findLastIndex(({ role, isTarget }) => role === 'assistant' && isTarget);
    if (target < 0) return 'have no reply to learn from';
    reply.text = messages.splice(target)[0]?.content || undefined;
  }
  if (messages.at(-1)?.role !== 'user') return 'do not end with a message from the user';
  const parameters = [body, unpacked(row.model_parameters)];
  const id = firstOf(row, ['custom_id', 'id', 'request_id']);
  return {
    id: id === undefined ? undefined : asText(id),
    messages: messages.map(({ role, content }) => ({ role, content })),
    reply: hasFailed(output) ? undefined : reply.text,
    key: keyIn(row) === undefined ? undefined : asText(keyIn(row)),
    models: [...asked, reply.model].filter((name) => typeof name === 'string' && name !== '') as string[],
    provider: typeof row.custom_llm_provider === 'string' ? row.custom_llm_provider : undefined,
    settings: SHAPING_SETTINGS.filter((name) => parameters.some((holder) => ownPath(holder, name))),
  };
}

/** A batch's output is in any order, and only `custom_id` ties a reply to its request. */
function batchOutputs(records: readonly PlacedRow[]): Map<unknown, JsonObject> {
  const outputs = records.filter(({ row }) => isBatchOutput(row));
  const requests = records.filter(({ row }) => hasAll(row, 'custom_id') && !isBatchOutput(row));
  for (const side of outputs.length > 0 ? [requests, outputs] : []) {
    const places = new Map<unknown, string>();
    for (const { row, place } of side) {
      if (places.has(row.custom_id)) {
        const problem = `its \`custom_id\` is also at ${places.get(row.custom_id)}, so replies cannot be matched`;
        throw new InputError(place, problem, 'Give the two files of one batch.');
      }
      places.set(row.custom_id, place);
    }
  }
  return new Map(outputs.map(({ row }) => [row.custom_id, row]));
}

/** A line that is a list holds a chat's messages, or a request and its response. */
function withNames(row: JsonObject): JsonObject {
  if (!Object.keys(row).every(isPositional)) return row;
  const items = Object.values(row);
  if (requestIn(items)) return { messages: items };
  return requestIn(items[0]) ? { request: items[0] ?? null, response: items[1] ?? null } : row;
}

/** One export has `traceId` where another has `trace_id`, and a sheet may have `Trace ID`. */
function withPlainNames(records: readonly PlacedRow[]): PlacedRow[] {
  const names = new Set(records.flatMap(({ row }) => Object.keys(row)));
  const plain = new Map(
    [...names].map((name) => [
      name,
      foldName(name.replace(/(?<=\p{Ll})\p{Lu}/gu, ' $&')).replaceAll(' ', '_'),
    ]),
  );
  return records.map(({ row, place }) => ({
    row: Object.fromEntries(Object.entries(row).map(([name, value]) => [plain.get(name), value])),
    place,
  }));
}

/** `undefined` if most records are no part of a log. Throws `InputError` if it is a log of which none can be used. */
export function readLog(given: readonly PlacedRow[], hasTeacher: boolean): Log | undefined {
  const records = withPlainNames(given.map(({ row, place }) => ({ row: withNames(row), place })));
  const formats = records.map(({ row }) => formatOf(row, hasTeacher));
  const [format, ...others] = formats.filter((each) => each !== undefined);
  if (!format || others.length + 1 <= records.length / 2) return undefined;
  const outputs = batchOutputs(records);
  const requested = new Set(records.flatMap(({ row }) => (isBatchOutput(row) ? [] : [row.custom_id])));
  const log: Log = { format, exchanges: [], leftOut: new Map() };
  const seen = new Set<string>();
  for (const [index, { row, place }] of records.entries()) {
    const kind = formats[index] ?? format;
    if (kind === 'langfuse' && row.type !== 'GENERATION') continue;
    if (isBatchOutput(row) && requested.has(row.custom_id)) continue;
    const found = exchangeOf(row, kind, outputs.get(row.custom_id) ?? row);
    if (typeof found === 'string') {
      log.leftOut.get(found)?.push(place) ?? log.leftOut.set(found, [place]);
      continue;
    }
    // Exports overlap. A request that is there twice under one id was made once.
    const identity = found.id === undefined ? place + index : asText([found.id, found.messages.at(-1)]);
    if (!seen.has(identity)) log.exchanges.push(found);
    seen.add(identity);
  }
  if (log.exchanges.length > 0) return log;
  const [[reason, places] = ['are not of the type GENERATION', []]] = [...log.leftOut].sort(
    (a, b) => b[1].length - a[1].length,
  );
  throw new InputError(
    places[0] ?? records[0]?.place ?? '--from',
    `the records of this log cannot be used: they ${reason}`,
    REMEDIES.get(reason) ??
      'Export the model calls with the text of their messages, or name columns with --input.',
  );
}
