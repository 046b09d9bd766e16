import type { Dialect, Sent } from './dialect.ts';
import { anyOf, type Complaint, type Endpoint, quoted } from './service-errors.ts';
import { estimateInputTokens } from './tokens.ts';
import type { ModelRequest, Reply } from './types.ts';

/** The parts of a request that a call can do without, and how services name them when they refuse one. */
const OPTIONAL_SETTINGS = {
  // It comes first, because what a service takes of the others depends on it.
  reasoning: /reasoning|thinking|effort|chat_template_kwargs/i,
  temperature: /temperature/i,
  logprobs: /logprobs/i,
  toolChoice: /tool[_ ]choice|forced tool/i,
  // The AI SDK asks some models for a schema through a forced tool.
  schema:
    /response_?(format|schema)|json[_ ](schema|object|mode)|output_(format|config)|structured.output|grammar|tool_choice/i,
  cacheMark: /cache_control|prompt_cache|cachePoint|prompt caching/i,
  flex: /service_tier|\bflex\b/i,
};

type Setting = keyof typeof OPTIONAL_SETTINGS;

const SETTINGS = Object.keys(OPTIONAL_SETTINGS) as Setting[];
const LIMIT_NAME = /max_(completion_)?tokens/;
const NOT_UNDERSTOOD =
  /unsupported|not supported|unrecogni[sz]ed|unknown|unexpected|extra|not (permitted|allowed)/i;
const FILTERED = anyOf(
  /(input|prompt) was flagged/, // OpenAI and OpenRouter
  /"(error_type|code|type)":"content_policy_violation"/, // the same
  /"message":"Request blocked/, // a guardrail of OpenRouter's
  /"code":"content_filter"/, // Azure
  /content filtering policy/, // Anthropic
  /content exists risk/, // DeepSeek
);
/** OpenAI's answer when reasoning used up the cap. */
const CAP_REACHED = /model output limit was reached/i;

/** A service that refuses one type of format may take another. */
const FORMAT_TYPE = /json_(schema|object)|response_format.{0,8}type/i;
const TOOLS_BAR_REASONING = /tools with reasoning_effort/i;

function isAsked(request: Sent, setting: Setting): boolean {
  return request[setting] !== undefined && request[setting] !== false;
}

/** OpenAI refuses logprobs with 403, OpenRouter a setting with 404, and llama.cpp has answered 500. */
function rejectsRequest({ status, details }: Complaint): boolean {
  return [400, 403, 404, 422].includes(status) || (status === 500 && NOT_UNDERSTOOD.test(details));
}

/** The setting of `sent` that a complaint names first. It may go on to quote a schema with a `temperature` in it. */
function refusedSetting(complaint: Complaint, sent: Sent): Setting | undefined {
  if (!rejectsRequest(complaint)) return undefined;
  const namedAt = (setting: Setting) => complaint.details.search(OPTIONAL_SETTINGS[setting]);
  return SETTINGS.filter((setting) => isAsked(sent, setting) && namedAt(setting) >= 0)
    .sort((a, b) => namedAt(a) - namedAt(b))
    .at(0);
}

/** Whether a complaint is about the name of the output cap, and not about its size. */
function refusesLimitName(complaint: Complaint): boolean {
  return (
    rejectsRequest(complaint) && LIMIT_NAME.test(complaint.details) && NOT_UNDERSTOOD.test(complaint.details)
  );
}

/**
 * The reply that a complaint stands for, where other services say the same in a finish reason. As a fault it
 * would come back at every rerun, and one such sealed row would bar a certificate for good.
 */
export function replyInComplaint(complaint: Complaint, sent: ModelRequest): Reply | undefined {
  if (complaint.status !== 400 && complaint.status !== 403) return undefined;
  const empty = (finish: Reply['finish'], outputTokens: number): Reply => ({
    text: '',
    finish,
    usage: {
      inputTokens: estimateInputTokens(sent),
      outputTokens,
      ...(outputTokens > 0 && { reasoningTokens: outputTokens }),
      estimated: true,
    },
  });
  if (FILTERED.test(complaint.details)) return empty('filtered', 0);
  return CAP_REACHED.test(complaint.details) ? empty('length', sent.maxTokens) : undefined;
}

function refusalKey(sent: Sent, setting: Setting): string {
  const form = setting === 'schema' && sent.jsonMode;
  return JSON.stringify([
    setting,
    sent[setting],
    form,
    sent.reasoningForm,
    setting === 'reasoning' && !sent.tools,
  ]);
}

/** The settings that a service has refused, and so what it is sent. */
export class Refusals {
  /** Each value counts apart: a service may well take another temperature, or the same one with no reasoning. */
  readonly #warnings = new Map<string, string>();
  readonly #endpoint: Endpoint;
  readonly #dialect: Dialect;
  #renamesLimit = false;
  #toolsBarReasoning = false;

  constructor(dialect: Dialect, endpoint: Endpoint) {
    this.#dialect = dialect;
    this.#endpoint = endpoint;
  }

  /** If the next request can avoid this complaint, it will, and this says what was refused. */
  learn(complaint: Complaint, sent: Sent): string | undefined {
    const { name } = this.#endpoint;
    if (this.#dialect.isChat && !sent.renameLimit && refusesLimitName(complaint)) {
      this.#renamesLimit = true;
      return `${name} refused the name of the output cap.`;
    }
    if (
      sent.tools &&
      sent.reasoning !== 'none' &&
      !this.#wasRefused({ ...sent, reasoning: 'none' }) &&
      TOOLS_BAR_REASONING.test(complaint.details)
    ) {
      this.#toolsBarReasoning = true;
      return `${name} refused tools while it reasons.`;
    }
    const setting = refusedSetting(complaint, sent);
    if (!setting) return undefined;
    const said = quoted(complaint.message, this.#endpoint);
    const warning = `${name} refused \`${setting}\`, so it was left out (${said}).`;
    const bothForms = setting === 'schema' && !FORMAT_TYPE.test(complaint.details);
    for (const form of bothForms ? this.#formsOf(sent, setting) : [sent]) {
      const key = refusalKey(form, setting);
      this.#warnings.set(key, this.#warnings.get(key) ?? warning);
    }
    return warning;
  }

  /** The request with each setting in its first form that was not refused, and a warning for what is lost. */
  adapt(request: Sent): { sent: Sent; warnings: string[] } {
    const { name } = this.#endpoint;
    let sent: Sent = this.#renamesLimit ? { ...request, renameLimit: true } : request;
    const warnings: string[] = [];
    if (this.#toolsBarReasoning && sent.tools && sent.reasoning !== 'none') {
      sent = { ...sent, reasoning: 'none' };
      warnings.push(`${name} takes tools only without reasoning, so that was turned off.`);
    }
    for (const setting of SETTINGS.filter((each) => isAsked(sent, each))) {
      const forms = this.#formsOf(sent, setting);
      const refusals = forms.map((form) => this.#warnings.get(refusalKey(form, setting)));
      const form = forms[refusals.indexOf(undefined)];
      if (!form)
        warnings.push(refusals[0] ?? `${name} cannot be given \`${setting}\` here, so it was left out.`);
      sent = form ?? { ...sent, [setting]: undefined };
    }
    if (sent.jsonMode)
      warnings.push(`${name} refused a schema, so it is asked for JSON, and shown the schema.`);
    return { sent, warnings };
  }

  #wasRefused(request: Sent): boolean {
    return this.#formsOf(request, 'reasoning').every((form) =>
      this.#warnings.has(refusalKey(form, 'reasoning')),
    );
  }

  #formsOf(sent: Sent, setting: Setting): Sent[] {
    const { reasoningForms, isChat } = this.#dialect;
    if (setting === 'reasoning')
      return (reasoningForms?.(sent) ?? []).map((reasoningForm) => ({ ...sent, reasoningForm }));
    return setting === 'schema' && isChat ? [sent, { ...sent, jsonMode: true }] : [sent];
  }
}
