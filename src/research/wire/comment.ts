import { own } from '../../core/json.ts';
import { type EventType, FIELDS, type WireEvent } from './events.ts';

export interface SlashCommand {
  type: 'slash';
  verdict: 'approve' | 'reject';
  reason: string;
}

/** `text` is the visible text between the summary line and the marker. */
export type Message = SlashCommand | (WireEvent & { text: string });

const SLASH = /^\/(approve|reject)(?:\s|$)/;
const MARKER = /<!--\s*polyresearch:([a-z-]+)[^\S\n]*\n/;
const METRICS = new Set(['metric', 'baseline_metric']);

const isEventType = (type: string): type is EventType => Object.hasOwn(FIELDS, type);

function splitFields(block: string): Record<string, string> {
  const pairs = block.split('\n').flatMap((line) => {
    const colon = line.indexOf(':');
    return colon < 0 ? [] : [[line.slice(0, colon).trim(), line.slice(colon + 1).trim()]];
  });
  return Object.fromEntries(pairs);
}

/** What a comment says to the protocol, or `undefined` for an ordinary comment. Never throws. */
export function parseComment(body: string): Message | undefined {
  const slash = SLASH.exec(body.trim());
  if (slash) {
    const reason = body.trim().slice(slash[0].length).trim();
    return { type: 'slash', verdict: slash[1] === 'approve' ? 'approve' : 'reject', reason };
  }
  const marker = MARKER.exec(body);
  const type = marker?.[1] ?? '';
  if (!marker || !isEventType(type)) return undefined;
  const before = body.slice(0, marker.index).replaceAll('\r\n', '\n');
  const quoted = before
    .slice(before.lastIndexOf('\n') + 1)
    .trimStart()
    .startsWith('>');
  const start = marker.index + marker[0].length;
  const end = body.indexOf('-->', start);
  if (quoted || end < 0) return undefined;
  const fields = FIELDS[type].safeParse(splitFields(body.slice(start, end)));
  if (!fields.success) return undefined;
  const blank = before.indexOf('\n\n');
  return { type, ...fields.data, text: blank < 0 ? '' : before.slice(blank).trim() } as Message;
}

/** Text that can neither open nor close an HTML comment, so it cannot forge or cut a marker. */
export function inertText(text: string): string {
  return text
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, ' ')
    .replace(/\p{Cs}/gu, '\uFFFD')
    .replaceAll('<!--', '&lt;!--')
    .replace(/(--!?)>/g, '$1&gt;')
    .trim();
}

/** Text that fits in one field of a marker or one cell of the ledger. */
export function inertLine(text: string): string {
  return inertText(text).replace(/[\n\t\u2028\u2029]+/g, ' ');
}

export const formatMetric = (value: number): string => value.toFixed(4);

function formatField(key: string, value: unknown): string {
  if (typeof value === 'string') return inertLine(value);
  if (typeof value === 'number') return METRICS.has(key) ? formatMetric(value) : String(value);
  // JSON has escapes of its own, so annotations lose nothing.
  return JSON.stringify(value).replace(
    /[<>\p{Cc}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Each begins with our own words, so that no comment can pass for a slash command or a quotation. */
function summaryOf(event: WireEvent): string {
  switch (event.type) {
    case 'approval':
      return `Thesis #${event.thesis} is approved.`;
    case 'claim':
      return `Claimed by ${event.node}.`;
    case 'release':
      return `Released by ${event.node}: ${event.reason}.`;
    case 'attempt':
      return `Attempt ${event.branch}: ${event.observation}, metric ${formatMetric(event.metric)}.`;
    case 'annotation':
      return `Note from ${event.node}.`;
    case 'policy-pass':
      return `Policy check passed at ${event.candidate_sha}.`;
    case 'review-claim':
      return `Review claimed by ${event.node}.`;
    case 'review':
      return `Review by ${event.node}: ${event.observation}, metric ${formatMetric(event.metric)}.`;
    case 'decision':
      return `Decision: ${event.outcome}.`;
    case 'admin-note':
      return `Lead's note, ${event.action}: ${event.note}`;
  }
}

export function formatComment(event: WireEvent, text = ''): string {
  const lines = Object.keys(FIELDS[event.type].shape).flatMap((key) => {
    const value = own(event, key);
    if (value === undefined) return key === 'env_sha' ? ['env_sha: none'] : [];
    return [`${key}: ${formatField(key, value)}`];
  });
  const marker = `<!-- polyresearch:${event.type}\n${lines.join('\n')}\n-->`;
  return [inertLine(summaryOf(event)), inertText(text), marker].filter(Boolean).join('\n\n');
}
