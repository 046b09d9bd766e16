import { STATUS_CODES } from 'node:http';
import { APICallError } from '@ai-sdk/provider';
import { codeOf, EspalierError, InputError, messageOf, ProviderError, StoppedError } from '../core/errors.ts';
import { asText, own, ownPath, parseJson } from '../core/json.ts';
import { TimedOut, Unreachable } from './faults.ts';

/** What an error message needs to know about the model that failed. */
export interface Endpoint {
  name: string;
  /** Where the user sets the key and the address: a variable or an option. */
  keyPlace?: string;
  urlPlace?: string;
  /** Removed from every message. */
  apiKey?: string;
  /** So are these. */
  secrets?: string[];
  /** Set when calls go through a proxy. */
  isProxied?: boolean;
}

/** A service's own account of a failure. */
export interface Complaint {
  httpStatus: number;
  /** The HTTP status, or the one that an error inside a 200 names. */
  status: number;
  message: string;
  /** The message with its type, code and parameter, for matching. It stops short of any echo of the request. */
  details: string;
  headers: Record<string, string>;
}

const LONGEST_MESSAGE = 400;
const NEVER_CONNECTED = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'EHOSTUNREACH',
  'ENETUNREACH',
  'UND_ERR_CONNECT_TIMEOUT',
];
const NO_CONNECTION_POSSIBLE = /bad port|certificate|SSL routines|Proxy response|Proxy Authentication/i;
const OUT_OF_CREDIT = anyOf(
  /insufficient_quota|credit_balance_exhausted|billing_hard_limit|_(spend|usage)_limit_(exceeded|reached)/, // OpenAI
  /billing_error|credit balance is too low|specified (workspace )?API usage limits/, // Anthropic
  /(key|budget) limit exceeded|free-models-per-day|openrouter_(\w+_budget|key_limit)/, // OpenRouter
  /"quotaId":"\w*PerDay/, // Gemini
);
/** OpenRouter's 402 while calls in flight hold the whole balance, which is in effect a rate limit. */
const CREDIT_IN_FLIGHT = /in_flight_budget/;
/** Gemini answers 400 to a bad key. */
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)/;
/** OpenAI answers 429 to a request that exceeds a whole minute's tokens, though waiting cannot help. */
const TOO_LONG = anyOf(
  /context_length_exceeded|exceeds the context window|request too large for/, // OpenAI
  /prompt is too long/, // Anthropic
  /maximum context length/, // vLLM, DeepSeek and OpenRouter
  /exceeds the available context size/, // llama.cpp
  /input token count.*exceeds/, // Gemini
  /input is too long/, // Bedrock
);
const NO_SUCH_MODEL = anyOf(
  /model_not_found|model not exist|not a valid model|(invalid|unknown) model\b/,
  /model identifier is invalid|with on-demand throughput/, // Bedrock, which may want an inference profile
);
/** vLLM and OpenRouter quote the request, where any word at all may stand. */
const ECHO_OF_REQUEST = /(['"](flagged_)?input\\*['"]:|input_value=).*/s;

export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'i');
}

/** Text from outside, made fit for an error message: one short line, with no key in it. */
export function quoted(text: string, { apiKey = '', secrets = [] }: Endpoint): string {
  // A placeholder key such as "x" is no secret, and removing it would garble the message.
  const line = [apiKey, ...secrets]
    .reduce((rest, secret) => (secret.length > 3 ? rest.replaceAll(secret, '[key]') : rest), text)
    .replace(/\b(sk-[\w*-]{8,}|Bearer [\w.~+/=-]{8,})/g, '[key]')
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > LONGEST_MESSAGE ? `${line.slice(0, LONGEST_MESSAGE)}…` : line;
}

function complaintFrom(error: unknown, httpStatus: number, headers: Record<string, string> = {}): Complaint {
  const code = Number(own(error, 'code'));
  // OpenRouter's message is generic; the upstream service's own words are in the metadata.
  const words = [own(error, 'message') ?? own(error, 'detail') ?? error, ownPath(error, 'metadata.raw')];
  return {
    httpStatus,
    status: httpStatus < 400 && code >= 400 && code < 600 ? code : httpStatus,
    message: words.map(asText).join(' '),
    details: asText(error).replace(ECHO_OF_REQUEST, ''),
    headers,
  };
}

/** The error that a body holds although its status was 200. */
export function complaintInBody(body: unknown, headers?: Record<string, string>): Complaint | undefined {
  const error = own(body, 'error') || ownPath(body, 'choices.0.error');
  return error ? complaintFrom(error, 200, headers) : undefined;
}

/** The complaint in a failed response. */
export function complaintIn(
  text: string | undefined,
  status: number,
  headers?: Record<string, string>,
): Complaint {
  const body = parseJson(text ?? '', text);
  return complaintFrom(own(body, 'error') || body || STATUS_CODES[status], status, headers);
}

/** The service's complaint behind an AI SDK error, if it made one. */
export function complaintOf(error: unknown): Complaint | undefined {
  if (!APICallError.isInstance(error)) return complaintInBody(own(error, 'data'));
  if (error.statusCode === undefined) return undefined;
  if (error.statusCode < 300)
    return complaintInBody(parseJson(error.responseBody ?? ''), error.responseHeaders);
  return complaintIn(error.responseBody, error.statusCode, error.responseHeaders);
}

function retryAfterMs({ headers, details }: Complaint): number | undefined {
  const header = headers['retry-after'] ?? '';
  const readings = [
    Number(headers['retry-after-ms'] || Number.NaN),
    Number(header || Number.NaN) * 1000,
    Date.parse(header) - Date.now(),
    Number(/"retryDelay":"([\d.]+)s"/.exec(details)?.[1]) * 1000, // Gemini
  ];
  const wait = readings.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

function isPassing({ status, headers }: Complaint): boolean {
  const advice = headers['x-should-retry'];
  if (advice === 'true' || advice === 'false') return advice === 'true';
  return status < 300 || status >= 500 || [408, 409, 429].includes(status);
}

/** The SDK's error is never kept as a cause: it holds the whole response, which may echo the key. */
export function errorForComplaint(complaint: Complaint, endpoint: Endpoint): EspalierError {
  const { status, httpStatus, details } = complaint;
  const { name, keyPlace, urlPlace } = endpoint;
  const said = `${status < 300 ? 'error in the reply' : `HTTP ${status}`}: ${quoted(complaint.message, endpoint)}`;
  if (CREDIT_IN_FLIGHT.test(details)) {
    const wait = { retryable: true, status: 429, retryAfterMs: retryAfterMs(complaint) };
    return new ProviderError(`${name}: ${said}`, wait);
  }
  if (status === 402 || OUT_OF_CREDIT.test(details)) {
    return new StoppedError(
      'quota',
      `${name} is out of credit or quota (${said}). Add credit or raise the limit, then run the same command to resume.`,
    );
  }
  if (TOO_LONG.test(details)) {
    const remedy = 'Shorten the prompt, or lower the output cap.';
    return new ProviderError(`${name}: the request is too long (${said}). ${remedy}`, {
      retryable: false,
      status: 413,
    });
  }
  if (status === 404 || (status >= 400 && status < 500 && NO_SUCH_MODEL.test(details))) {
    const remedy = `Check the model's name${urlPlace ? `, and the address in ${urlPlace}` : ''}.`;
    return new InputError(name, `the service does not offer this model (${said})`, remedy);
  }
  if (status === 401 || status === 403 || BAD_KEY.test(details)) {
    const problem = `the service refused access to ${name} (${said})`;
    return new InputError(keyPlace ?? name, problem, 'Set a valid key that may use this model.');
  }
  return new ProviderError(`${name}: ${said}`, {
    retryable: isPassing(complaint),
    // A failure inside a 200 may have been billed, so only a rate limit there passes for a refusal.
    status: status === 429 ? status : httpStatus,
    retryAfterMs: retryAfterMs(complaint),
  });
}

function rootCause(error: unknown): unknown {
  let root = error;
  for (let depth = 0; depth < 8 && root instanceof Error && root.cause !== undefined; depth++)
    root = root.cause;
  return root;
}

/** The error for a call that the service never explained: no connection, or a body that was cut or unreadable. */
export function errorForSilence(error: unknown, endpoint: Endpoint): EspalierError {
  if (error instanceof EspalierError) return error;
  const { name, urlPlace, isProxied } = endpoint;
  const root = rootCause(error);
  if (root instanceof EspalierError) return root;
  const code = codeOf(root) ?? '';
  const fromNetwork = APICallError.isInstance(error);
  if (
    NEVER_CONNECTED.includes(code) ||
    (fromNetwork && !error.statusCode && NO_CONNECTION_POSSIBLE.test(messageOf(root)))
  ) {
    const hint = urlPlace ? `; the address is set by ${urlPlace}` : '';
    return new Unreachable(
      `${name}: no connection: ${quoted(messageOf(root) || code, endpoint)}${hint}${isProxied ? '; calls go through the proxy in HTTPS_PROXY or HTTP_PROXY' : ''}`,
    );
  }
  if (code === 'UND_ERR_HEADERS_TIMEOUT') {
    return new TimedOut(`${name}: no reply began within five minutes, the most that Node waits`);
  }
  // A JSON parser quotes a scrap of the body, and a scrap of a key would not be recognised.
  const body = fromNetwork ? error.responseBody : undefined;
  const detail = quoted(
    body === undefined ? messageOf(root) : `the body was ${body.trim() || 'empty'}`,
    endpoint,
  );
  if (own(error, 'name') === 'AI_LoadAPIKeyError')
    return new InputError(name, detail, 'Give the provider its key.');
  const passing = fromNetwork || own(error, 'name') === 'AI_InvalidResponseDataError';
  return new ProviderError(`${name}: no usable reply: ${detail}`, { retryable: passing });
}
