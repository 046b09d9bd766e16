import { isRecord, own, ownPath } from '../../core/json.ts';
import type { Connection } from '../connection.ts';
import { bearerOf } from '../service-requests.ts';
import { batchRequests, idOf } from './api.ts';
import type { BatchApi, LineResult, Unanswered } from './types.ts';

const PATH = '/messages/batches';
/** A result names an error's type, and not its status. */
const STATUSES = new Map<unknown, number>([
  ['invalid_request_error', 400],
  ['authentication_error', 401],
  ['billing_error', 402],
  ['permission_error', 403],
  ['not_found_error', 404],
  ['request_too_large', 413],
  ['rate_limit_error', 429],
  ['overloaded_error', 529],
]);

function resultOf(result: unknown): LineResult | Unanswered {
  const type = own(result, 'type');
  if (type === 'succeeded') return { status: 200, body: own(result, 'message') };
  if (type === 'expired') return type;
  if (type === 'canceled') return 'cancelled';
  const error = ownPath(result, 'error.error') ?? own(result, 'error');
  return { status: STATUSES.get(own(error, 'type')) ?? 500, body: { type: 'error', error } };
}

function sizeOf(batch: unknown): number {
  const counts = own(batch, 'request_counts');
  return Object.values(isRecord(counts) ? counts : {}).reduce((sum: number, count) => sum + Number(count), 0);
}

export function anthropicBatches(connection: Connection, signal: AbortSignal): BatchApi {
  const { isBearer, endpoint } = connection;
  const access = isBearer ? bearerOf(connection) : { 'x-api-key': endpoint.apiKey ?? '' };
  const requests = batchRequests(connection, { ...access, 'anthropic-version': '2023-06-01' }, signal);
  return {
    limits: { items: 100_000, bytes: 240e6 },
    // A batch carries no label of ours, so its size is the only clue until its results are in.
    prepare: async (lines) => ({
      clue: String(lines.length),
      async create() {
        const entries = lines.map(({ id, body }) => `{"custom_id":"${id}","params":${body}}`);
        return idOf(await requests.create(PATH, `{"requests":[${entries.join(',')}]}`));
      },
    }),
    async find(size, since) {
      const batches = await requests.listSince(PATH, 'after_id', since, (batch) =>
        Date.parse(String(own(batch, 'created_at'))),
      );
      return batches.filter((batch) => sizeOf(batch) === Number(size)).map(idOf);
    },
    async check(id) {
      const path = `${PATH}/${encodeURIComponent(id)}`;
      const batch = await requests.lookUp(path);
      if (batch === undefined) return undefined;
      if (own(batch, 'processing_status') !== 'ended')
        return Number(ownPath(batch, 'request_counts.succeeded')) || 0;
      const lines = await requests.jsonLines(`${path}/results`);
      return {
        results: new Map(
          lines.map((line) => [String(own(line, 'custom_id')), resultOf(own(line, 'result'))]),
        ),
      };
    },
  };
}
