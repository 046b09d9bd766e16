import { asText, own, ownPath } from '../../core/json.ts';
import type { Connection } from '../connection.ts';
import { quoted } from '../service-errors.ts';
import { bearerOf } from '../service-requests.ts';
import { batchRequests, idOf } from './api.ts';
import type { BatchApi, Ending, LineResult, Unanswered } from './types.ts';

const ENDPOINT = '/v1/chat/completions';
const UNANSWERED = new Map<unknown, Unanswered>([
  ['expired', 'expired'],
  ['batch_expired', 'expired'],
  ['cancelled', 'cancelled'],
  ['batch_cancelled', 'cancelled'],
]);
const ENDED: unknown[] = ['completed', 'failed', 'expired', 'cancelled'];

function resultOf(line: unknown): LineResult | Unanswered {
  const status = ownPath(line, 'response.status_code');
  if (typeof status === 'number') return { status, body: ownPath(line, 'response.body') };
  return UNANSWERED.get(ownPath(line, 'error.code')) ?? { status: 500, body: { error: own(line, 'error') } };
}

export function openAiBatches(connection: Connection, signal: AbortSignal): BatchApi {
  const requests = batchRequests(connection, bearerOf(connection), signal);

  async function endingOf(batch: unknown): Promise<Ending> {
    const results: Ending['results'] = new Map();
    for (const file of [own(batch, 'error_file_id'), own(batch, 'output_file_id')].filter(Boolean)) {
      for (const line of await requests.jsonLines(`/files/${encodeURIComponent(String(file))}/content`))
        results.set(String(own(line, 'custom_id')), resultOf(line));
    }
    const status = own(batch, 'status');
    if (status !== 'failed') return { results, rest: UNANSWERED.get(status) };
    const error = ownPath(batch, 'errors.data.0');
    const message = quoted(asText(own(error, 'message') ?? 'it gave no reason'), connection.endpoint);
    return { results, refusal: { message, isQueueFull: own(error, 'code') === 'token_limit_exceeded' } };
  }

  return {
    limits: { items: 50_000, bytes: 190e6 },
    async prepare(lines) {
      const form = new FormData();
      const text = lines.map(
        ({ id, body }) => `{"custom_id":"${id}","method":"POST","url":"${ENDPOINT}","body":${body}}\n`,
      );
      form.set('purpose', 'batch');
      form.set('file', new Blob(text), 'requests.jsonl');
      const file = idOf(await requests.upload('/files', form));
      const batch = JSON.stringify({ input_file_id: file, endpoint: ENDPOINT, completion_window: '24h' });
      return { clue: file, create: async () => idOf(await requests.create('/batches', batch)) };
    },
    async find(file, since) {
      const batches = await requests.listSince(
        '/batches',
        'after',
        since,
        (batch) => Number(own(batch, 'created_at')) * 1000,
      );
      return batches.filter((batch) => own(batch, 'input_file_id') === file).map(idOf);
    },
    async check(id) {
      const batch = await requests.lookUp(`/batches/${encodeURIComponent(id)}`);
      if (batch === undefined) return undefined;
      if (ENDED.includes(own(batch, 'status'))) return endingOf(batch);
      return Number(ownPath(batch, 'request_counts.completed')) || 0;
    },
  };
}
