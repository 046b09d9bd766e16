import type { DomainView } from '../domain/types.ts';
import type { Message, ModelRequest, NamedModel } from '../model/types.ts';
import { refuse } from '../protocol/check.ts';
import type { Action, Protocol } from '../protocol/types.ts';
import { LONG_TEXT, type NumberedCall, requestKey } from './calls.ts';
import { compilePrompt } from './prompt.ts';
import { Run, State } from './state.ts';
import type { Task } from './types.ts';

const DEFAULT_CAP = 1024;

interface Prepared {
  request: ModelRequest;
  key: string;
  shared?: number;
  /** For every draw after the first, when the action changes temperature. */
  later?: Prepared & {
    /** Counts the draws at both temperatures together. */
    counter: string;
  };
}

/** A search replays each task under thousands of candidates. This spares it rebuilding the same requests. */
const preparedByTask = new WeakMap<Task, Map<string, Prepared>>();
const identities = new WeakMap<object, number>();
let nextIdentity = 0;

function identityOf(object: object): number {
  const identity = identities.get(object) ?? nextIdentity++;
  identities.set(object, identity);
  return identity;
}

const RECENT_LONG_PROMPTS = 16;
const recentMessages = new Map<ModelRequest, Message[]>();

function remember(request: ModelRequest, messages: Message[]): Message[] {
  const [oldest] = recentMessages.keys();
  if (oldest && recentMessages.size >= RECENT_LONG_PROMPTS) recentMessages.delete(oldest);
  recentMessages.set(request, messages);
  return messages;
}

/** Keeps a request's long messages only while they are in use. They are built again if they are read later. */
function holdLoosely(request: ModelRequest, rebuild: () => Message[]): void {
  if (request.messages.reduce((sum, { content }) => sum + content.length, 0) <= 8 * LONG_TEXT) return;
  remember(request, request.messages);
  Object.defineProperty(request, 'messages', {
    get: () => recentMessages.get(request) ?? remember(request, rebuild()),
  });
}

/** The output cap of an action that sets none. */
export function defaultCap(model: NamedModel, domain: DomainView): number {
  const own = model.defaultMaxTokens ?? DEFAULT_CAP;
  if (domain.maxTokens !== undefined) return domain.maxTokens;
  if (!model.terse || !domain.labels) return own;
  return Math.min(
    own,
    8 + Math.ceil(domain.labels.reduce((most, label) => Math.max(most, label.length), 0) / 2),
  );
}

/** Returns a function that gives an action's next request and its draw number. */
export function compileRequests(
  action: Action,
  protocol: Protocol,
  domain: DomainView,
  model: NamedModel,
): (state: State) => NumberedCall {
  if (action.constrain && !domain.answerSchema) {
    refuse(
      action,
      `\`${action.name}\` is constrained, and the domain gives no shape for answers`,
      'Add a `one_of`, `json_schema` or `fields` rule to the domain, or remove `constrain`.',
    );
  }
  const prompt = compilePrompt(action, protocol, domain);
  const maxTokens = action.maxTokens ?? defaultCap(model, domain);
  const { task, system, examples, lessons, repeat, constrain, temperature, laterTemperature } = action;
  const logprobs = action.confidence === 'logprob';
  const signature = JSON.stringify([
    [
      model.name,
      maxTokens,
      task,
      system,
      examples,
      lessons,
      repeat,
      constrain,
      temperature,
      laterTemperature,
      logprobs,
      action.reasoning,
      action.embedder,
      action.shortlist,
    ],
    [
      domain,
      examples && protocol.examples,
      lessons && protocol.lessons,
      action.shortlist && protocol.student,
    ].map((part) => part && identityOf(part)),
  ]);

  function prepare(state: State): Prepared {
    const messages = prompt.messages(state);
    const shared = model.hasPromptCache ? prompt.sharedIn(messages) : undefined;
    const at = (heat: number | undefined): Prepared => {
      const request: ModelRequest = { messages, maxTokens };
      if (heat !== undefined) request.temperature = heat;
      if (action.reasoning) request.reasoning = action.reasoning;
      if (constrain) request.schema = domain.answerSchema;
      if (logprobs) request.logprobs = true;
      return { request, key: requestKey(model, request), shared };
    };
    const first = at(temperature);
    if (laterTemperature !== undefined)
      first.later = { ...at(laterTemperature), counter: `all\0${first.key}` };
    return first;
  }

  const rebuilderFor = (task: Task) => () => prompt.messages(new State(new Run(task, domain, undefined)));

  function recall(state: State): Prepared {
    const known = preparedByTask.get(state.run.task) ?? new Map<string, Prepared>();
    const found = known.get(signature);
    if (found) return found;
    const prepared = prepare(state);
    const rebuild = rebuilderFor(state.run.task);
    for (const each of [prepared, prepared.later]) if (each) holdLoosely(each.request, rebuild);
    preparedByTask.set(state.run.task, known.set(signature, prepared));
    return prepared;
  }

  return (state) => {
    const { run } = state;
    const prepared = prompt.fixed && !state.critique ? recall(state) : prepare(state);
    const { request, key, shared } =
      prepared.later && run.use(prepared.later.counter) > 0 ? prepared.later : prepared;
    return { request, draw: run.use(key), shared };
  };
}
