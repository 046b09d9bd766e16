import type {
  LanguageModelV3,
  LanguageModelV3Content,
  LanguageModelV3GenerateResult,
} from '@ai-sdk/provider';
import { InputError } from '../core/errors.ts';
import { ownPath } from '../core/json.ts';
import { cutShortBy, toCallOptions, toReply, warningText } from './ai-sdk-format.ts';
import type { Dialect, Sent } from './dialect.ts';
import { type HostedContext, SettingRefused } from './faults.ts';
import { type Fetch, fetchOutside, fetchPatiently } from './http.ts';
import { withPrice } from './prices.ts';
import { cacheMarkFor } from './prompt-cache.ts';
import { Refusals, replyInComplaint } from './refusals.ts';
import {
  type Complaint,
  complaintInBody,
  complaintOf,
  type Endpoint,
  errorForComplaint,
  errorForSilence,
} from './service-errors.ts';
import { hasReasoned } from './tokens.ts';
import type { ModelRequest, NamedModel, Price, Reply } from './types.ts';
import { capOnTheWire, needsWrapping, unwrapReply, withSchemaInPrompt } from './wrapped-schema.ts';

const DEFAULT_MAX_TOKENS = 4096;
const SIGNED_TURNS_KEPT = 1000;
/** Services keep adding reasons for which a generation broke off, so these are matched by their words. */
const FAILED_FINISH = /error|abort|fail|cancel|insufficient|malformed|timeout|^OTHER$/i;

/** The service's complaint, when a result that parsed is a failure all the same. */
function complaintInResult({
  response,
  finishReason,
  content,
}: LanguageModelV3GenerateResult): Complaint | undefined {
  const stated = complaintInBody(response?.body, response?.headers);
  if (stated || cutShortBy(finishReason)) return stated;
  const { unified, raw = unified } = finishReason;
  if (unified === 'error' || FAILED_FINISH.test(finishReason.raw ?? '')) {
    return complaintInBody({ error: `the generation ended with \`${raw}\`` });
  }
  const nullContent = unified === 'stop' && ownPath(response?.body, 'choices.0.message.content') === null;
  const empty = content.length === 0 && (unified === 'other' || nullContent);
  return empty ? complaintInBody({ error: 'it has no content' }) : undefined;
}

function ignoredSettings(sent: ModelRequest, reply: Reply): string[] {
  const ignored: string[] = [];
  if (sent.logprobs && !reply.logprobs) ignored.push('gave no logprobs.');
  if (sent.reasoning === 'none' && hasReasoned(reply)) ignored.push('reasoned, though it was asked not to.');
  if (sent.toolChoice === 'required' && reply.finish === 'stop')
    ignored.push('called no tool, though one was required.');
  if ((reply.usage?.outputTokens ?? 0) > sent.maxTokens)
    ignored.push('used more output tokens than its cap allows.');
  return ignored;
}

function addWarnings(reply: Reply, warnings: string[]): void {
  if (warnings.length > 0) reply.warnings = [...(reply.warnings ?? []), ...warnings];
}

/** A model on the AI SDK that learns which settings its service refuses, and stops sending them. */
export function adaptiveModel(dialect: Dialect, endpoint: Endpoint): NamedModel {
  const { name } = endpoint;
  const refusals = new Refusals(dialect, endpoint);
  // A provider takes one `fetch`, and is too large to make for each call. So a call's signal stands for its route.
  const routes = new WeakMap<AbortSignal, Fetch>();
  const languageModel = dialect.modelOver((url, init) =>
    ((init?.signal && routes.get(init.signal)) || fetchOutside)(url, init),
  );
  const signedTurns = new Map<string, LanguageModelV3Content[]>();

  function rememberTurn(id: string, content: LanguageModelV3Content[]): void {
    // Some servers reuse ids, so an unsigned turn must not stand in for another conversation's.
    if (!content.some((part) => part.providerMetadata)) return;
    signedTurns.set(id, content);
    const [oldest] = signedTurns.keys();
    if (signedTurns.size > SIGNED_TURNS_KEPT && oldest !== undefined) signedTurns.delete(oldest);
  }

  async function generate(sent: Sent, { signal, viaBatch }: HostedContext): Promise<Reply | Complaint> {
    const options = toCallOptions(sent.jsonMode ? withSchemaInPrompt(sent) : sent, signedTurns);
    options.abortSignal = signal;
    dialect.extendOptions?.(options, sent);
    const plain = viaBatch ?? (sent.flex ? fetchPatiently : fetchOutside);
    const send = dialect.editRequest?.(plain, sent) ?? plain;
    if (send !== fetchOutside) {
      options.abortSignal = new AbortController().signal;
      routes.set(options.abortSignal, (url, init) => send(url, { ...init, signal }));
    }
    let result: LanguageModelV3GenerateResult;
    try {
      result = await languageModel.doGenerate(options);
    } catch (error) {
      signal?.throwIfAborted();
      const complaint = complaintOf(error);
      if (!complaint) throw errorForSilence(error, endpoint);
      return complaint;
    }
    return complaintInResult(result) ?? read(result, sent);
  }

  function read(result: LanguageModelV3GenerateResult, sent: Sent): Reply {
    const reply = toReply(result);
    dialect.extendReply?.(reply, result.response?.body, sent);
    if (reply.toolCalls?.[0]) rememberTurn(reply.toolCalls[0].id, result.content);
    addWarnings(reply, [
      ...result.warnings.map((warning) => `${name}: ${warningText(warning)}`),
      ...ignoredSettings(sent, reply).map((ignored) => `${name} ${ignored}`),
    ]);
    return sent.schema && needsWrapping(sent.schema) ? unwrapReply(reply) : reply;
  }

  async function replyTo(sent: Sent, context: HostedContext): Promise<Reply> {
    const outcome = await generate(sent, context);
    if ('finish' in outcome) return outcome;
    const reply = replyInComplaint(outcome, sent);
    if (reply) return reply;
    const refused = refusals.learn(outcome, sent);
    throw refused ? new SettingRefused(refused) : errorForComplaint(outcome, endpoint);
  }

  async function send(request: ModelRequest, context: HostedContext): Promise<Reply> {
    context.signal?.throwIfAborted();
    const cacheMark = dialect.marksCache?.() ? cacheMarkFor(request, context.shared) : undefined;
    const { sent, warnings } = refusals.adapt({ ...request, cacheMark, flex: context.flex });
    const start = performance.now();
    const reply = await replyTo({ ...sent, maxTokens: capOnTheWire(sent) }, context);
    reply.ms = Math.round((performance.now() - start) * 10) / 10;
    if (context.viaBatch && reply.usage) reply.usage.tier = 'batch';
    if (reply.finish === 'filtered') warnings.push(`${name} withheld a reply under its content policy.`);
    addWarnings(reply, warnings);
    return reply;
  }

  return {
    name,
    defaultMaxTokens: DEFAULT_MAX_TOKENS,
    hasPromptCache: true,
    takesReasoning: dialect.reasoningForms !== undefined,
    async call(request, context: HostedContext = {}) {
      if (!(Number.isInteger(request.maxTokens) && request.maxTokens > 0)) {
        throw new InputError(
          name,
          `the output cap is ${request.maxTokens}`,
          'Set `maxTokens` to a whole number from 1 up.',
        );
      }
      // This ends, because each refusal is of a form that no later request takes.
      for (;;) {
        try {
          return await send(request, context);
        } catch (error) {
          if (!(error instanceof SettingRefused) || context.metered) throw error;
        }
      }
    },
  };
}

export interface AiSdkModelOptions {
  /** Defaults to `provider:modelId`. Give each its own when you set up one model in several ways. */
  name?: string;
  price?: Price;
}

/** Makes a model of any AI SDK language model that follows version 3 of the specification (AI SDK 6). */
export function fromAiSdk(languageModel: LanguageModelV3, options: AiSdkModelOptions = {}): NamedModel {
  const version: unknown = languageModel?.specificationVersion;
  if (version !== 'v3') {
    throw new InputError(
      'fromAiSdk',
      typeof version === 'string'
        ? `this model follows specification ${version}, not v3`
        : 'this is not a language model',
      "Pass a model from a provider package for AI SDK 6, such as `google('gemini-2.5-flash')`.",
    );
  }
  const served = `${languageModel.provider.split('.')[0]}:${languageModel.modelId}`;
  const { name = served } = options;
  const model = {
    ...adaptiveModel({ modelOver: () => languageModel }, { name }),
    identity: `${name} ${served}`,
  };
  return options.price ? withPrice(model, options.price) : model;
}
