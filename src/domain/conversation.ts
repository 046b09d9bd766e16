import { InputError } from '../core/errors.ts';
import { own, ownPath } from '../core/json.ts';
import { compileTemplate, type Template } from '../expr/template.ts';
import { wholeJson } from './answer/find-json.ts';
import { compileAt, type Source } from './source.ts';
import type { ValidSpec } from './spec.ts';
import type { Fields, Turn } from './types.ts';

/** The template of one message, and its place in the specification. */
export interface MessageTemplate {
  role: Turn['role'];
  template: Template;
  source: Source;
}

/** The system message, the turns that every row shares, and last the task. */
export function compileMessages(spec: ValidSpec, domain: Source): MessageTemplate[] {
  const compile = (role: Turn['role'], text: string, source: Source) => ({
    role,
    template: compileAt(compileTemplate, text, source),
    source,
  });
  const turns = Array.isArray(spec.turns) ? spec.turns : [];
  return [
    ...(spec.system === undefined ? [] : [compile('system', spec.system, domain.at('system'))]),
    ...turns.map(({ role, content }, index) => compile(role, content, domain.at('turns', index, 'content'))),
    compile('user', spec.taskTemplate ?? '{{task}}', domain.at('taskTemplate')),
  ];
}

export const turnsColumnOf = ({ turns }: ValidSpec) => (typeof turns === 'string' ? turns : undefined);

/** The turns in a cell, which holds them as a list or as JSON text. `undefined` if it holds something else. */
function turnsIn(cell: unknown): Turn[] | undefined {
  const list = typeof cell === 'string' ? wholeJson(cell.trim() || '[]') : (cell ?? []);
  if (!Array.isArray(list)) return undefined;
  const turns = list.map((item) => ({ role: own(item, 'role'), content: own(item, 'content') }));
  const isTurn = (turn: { role: unknown; content: unknown }): turn is Turn =>
    (turn.role === 'user' || turn.role === 'assistant') && typeof turn.content === 'string';
  return turns.every(isTurn) ? turns : undefined;
}

/** One conversation is one input, whether it came as a list, as text in a sheet, or in a request. */
export function withPlainTurns(fields: Fields, column: string | undefined, place = 'instance'): Fields {
  if (column === undefined) return fields;
  const turns = turnsIn(own(fields, column));
  if (!turns) {
    throw new InputError(
      place,
      `\`${column}\` is not a list of earlier turns`,
      'Write it as [{"role": "user", "content": "…"}, {"role": "assistant", "content": "…"}], or leave it empty.',
    );
  }
  if (turns.length > 0) fields[column] = turns;
  else delete fields[column];
  return fields;
}

/** A row's messages. A system message that comes out empty is not sent. */
export function messagesOf(templates: readonly MessageTemplate[], fields: Fields, column?: string): Turn[] {
  const filled = templates
    .map(({ role, template }) => ({ role, content: template.render((name) => own(fields, name)) }))
    .filter(({ role, content }) => role !== 'system' || content !== '');
  const turns = column === undefined ? [] : (turnsIn(ownPath(fields, column)) ?? []);
  return filled.toSpliced(-1, 0, ...turns);
}

/** Messages as one text, for a reader that is not to take part in the conversation. */
export function transcriptOf(messages: readonly Turn[]): string {
  if (messages.length === 1) return messages[0]?.content ?? '';
  return messages.map(({ role, content }) => `[${role}]\n${content}`).join('\n\n');
}
