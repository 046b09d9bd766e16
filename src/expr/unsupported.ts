type Advice = [form: RegExp, problem: string, remedy: string];

const ABOUT_FUNCTIONS =
  "Write the condition alone, as `output.total > 0`, or for a list `output.every(x => x > 0)`. For anything else, use a domain's `function` rule.";

/** What people type that expressions do not take. The first that matches is reported. */
const ADVICE: Advice[] = [
  [/=>\s*[\d.]+\s*$/, '`=>` is no comparison', 'Write `>=`.'],
  [
    /=>|\b(?:function|lambda)\b|\.(?:find|reduce|forEach)\(/,
    'only `every`, `some`, `filter` and `map` take a function, and it is written `x => …`',
    ABOUT_FUNCTIONS,
  ],
  [/[“”„‘’]/, 'these quotes are typographic', 'Use straight quotes.'],
  [/`/, 'an expression has no template strings', 'Join text with `+`, as `"No. " + id`.'],
  [/\/\/|\/\*/, 'an expression has no comments', 'Remove the comment.'],
  [
    /(?:^|[(,=!&|])\s?\/|\bRegExp\b|\.(?:match|test|replace)\(/,
    'an expression has no regular expressions',
    "Use `includes`, `startsWith` or `endsWith`, or a domain's `regex` rule.",
  ],
  [/\{\{/, 'an expression is no template', 'Write the name without `{{` and `}}`.'],
  [
    /^\s*(?:return|if|const|let|var|for|while|await)\b/,
    'an expression has no statements',
    'Write the condition alone; for a choice, write `test ? a : b`.',
  ],
  [/\{/, 'an expression has no object literals', 'Compare each field, as `a.x == 1 && a.y == 2`.'],
  [/\bnew\s|\.\.\./, 'an expression has no `new` and no `...`', "Use a domain's `function` rule."],
  [
    /\binstanceof\b/,
    'an expression has no `instanceof`',
    'Write `Array.isArray(a)` or `typeof a == "string"`.',
  ],
  [/\sin\s/, 'an expression has no `in`', 'Write `list.includes(a)`, or `a.key !== undefined`.'],
  [/\s(?:and|or|is)\s|\bnot\s/i, 'operators are not words', 'Write `&&`, `||`, `!` and `==`.'],
  [/\bthis\b/, 'an expression has no `this`', 'Write the name alone.'],
  [/<>|=<|[≠≤≥]/, 'there is no such comparison', 'Write `!=`, `<=` or `>=`.'],
  [/(?<![=!<>])=(?!=)|\+\+/, 'an expression cannot assign', 'Instead, compare with `==`.'],
  [/(?<![&|])[&|](?![&|])/, 'an expression has no bitwise operators', 'Write `&&` or `||`.'],
  [/\^/, 'an expression has no `^`', 'For a power, write `**`.'],
  [
    /\bparse(?:Int|Float)\(/,
    'an expression has no `parseInt` or `parseFloat`',
    'Write `Number(a)`, or `floor(a)`.',
  ],
  [/\bisNaN\(/, 'an expression has no `isNaN`', 'Write `!Number.isFinite(Number(a))`.'],
  [
    /\bJSON\.parse\(/,
    'an expression has no `JSON.parse`',
    'A JSON answer is already parsed: write `output.field`.',
  ],
  [
    /\bJSON\.stringify\(|\.toString\(/,
    'an expression has no `JSON.stringify` or `toString`',
    'Write `String(a)`; `==` compares by content.',
  ],
  [/\.indexOf\(/, 'an expression has no `indexOf`', 'Write `a.includes(b)`.'],
  [/\.length\(/, '`length` is no method', 'Write `a.length` or `len(a)`.'],
  [/\.at\(/, 'an expression has no `at`', 'Write `a[0]`, or `a[len(a) - 1]` for the last entry.'],
];

const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;
const PROPERTY = /(?<=[\w\])]\.)[a-z_]\w*\b(?!\()/gi;
const ALLOWED_ARROW = /(?<=\.(?:every|some|filter|map)\([\w\s,()]{1,80})=>(?!\s*\{)/g;
const NAME_OR_OPERATOR = /\w+|[&|^]/g;

/**
 * What to write instead, for text that did not compile. Its strings and property names are not looked at. If the
 * fault is an `unknownName`, only advice about that name is given.
 */
export function adviceOn(
  source: string,
  unknownName?: string,
): { problem: string; remedy: string; offset: number } | undefined {
  const code = source
    .replace(STRING, (text) => '"'.repeat(text.length))
    .replace(ALLOWED_ARROW, '  ')
    .replace(PROPERTY, (name) => '_'.repeat(name.length));
  for (const [form, problem, remedy] of ADVICE) {
    const match = form.exec(code);
    if (match && (unknownName === undefined || match[0].match(NAME_OR_OPERATOR)?.includes(unknownName)))
      return { problem, remedy, offset: match.index };
  }
  return undefined;
}
