import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isTracing } from '../../src/core/spans.ts';
import { serving } from './fixture.ts';

const happy = () => ({ text: 'happy', usage: { prompt_tokens: 10, completion_tokens: 2 } });

/** Registers the real SDK until the test ends. Gives the spans that have ended so far. */
function tracing() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => {
    for (const api of [trace, context, propagation]) api.disable();
  });
  return () => exporter.getFinishedSpans();
}

function pathOf(span, spans) {
  const parent = spans.find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId);
  return parent ? `${pathOf(parent, spans)} > ${span.name}` : span.name;
}

const textIn = (spans) =>
  JSON.stringify(spans.map(({ name, attributes, status, events }) => [name, attributes, status, events]));

test("an answer, its steps and its calls are spans in the client's trace", async () => {
  const { ask } = await serving(happy, { protocols: ['vote.bt'] });
  await ask('before any SDK');
  expect(isTracing()).toBe(false);
  const finished = tracing();
  const traceId = 'a'.repeat(32);
  await ask('private', {}, { headers: { traceparent: `00-${traceId}-${'b'.repeat(16)}-01` } });

  const spans = finished();
  const [ballot, call] = ['action ask', 'action ask > chat inner'].map(
    (end) => `answer mood > vote > ${end}`,
  );
  const paths = ['answer mood', 'answer mood > vote', ballot, ballot, call, call];
  expect(spans.map((span) => pathOf(span, spans)).sort()).toEqual(paths);
  expect(new Set(spans.map((span) => span.spanContext().traceId))).toEqual(new Set([traceId]));
  expect(spans[0]).toMatchObject({
    kind: SpanKind.CLIENT,
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'openai',
      'gen_ai.request.model': 'inner',
      'gen_ai.response.finish_reasons': ['stop'],
      'gen_ai.usage.input_tokens': 10,
      'gen_ai.usage.output_tokens': 2,
    },
  });
  expect(spans.at(-1).attributes).toMatchObject({ 'espalier.outcome': 'answered', 'espalier.cost.calls': 2 });
  expect(textIn(spans)).not.toMatch(/private|happy/i);
});

test("a fault marks its spans without the service's words, and an abstention marks none", async () => {
  const finished = tracing();
  const failures = () => finished().filter(({ status }) => status.code === SpanStatusCode.ERROR);
  await (await serving(happy, { protocols: ['unsure.bt'] })).ask('private');
  expect([finished().length, failures()]).toEqual([5, []]);

  const { ask } = await serving(() => ({ status: 400, text: 'private' }));
  await expect(ask('private')).rejects.toMatchObject({ status: 502 });
  expect(failures().map(({ attributes }) => attributes['error.type'])).toEqual([
    '400',
    '400',
    'provider_error',
  ]);
  expect(textIn(finished())).not.toContain('private');
});

test('text is recorded when it is asked for', async () => {
  vi.stubEnv('OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT', 'true');
  onTestFinished(() => vi.unstubAllEnvs());
  const finished = tracing();
  await (await serving(happy)).ask('sun');
  const [call, , answer] = finished().map(({ attributes }) => attributes);
  expect(JSON.parse(call['gen_ai.input.messages'])).toEqual([
    { role: 'user', parts: [{ type: 'text', content: 'Mood of: sun' }] },
  ]);
  expect(answer).toMatchObject({ 'espalier.input': '{"text":"sun"}', 'espalier.output': 'happy' });
});
