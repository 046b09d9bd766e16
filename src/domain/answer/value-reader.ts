import { asText, canonicalJson, isRecord, type Json } from '../../core/json.ts';
import type { Answer } from '../types.ts';
import { findFigure, keyFigure } from './find-number.ts';
import { Labels } from './labels.ts';
import { unwrapped } from './marks.ts';
import { normalized, plainJson, STEPS, type Step, setStep } from './normalize.ts';
import { type Figure, quantityOf } from './quantity.ts';
import { ENTRY, pathBelow, type Slot, type Slots } from './slots.ts';

/** A `number` rule reads a number, whatever else `normalize` says. `text` before it would lose the case of `5K`. */
function stepsFor(slot: Slot, steps: readonly Step[]): readonly Step[] {
  if (!slot.numeric) return steps;
  return [...steps.filter((step) => step !== STEPS.text && step !== STEPS.number), STEPS.number];
}

/** Finds the value at one place in an answer: the whole of it, a field, or the entries of an array. */
export class ValueReader {
  readonly slot: Slot;
  /** The last step of `normalize`, which says what kind of value this is. */
  readonly step: Step;
  readonly labels: Labels | undefined;
  /** Whether only a `fields` rule reads it. Such text is copied from a document, so nothing in it is a mark. */
  readonly isExtracted: boolean;
  readonly #earlier: readonly Step[];
  readonly #find: Step['find'];
  readonly #spell: Step['spell'];
  readonly #domain: { steps: readonly Step[]; slots: Slots };
  readonly #path: string;
  readonly #hasParts: boolean;
  readonly #below = new Map<string, ValueReader>();

  constructor(steps: readonly Step[], slots: Slots, path = '', deep = false) {
    this.#domain = { steps, slots };
    this.#path = path;
    this.slot = { deep, ...slots.get(path) };
    this.#hasParts = [...slots.keys()].some((named) => named !== path && named.startsWith(path));
    const own = stepsFor(this.slot, steps);
    this.#earlier = own.slice(0, -1);
    this.step = own.at(-1) ?? STEPS.text;
    this.isExtracted = Boolean(this.slot.deep && !this.slot.compared);
    this.#find = this.isExtracted && this.step === STEPS.text ? unwrapped : this.step.find;
    const members = this.step === STEPS.set && slots.get(pathBelow(path, ENTRY))?.labels && this.at(ENTRY);
    this.#spell = members
      ? setStep(
          (member) => members.keyOf(member),
          (member) => members.labelOf(member) !== undefined,
        ).spell
      : this.step.spell;
    this.labels = this.slot.labels && new Labels(this.slot.labels, (value) => this.#unlistedKey(value));
  }

  /** Whether a rule reads this field, or something inside it. */
  #isNamed(field: string): boolean {
    const path = pathBelow(this.#path, field);
    return [...this.#domain.slots.keys()].some((named) => named === path || named.startsWith(`${path}.`));
  }

  /** The reader of a field, or of `ENTRY`. */
  at(field: string | undefined): ValueReader {
    if (field === undefined) return this;
    const { steps, slots } = this.#domain;
    // A model may make up any number of names, so those that no rule knows share one reader.
    const name = field === ENTRY || this.#below.has(field) || this.#isNamed(field) ? field : '?';
    const known = this.#below.get(name);
    if (known) return known;
    const ownSteps = name === ENTRY && this.step === STEPS.set ? [STEPS.text] : steps;
    const reader = new ValueReader(ownSteps, slots, pathBelow(this.#path, name), this.slot.deep);
    this.#below.set(name, reader);
    return reader;
  }

  /** Whether answers are compared by `step` alone. */
  isOnly(step: Step): boolean {
    return this.step === step && this.#earlier.length === 0;
  }

  #prepared(text: string): string {
    return this.#earlier.reduce(normalized, text);
  }

  #unlistedKey(value: Json): string {
    if (typeof value === 'object' && value !== null) {
      if (this.isOnly(STEPS.text)) return plainJson(this.tidy(value));
      if (this.isOnly(STEPS.json)) return canonicalJson(this.tidy(value));
    }
    return this.#spell(this.#find(this.#prepared(asText(value))));
  }

  /** The listed label that a value gives, as its rule has it. */
  labelOf(value: Json): Json | undefined {
    const searches = this.step === STEPS.text && typeof value === 'string';
    return (searches ? this.labels?.foundIn(this.#prepared(value)) : undefined) ?? this.labels?.named(value);
  }

  /** The answer in a text, and its key. */
  find(text: string): { value: string; key: string } {
    const label = this.labelOf(text);
    if (this.labels && label !== undefined) return { value: asText(label), key: this.labels.keyOf(label) };
    const value = this.#find(this.#prepared(text));
    return { value, key: this.#spell(value) };
  }

  keyOf(value: Json): string {
    const label = this.labelOf(value);
    return this.labels && label !== undefined ? this.labels.keyOf(label) : this.#unlistedKey(value);
  }

  /** JSON in which each text that a rule compares is replaced by the answer found in it. */
  tidy(value: Json): Json {
    if (typeof value === 'string') return this.#tidyText(value);
    if (!this.slot.deep && !this.#hasParts) return value;
    if (Array.isArray(value)) {
      const nameOf = (index: number) => (this.#isNamed(String(index)) ? String(index) : ENTRY);
      return value.map((entry, index) => this.at(nameOf(index)).tidy(entry));
    }
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, this.at(name).tidy(part)]));
  }

  #tidyText(text: string): string {
    if (!this.slot.compared && !(this.slot.deep && this.step !== STEPS.number)) return text;
    if (this.step !== STEPS.number || this.labels) return this.find(text).value;
    // A field has no reply behind it, so it keeps its unit.
    const figure = quantityOf(text) ? undefined : this.figureOf(text);
    return figure?.number ? [figure.number, figure.unit ?? []].flat().join(' ') : text;
  }

  /** The figure that a reply gives, with its unit. */
  figureOf(text: string): Figure | undefined {
    return findFigure(this.#prepared(text));
  }

  /** The figure that a key states, if it can be read whole. */
  figureOfKey(key: Json): Figure | undefined {
    if (typeof key !== 'string' && typeof key !== 'number') return undefined;
    const asWritten = this.slot.numeric ? keyFigure(String(key)) : undefined;
    return asWritten ?? keyFigure(this.#prepared(String(key)));
  }

  /** An answer made of a value that needs no cleaning, such as one field of another answer. */
  answerOf(value: Json): Answer {
    const keyOf = () => this.keyOf(value);
    return {
      value,
      get text() {
        return asText(value);
      },
      get key() {
        return keyOf();
      },
    };
  }
}
