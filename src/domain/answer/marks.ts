const oneOf = (words: string) => `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', ' ')})`;

const ANSWER = oneOf(`
  answer respuesta réponse antwort resposta risposta antwoord odpowiedź cevap jawaban jibu svar đáp_án
  ответ відповідь απάντηση उत्तर উত্তর సమాధానం பதில் الإجابة الجواب پاسخ תשובה คำตอบ`);
/** These mark an answer only where it must be one of some labels. */
const LABEL = oneOf(
  'label category class classification intent sentiment topic verdict prediction result output option choice',
);
const LEAD = oneOf('so thus therefore hence and but then now that i_think i_believe actually finally');
const ARTICLE = oneOf('the my our la die a final correct corrected revised right best predicted richtige');
/** "If he had lied, the answer would be no" gives no answer. */
const WOULD_BE = String.raw`would_be(?<!\b(?:if|unless|otherwise)\b[^.\n]{0,200})`;
const COPULA = oneOf(`is ${WOULD_BE} must_be should_be es est ist lautet é è adalah là`);
const CLAUSE_START = String.raw`(?:^|(?<=[.!?,;:…] )|(?<= )(?=so ))(?:[*_#> \t\p{So}-]|\ufe0f){0,8}`;
const EASTERN_NOUN = String.raw`(?:答案|答え|回答|解答|正解|答|정답|답)\*{0,2}`;
const EASTERN_START = String.raw`(?=[答回解正정답])(?<=^|\P{L}|所以|因此|故|[终終确確题題]的?|的な|って)`;
const EAST_ASIAN = `${EASTERN_START}${EASTERN_NOUN}(?:是|为|為|は|은) ?[:：]?|${EASTERN_NOUN} ?[:：]`;

function inWords(nouns: string): string {
  const name = `(?:${LEAD},? ){0,2}(?:${ARTICLE} ){0,3}${nouns}(?: (?:finale?|correcta))?[*_]{0,2}`;
  return String.raw`${CLAUSE_START}${name}(?: ${COPULA}(?!\p{L}) ?:?| ?[:：](?:- )?|(?=\r?\n))`;
}

const SIGNS = String.raw`<(?:final_)?answer>|<\|begin_of_box\|>|\\(?:boxed|fbox) ?\{|(?<!#)####(?!#)`;
const ANSWER_MARKS = new RegExp(`${inWords(ANSWER)}|${EAST_ASIAN}|${SIGNS}`, 'gimu');
const LABEL_MARKS = new RegExp(inWords(LABEL), 'gimu');
/** Most replies are a bare label or number, and are let through by this cheaper test. */
const MAY_BE_MARKED = /[\s:<{#\P{ASCII}]/u;
const CLOSING_TAG = /<\/(?:final_)?answer>|<\|end_of_box\|>/i;
/** A model that runs on makes up a further question, and answers that too. */
const NEXT_QUESTION = /\n\s{0,8}(?:\*\*)?(?:Question|Problem|Q) ?\d{0,3}:/;
/** Questions that are numbered from the start are steps of the working. */
const FIRST_STEP = /\b(?:Question|Problem|Q) ?1:/;
/** Otherwise `####` begins a heading. */
const AFTER_HASHES = /^ ?[^\p{L}\n]{0,4}\d(?!\d*[.):] \S)|^[^\n]*$/u;
const ANSWER_HEADING = new RegExp(`${ANSWER}[*_]*$`, 'iu');
/** Otherwise the heading "Answer" stands above the working. */
const AFTER_HEADING = /^(?:[^\s:=]+(?: [^\s:=]+){0,2}\s*\n|[^\n]*$)/;
/** After another mark, "The answer is correct" comments on that answer, and gives none. */
const COMMENT = /^(?:correct|consistent|reasonable)\b/;
/** `\boxed{3} or \boxed{5}` is one answer, which lists two. */
const NEXT_BOX = /^\}(?:\$|\\\))?(?:,|,? or|,? and) ?(?:\$|\\\()?\\boxed\{/;
/** Only so many marks are tried, from the end. */
const MAX_MARKS = 16;

export interface Marked {
  /** The inside of a tag or a box, the line after `####`, or all that follows "Answer:" and its like. */
  text: string;
  /** The mark as it was written. */
  mark: string;
}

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
    .replace(/^[*_]{1,2}(?=\s)|^\*\*(?![^\n]*\*\*)/, '')
    .replace(/^\s*\n\s*- /, '')
    .trim();
  if (ANSWER_HEADING.test(mark) && !AFTER_HEADING.test(text)) return undefined;
  return text.split(CLOSING_TAG, 1)[0]?.replace(/^([^*\n]+)\*\*(?=\.?$)/m, '$1');
}

function allMarked(text: string, pattern: RegExp): Marked[] {
  const found: Marked[] = [];
  let listed: string[] = [];
  for (const { 0: mark, index } of [...text.matchAll(pattern)].slice(-MAX_MARKS)) {
    const rest = text.slice(index + mark.length);
    const marked = markedBy(mark, rest) ?? '';
    const answers = [...new Set([...listed, marked.trim()])];
    const isComment = found.length > 0 && COMMENT.test(marked);
    if (marked.trim() && !isComment) found.unshift({ text: answers.join(', '), mark });
    listed = mark.endsWith('{') && NEXT_BOX.test(rest.slice(marked.length)) ? answers : [];
  }
  return found;
}

/** What the marks in a text point to, last first. */
export function markedIn(text: string, kind: 'answer' | 'label' = 'answer'): Marked[] {
  if (!MAY_BE_MARKED.test(text)) return [];
  const pattern = kind === 'label' ? LABEL_MARKS : ANSWER_MARKS;
  const first = text.search(pattern);
  if (first < 0) return [];
  const runsOn = FIRST_STEP.test(text.slice(0, first)) ? -1 : text.slice(first).search(NEXT_QUESTION);
  const beforeRunningOn = runsOn < 0 ? [] : allMarked(text.slice(0, first + runsOn), pattern);
  return beforeRunningOn.length > 0 ? beforeRunningOn : allMarked(text, pattern);
}

export const lastMarked = (text: string): string | undefined => markedIn(text)[0]?.text;

/** The last marked answer, or else the whole text. After words, it ends at an empty line outside JSON. */
export function markedPart(text: string): string {
  const [last] = markedIn(text);
  if (!last) return text;
  const isEnclosed = /^[<\\]/.test(last.mark) || /^[[{][\s\S]*[\]}]$/.test(last.text);
  return isEnclosed ? last.text : (last.text.split(/\n[ \r]*\n/, 1)[0] ?? '');
}

export const withoutTextCommands = (latex: string): string =>
  latex.replace(/\\(?:text|textbf|mathrm|mathbf|mbox)\{([^{}]{0,200})\}/g, '$1');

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
