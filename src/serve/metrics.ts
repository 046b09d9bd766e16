import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Cost } from '../core/cost.ts';
import type { Catalog } from './catalog.ts';
import type { Observer } from './served.ts';

/** From a student's answer to a long vote. */
const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120];

/** What the server already counts, which is read when Prometheus asks. */
interface Readings {
  catalog: Catalog;
  spent: Cost;
  inFlight: number;
}

/** One server's metrics. Only `serve` loads this file, and with it prom-client. */
export class Metrics {
  private readonly registry = new Registry();
  private readonly requests = new Counter({
    name: 'espalier_requests_total',
    help: 'Requests that reached a protocol, by how they ended.',
    labelNames: ['protocol', 'outcome'],
    registers: [this.registry],
  });
  private readonly durations = new Histogram({
    name: 'espalier_request_duration_seconds',
    help: 'How long a protocol took over a request.',
    labelNames: ['protocol'],
    buckets: SECONDS,
    registers: [this.registry],
  });
  private readonly fallbacks = new Counter({
    name: 'espalier_fallbacks_total',
    help: 'Requests that went to a fallback.',
    labelNames: ['protocol'],
    registers: [this.registry],
  });
  private readonly errors = new Counter({
    name: 'espalier_errors_total',
    help: 'Replies that were errors, by their code.',
    labelNames: ['code'],
    registers: [this.registry],
  });

  readonly observe: Observer = (protocol, seconds, result) => {
    this.requests.inc({ protocol, outcome: result?.outcome ?? 'stopped' });
    this.fallbacks.inc({ protocol }, result?.fallback ? 1 : 0);
    this.durations.observe({ protocol }, seconds);
  };

  countError(code: string): void {
    this.errors.inc({ code });
  }

  async response(readings: Readings): Promise<Response> {
    const all = Registry.merge([this.registry, registryOf(readings)]);
    return new Response(await all.metrics(), { headers: { 'content-type': all.contentType } });
  }
}

function registryOf({ catalog, spent, inFlight }: Readings): Registry {
  const registry = new Registry();
  const metric = (name: string, help: string, labelNames: string[] = []) => ({
    name: `espalier_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const perProtocol = (name: string, help: string, count: 'answeredLocally' | 'audits' | 'disagreements') => {
    const counter = new Counter(metric(name, help, ['protocol']));
    for (const [protocol, { status }] of catalog) counter.inc({ protocol }, status[count]);
  };
  perProtocol('answered_locally_total', 'Answers that called no language model.', 'answeredLocally');
  perProtocol('audits_total', 'Answers that were audited.', 'audits');
  perProtocol('disagreements_total', 'Audits that disagreed with the answer.', 'disagreements');
  const states = new Gauge(metric('state', '1 for the state that a protocol is in.', ['protocol', 'state']));
  for (const [protocol, { status }] of catalog) states.set({ protocol, state: status.state }, 1);

  new Gauge(metric('requests_in_flight', 'Requests that are being read or answered.')).set(inFlight);
  new Counter(metric('model_calls_total', 'Calls to language models.')).inc(spent.calls);
  new Counter(metric('tokens_total', 'Tokens that models read and wrote.')).inc(spent.tokens);
  if (spent.usd !== null) new Counter(metric('spent_usd_total', 'Dollars spent.')).inc(spent.usd);
  return registry;
}
