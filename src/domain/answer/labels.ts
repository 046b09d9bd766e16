import { asText, type Json } from '../../core/json.ts';
import { lastMarked, markedIn, unwrapped, withoutTextCommands } from './marks.ts';

/** `(C)`, `[C]` or `C)`, and nothing else. */
const LONE_OPTION = /^[([]? ?([A-Za-z]) ?[)\]]$/;
const OPENING_OPTION =
  /^(?:(?:[Oo]ption|[Cc]hoice) )?(?:\p{Ps}{1,2}([A-Za-z])\p{Pe}{1,2}|([A-Za-z])(?:\)|$)|([A-Z])(?=[.:,](?:\s|$)|\n| [-–—(]| (?:because|since|is (?:the )?(?:correct|right|best))\b))/u;
/** What may stand between two answers that a reply offers. */
const HEDGE = /^(?:[^\p{L}\d]|\b(?:or|and|maybe|perhaps|possibly|actually)\b|或)*/iu;
const JOINER = /[,;/&、\p{L}]/u;
/** A letter that is no word, as "A" is in "A city". */
const LETTER = /^[A-Z](?![\p{L}\d'’]| (?!is\b|are\b)\p{L})/u;
const OPTION = /^[A-Za-z][)\]]/;
/** An option that opens a line or a clause. */
const LISTED_OPTION = /(?:\n|[.,;] |\b(?:or|and|so|but) )[([]?[A-Za-z][)\]]|\n[A-Z](?:[.:] |$)/;
const REJECTED = /^[^.,\n]*\bis (?:wrong|incorrect)\b/;
/** Where a marked label may end and its explanation begin. */
const EXPLANATION = /[.!](?:\s|$)|[。\n]| [-–—(]|,? (?:because|since|as)\b/g;
const EXPLAINS_OPTION = /\.\s|\n(?![([]?[A-Za-z](?:[)\]]|$))| because /;
/** A label and the start of its explanation lie within so many characters. */
const MAX_OPENING = 2000;

export const bareOption = (text: string): string => text.replace(LONE_OPTION, '$1');

/** The letter of the one option that a text opens with, as in `C) Lisbon`. A marked one may go on to discuss others. */
export function optionOf(given: string, isMarked = false): string | undefined {
  const text = unwrapped(withoutTextCommands(given.slice(0, MAX_OPENING)).replace(/\*\*|\$|\\[()]/g, ''));
  const match = OPENING_OPTION.exec(text);
  if (!match) return undefined;
  const rest = text.slice(match[0].length);
  const choice = isMarked ? (rest.replace(/^\./, '').split(EXPLAINS_OPTION, 1)[0] ?? '') : rest;
  const [gap = ''] = HEDGE.exec(choice) ?? [];
  const next = choice.slice(gap.length);
  if (OPTION.test(next) || (JOINER.test(gap) && LETTER.test(next)) || LISTED_OPTION.test(choice))
    return undefined;
  return !isMarked && REJECTED.test(rest) ? undefined : (match[1] ?? match[2] ?? match[3])?.toUpperCase();
}

/** The answers that a `one_of` rule lists. Those that `spell` would merge are told apart by their exact spelling. */
export class Labels {
  readonly #exact: Map<string, Json>;
  readonly #bySpelling = new Map<string, Json[]>();
  readonly #byOption: Map<string | undefined, Json>;
  readonly #spell: (value: Json) => string;

  constructor(values: readonly Json[], spell: (value: Json) => string) {
    this.#spell = spell;
    this.#exact = new Map(values.map((value) => [asText(value), value]));
    for (const value of this.#exact.values()) {
      const spelling = spell(value);
      this.#bySpelling.set(spelling, [...(this.#bySpelling.get(spelling) ?? []), value]);
    }
    const byOption = new Map([...this.#exact].map(([text, value]) => [optionOf(text), value]));
    this.#byOption = byOption.size === this.#exact.size ? byOption : new Map();
    this.#byOption.delete(undefined);
  }

  /** The label that is the whole of a value. */
  named(value: Json): Json | undefined {
    const text = asText(value);
    if (this.#exact.has(text)) return this.#exact.get(text);
    const alike = this.#bySpelling.get(this.#spell(value)) ?? [];
    if (alike.length > 0) return alike.length > 1 ? this.#exact.get(unwrapped(text)) : alike[0];
    // A label that is a JSON number has no spelling of its own.
    const number = /^-?\d+\.\d+0$/.test(text) ? this.#exact.get(String(Number(text))) : undefined;
    return typeof number === 'number' ? number : undefined;
  }

  /** The longest label that a text opens with, before an explanation, and all that follows it. */
  #opening(text: string): { label: Json; rest: string } | undefined {
    const ends = [...text.slice(0, MAX_OPENING).matchAll(EXPLANATION)].slice(0, 3).map(({ index }) => index);
    for (const end of [text.length, ...ends.reverse()]) {
      const label = this.named(text.slice(0, end));
      if (label !== undefined) return { label, rest: text.slice(end) };
    }
    return undefined;
  }

  /** The label or the option of a marked answer, unless another is offered straight after it. */
  #markedIn(text: string): Json | undefined {
    const option = this.#byOption.size > 0 ? optionOf(text, true) : undefined;
    if (option) return this.#byOption.get(option);
    const { label, rest = '' } = this.#opening(text) ?? {};
    const next = rest.slice(0, MAX_OPENING).replace(HEDGE, '').replace(/\??\)/, '');
    return [undefined, label].includes(this.#opening(next)?.label) ? label : undefined;
  }

  /** The label that a reply gives: all of it, its last marked answer, or the letter of an option. */
  foundIn(text: string): Json | undefined {
    const whole = this.named(text);
    if (whole !== undefined) return whole;
    // "Topic:" and its like may head something else, so the last that has a label counts.
    const marked = [lastMarked(text) ?? [], markedIn(text, 'label').map((each) => each.text)].flat();
    if (marked.length === 0) return this.#byOption.size > 0 ? this.#byOption.get(optionOf(text)) : undefined;
    return marked.map((each) => this.#markedIn(each)).find((label) => label !== undefined);
  }

  /** What tells a label from all the others. */
  keyOf(label: Json): string {
    const spelling = this.#spell(label);
    return this.#bySpelling.get(spelling)?.length === 1 ? spelling : `=${asText(label)}`;
  }
}
