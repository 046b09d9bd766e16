import { asText, type Json } from '../../core/json.ts';
import { markedIn, unwrapped } from './marks.ts';

/** `(C)`, `[C]` or `C)`, and nothing else. */
const LONE_OPTION = /^[([]? ?([A-Za-z]) ?[)\]]$/;
const OPENING_OPTION =
  /^(?:(?:[Oo]ption|[Cc]hoice) )?(?:[([]([A-Za-z])[)\]]|([A-Za-z])(?:\)|$)|([A-Z])(?=[.:,](?:\s|$)|\n| [-–—(]| (?:because|since|is (?:the )?(?:correct|right|best))\b))/;
/** A second choice just after the first, or in brackets later in its sentence, or at the start of a line. */
const OTHER_OPTION =
  /^[ ,]*(?:or|and|[,/&]) ?[([]?[A-Z](?![\p{L}\d'’]| (?:am|think|believe)\b)|^[^.\n]*\b(?:or|and) [([]?[A-Z][)\]]/u;
const LISTED_OPTION = /\n\s*[([]?[A-Z][)\].] /;

export const bareOption = (text: string): string => text.replace(LONE_OPTION, '$1');

/** The letter of the one option that a text opens with, as in `C) Lisbon`. */
export function optionOf(given: string): string | undefined {
  const text = unwrapped(given.slice(0, 2000).replace(/\*\*|\$|\\[()]/g, ''));
  const match = OPENING_OPTION.exec(text);
  if (!match) return undefined;
  const rest = text.slice(match[0].length);
  const listsOptions = LISTED_OPTION.test(rest.split(/\n\s*\n/, 1)[0] ?? '');
  return OTHER_OPTION.test(rest) || listsOptions
    ? undefined
    : (match[1] ?? match[2] ?? match[3])?.toUpperCase();
}

/** Where a marked label may end and its explanation begin. */
const EXPLANATION = /[.!](?:\s|$)|[。\n]| [-–—(]|,? (?:because|since|as)\b/;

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

  /** The label that a reply gives: all of it, its last marked answer, or the letter of an option. */
  foundIn(text: string): Json | undefined {
    const whole = this.named(text);
    if (whole !== undefined) return whole;
    const [marked] = markedIn(text, 'label');
    const option = this.#byOption.size > 0 ? optionOf(marked ?? text) : undefined;
    if (option) return this.#byOption.get(option);
    if (marked === undefined) return undefined;
    return this.named(marked) ?? this.named(marked.split(EXPLANATION, 1)[0] ?? '');
  }

  /** What tells a label from all the others. */
  keyOf(label: Json): string {
    const spelling = this.#spell(label);
    return this.#bySpelling.get(spelling)?.length === 1 ? spelling : `=${asText(label)}`;
  }
}
