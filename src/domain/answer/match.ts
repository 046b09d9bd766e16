import { excerpt } from '../../core/format.ts';
import { asText, type Json } from '../../core/json.ts';
import type { Answer } from '../types.ts';
import { dateOf } from './dates.ts';
import { presentedJson, wholeJson } from './find-json.ts';
import { bareOption, optionOf } from './labels.ts';
import { lastMarked } from './marks.ts';
import { readMath } from './math.ts';
import { NORMALIZERS, STEPS, type Step } from './normalize.ts';
import { canonicalNumber } from './numbers.ts';
import { canonicalPython } from './python.ts';
import { quantityOf } from './quantity.ts';
import { isCurrency, isUnit, type Qualifiers, qualifiersAgree } from './units.ts';
import type { ValueReader } from './value-reader.ts';

/** Under these a list is one value. */
const LIST_STEPS: Step[] = [STEPS.set, STEPS.json, STEPS.python];

/** The accepted answers that a key lists, if it is such a list and not one answer that is a list. */
export function alternativesIn(key: Json, { slot, step }: ValueReader): Json[] | undefined {
  if (slot.holds === 'list' || !(slot.compared || slot.holds) || LIST_STEPS.includes(step)) return undefined;
  const list = typeof key === 'string' && key[0] === '[' ? wholeJson(canonicalPython(key) ?? key) : key;
  if (!Array.isArray(list) || list.length === 0) return undefined;
  const takesNumbers = slot.holds === 'one' || step === STEPS.number;
  const isAnswer = (item: Json) =>
    typeof item === 'string' ? item.trim() !== '' : takesNumbers && item !== null;
  return list.every(isAnswer) ? list : undefined;
}

const PLAIN_DECIMAL = /^-?(?:0|[1-9][\d,]*)\.\d+$/;

/** A JSON number has no spelling, so `2.50` is the same as it. */
function isSameJsonNumber(one: Json, another: Json): boolean {
  const [number, text] = typeof one === 'number' ? [one, another] : [another, one];
  if (typeof number !== 'number' || typeof text !== 'string' || !PLAIN_DECIMAL.test(text)) return false;
  return canonicalNumber(text) === canonicalNumber(String(number));
}

function isSame(answer: Answer, key: Json, reader: ValueReader): boolean {
  const { step, labels } = reader;
  if (labels) return answer.key === reader.keyOf(key);
  if (step === STEPS.number) {
    const expected = reader.figureOfKey(key);
    // The user gets such a field as it was written, and a whole answer as it was found.
    const given = reader.slot.compared ? answer.key : NORMALIZERS.text(answer.text);
    if (!expected?.number) return given === NORMALIZERS.text(asText(key));
    return answer.key === expected.number && statesNothingElse(answer, expected, reader);
  }
  const expected = reader.keyOf(key);
  if (answer.key === expected) {
    if (step !== STEPS.math) return true;
    const given = readMath(asText(answer.value));
    return (!given.unit && !given.name) || qualifiersAgree(given, readMath(reader.find(asText(key)).value));
  }
  if (step !== STEPS.text || typeof answer.value === 'object') return false;
  const isOption = !reader.isExtracted && /^[A-Z]$/.test(bareOption(asText(key)));
  if (!isOption) return isSameJsonNumber(answer.value, key);
  return optionOf(asText(answer.value), lastMarked(answer.text) !== undefined)?.toLowerCase() === expected;
}

/** Whether a number is stated with no other unit or variable than its key is. */
export function statesNothingElse(answer: Answer, expected: Qualifiers, reader: ValueReader): boolean {
  return (!expected.unit && !expected.name) || qualifiersAgree(reader.figureOf(answer.text) ?? {}, expected);
}

/** Whether an answer is the key, or one of those that the key lists. */
export function matches(answer: Answer, key: Json, reader: ValueReader): boolean {
  return [key, ...(alternativesIn(key, reader) ?? [])].some((accepted) => isSame(answer, accepted, reader));
}

/** `007`, `+44` and `1e5` are codes. So is a key of `3.10`, to an answer that spells it `3.1`. */
const CODE = /^(?:0\d|\+)|\de\d/i;

function isSameAmount(value: Json, key: Json): boolean {
  const [given, expected] = [asText(value), asText(key)];
  if (CODE.test(given) || CODE.test(expected)) return false;
  if (typeof value === 'string' && /^\d+\.\d+$/.test(given) && expected.startsWith(given)) return false;
  const [one, another] = [quantityOf(given), quantityOf(expected)];
  if (!one?.number || one.number !== another?.number || one.name !== another.name) return false;
  const units = [one.unit, another.unit].filter((unit) => unit !== undefined);
  return units.length === 2 ? units.every(isUnit) && qualifiersAgree(one, another) : units.every(isCurrency);
}

/** Whether an extracted field is the key's date or amount, written in another way. */
export function isSameValue(value: Json, key: Json, reader: ValueReader): boolean {
  if (!reader.isOnly(STEPS.text) || reader.labels) return false;
  if (typeof value === 'object' || typeof key === 'object') return false;
  const date = dateOf(asText(key));
  return date ? date === dateOf(asText(value)) : isSameAmount(value, key);
}

const quoted = (key: Json) => JSON.stringify(excerpt(asText(key)));

export const notNumberFault = (key: Json): string => `is ${quoted(key)}, not a number such as -1234.5`;

function singleKeyFault(key: Json, reader: ValueReader): string | undefined {
  if (reader.labels) {
    return reader.labelOf(key) === undefined
      ? `is ${JSON.stringify(key)}, which the \`one_of\` rule does not list`
      : undefined;
  }
  const losesPart = reader.step === STEPS.number && /\p{Nd}/u.test(asText(key)) && !reader.figureOfKey(key);
  return losesPart ? notNumberFault(key) : undefined;
}

/** Why no answer could be compared with the whole of a key, if that is so. */
export function keyFault(key: Json, reader: ValueReader, isWholeReply: boolean): string | undefined {
  const fault = singleKeyFault(key, reader);
  const listed = fault && alternativesIn(key, reader);
  if (fault) return listed ? listed.map((one) => singleKeyFault(one, reader)).find(Boolean) : fault;
  if (!isWholeReply || typeof key !== 'string' || reader.slot.holds || !reader.isOnly(STEPS.text))
    return undefined;
  const { value } = reader.find(key);
  return presentedJson(value) && !wholeJson(value)
    ? `is ${quoted(key)}, of which only the JSON would be read (an \`is_string\` rule keeps such text whole)`
    : undefined;
}
