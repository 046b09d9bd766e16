const NAME = '[\\p{ID_Start}$_][\\p{ID_Continue}$]*';
const DECLARATION = new RegExp(`\\b(?:function\\b\\s*\\*?|(?:const|let|var)\\s)\\s*(${NAME})`, 'gu');
const NAMED_DEFAULT = new RegExp(`\\bexport\\s+default\\s+((?:async\\s+)?function\\s+(${NAME}))`, 'u');

export const isName = (text: string) => new RegExp(`^${NAME}$`, 'u').test(text);

/** Every name that the text seems to declare, last first. The interpreter knows which are top-level. */
export function declaredNames(code: string): string[] {
  return [...new Set(Array.from(code.matchAll(DECLARATION), (match) => match[1] ?? '').reverse())];
}

function withoutExports(code: string): string {
  const defaultName = NAMED_DEFAULT.exec(code)?.[2];
  const exported = [...code.matchAll(/\bexport\s+(?:async\s+)?(?:function|const|let|var)\s+([\w$]+)/g)];
  const script = code
    .replace(NAMED_DEFAULT, '$1')
    .replace(/\bexport\s+default\s/, 'module.exports = ')
    .replace(/\bexport\s*(\{[\w$,\s]*\})/g, ';Object.assign(exports, $1)')
    .replace(/\bexport\s+(?=(?:async|function|const|let|var|class)\b)/g, '');
  const footer = defaultName
    ? `module.exports = ${defaultName}`
    : `Object.assign(exports, { ${exported.map((match) => match[1]).join(', ')} })`;
  return `${script}\n;void (${footer})`;
}

/**
 * Ways to read the code as a script, to be tried in order until one compiles. All keep its line numbers.
 * The last is the likeliest, whose syntax error is the one to report.
 */
export function readingsOf(code: string): string[] {
  const expression = `(${code.trimEnd().replace(/;$/, '')}\n)`;
  if (/\bexport\s/.test(code)) return [code, expression, withoutExports(code)];
  return /^\s*(async\s+)?function\s*\(/.test(code) ? [code, expression] : [code, expression, code];
}

/** The start of a statement that is a call, unless it is an assertion. */
const CALL = /(?<=^|[;}])[ \t]*(?=[\w$.]*\()(?!console\.|(?:if|for|while|switch|catch|function)\()/gm;

/**
 * Awaits the calls at a script's top level, as in `testAll()`. The interpreter reports no unhandled rejection, so a
 * test that is left running could fail unseen. A place is at the top level if the text before it compiles.
 */
export function withCallsAwaited(script: string, compiles: (script: string) => boolean): string {
  if (!/\basync\b|\.then\(/.test(script)) return script;
  return [...script.matchAll(CALL)].reduceRight((text, { 0: indent, index }) => {
    const before = text.slice(0, index + indent.length);
    const awaited = `${before}await ${text.slice(before.length)}`;
    return compiles(before) && compiles(awaited) ? awaited : text;
  }, script);
}

/** Whether a script is meant to call `console.assert` on right code too. One with a false constant is not. */
export const assertsAlways = (script: string): boolean =>
  /^[^/\n]*console\.assert\((?!\s*(?:false|0|null|undefined|!1|!true|''|"")?\s*[,)])/m.test(script);

/** The call that starts on `line`, joined from as many lines as it takes to close its parentheses. */
export function statementAt(script: string, line: number): string {
  let statement = '';
  for (const text of script.split('\n').slice(line - 1, line + 19)) {
    statement = `${statement} ${text.trim()}`;
    if (statement.split('(').length <= statement.split(')').length) break;
  }
  return statement.trim();
}
