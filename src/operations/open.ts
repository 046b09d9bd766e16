import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { isRecord, type Json, type JsonObject } from '../core/json.ts';
import type { Domain } from '../domain/types.ts';
import type { Outcome, Result, Task } from '../engine/types.ts';
import { taskOf } from '../measure/sample.ts';
import { onAbort } from '../model/waiting.ts';
import { checkOptions } from '../session/check-options.ts';
import type { OpenOptions } from '../session/options.ts';
import { Session } from '../session/session.ts';
import { type Answerer, answererOf } from './answerer.ts';
import { loadInputs, warnOfDrift } from './inputs.ts';
import { outputOf } from './run.ts';

type Validation<Output> =
  | { value: Output; issues?: undefined }
  | {
      issues: readonly {
        message: string;
        path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined;
      }[];
    };

/** A Standard Schema, such as Zod, Valibot and ArkType make. */
interface Schema<Output> {
  '~standard': { validate(value: unknown): Validation<Output> | Promise<Validation<Output>> };
}

type Ending<Output> =
  | {
      outcome: 'answered';
      output: Output;
      /** The model that gave the answer, or `student`. */
      by?: string;
      /** The chance that it is right, where the student or the model states one. */
      confidence?: number;
    }
  | { outcome: Exclude<Outcome, 'answered'>; output: null; reason: string };

/** What came of one input. Test `outcome` before you read `output`. */
export type AnswerResult<Output = Json> = Ending<Output> & {
  usage: Cost;
  /** Why a `fallback` node passed over a model, if one did. No certificate covers such an answer. */
  fallback?: string;
};

export interface OpenedProtocol<Output = Json> {
  /** Whether the certificate beside the protocol's file passed, and is about what runs. */
  readonly certified: boolean;
  /** What its answers have cost so far. */
  readonly spent: Cost;
  /** Answers a row, or the text of the domain's only field. Calls may overlap. */
  answer(input: object | string, options?: { signal?: AbortSignal }): Promise<AnswerResult<Output>>;
  /** Waits for the answers in flight, and frees the models and the store. */
  close(): Promise<void>;
}

function taskOfInput(domain: Domain, input: unknown): Task {
  const names = domain.visible.filter((name) => name !== domain.conversation?.turnsColumn);
  const row = typeof input === 'string' && names.length === 1 ? { [String(names[0])]: input } : input;
  if (isRecord(row)) return taskOf(domain, row as JsonObject, 'input');
  throw new InputError('input', 'it is no row', `Give an object with the fields ${names.join(', ')}.`);
}

async function endingOf<Output>(
  domain: Domain,
  result: Result,
  schema: Schema<Output> | undefined,
): Promise<Ending<Output>> {
  const { outcome, by, confidence, reason = 'The protocol gave no answer.' } = result;
  if (outcome !== 'answered') return { outcome, output: null, reason };
  const output = outputOf(domain, result);
  const checked = schema ? await schema['~standard'].validate(output) : { value: output as Output };
  if (!checked.issues) return { outcome, output: checked.value, by, confidence };
  const problems = checked.issues.map(({ message, path = [] }) => {
    const place = path.map((part) => String(typeof part === 'object' ? part.key : part)).join('.');
    return place ? `${place}: ${message}` : message;
  });
  return { outcome: 'malformed', output: null, reason: `It does not fit the schema. ${problems.join('; ')}` };
}

function opened<Output>(
  session: Session,
  { domain, certificate, answer }: Answerer,
  schema: Schema<Output> | undefined,
): OpenedProtocol<Output> {
  const inFlight = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;
  return {
    certified: certificate !== undefined,
    get spent() {
      return session.spent;
    },
    async answer(input, { signal } = {}) {
      if (closing) throw new InputError('answer', 'the protocol is closed', 'Open it again.');
      const task = taskOfInput(domain, input);
      const signals = [signal, session.signal];
      for (const each of signals) each?.throwIfAborted();
      // `AbortSignal.any` would keep every answer's signal for as long as the session's lives.
      const either = new AbortController();
      const stops = signals.map((each) => onAbort(each, () => either.abort(each?.reason)));
      const answering = answer(task, either.signal).finally(() => {
        inFlight.delete(answering);
        for (const stopListening of stops) stopListening();
      });
      inFlight.add(answering);
      const result = await answering;
      return { ...(await endingOf(domain, result, schema)), usage: result.cost, fallback: result.fallback };
    },
    close() {
      closing ??= Promise.allSettled(inFlight).then(() => session.close());
      return closing;
    },
  };
}

/** Loads a protocol and its models once, to answer one input at a time as `serve` does. */
export async function openProtocol<Output = Json>(
  options: OpenOptions & {
    /** Checks each answer, and gives it its type. One that does not fit is `malformed`. */
    schema?: Schema<Output>;
  },
): Promise<OpenedProtocol<Output>> {
  const { schema, ...others } = options ?? {};
  const warnings = checkOptions('openProtocol', others);
  if (schema !== undefined && typeof schema?.['~standard']?.validate !== 'function')
    throw new InputError('schema', 'it is no Standard Schema', 'Give one from Zod, Valibot or ArkType.');
  const session = new Session(options);
  try {
    session.warn(...warnings);
    const { protocol, domain } = await loadInputs(options, session);
    await session.load([], [protocol]);
    const certificate = warnOfDrift(session, options.protocol, protocol, domain);
    const keepsTraces = Boolean(options.store);
    return opened(session, answererOf(session, { protocol, domain, certificate, keepsTraces }), schema);
  } catch (error) {
    await session.close();
    throw error;
  }
}
