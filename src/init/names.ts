const wordSet = (words: string): ReadonlySet<string> => new Set(words.split(' '));

export const ID_WORDS = wordSet('id uuid guid idx index row no nr key');
export const INPUT_WORDS = wordSet(
  'input inputs text message question prompt query sentence utterance review body content subject title ' +
    'description comment document passage context premise hypothesis problem code tweet instruction',
);
/** These are inputs however seldom they differ. */
export const OPTION_WORDS = wordSet('choices choice options option ending endings');
/** From the strongest sign to the weakest. */
export const ANSWER_WORDS = [
  wordSet('answer answers label labels expected gold truth target correct ideal'),
  wordSet(
    'output outputs intent intents category categories class sentiment solution annotation annotations',
  ),
  wordSet('result response completion topic topics tag tags type'),
];
/** What a tool or a model noted about a row. It is never guessed as the input or the answer. */
export const RECORD_WORDS = wordSet(
  'predicted prediction predictions drafts model by at confidence annotator timestamp lead split cancelled ' +
    'start index unnamed',
);
/** What rows that resemble each other have in common. */
export const GROUP_WORDS = wordSet(
  'customer client user account author sender company patient session conversation thread template group',
);
const VALUE_WORDS = wordSet('text value content label');
const SPELLING_WORDS = wordSet('text value name id key');

/** The lower-case words of a name: `ticketId` has `ticket` and `id`. */
export function wordsOf(name: string): string[] {
  const spaced = name.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2');
  return spaced.toLowerCase().match(/\p{L}+/gu) ?? [];
}

export const hasAny = (words: readonly string[], set: ReadonlySet<string>) =>
  words.some((word) => set.has(word));

/** What a name is the name of: `label_text` is a label, but `target_language` is no target. */
export const headOf = (words: readonly string[]): string =>
  words.findLast((word) => !SPELLING_WORDS.has(word)) ?? '';

/** Whether a column that has these parts is meant whole, as a question's options or an answer's fields are. */
export function keepsItsParts(name: string, parts: readonly string[]): boolean {
  const words = wordsOf(name);
  if (hasAny(words, OPTION_WORDS)) return true;
  const steps = parts.map((part) => part.slice(name.length + 1).split('.'));
  const wrapsOneValue = steps.some(
    ([first = '', ...rest]) => first === '0' || VALUE_WORDS.has(first) || rest.length > 2,
  );
  return !wrapsOneValue && [INPUT_WORDS, ...ANSWER_WORDS].some((set) => hasAny(words, set));
}
