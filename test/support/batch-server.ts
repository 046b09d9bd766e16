import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { completion } from './chat-server.ts';

/**
 * OpenAI's and Anthropic's batch APIs on loopback, as their documentation describes them. Results come in reverse.
 *
 * `answer(body)` gives a line's text, or `{ status, type, message }`, or `'expired'`, `'cancelled'` or `'missing'`.
 * The returned object's members can be set: `refuse(lines)` gives the error of a batch that fails validation,
 * `intercept(route)` gives a status, or `'lose'` to act and cut the reply, and `takesMs` is how long a batch runs.
 */
export async function batchServer(answer) {
  const files = new Map();
  const service = { batches: [], billed: [], direct: [], takesMs: 0 };
  const addFile = (text) => {
    files.set(`file-${files.size}`, text);
    return `file-${files.size - 1}`;
  };
  const jsonl = (lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join('');
  const hasEnded = (batch) => Date.now() >= batch.at + service.takesMs;

  function create(lines, more) {
    const ids = lines.map(({ custom_id }) => custom_id);
    if (new Set(ids).size < ids.length || !ids.every((id) => /^[\w-]{1,64}$/.test(id)))
      throw new Error('Bad ids');
    const refusal = service.refuse?.(lines);
    const results = (refusal ? [] : lines).toReversed().map(({ custom_id, body, params }) => {
      const request = body ?? params;
      const outcome = answer(request);
      const isText = typeof outcome === 'string' && !['expired', 'cancelled', 'missing'].includes(outcome);
      if (isText || outcome.text) service.billed.push(JSON.stringify(request));
      return { custom_id, request, outcome: isText ? { text: outcome } : outcome };
    });
    const batch = {
      id: `batch_${service.batches.length}`,
      at: Date.now(),
      size: lines.length,
      refusal,
      results,
      ...more,
    };
    service.batches.push(batch);
    return batch;
  }

  function asOpenAi(batch) {
    const { id, at, size, refusal, results, input_file_id } = batch;
    const shown = {
      id,
      object: 'batch',
      input_file_id,
      created_at: Math.floor(at / 1000),
      request_counts: { total: size },
    };
    if (refusal) return { ...shown, status: 'failed', errors: { data: [refusal] } };
    if (!hasEnded(batch)) return { ...shown, status: 'in_progress' };
    const lines = (keeps, line) => {
      const kept = results.filter(({ outcome }) => keeps(outcome));
      return kept.length > 0
        ? addFile(jsonl(kept.map((each) => ({ custom_id: each.custom_id, ...line(each) }))))
        : null;
    };
    batch.files ??= {
      output_file_id: lines(
        ({ text }) => text,
        ({ request, outcome }) => ({
          response: { status_code: 200, body: completion(request, outcome) },
        }),
      ),
      error_file_id: lines(
        (outcome) => outcome.status || outcome === 'expired',
        ({ outcome }) =>
          outcome.status
            ? { response: { status_code: outcome.status, body: { error: { message: outcome.message } } } }
            : { response: null, error: { code: 'batch_expired', message: 'It could not be run in time.' } },
      ),
    };
    const status = ['cancelled', 'expired'].find((each) => results.some(({ outcome }) => outcome === each));
    return { ...shown, status: status ?? 'completed', ...batch.files };
  }

  const asAnthropic = (batch) => ({
    id: batch.id,
    created_at: new Date(batch.at).toISOString(),
    processing_status: hasEnded(batch) ? 'ended' : 'in_progress',
    request_counts: hasEnded(batch)
      ? { processing: 0, succeeded: batch.size }
      : { processing: batch.size, succeeded: 0 },
  });

  function anthropicResult({ request, outcome }) {
    if (typeof outcome === 'string') return { type: outcome === 'cancelled' ? 'canceled' : outcome };
    if (outcome.status)
      return {
        type: 'errored',
        error: { type: 'error', error: { type: outcome.type, message: outcome.message } },
      };
    const content = [{ type: 'text', text: outcome.text }];
    const usage = { input_tokens: 10, output_tokens: 2 };
    return {
      type: 'succeeded',
      message: {
        type: 'message',
        model: request.model,
        content,
        stop_reason: outcome.finish ?? 'end_turn',
        usage,
      },
    };
  }

  /** Two to a page, so that a list must be followed. */
  function page(show, after) {
    const newest = service.batches.toReversed();
    const start = newest.findIndex(({ id }) => id === after) + 1;
    return { data: newest.slice(start, start + 2).map(show), has_more: start + 2 < newest.length };
  }

  async function reply(route, id, { searchParams }, body, headers) {
    const batch = service.batches.find((each) => each.id === id);
    switch (route) {
      case 'POST /files': {
        const form = await new Response(body, {
          headers: { 'content-type': headers['content-type'] },
        }).formData();
        return form.get('purpose') === 'batch' ? { id: addFile(await form.get('file').text()) } : undefined;
      }
      case 'POST /batches': {
        const { input_file_id, endpoint, completion_window } = JSON.parse(body);
        const lines = files
          .get(input_file_id)
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line));
        if (completion_window !== '24h' || lines.some(({ url }) => url !== endpoint))
          throw new Error('Bad batch');
        return { id: create(lines, { input_file_id }).id, status: 'validating' };
      }
      case 'GET /batches':
        return page(asOpenAi, searchParams.get('after'));
      case 'GET /batches/ID':
        return batch && asOpenAi(batch);
      case 'GET /files/ID/content':
        return files.get(id);
      case 'POST /messages/batches':
        return asAnthropic(create(JSON.parse(body).requests));
      case 'GET /messages/batches':
        return page(asAnthropic, searchParams.get('after_id'));
      case 'GET /messages/batches/ID':
        return batch && asAnthropic(batch);
      case 'GET /messages/batches/ID/results':
        return jsonl(
          batch.results
            .filter(({ outcome }) => outcome !== 'missing')
            .map((each) => ({ custom_id: each.custom_id, result: anthropicResult(each) })),
        );
      case 'POST /chat/completions':
        service.direct.push(JSON.parse(body));
        return completion(JSON.parse(body), { text: await answer(JSON.parse(body)) });
    }
  }

  const server = createServer(async (request, response) => {
    try {
      const url = new URL(request.url, 'http://localhost');
      const [id] = /(batch_|file-)\d+/.exec(url.pathname) ?? [];
      const route = `${request.method} ${url.pathname.replace('/v1', '').replace(id, 'ID')}`;
      const { headers } = request;
      const body = await buffer(request);
      const hasKey = route.includes('/messages')
        ? headers['x-api-key'] && headers['anthropic-version']
        : headers.authorization;
      const override = hasKey ? await service.intercept?.(route, body) : 401;
      if (typeof override === 'number')
        return response.writeHead(override).end('{"error":{"message":"No."}}');
      const json = await reply(route, id, url, body, headers);
      if (override === 'lose') return response.destroy();
      response.writeHead(json === undefined ? 404 : 200, { 'content-type': 'application/json' });
      response.end(typeof json === 'string' ? json : JSON.stringify(json));
    } catch (error) {
      response.writeHead(400).end(JSON.stringify({ error: { message: `The test server failed: ${error}` } }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const variables = ['OPENAI', 'ANTHROPIC', 'DEEPSEEK'].flatMap((name) => [
    [`${name}_BASE_URL`, url],
    [`${name}_API_KEY`, 'sk-test-loopback-key'],
  ]);
  return Object.assign(service, {
    env: Object.fromEntries(variables),
    close: () => void server.close().closeAllConnections(),
  });
}
