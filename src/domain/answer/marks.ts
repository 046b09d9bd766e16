const oneOf = (words: string) => `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', ' ')})`;

const ANSWER = oneOf(`
  answer respuesta réponse antwort resposta risposta antwoord odpowiedź cevap jawaban jibu svar đáp_án
  ответ відповідь απάντηση उत्तर উত্তর సమాధానం பதில் الإجابة الجواب پاسخ תשובה คำตอบ`);
/** These mark an answer only where it must be one of some labels. */
const LABEL = oneOf(
  'label category class classification intent sentiment topic verdict prediction result output option choice',
);
const LEAD = oneOf('so thus therefore hence and but then now that i_think i_believe');
const ARTICLE = oneOf('the my our la die a final correct right best predicted richtige');
const COPULA = oneOf('is would_be must_be should_be es est ist lautet é è adalah là');
const CLAUSE_START = String.raw`(?:^|(?<=[.!?,;:…] ))[*_#> \t-]{0,8}`;
const EAST_ASIAN = String.raw`(?:答案|答え|回答|解答|正解|答|정답|답)\*{0,2}(?:(?:是|为|為|は|은) ?[:：]?| ?[:：])`;

function markPattern(nouns: string): RegExp {
  const name = `(?:${LEAD},? ){0,2}(?:${ARTICLE} ){0,3}${nouns}(?: (?:finale?|correcta))?[*_]{0,2}`;
  const link = String.raw`(?: ${COPULA}(?!\p{L}) ?:?| ?[:：]|(?=\r?\n))`;
  const others = String.raw`<(?:final_)?answer>|<\|begin_of_box\|>|\\(?:boxed|fbox) ?\{|(?<!#)####(?!#)`;
  return new RegExp(`${CLAUSE_START}${name}${link}|${EAST_ASIAN}|${others}`, 'gimu');
}

const ANSWER_MARKS = markPattern(ANSWER);
const LABEL_MARKS = markPattern(`(?:${ANSWER}|${LABEL})`);
/** Most replies are a bare label or number, and are let through by this cheaper test. */
const MAY_BE_MARKED = /[\s:<{#\P{ASCII}]/u;
const CLOSING_TAG = /<\/(?:final_)?answer>|<\|end_of_box\|>/i;
/** A model that runs on makes up a further question, and answers that too. */
const NEXT_QUESTION = /\n\s{0,8}(?:\*\*)?(?:Question|Problem|Q) ?\d{0,3}:/;
/** Otherwise `####` begins a heading. */
const AFTER_HASHES = /^ ?[^\p{L}\n]{0,4}\d(?!\d*[.):] \p{L})|^[^\n]*$/u;
/** After another mark, "The answer is correct" comments on that answer, and gives none. */
const COMMENT = /^(?:correct|consistent|reasonable)\b/;
/** Only so many marks are tried, from the end. */
const MAX_MARKS = 16;

/** The text up to the brace that closes a box. */
function boxed(rest: string): string | undefined {
  let depth = 1;
  for (let index = 0; index < rest.length; index++) {
    if (rest[index] === '{') depth++;
    else if (rest[index] === '}' && --depth === 0) return rest.slice(0, index);
  }
  return undefined;
}

function markedBy(mark: string, rest: string): string | undefined {
  if (mark.endsWith('{')) return boxed(rest);
  if (mark.startsWith('<')) return rest.split(CLOSING_TAG, 1)[0];
  if (mark === '####') return AFTER_HASHES.test(rest) ? rest.split('\n', 1)[0] : undefined;
  // Emphasis that began before the mark ends just after it, or at the end of the line.
  const text = rest
    .replace(/^\*{1,2}(?=\s)|^\*\*(?![^\n]*\*\*)/, '')
    .replace(/^\s*\n\s*- /, '')
    .trim();
  return text.split(CLOSING_TAG, 1)[0]?.replace(/^([^*\n]+)\*\*(?=\.?$)/m, '$1');
}

/**
 * What the marks in a text point to, last first: the inside of a tag or a box, the line after `####`, and all that
 * follows "Answer:" or its like at the start of a clause.
 */
export function markedIn(text: string, kind: 'answer' | 'label' = 'answer'): string[] {
  if (!MAY_BE_MARKED.test(text)) return [];
  const marks = [...text.matchAll(kind === 'label' ? LABEL_MARKS : ANSWER_MARKS)];
  const [first] = marks;
  if (!first) return [];
  const runsOn = text.slice(first.index).search(NEXT_QUESTION);
  const pointedTo = (end: number) =>
    marks
      .filter(({ index }) => index < end)
      .slice(-MAX_MARKS)
      .flatMap(({ 0: mark, index }) => markedBy(mark, text.slice(index + mark.length, end))?.trim() || [])
      .filter((marked, index) => index === 0 || !COMMENT.test(marked))
      .reverse();
  const beforeRunningOn = runsOn < 0 ? [] : pointedTo(first.index + runsOn);
  return beforeRunningOn.length > 0 ? beforeRunningOn : pointedTo(text.length);
}

export const lastMarked = (text: string): string | undefined => markedIn(text)[0];

const WRAPPERS = [
  ['**', '**'],
  ['*', '*'],
  ['`', '`'],
  ['"', '"'],
  ["'", "'"],
  ['“', '”'],
  ['‘', '’'],
  ['「', '」'],
  ['\\text{', '}'],
  ['\\textbf{', '}'],
  ['', '.'],
  ['', '。'],
] as const;
const MAX_WRAPPERS = 8;
/** The stop belongs to the text in `git add .`, `and so...` and `U.S.`. */
const OWN_STOP = /(?:[\s.]|\.\p{L})\.$/u;

/** Takes off surrounding emphasis and quotes, and a sentence's full stop, but never the whole text. */
export function unwrapped(text: string): string {
  let result = text.trim();
  for (let round = 0; round < MAX_WRAPPERS && !OWN_STOP.test(result.slice(-4)); round++) {
    const wrapper = WRAPPERS.find(([open, close]) => result.endsWith(close) && result.startsWith(open));
    if (!wrapper) break;
    const [open, close] = wrapper;
    const inner = result.slice(open.length, -close.length).trim();
    // In `"a" or "b"` the outer quotes are no pair.
    if (!inner || (open && inner.includes(`${close} `) && inner.includes(` ${open}`))) break;
    result = inner;
  }
  return result;
}
