import { randomUUID } from 'node:crypto';
import { subjectOf } from '../certify/certificate.ts';
import type { Cost } from '../core/cost.ts';
import { StoppedError } from '../core/errors.ts';
import { fingerprint, type Json, type JsonObject } from '../core/json.ts';
import { readRows } from '../data/rows.ts';
import type { Domain } from '../domain/types.ts';
import { compileProtocol } from '../engine/program.ts';
import type { Outcome, Result, Task } from '../engine/types.ts';
import { streamRows } from '../measure/row-runner.ts';
import { taskOf } from '../measure/split.ts';
import { traceOf } from '../measure/traces.ts';
import { untilAborted } from '../model/waiting.ts';
import { checkOptions } from '../session/check-options.ts';
import type { RunOptions } from '../session/options.ts';
import { Session } from '../session/session.ts';
import { drawLog } from '../store/draws.ts';
import { productionTraces } from '../store/runs.ts';
import { loadInputs, warnOfDrift } from './inputs.ts';

/** Draws are stored one by one. Traces can wait, since a rerun rebuilds them for free. */
const TRACES_PER_WRITE = 64;

export interface RunRow {
  /** The row's place in the input, from 0. */
  index: number;
  id?: Json;
  outcome: Outcome;
  /** The answer: a JSON object or array where the model wrote one, else text. `null` unless answered or malformed. */
  output: Json;
  /** What this answer costs in production, even if its draws were replayed. */
  usage: Cost;
  /** Why it was not answered. */
  reason?: string;
}

const labelsByKey = new WeakMap<Domain, Map<string, string>>();

/** The answer as users get it. One of a set of labels is spelled as the domain spells it. */
export function outputOf(domain: Domain, { answer }: Result): Json {
  if (!answer) return null;
  const labels =
    labelsByKey.get(domain) ??
    new Map(domain.labels?.toReversed().map((label) => [domain.read(label).key, label]));
  labelsByKey.set(domain, labels);
  return labels.get(answer.key) ?? answer.value;
}

async function* rowsOf(
  input: RunOptions['input'],
  domain: Domain,
): AsyncGenerator<{ task: Task; id: Json | undefined }> {
  if (typeof input === 'string') {
    for await (const { row, place } of readRows(input, { columns: domain.visible })) {
      yield { task: taskOf(domain, row, place), id: row.id };
    }
    return;
  }
  let count = 0;
  for await (const row of input as AsyncIterable<JsonObject>)
    yield { task: taskOf(domain, row, `input row ${++count}`), id: row.id };
}

/** Ends at an abort even while the source is silent, as a pipe may be. */
async function* abortable<T>(source: AsyncGenerator<T>, signal: AbortSignal | undefined): AsyncGenerator<T> {
  const next = () => untilAborted(signal, () => source.next());
  try {
    for (let read = await next(); !read.done; read = await next()) yield read.value;
  } finally {
    // Not awaited: it waits for the read that is pending.
    source.return(undefined).catch(() => {});
  }
}

/**
 * Answers rows as a stream, in input order, and returns what it newly paid. Draws are stored, so a second run pays
 * only for what is new. At a row that cannot be read it throws, after the answers to all rows before it.
 */
export async function* run(options: RunOptions): AsyncGenerator<RunRow, Cost> {
  const warnings = checkOptions('run', options);
  const session = new Session(options);
  session.warn(...warnings);
  let traces: ReturnType<typeof productionTraces> | undefined;
  try {
    const { protocol, domain } = await loadInputs(options);
    await session.load([], [protocol]);
    const keeps = options.store !== false;
    const model = (name: string | undefined) => (keeps ? session.model(name) : session.liveModel(name));
    const program = compileProtocol(protocol, { domain, model, trace: keeps });
    warnOfDrift(session, options.protocol, protocol, domain);

    const subject = subjectOf(protocol, domain, session.defaultModel);
    const isFile = typeof options.input === 'string' && options.input !== '-';
    const runId = `run-${fingerprint([subject, isFile ? options.input : randomUUID()])}`;
    if (keeps) traces = productionTraces(session.store, runId, 'run', subject, TRACES_PER_WRITE);
    if (keeps) session.keepDrawsIn(drawLog(session.store, true));

    const answers = streamRows(
      session,
      abortable(rowsOf(options.input, domain), session.signal),
      async ({ task, id }, index) => {
        const result = await program(task, { signal: session.signal });
        traces?.keep(index, traceOf(domain, task, result));
        const { outcome, cost: usage, reason } = result;
        return { index, id, outcome, output: outputOf(domain, result), usage, reason } satisfies RunRow;
      },
      { activity: 'Answering' },
    );
    let lastFault: string | undefined;
    let anyServed = false;
    for await (const answer of answers) {
      if (answer.outcome === 'provider_error') lastFault = answer.reason;
      else anyServed = true;
      yield answer;
    }
    if (lastFault !== undefined && !anyServed) {
      throw new StoppedError('outage', `Every row failed: ${lastFault} Run the same command to try again.`);
    }
    return session.spent;
  } finally {
    try {
      traces?.flush();
    } finally {
      await session.close();
    }
  }
}
