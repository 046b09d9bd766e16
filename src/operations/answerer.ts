import { randomUUID } from 'node:crypto';
import { type Certificate, mismatches, type Subject, subjectOf } from '../certify/certificate.ts';
import { StoppedError } from '../core/errors.ts';
import type { Domain } from '../domain/types.ts';
import { compileProtocol } from '../engine/program.ts';
import type { Environment, Result, Task } from '../engine/types.ts';
import { traceOf } from '../measure/traces.ts';
import { withBreaker } from '../model/breaker.ts';
import type { NamedModel } from '../model/types.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Session } from '../session/session.ts';
import { productionTraces } from '../store/runs.ts';

/** A protocol, ready to answer one task at a time. Every answer makes new calls. */
export interface Answerer {
  protocol: Protocol;
  domain: Domain;
  /** Its certificate, if that passed and is about exactly what runs. */
  certificate: Certificate | undefined;
  answer(task: Task, signal: AbortSignal | undefined): Promise<Result>;
}

interface AnswererOptions {
  protocol: Protocol;
  domain: Domain;
  certificate: Certificate | undefined;
  /** Whether the session's store keeps each task with its trace. */
  keepsTraces: boolean;
  /** Wraps each model that the protocol calls. */
  adapt?: (model: NamedModel) => NamedModel;
}

function traceKeeper(session: Session, subject: Subject, domain: Domain) {
  const { keep } = productionTraces(session.store, `serve-${randomUUID()}`, 'serve', subject);
  let position = 0;
  return (task: Task, result: Result) => {
    try {
      keep(position++, traceOf(domain, task, result));
    } catch (error) {
      if (!(error instanceof StoppedError)) throw error;
      session.warn(`Some traces are not being stored. ${error.message}`);
    }
  };
}

/** What sets an answer for a user apart from one for a grader. */
export const inProduction = (session: Session): Pick<Environment, 'spans' | 'onFallback'> => ({
  spans: true,
  // A batch takes hours, and would miss every deadline.
  onFallback: session.guards.usesBatches
    ? undefined
    : (reason) => session.warn(`${reason} A fallback took over, whose answers no certificate covers.`),
});

/** The session must have loaded the protocol. */
export function answererOf(session: Session, options: AnswererOptions): Answerer {
  const { protocol, domain, certificate, keepsTraces, adapt = (model) => model } = options;
  const subject = subjectOf(protocol, domain, session.defaultModel);
  const models = new Map<string, NamedModel>();
  const program = compileProtocol(protocol, {
    domain,
    ...session.reach(false),
    model(name) {
      const live = session.liveModel(name);
      const model = models.get(live.name) ?? adapt(withBreaker(live));
      models.set(live.name, model);
      return model;
    },
    ...inProduction(session),
    trace: keepsTraces,
  });
  const keep = keepsTraces ? traceKeeper(session, subject, domain) : undefined;
  return {
    protocol,
    domain,
    certificate: certificate && mismatches(certificate, subject).length === 0 ? certificate : undefined,
    async answer(task, signal) {
      // Some models seed their sampling from the key, and would repeat themselves for a repeated task.
      const result = await program({ ...task, key: randomUUID() }, { signal });
      keep?.(task, result);
      return result;
    },
  };
}
