import type * as Api from '@opentelemetry/api';
import { ProviderError } from './errors.ts';
import type { MaybePromise } from './json.ts';
import { VERSION } from './version.ts';

/** Where every copy of version 1 of the API looks for the SDK. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

let api: typeof Api | undefined;

async function loadApi(): Promise<typeof Api> {
  api = await import('@opentelemetry/api');
  return api;
}

/** Whether an OpenTelemetry SDK is registered. Until one is, nothing else here is called, and the API is not loaded. */
export const isTracing = (): boolean =>
  (globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace !== undefined;

/** Whether spans may hold what users and models wrote. OpenTelemetry's own instrumentations read the same variable. */
export const capturesText = (): boolean =>
  /^(true|span_only|span_and_event)$/i.test(
    process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? '',
  );

/** What `work` may add to its span. An `error.type` marks the span as failed. */
export type Describe = (attributes: Api.Attributes) => void;

/** Runs `work` in a span. An error's message may quote a customer, so only its type is recorded. */
export async function inSpan<T>(
  name: string,
  kind: 'INTERNAL' | 'CLIENT',
  attributes: Api.Attributes,
  work: (describe: Describe) => MaybePromise<T>,
): Promise<T> {
  const { trace, SpanKind, SpanStatusCode } = api ?? (await loadApi());
  const options = { kind: SpanKind[kind], attributes };
  return trace.getTracer('espalier', VERSION).startActiveSpan(name, options, async (span) => {
    const describe: Describe = (more) => {
      span.setAttributes(more);
      if (more['error.type']) span.setStatus({ code: SpanStatusCode.ERROR });
    };
    try {
      return await work(describe);
    } catch (error) {
      if (error instanceof Error)
        describe({ 'error.type': String((error instanceof ProviderError && error.status) || error.name) });
      throw error;
    } finally {
      span.end();
    }
  });
}

/** Runs `work` in the trace that a request's headers name, unless the HTTP server is instrumented and has done so. */
export async function inTraceOf<T>(headers: object, work: () => Promise<T>): Promise<T> {
  const { context, propagation, trace } = api ?? (await loadApi());
  return trace.getActiveSpan() ? work() : context.with(propagation.extract(context.active(), headers), work);
}
