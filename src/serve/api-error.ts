import { InputError, StoppedError } from '../core/errors.ts';

const KINDS = {
  invalid_request: { status: 400, type: 'invalid_request_error' },
  invalid_api_key: { status: 401, type: 'invalid_request_error' },
  not_local: { status: 403, type: 'invalid_request_error' },
  model_not_found: { status: 404, type: 'invalid_request_error' },
  unknown_url: { status: 404, type: 'invalid_request_error' },
  body_too_large: { status: 413, type: 'invalid_request_error' },
  too_many_requests: { status: 429, type: 'rate_limit_error', passes: true },
  budget_spent: { status: 429, type: 'insufficient_quota' },
  verifier_error: { status: 500, type: 'server_error' },
  internal_error: { status: 500, type: 'server_error' },
  provider_error: { status: 502, type: 'server_error' },
  provider_unavailable: { status: 503, type: 'server_error', passes: true },
  draining: { status: 503, type: 'server_error', passes: true },
} as const;

export function jsonResponse(body: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(JSON.stringify(body), {
    status,
    headers: { 'content-type': 'application/json', ...headers },
  });
}

/** A failed request, in the shape that OpenAI's clients read. Its `cause` is for the operator alone. */
export class ApiError extends Error {
  readonly code: keyof typeof KINDS;
  private readonly param: string | null;

  constructor(code: keyof typeof KINDS, message: string, options: ErrorOptions & { param?: string } = {}) {
    super(message, options);
    this.code = code;
    this.param = options.param ?? null;
  }

  toResponse(): Response {
    const { message, param, code } = this;
    const kind = KINDS[code];
    // Left to themselves, the official clients repeat every 429 and 5xx, and each repeat is paid for.
    const headers: Record<string, string> =
      'passes' in kind ? { 'retry-after': '1' } : { 'x-should-retry': 'false' };
    if (code === 'invalid_api_key') headers['www-authenticate'] = 'Bearer';
    return jsonResponse({ error: { message, type: kind.type, param, code } }, kind.status, headers);
  }
}

/** What a client is told of an error. The server's addresses, paths and settings stay out of it. */
export function apiErrorOf(cause: unknown): ApiError {
  if (cause instanceof ApiError) return cause;
  if (cause instanceof StoppedError) {
    return cause.reason === 'budget'
      ? new ApiError('budget_spent', "The server's budget does not cover this request.", { cause })
      : new ApiError('provider_unavailable', 'A model is down or over its quota. Try later.', { cause });
  }
  return cause instanceof InputError
    ? new ApiError('provider_error', "A model is set up wrongly. The server's log says how.", { cause })
    : new ApiError('internal_error', 'The server failed. Its log says why.', { cause });
}
