import { type Cost, NO_COST } from '../../core/cost.ts';
import { OutOfSamples } from '../../core/errors.ts';
import { canonicalJson } from '../../core/json.ts';
import type { Answer, Domain, Fields, Teacher } from '../../domain/types.ts';
import { plainProtocol } from '../../engine/plain-call.ts';
import { compileProtocol } from '../../engine/program.ts';
import type { Program, Result, Task } from '../../engine/types.ts';
import { Grader, type RowResult } from '../../measure/grader.ts';
import type { Model, ModelRequest, NamedModel, Reply } from '../../model/types.ts';
import type { Protocol } from '../../protocol/types.ts';
import type { Session } from '../../session/session.ts';

/** What came of asking the teacher about one request. */
export interface Lookup {
  /** Absent if its reply was of no use. Nothing then agrees with it. */
  key?: Answer;
  isFault: boolean;
  /** What its answer costs, and what was paid for it beyond the request's own answer. */
  cost: Cost;
  paid: Cost;
}

/** Gives served requests their keys. A request that was handed to the teacher has one already, which is not bought again. */
export class LiveTeacher {
  readonly protocol: Protocol;
  private readonly domain: Domain;
  private readonly teacher: Teacher;
  private readonly session: Session;
  private readonly heard = new WeakMap<Fields, { request: ModelRequest; reply: Reply }[]>();
  private readonly recall: Program;
  private readonly buy: Program;

  /** The session must have loaded the teacher. */
  constructor(domain: Domain, teacher: Teacher, session: Session, adapt: (model: NamedModel) => NamedModel) {
    this.domain = domain;
    this.teacher = teacher;
    this.session = session;
    const model = adapt(session.liveModel(teacher.model));
    this.protocol = plainProtocol(model, domain);
    const call: Model = async (request, context) => {
      const heard = (context?.instance && this.heard.get(context.instance.fields)) ?? [];
      const same = heard.find((each) => canonicalJson(each.request) === canonicalJson(request));
      if (!same) throw new OutOfSamples('The teacher was asked something else.');
      return same.reply;
    };
    this.recall = compileProtocol(this.protocol, { domain, model: () => ({ ...model, call }) });
    this.buy = compileProtocol(this.protocol, { domain, model: () => model });
  }

  /** The model, such that the teacher's first replies are remembered for as long as their request is. */
  overhearing(model: NamedModel): NamedModel {
    if (model.name !== this.teacher.model) return model;
    const call: Model = async (request, context) => {
      const reply = await model.call(request, context);
      const fields = context?.draw ? undefined : context?.instance?.fields;
      if (fields) this.heard.set(fields, [...(this.heard.get(fields) ?? []), { request, reply }]);
      return reply;
    };
    return { ...model, call };
  }

  /** The key that answering this request has already paid for, if it has. */
  async known(task: Task): Promise<Lookup | undefined> {
    const result = this.heard.has(task.fields) ? await this.recall(task) : undefined;
    return result?.cost.calls ? this.lookupOf(task, result, NO_COST) : undefined;
  }

  /** Rejects at a stop, such as a spent budget. */
  async ask(task: Task, signal: AbortSignal): Promise<Lookup> {
    const result = await this.buy(task, { signal });
    return this.lookupOf(task, result, result.cost);
  }

  /** Grades an answer as a certificate's test would. */
  async grade(task: Task, result: Result, { key }: Lookup): Promise<RowResult> {
    const row = { task, instance: key ? this.teacher.withKey(task.fields, key) : task.fields };
    if (key || result.outcome !== 'answered') return new Grader(this.domain, this.session).score(row, result);
    const given = result.answer && this.domain.classes?.labelsOf(result.answer);
    return { row, result, grade: 'wrong', labels: { given } };
  }

  private async lookupOf({ fields }: Task, { outcome, answer, cost }: Result, paid: Cost): Promise<Lookup> {
    const isUsable =
      outcome === 'answered' &&
      answer &&
      (await this.domain.grade(answer, this.teacher.withKey(fields, answer))).passed;
    return { key: isUsable ? answer : undefined, isFault: outcome === 'provider_error', cost, paid };
  }
}
