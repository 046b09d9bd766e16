import type { DomainView, Fields } from '../domain/types.ts';
import type { Message } from '../model/types.ts';

/** Stands for a row's own text. */
export const MARKER = '\uE000';

export const anyRowOf = ({ visible }: DomainView): Fields =>
  Object.fromEntries(visible.map((field) => [field, MARKER]));

/** A shared part ends with a line, unless that would leave out more than this many characters. */
const LONGEST_LEAD_IN = 200;

/** The messages up to the first marker. */
export function upToMarker(messages: readonly Message[]): string[] {
  const parts: string[] = [];
  for (const { content } of messages) {
    const at = content.indexOf(MARKER);
    if (at >= 0) {
      const lineStart = content.lastIndexOf('\n', at) + 1;
      return [...parts, content.slice(0, at - lineStart > LONGEST_LEAD_IN ? at : lineStart)];
    }
    parts.push(content);
  }
  return parts;
}

/** How many characters of these messages are the parts that every row begins with. */
export function sharedLength(messages: readonly Message[], parts: readonly string[]): number {
  let length = 0;
  for (const [index, part] of parts.entries()) {
    const content = messages[index]?.content ?? '';
    if (content.startsWith(part)) length += part.length;
    else {
      // A template can word a row by what it holds, and so part from the others before its first field.
      let same = 0;
      while (content[same] === part[same]) same++;
      return length + part.slice(0, same).lastIndexOf('\n') + 1;
    }
    if (content !== part) break;
  }
  return length;
}

/** How many characters every row shares of a prompt that quotes a row's task after words of its own. */
export function sharedInQuoting([message]: readonly Message[], fields: Fields, domain: DomainView): number {
  try {
    const asTask = (row: Fields): Message => ({ role: 'user', content: domain.render(row) });
    const task = asTask(fields);
    const at = message?.content.indexOf(task.content) ?? -1;
    return at < 0 ? 0 : at + sharedLength([task], upToMarker([asTask(anyRowOf(domain))]));
  } catch {
    // A domain's own function may word only real rows.
    return 0;
  }
}
