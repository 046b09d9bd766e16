import { InputError, ProviderError, StoppedError } from '../core/errors.ts';

export const ERROR_KINDS = {
  invalid_request: { status: 400, type: 'invalid_request_error' },
  invalid_api_key: { status: 401, type: 'invalid_request_error' },
  not_local: { status: 403, type: 'invalid_request_error' },
  model_not_found: { status: 404, type: 'invalid_request_error' },
  reply_not_found: { status: 404, type: 'invalid_request_error' },
  unknown_url: { status: 404, type: 'invalid_request_error' },
  body_too_large: { status: 413, type: 'invalid_request_error' },
  too_many_requests: { status: 429, type: 'rate_limit_error' },
  budget_spent: { status: 429, type: 'insufficient_quota' },
  verifier_error: { status: 500, type: 'server_error' },
  internal_error: { status: 500, type: 'server_error' },
  provider_error: { status: 502, type: 'server_error' },
  provider_unavailable: { status: 503, type: 'server_error' },
  draining: { status: 503, type: 'server_error' },
} as const;

/** The official clients would sleep through a longer wait, or else ignore it and ask again at once. */
const LONGEST_AUTOMATIC_WAIT_SECONDS = 60;

interface ApiErrorOptions extends ErrorOptions {
  param?: string;
  /** Set if the failure will pass by itself. */
  retryAfterSeconds?: number;
}

export function jsonResponse(body: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(JSON.stringify(body), {
    status,
    headers: { 'content-type': 'application/json', ...headers },
  });
}

/** A failed request, in the shape that OpenAI's clients read. Its `cause` is for the operator alone. */
export class ApiError extends Error {
  readonly code: keyof typeof ERROR_KINDS;
  private readonly param: string | null;
  private readonly retryAfterSeconds: number | undefined;

  constructor(code: keyof typeof ERROR_KINDS, message: string, options: ApiErrorOptions = {}) {
    super(message, options);
    this.code = code;
    this.param = options.param ?? null;
    this.retryAfterSeconds = options.retryAfterSeconds;
  }

  toResponse(): Response {
    const { message, param, code, retryAfterSeconds: wait } = this;
    const kind = ERROR_KINDS[code];
    const headers: Record<string, string> = {};
    if (wait !== undefined) headers['retry-after'] = String(wait);
    // Left to themselves, the official clients repeat every 429 and 5xx, and each repeat is paid for.
    if (wait === undefined || wait > LONGEST_AUTOMATIC_WAIT_SECONDS) headers['x-should-retry'] = 'false';
    if (code === 'invalid_api_key') headers['www-authenticate'] = 'Bearer';
    return jsonResponse({ error: { message, type: kind.type, param, code } }, kind.status, headers);
  }
}

function stoppedError(cause: StoppedError): ApiError {
  if (cause.reason === 'budget')
    return new ApiError('budget_spent', "The server's budget does not cover this request.", { cause });
  const refusal = cause.cause instanceof ProviderError ? cause.cause : undefined;
  // A rate limit comes with the service's refusal. Credit that has run out does not, and waiting cannot cure it.
  if (cause.reason === 'quota' && !refusal)
    return new ApiError('provider_unavailable', 'A model is out of credit or quota.', { cause });
  return new ApiError('provider_unavailable', 'A model is down or over its rate limit. Try later.', {
    cause,
    retryAfterSeconds: Math.max(1, Math.ceil((refusal?.retryAfterMs ?? 0) / 1000)),
  });
}

/** What a client is told of an error. The server's addresses, paths and settings stay out of it. */
export function apiErrorOf(cause: unknown): ApiError {
  if (cause instanceof ApiError) return cause;
  if (cause instanceof StoppedError) return stoppedError(cause);
  return cause instanceof InputError
    ? new ApiError('provider_error', "A model is set up wrongly. The server's log says how.", { cause })
    : new ApiError('internal_error', 'The server failed. Its log says why.', { cause });
}
