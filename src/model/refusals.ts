import type { Complaint } from './service-errors.ts';
import type { ModelRequest } from './types.ts';

/** The parts of a request that a call can do without, and how services name them when they refuse one. */
const OPTIONAL_SETTINGS = {
  temperature: /temperature/i,
  logprobs: /logprobs/i,
  toolChoice: /tool[_ ]choice|forced tool/i,
  // The AI SDK asks some models for a schema through a forced tool.
  schema: /response_format|json[_ ]schema|output_(format|config)|structured.output|grammar|tool_choice/i,
};

export type Setting = keyof typeof OPTIONAL_SETTINGS;

const SETTINGS = Object.keys(OPTIONAL_SETTINGS) as Setting[];
const LIMIT_NAME = /max_(completion_)?tokens/;
const NOT_UNDERSTOOD =
  /unsupported|not supported|unrecogni[sz]ed|unknown|unexpected|extra|not (permitted|allowed)/i;

function isAsked(request: ModelRequest, setting: Setting): boolean {
  return request[setting] !== undefined && request[setting] !== false;
}

/** OpenRouter answers 404 when no upstream takes a setting, and llama.cpp has answered 500. */
function rejectsRequest({ status, details }: Complaint): boolean {
  return (
    status === 400 || status === 422 || status === 404 || (status === 500 && NOT_UNDERSTOOD.test(details))
  );
}

/** The setting of `sent` that a complaint is about. */
export function refusedSetting(complaint: Complaint, sent: ModelRequest): Setting | undefined {
  if (!rejectsRequest(complaint)) return undefined;
  return SETTINGS.find(
    (setting) => isAsked(sent, setting) && OPTIONAL_SETTINGS[setting].test(complaint.details),
  );
}

/** Whether a complaint is about the name of the output cap, and not about its size. */
export function refusesLimitName(complaint: Complaint): boolean {
  return (
    rejectsRequest(complaint) && LIMIT_NAME.test(complaint.details) && NOT_UNDERSTOOD.test(complaint.details)
  );
}

/** Leaves out the refused settings, and gives the warning of each one that was asked for. */
export function withoutRefused(
  request: ModelRequest,
  refused: ReadonlyMap<Setting, string>,
): { sent: ModelRequest; warnings: string[] } {
  let sent = request;
  const warnings: string[] = [];
  for (const [setting, warning] of refused) {
    if (!isAsked(request, setting)) continue;
    sent = { ...sent, [setting]: undefined };
    warnings.push(warning);
  }
  return { sent, warnings };
}
