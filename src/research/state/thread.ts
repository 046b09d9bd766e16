import type { Comment } from '../forge/types.ts';
import type { Program } from '../project/program.ts';
import { type Message, parseComment } from '../wire/comment.ts';
import type { Finding, Posted, Stamp } from './types.ts';

export type Entry = Message & Stamp;
export type Fault = Pick<Finding, 'severity' | 'message'>;

export const invalid = (message: string): Fault => ({ severity: 'invalid', message });
export const duplicate = (message: string): Fault => ({ severity: 'suspicious', message });

export const byTime = (a: Stamp, b: Stamp): number => a.createdAt - b.createdAt || a.id - b.id;

/** Anything is after an event that never happened. */
export const isAfter = (a: Stamp, b: Stamp | undefined): boolean => b === undefined || byTime(a, b) > 0;

/** A thread's protocol comments, oldest first. */
export function entriesOf(comments: readonly Comment[]): Entry[] {
  return comments.toSorted(byTime).flatMap(({ id, author, createdAt, body }) => {
    const message = parseComment(body);
    return message ? [{ ...message, id, author, createdAt }] : [];
  });
}

export function acknowledges(notes: readonly Posted<'admin-note'>[], commentId: number): boolean {
  return notes.some((note) => note.action === 'acknowledge_invalid' && note.related_comment_id === commentId);
}

export function leadNotes(entries: readonly Entry[], program: Program): Posted<'admin-note'>[] {
  return entries.flatMap((entry) =>
    entry.type === 'admin-note' && entry.author === program.lead ? [entry] : [],
  );
}

const LEAD_ONLY = new Set(['admin-note', 'approval', 'policy-pass', 'decision']);

function authorityFault(entry: Entry, program: Program): Fault | undefined {
  if (entry.type === 'slash') {
    return entry.author === program.maintainer
      ? undefined
      : invalid(`only the maintainer may /${entry.verdict}`);
  }
  return LEAD_ONLY.has(entry.type) && entry.author !== program.lead
    ? invalid(`only the lead may post this ${entry.type}`)
    : undefined;
}

/** A claim or a release never blocks, even the lead's: a stranger can void it by editing a comment before it. */
function blocksLead({ type, author }: Entry, { lead, maintainer }: Program): boolean {
  return (author === lead || author === maintainer) && (type === 'slash' || LEAD_ONLY.has(type));
}

/** Offers each authorised entry to `apply`, which either records it or says what is wrong with it. */
export function replayEntries(
  scope: Finding['scope'],
  entries: readonly Entry[],
  program: Program,
  apply: (entry: Entry) => Fault | undefined,
): Finding[] {
  const notes = leadNotes(entries, program);
  return entries.flatMap((entry) => {
    const { id, author, createdAt } = entry;
    const fault = authorityFault(entry, program) ?? apply(entry);
    if (!fault || acknowledges(notes, id)) return [];
    return [{ scope, ...fault, comment: { id, author, createdAt }, blocking: blocksLead(entry, program) }];
  });
}
