import type { JsonObject } from '../core/json.ts';
import type { Reply } from './reply.ts';
import type { ApiRequest } from './request.ts';

/** One of OpenAI's ways to ask a model. */
export interface Api {
  /** How the ids of its replies begin. */
  idPrefix: string;
  /** The member of a request that holds its messages. */
  messagesParam: string;
  /** Throws `ApiError` for a bad request. */
  parse(body: JsonObject): ApiRequest;
  /** No token is final until a protocol ends, so even a stream is written at once. */
  respond(body: JsonObject, reply: Reply): Response;
}
