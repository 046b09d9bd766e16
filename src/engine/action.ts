import { estimateTokens } from '../core/cost.ts';
import { OutOfSamples } from '../core/errors.ts';
import { asText, type Json } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import type { Answer, DomainView, Verdict } from '../domain/types.ts';
import { compileExpression } from '../expr/expression.ts';
import { hasReasoned } from '../model/tokens.ts';
import type { ModelRequest, NamedModel, Reply } from '../model/types.ts';
import { judgeCap } from '../patterns/ask.ts';
import { probeConfidence } from '../patterns/confidence.ts';
import { UnreadableJudgement } from '../patterns/errors.ts';
import { refuse } from '../protocol/check.ts';
import type { Action, Flag, Protocol } from '../protocol/types.ts';
import { draw, inTreeOrder, judgeFor, kindOfCall } from './calls.ts';
import { compileRequests } from './requests.ts';
import type { Draft, Runner, State } from './state.ts';
import { compileStudentCall } from './student.ts';
import { compileAssignments } from './symbols.ts';
import type { Environment } from './types.ts';

/** Stored replies come back as the same objects and ballots mostly agree, so each text is cleaned once. */
const answersByDomain = new WeakMap<DomainView, WeakMap<Reply, Answer>>();

function readerFor(domain: DomainView): (reply: Reply) => Answer {
  const answers = answersByDomain.get(domain) ?? new WeakMap<Reply, Answer>();
  answersByDomain.set(domain, answers);
  let previous: { text: string; answer: Answer } | undefined;
  return (reply) => {
    const known = answers.get(reply);
    if (known) return known;
    if (previous?.text !== reply.text) previous = { text: reply.text, answer: domain.read(reply.text) };
    answers.set(reply, previous.answer);
    return previous.answer;
  };
}

/** Whether a verdict passed. If not, it leaves the critique. */
export function accept(state: State, verdict: Verdict, answer: Answer): boolean {
  if (verdict.passed) return true;
  const reason = verdict.message ?? verdict.code ?? 'It failed a check.';
  return state.fail(verdict.malformed ? 'malformed' : 'rejected', reason, answer.text);
}

type FlagTest = (state: State, answer: Answer) => boolean | Promise<boolean>;

function compileFlag(flag: Flag, domain: DomainView): FlagTest[] {
  switch (flag.kind) {
    case 'spike':
      return [];
    case 'format':
      return [(state, answer) => accept(state, domain.checkFormat(answer, state.run.task.fields), answer)];
    case 'check':
      return [
        async (state, answer) => accept(state, await domain.check(answer, state.run.task.fields), answer),
      ];
    case 'when': {
      const { evaluate } = compileExpression(flag.expression);
      return [
        (state, { text }) =>
          !evaluate(state.scope) || state.fail('rejected', `Flagged: ${flag.expression}`, text),
      ];
    }
  }
}

async function confidenceIn(
  state: State,
  action: Action,
  model: NamedModel,
  reply: Reply,
  answer: Answer,
): Promise<number> {
  if (action.confidence === 'logprob') {
    if (reply.confidence !== undefined) return reply.confidence;
    return reply.logprobs?.length
      ? Math.exp(reply.logprobs.reduce((total, { logprob }) => total + logprob, 0))
      : 0;
  }
  const { domain, task } = state.run;
  const input = {
    question: domain.render(task.fields) || '(none)',
    answer: answer.text,
    mode: action.confidence,
  };
  const judge = judgeFor(state, { action, probe: true }, model);
  try {
    return (await probeConfidence(judge, input, { maxTokens: judgeCap(model) })).confidence ?? 0;
  } catch (error) {
    if (error instanceof UnreadableJudgement) return 0;
    throw error;
  }
}

function cutOff(state: State, { maxTokens, reasoning }: ModelRequest, reply: Reply): false {
  const fact = `It was cut off at ${maxTokens} tokens`;
  const raise = "the action's `max tokens` or the domain's `maxTokens`";
  const lower =
    reasoning === 'none' ? 'This model cannot stop reasoning, so' : 'Set `reasoning none` in the action, or';
  const advice = hasReasoned(reply)
    ? `${fact} while it reasoned. ${lower} raise ${raise}.`
    : `${fact}. Raise ${raise}.`;
  state.failure = { kind: 'truncated', reason: `${fact}. Be brief.`, advice, reply: '' };
  return false;
}

/** Asks the model, and leaves its answer as the state's draft. */
function compileModelCall(action: Action, protocol: Protocol, environment: Environment): Runner {
  const { domain } = environment;
  const model = environment.model(action.model);
  if (
    action.confidence &&
    model.ignoresPrompt &&
    !(action.confidence === 'logprob' && model.hasConfidences)
  ) {
    refuse(
      action,
      `${model.name} replays recorded samples, and cannot state a confidence`,
      model.hasConfidences
        ? 'Use `confidence logprob`, which reads the recorded one.'
        : 'Remove `confidence`.',
    );
  }
  const nextCall = compileRequests(action, protocol, domain, model);
  const kind = kindOfCall({ action, probe: false }, model);
  const read = readerFor(domain);
  const place = protocol.definitions.indexOf(action);
  const bit = place >= 0 && place < 31 ? 1 << place : 0;
  const spike = action.flags.find((flag) => flag.kind === 'spike')?.factor;

  return async (state, step) => {
    const turn = inTreeOrder(state, kind, () => nextCall(state));
    const call = turn instanceof Promise ? await turn : turn;
    if (step) Object.assign(step, { model: model.name, draw: call.draw });
    call.isFollowUp = (state.asked & bit) !== 0;
    let reply: Reply;
    try {
      reply = await draw(state, model, call, action.timeoutMs);
    } catch (error) {
      if (error instanceof OutOfSamples) return state.fail('rejected', error.message);
      throw error;
    }
    state.asked |= bit;
    const tokens = reply.usage?.outputTokens ?? estimateTokens(reply.text);
    if (step) Object.assign(step, { tokens, reply: reply.text });
    if (reply.finish === 'length') return cutOff(state, call.request, reply);
    if (reply.finish === 'filtered') return state.fail('rejected', 'The service withheld the reply.');
    const answer = read(reply);
    if (answer.text === '') return state.fail('malformed', 'It was empty.', '');
    if (step) step.answer = answer.text;
    const draft: Draft = { answer, by: model.name, tokens, weight: 1, spike };
    if (action.confidence) draft.confidence = await confidenceIn(state, action, model, reply, answer);
    state.draft = draft;
    return true;
  };
}

function compileToolCall(action: Action, name: string, protocol: Protocol, { tools }: Environment): Runner {
  const tool =
    tools?.get(name) ??
    refuse(
      action,
      `there is no tool \`${name}\``,
      tools
        ? suggest(name, [...tools.keys()])
        : 'Only the trees of FLEX and the nursery have tools; use `task`.',
    );
  const symbolNames = protocol.symbols.map(({ name }) => [name, name.slice(1)] as const);
  return async (state) => {
    const { signal, task } = state.run;
    signal?.throwIfAborted();
    const symbols: Record<string, Json> = Object.create(null);
    for (const [symbol, key] of symbolNames) symbols[key] = state.get(symbol)?.value ?? null;
    const value = (await tool({ symbols, fields: task.fields, signal })) ?? null;
    const text = asText(value);
    state.draft = { answer: { text, value, key: text }, tokens: 0, weight: 1 };
    return true;
  };
}

/** A model may have written the value. What is no finite number counts for nothing. */
function asWeight(value: unknown): number {
  const weight = typeof value === 'object' ? 0 : Number(value);
  return Number.isFinite(weight) ? Math.max(0, weight) : 0;
}

export function compileAction(action: Action, protocol: Protocol, environment: Environment): Runner {
  const succeed = compileAssignments(action.onSuccess, protocol);
  if (action.task === undefined && action.tool === undefined && !action.student) return succeed;
  const produce = action.student
    ? compileStudentCall(action, protocol, environment.domain)
    : action.tool
      ? compileToolCall(action, action.tool, protocol, environment)
      : compileModelCall(action, protocol, environment);
  const flags = action.flags.flatMap((flag) => compileFlag(flag, environment.domain));
  const weigh = action.weight === undefined ? undefined : compileExpression(action.weight).evaluate;
  const giveUp = compileAssignments(action.onFailure, protocol);

  return async (state, step) => {
    const earlier = state.draft;
    const draft = (await produce(state, step)) ? state.draft : undefined;
    let sound = draft !== undefined;
    for (const passes of flags) if (sound && draft) sound = await passes(state, draft.answer);
    if (sound && draft && weigh) draft.weight = asWeight(weigh(state.scope));
    if (sound && succeed(state)) return true;
    // A flagged reply is discarded: nothing later may take it for a result.
    state.draft = earlier;
    const { failure } = state;
    giveUp(state);
    state.failure = failure;
    return false;
  };
}
