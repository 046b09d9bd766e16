/**
 * A template that gives exactly these literals, with the named fields between them. Other delimiters are chosen
 * when a literal or a name would be read as part of a tag.
 */
export function templateOf(literals: readonly string[], names: readonly string[]): string {
  const text = [...literals, ...names].join('\n');
  let [open, close] = /[{}]/.test(text) ? ['<%', '%>'] : ['{{', '}}'];
  while (text.includes(open) || text.includes(close)) [open, close] = [`${open}%`, `%${close}`];
  const tag = (name: string) => {
    // `&` keeps a first character such as `#` from being read as the kind of tag.
    const inner = /^[\p{L}\p{N}_]/u.test(name) ? name : `& ${name}`;
    return `${open}${inner}${name.endsWith('%') ? ' ' : ''}${close}`;
  };
  const switchLine = open === '{{' ? '' : `{{=${open} ${close}=}}\n`;
  return (
    switchLine + literals.map((literal, at) => (at > 0 ? tag(names[at - 1] ?? '') : '') + literal).join('')
  );
}
