import { fingerprint } from '../core/json.ts';
import type { Domain, Teacher } from '../domain/types.ts';
import { plainProtocol } from '../engine/plain-call.ts';
import { compileProtocol } from '../engine/program.ts';
import type { Program, Result, Task } from '../engine/types.ts';
import { estimateUsage } from '../model/tokens.ts';
import type { ModelRequest, NamedModel, Reply } from '../model/types.ts';
import type { Session } from '../session/session.ts';
import type { Row } from './sample.ts';

/** Why a row has no key. Nothing can agree with the teacher on it, and nothing is learned from it. */
export interface NoKey {
  isFault: boolean;
  reason: string;
}

/** Whether a row has no key until a teacher is paid for it. */
export const needsBuying = ({ teacher }: Domain, { instance }: Row): boolean =>
  teacher !== undefined && teacher.loggedReply(instance) === undefined;

interface Logged {
  text: string;
  /** The teacher's own request, once it has been built. */
  request?: string;
}

/** Gives rows their keys from a teacher. A key is the first draw of its plain call, so it is paid for once. */
export class Keys {
  readonly teacher: Teacher;
  private readonly domain: Domain;
  private readonly session: Session;
  private readonly asked = new WeakMap<Row, Promise<NoKey | undefined>>();
  private readonly logs = new WeakMap<object, Logged>();
  private program: Program | undefined;

  constructor(domain: Domain, teacher: Teacher, session: Session) {
    this.domain = domain;
    this.teacher = teacher;
    this.session = session;
  }

  /** Puts the key in the row's instance, or says why there is none. */
  give(row: Row): Promise<NoKey | undefined> {
    const outcome = this.asked.get(row) ?? this.ask(row);
    this.asked.set(row, outcome);
    return outcome;
  }

  /** The model, such that the teacher's own request gets a logged answer where there is one, and is not bought again. */
  withLogs(model: NamedModel): NamedModel {
    if (model.name !== this.teacher.model) return model;
    return {
      ...model,
      call: async (request, context) => {
        const logged = context?.instance && !context.draw ? this.logs.get(context.instance) : undefined;
        if (!logged) return model.call(request, context);
        // The key is always asked for first.
        logged.request ??= fingerprint(request);
        return logged.request === fingerprint(request)
          ? replyOf(request, logged)
          : model.call(request, context);
      },
    };
  }

  /** What the teacher says when it is asked again. A logged answer was no draw, so the first draw is then the second answer. */
  askAgain({ task }: Row): Promise<Result> {
    const model = this.session.model(this.teacher.model);
    const draw = this.logs.has(task) ? 0 : 1;
    const again = {
      ...model,
      call: (request, context) => model.call(request, { ...context, draw }),
    } satisfies NamedModel;
    return this.answer(this.compile(again), task);
  }

  private compile(model: NamedModel): Program {
    return compileProtocol(plainProtocol(model, this.domain), { domain: this.domain, model: () => model });
  }

  private answer(program: Program, task: Task): Promise<Result> {
    return program(task, { signal: this.session.signal });
  }

  private async ask(row: Row): Promise<NoKey | undefined> {
    const { teacher, domain } = this;
    const text = teacher.loggedReply(row.instance);
    if (text !== undefined) this.logs.set(row.task, { text });
    this.program ??= this.compile(this.withLogs(this.session.model(teacher.model)));
    const { outcome, answer, reason } = await this.answer(this.program, row.task);
    if (outcome === 'provider_error') return { isFault: true, reason: `The teacher failed: ${reason}` };
    const unusable = (why = '') => ({ isFault: false, reason: `The teacher gave no usable answer. ${why}` });
    if (outcome !== 'answered' || !answer) return unusable(reason);
    const instance = teacher.withKey(row.instance, answer);
    const verdict = await domain.grade(answer, instance);
    if (!verdict.passed) return unusable(verdict.message);
    row.instance = instance;
    return undefined;
  }
}

function replyOf(request: ModelRequest, { text }: Logged): Reply {
  return { text, finish: 'stop', usage: estimateUsage(request, { text }) };
}
