/**
 * What stands between `literals` in a text that begins with the first, ends with the last, and has the others in
 * order. Each is taken at its first place. `undefined` if the text is not like that, or two parts would touch.
 */
export function partsBetween(literals: readonly string[], text: string): string[] | undefined {
  const [first = '', ...inner] = literals;
  const last = inner.pop();
  if (last === undefined) return text === first ? [] : undefined;
  if (text.length < first.length + last.length || !text.startsWith(first) || !text.endsWith(last))
    return undefined;
  let rest = text.slice(first.length, text.length - last.length);
  const parts: string[] = [];
  for (const literal of inner) {
    const at = literal === '' ? -1 : rest.indexOf(literal);
    if (at < 0) return undefined;
    parts.push(rest.slice(0, at));
    rest = rest.slice(at + literal.length);
  }
  return [...parts, rest];
}
