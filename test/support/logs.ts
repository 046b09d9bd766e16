import { completion } from './chat-server.ts';

export const SYSTEM = 'Route the ticket to billing, shipping or sales. Reply with one word.';
const TOPICS = { billing: 'invoice is wrong', shipping: 'parcel is late', sales: 'quote is needed' };
export const TEAMS = Object.keys(TOPICS);

export const textOf = (at) => `${['My', 'Our', 'The', 'That'][at % 4]} ${TOPICS[TEAMS[at % 3]]}, case ${at}`;
export const teamOf = (text) => TEAMS.find((team) => text.includes(TOPICS[team]));
export const messagesOf = (at) => [
  { role: 'system', content: SYSTEM },
  { role: 'user', content: `Ticket: ${textOf(at)}\nTeam:` },
];

const MODEL = 'gpt-4.1';
const request = (at) => ({ model: MODEL, messages: messagesOf(at), temperature: 0 });
const said = (at) => ({ role: 'assistant', content: TEAMS[at % 3] });
export const pairOf = (body, text, more = {}) => ({
  request: body,
  response: completion({ ...body, model: `${body.model}-2025-04-14` }, { text, ...more }),
});
const response = (at) => pairOf(request(at), TEAMS[at % 3]).response;

export const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const quoted = (cell) =>
  `"${(typeof cell === 'string' ? cell : JSON.stringify(cell)).replaceAll('"', '""')}"`;
const csv = (records) =>
  [Object.keys(records[0]), ...records.map(Object.values)]
    .map((cells) => `${cells.map(quoted).join(',')}\n`)
    .join('');

const observations = (at) => [
  { id: `s${at}`, trace_id: `t${at}`, type: 'SPAN', provided_model_name: '', input: textOf(at), output: '' },
  {
    id: `g${at}`,
    trace_id: `t${at}`,
    type: 'GENERATION',
    provided_model_name: MODEL,
    input: JSON.stringify(messagesOf(at)),
    output: JSON.stringify(said(at)),
  },
];

/** The same requests in each format, by file name. `numbers` says which requests. */
export const LOGS = {
  'chat lines': (numbers) => ({ 'log.jsonl': jsonLines(numbers.map(request)) }),
  'fine-tuning lines': (numbers) => ({
    'log.jsonl': jsonLines(numbers.map((at) => ({ messages: [...messagesOf(at), said(at)] }))),
  }),
  'a batch': (numbers) => ({
    'in.jsonl': jsonLines(
      numbers.map((at, n) => ({
        custom_id: `r${n}`,
        method: 'POST',
        url: '/v1/chat/completions',
        body: request(at),
      })),
    ),
    'out.jsonl': jsonLines(
      numbers
        .map((at, n) => ({
          id: `b${n}`,
          custom_id: `r${n}`,
          response: { status_code: 200, body: response(at) },
          error: null,
        }))
        .reverse(),
    ),
  }),
  pairs: (numbers) => ({ 'log.jsonl': jsonLines(numbers.map((at) => pairOf(request(at), TEAMS[at % 3]))) }),
  'Langfuse CSV': (numbers) => ({ 'log.csv': csv(numbers.flatMap(observations)) }),
  LiteLLM: (numbers) => ({
    'log.json': JSON.stringify(
      numbers.map((at, n) => ({
        id: `c${n}`,
        call_type: 'acompletion',
        status: 'success',
        startTime: 1_700_000_000 + n,
        model: `openai/${MODEL}`,
        messages: messagesOf(at),
        response: response(at),
        model_parameters: { temperature: 0 },
      })),
    ),
  }),
};
