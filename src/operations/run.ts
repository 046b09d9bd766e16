import { randomUUID } from 'node:crypto';
import { subjectOf } from '../certify/certificate.ts';
import { type Cost, NO_COST } from '../core/cost.ts';
import { StoppedError } from '../core/errors.ts';
import { fingerprint, type Json } from '../core/json.ts';
import type { Domain } from '../domain/types.ts';
import { compileProtocol } from '../engine/program.ts';
import type { Outcome, Result } from '../engine/types.ts';
import { streamRows } from '../measure/row-runner.ts';
import { traceOf } from '../measure/traces.ts';
import { hasFallback } from '../protocol/types.ts';
import { checkOptions } from '../session/check-options.ts';
import type { RunOptions } from '../session/options.ts';
import { Session } from '../session/session.ts';
import { drawLog } from '../store/draws.ts';
import { productionTraces } from '../store/runs.ts';
import type { AnswerFile } from './answer-file.ts';
import { inProduction } from './answerer.ts';
import { loadInputs, warnOfDrift } from './inputs.ts';
import { inputRows } from './run-input.ts';

/** Draws are stored one by one. Traces can wait, since a rerun rebuilds them for free. */
const TRACES_PER_WRITE = 64;
const FREE_TRACE_CHARACTERS = 250_000;

export interface RunRow {
  /** The row's place in the input, from 0. */
  index: number;
  /** Its column `id`, or else one such as `ticket_id`. */
  id?: Json;
  /** `skipped` holds the place of a row with nothing to answer, such as an empty one. It costs nothing. */
  outcome: Outcome | 'skipped';
  /** The answer: a JSON object or array where the model wrote one, else text. `null` unless answered or malformed. */
  output: Json;
  /** The model that gave the answer, or `student`. */
  by?: string;
  /** The chance that it is right, where the student or the model states one. */
  confidence?: number;
  /** Why a `fallback` node passed over a model, if one did. No certificate covers such an answer. */
  fallback?: string;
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

/**
 * A trace repeats the whole prompt, which may be many times the size of its row. So a long run keeps only as many
 * traces as take half the room of the rows and answers themselves, spread evenly over it.
 */
function traceRation(): (row: object, trace: object) => boolean {
  let room = FREE_TRACE_CHARACTERS;
  return (row, trace) => {
    room += JSON.stringify(row).length / 2;
    if (room <= 0) return false;
    room -= JSON.stringify(trace).length;
    return true;
  };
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
  let file: AnswerFile | undefined;
  try {
    // Here `encoding` is that of the input.
    const { protocol, domain } = await loadInputs({ ...options, encoding: undefined }, session);
    if (options.batch) session.guards.useBatches();
    if (options.out !== undefined)
      file = new (await import('./answer-file.ts')).AnswerFile(
        options.out,
        options.input,
        hasFallback(protocol),
      );
    await session.load([], [protocol]);
    const keeps = options.store !== false;
    const program = compileProtocol(protocol, {
      domain,
      ...session.reach(keeps),
      ...inProduction(session),
      trace: keeps,
    });
    warnOfDrift(session, options.protocol, protocol, domain);

    const subject = subjectOf(protocol, domain, session.defaultModel);
    const isFile = typeof options.input === 'string' && options.input !== '-';
    const runId = `run-${fingerprint([subject, isFile ? options.input : randomUUID()])}`;
    if (keeps) traces = productionTraces(session.store, runId, 'run', subject, TRACES_PER_WRITE);
    if (keeps) session.keepDrawsIn(drawLog(session.store, true));

    const hasRoomFor = traceRation();
    const answers = streamRows(
      session,
      inputRows(options, domain, session, (row) => file?.addInput(row)),
      async (input, index): Promise<RunRow> => {
        const { id } = input;
        if ('skipped' in input)
          return {
            index,
            id,
            outcome: 'skipped',
            output: null,
            usage: { ...NO_COST },
            reason: input.skipped,
          };
        const { task } = input;
        const result = await program(task, { signal: session.signal });
        const { outcome, cost: usage, reason, by, confidence, fallback } = result;
        const output = outputOf(domain, result);
        const row = {
          index,
          id,
          outcome,
          output,
          by,
          confidence,
          usage,
          reason,
          ...(fallback && { fallback }),
        };
        const trace = traces && traceOf(domain, task, result);
        if (trace && hasRoomFor([task.fields, row], trace)) traces?.keep(index, trace);
        return row;
      },
      { activity: 'Answering' },
    );
    let lastFault: string | undefined;
    let anyServed = false;
    for await (const answer of answers) {
      if (answer.outcome === 'provider_error') lastFault = answer.reason;
      else anyServed ||= answer.outcome !== 'skipped';
      file?.addAnswer(answer);
      yield answer;
    }
    if (lastFault !== undefined && !anyServed) {
      throw new StoppedError('outage', `Every row failed (${lastFault}). Run the same command to try again.`);
    }
    file?.write();
    return session.spent;
  } finally {
    try {
      file?.close();
      traces?.flush();
    } finally {
      await session.close();
    }
  }
}
