export const REASONING_LEVELS = ['none', 'low', 'medium', 'high'] as const;
export type ReasoningLevel = (typeof REASONING_LEVELS)[number];

/** The tags in which reasoning models think, unasked. */
const THINKING = /<(\/?)think(?:ing)?>/gi;

/**
 * Removes blocks of reasoning and trims the rest. A closing tag with no opening one ends a block that began with
 * the text, since some chat templates write the opening tag themselves. A block that never closes leaves nothing:
 * the model was still thinking. `tags` matches both ends of a block, and captures the `/`.
 */
export function stripReasoning(text: string, tags = THINKING): string {
  if (!text.includes('<')) return text.trim();
  let kept = '';
  let from = 0;
  let inside = false;
  for (const tag of text.matchAll(tags)) {
    const closes = tag[1] === '/';
    if (!inside) kept = closes ? '' : kept + text.slice(from, tag.index);
    inside = !closes;
    from = tag.index + tag[0].length;
  }
  return inside ? '' : (kept + text.slice(from)).trim();
}
