import type { Message } from '../model/types.ts';

/** A shared part ends with a line, unless that would leave out more than this many characters. */
const LONGEST_LEAD_IN = 200;

/** The messages up to the first `marker`, which stands for a row's own text. */
export function upToMarker(messages: readonly Message[], marker: string): string[] {
  const parts: string[] = [];
  for (const { content } of messages) {
    const at = content.indexOf(marker);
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
