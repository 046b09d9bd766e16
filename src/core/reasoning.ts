/**
 * Removes `<think>` and `<thinking>` blocks and trims the rest. A closing tag with no opening one ends a
 * block that began with the text (some chat templates write the opening tag themselves); a block that never
 * closes runs to the end.
 */
export function stripReasoning(text: string): string {
  let kept = '';
  let from = 0;
  let inside = false;
  for (const tag of text.matchAll(/<(\/?)think(?:ing)?>/gi)) {
    const closes = tag[1] === '/';
    if (!inside && (!closes || from > 0)) kept += text.slice(from, tag.index);
    inside = !closes;
    from = tag.index + tag[0].length;
  }
  return (inside ? kept : kept + text.slice(from)).trim();
}
