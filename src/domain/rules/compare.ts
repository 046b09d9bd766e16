import { VerifierError } from '../../core/errors.ts';
import { asText, type Json, ownPath } from '../../core/json.ts';
import { wholeJson } from '../answer/find-json.ts';
import { alternativesIn, keyFault, matches, notNumberFault, statesNothingElse } from '../answer/match.ts';
import { STEPS } from '../answer/normalize.ts';
import { sizeOf } from '../answer/numbers.ts';
import type { Source } from '../source.ts';
import type { RuleOf } from '../spec.ts';
import type { Answer, Instance } from '../types.ts';
import { subjectOf } from './form.ts';
import { blankFault, type FieldUse, malformed, PASSED, type Rule, type RuleContext, wrong } from './rule.ts';

type Comparison = RuleOf<'equals' | 'number'>;

function keyUses(
  spec: Comparison,
  source: Source,
  checks: Pick<FieldUse, 'identify' | 'faultOf' | 'doubtOf'>,
): FieldUse[] {
  if (spec.fieldRef !== undefined) return [{ path: spec.fieldRef, source: source.at('fieldRef'), ...checks }];
  if (spec.value !== undefined) return [];
  throw source.error(
    `\`${spec.type}\` has nothing to compare the answer with`,
    'Add `fieldRef: COLUMN` for the column that holds the right answer, or a fixed `value`.',
  );
}

export function expectedBy(spec: Comparison, instance: Instance): Json {
  const value = spec.fieldRef === undefined ? spec.value : ownPath(instance, spec.fieldRef);
  if (value === undefined)
    throw new VerifierError(`The instance has no \`${spec.fieldRef}\` to compare with.`);
  return value as Json;
}

const WORD = /-?\d+(?:[.,]\d+)*(?![\p{L}\p{N}])|[\p{L}\p{N}]+/gu;
const wordsOf = (text: string) => ` ${(text.toLowerCase().match(WORD) ?? []).join(' ')} `;

/** Whether a failed answer has the key among other words, or with other separators between its words. */
function mentions(answer: Answer, expected: string): boolean {
  const key = wordsOf(expected);
  const words = wordsOf(answer.text);
  if (key.trim() === '' || /^[[({'"]/.test(expected) || /^[[(]/.test(answer.text)) return false;
  if (words === key) return /^[\p{L} _-]+$/u.test(expected);
  return !answer.text.includes('\\') && words.includes(key) && /\p{L}{2}/u.test(words.replace(key, ' '));
}

const notNumber = (spec: Comparison) => malformed('NOT_NUMBER', `${subjectOf(spec)} must be a number.`);

const isNumber = ({ value, key }: Answer) => typeof value !== 'object' && Number.isFinite(sizeOf(key));

const LIST_DOUBT =
  'is a list, so an answer that gives any one of its members is right. If all are needed, add an `is_array` rule or `normalize: set`. If one is enough, add an `is_string` rule.';

export function equalsRule(spec: RuleOf<'equals'>, source: Source, { reader, lenient }: RuleContext): Rule {
  const isWhole = spec.field === undefined;
  const faultOf = (value: Json | undefined) => blankFault(value) ?? keyFault(value as Json, reader, isWhole);
  const doubtOf = (value: Json) =>
    !reader.slot.holds && (alternativesIn(value, reader)?.length ?? 0) > 1 ? LIST_DOUBT : undefined;
  return {
    uses: keyUses(spec, source, { identify: (value) => reader.keyOf(value), faultOf, doubtOf }),
    test(answer, instance) {
      if (lenient && spec.fieldRef !== undefined && ownPath(instance, spec.fieldRef) === undefined) {
        return wrong('NOT_EQUAL', `The instance has no \`${spec.fieldRef}\`.`);
      }
      const expected = expectedBy(spec, instance);
      if (matches(answer, expected, reader)) return PASSED;
      const shown = asText(expected);
      if (isWhole && !reader.labels) {
        if (answer.text === '') return malformed('EMPTY', 'The answer is empty.');
        if (reader.step === STEPS.number && reader.figureOfKey(expected)?.number) {
          if (!isNumber(answer)) return notNumber(spec);
        } else if (mentions(answer, shown))
          return malformed('WRONG_FORMAT', `Write only the answer itself: ${shown}`);
      }
      return wrong('NOT_EQUAL', `${subjectOf(spec)} should be ${shown}.`);
    },
  };
}

function isWithin(tolerance: number, figure: string, key: string): boolean {
  const [found, expected] = [sizeOf(figure), sizeOf(key)];
  // Different decimals may share a double, so only a fraction is compared as one.
  if (tolerance === 0) return `${figure}${key}`.includes('/') ? found === expected : figure === key;
  // Doubles put 1.1 - 1 just above 0.1.
  const slack = Number.EPSILON * Math.max(Math.abs(found), Math.abs(expected));
  return Math.abs(found - expected) <= tolerance + slack;
}

export function numberRule(spec: RuleOf<'number'>, source: Source, { reader }: RuleContext): Rule {
  const { tolerance = 0 } = spec;
  /** Each figure that a key accepts, or none if one of them is no number. */
  function figuresOf(key: Json) {
    const figures = (alternativesIn(key, reader) ?? [key]).map((one) => {
      const figure = reader.figureOfKey(one);
      return { ...figure, number: figure?.number ?? '' };
    });
    return figures.every(({ number }) => Number.isFinite(sizeOf(number))) ? figures : [];
  }
  const faultOf = (value: Json | undefined) =>
    blankFault(value) ?? (figuresOf(value as Json).length > 0 ? undefined : notNumberFault(value as Json));
  const identify = (key: Json) => String(figuresOf(key).map(({ number }) => sizeOf(number)));
  return {
    uses: keyUses(spec, source, { identify, faultOf }),
    formTest: (answer) => (isNumber(answer) ? PASSED : notNumber(spec)),
    test(answer, instance) {
      const accepted = figuresOf(expectedBy(spec, instance));
      if (accepted.length === 0) throw new VerifierError(`\`${spec.fieldRef}\` is not a number.`);
      if (!isNumber(answer)) return notNumber(spec);
      const near = accepted.filter(({ number }) => isWithin(tolerance, answer.key, number));
      if (near.some((figure) => statesNothingElse(answer, figure, reader))) return PASSED;
      const shown = accepted.map(({ number, unit = '' }) => `${sizeOf(number)} ${unit}`.trim());
      return wrong(
        'OUT_OF_TOLERANCE',
        `${subjectOf(spec)} should be ${shown.join(' or ')}${tolerance ? ` ± ${tolerance}` : ''}.`,
      );
    },
  };
}

/** A cell of a CSV file holds its JSON as text. */
export const jsonCell = (value: unknown): unknown =>
  typeof value === 'string' ? wholeJson(value.trim()) : value;
