import { createRequire } from 'node:module';
import type { Ajv, ValidateFunction } from 'ajv';
import { messageOf } from '../../core/errors.ts';
import { asText, isRecord, type JsonObject, ownPath } from '../../core/json.ts';
import { compilePattern, type Source } from '../source.ts';
import type { RuleOf } from '../spec.ts';
import type { Answer, Verdict } from '../types.ts';
import { malformed, PASSED, type Rule, type RuleContext } from './rule.ts';

const MAX_LISTED_VALUES = 100;

const formRule = (test: (answer: Answer) => Verdict): Rule => ({ test, uses: [], form: true });

export const subjectOf = (spec: { field?: string }): string =>
  spec.field ? `\`${spec.field}\`` : 'The answer';

const KINDS = {
  json_parse: [isRecord, 'INVALID_JSON', 'a JSON object'],
  is_object: [isRecord, 'NOT_OBJECT', 'a JSON object'],
  is_array: [Array.isArray, 'NOT_ARRAY', 'a JSON array'],
  is_string: [(value: unknown) => typeof value === 'string', 'NOT_STRING', 'text'],
} as const;

export function kindRule(spec: { type: keyof typeof KINDS; field?: string }): Rule {
  const [holds, code, kind] = KINDS[spec.type];
  return formRule(({ value }) =>
    holds(value) ? PASSED : malformed(code, `${subjectOf(spec)} must be ${kind}.`),
  );
}

export function requireFields(value: unknown, names: readonly string[]): Verdict {
  const holder = typeof value === 'object' ? value : undefined;
  const missing = names.filter((name) => ownPath(holder, name) === undefined);
  if (missing.length === 0) return PASSED;
  return malformed(
    'MISSING_FIELD',
    `The answer must be JSON with ${missing.map((name) => `\`${name}\``).join(', ')}.`,
  );
}

export function requiredFieldsRule(spec: RuleOf<'required_fields'>): Rule {
  return formRule(({ value }) => requireFields(value, spec.fields));
}

export function integerRangeRule(spec: RuleOf<'integer_range'>, source: Source): Rule {
  const { min = -Infinity, max = Infinity } = spec;
  if (min > max) throw source.error(`\`min\` (${min}) is above \`max\` (${max})`, 'Swap them.');
  const bounds = [
    spec.min === undefined ? '' : `, at least ${min}`,
    spec.max === undefined ? '' : `, at most ${max}`,
  ];
  const message = `${subjectOf(spec)} must be a whole number${bounds.join('')}.`;
  return formRule((answer) => {
    const isText = spec.field === undefined && typeof answer.value === 'string';
    const number = isText && /^-?\d+$/.test(answer.key) ? Number(answer.key) : answer.value;
    if (typeof number !== 'number' || !Number.isInteger(number)) return malformed('NOT_INTEGER', message);
    return number >= min && number <= max ? PASSED : malformed('OUT_OF_RANGE', message);
  });
}

export function oneOfRule(spec: RuleOf<'one_of'>, source: Source, { reader }: RuleContext): Rule {
  const twice = spec.values.findIndex(
    (value, index) => typeof value === 'number' && value % 1 !== 0 && spec.values.indexOf(value) < index,
  );
  if (twice >= 0) {
    throw source
      .at('values', twice)
      .error(`the number ${spec.values[twice]} is listed twice`, 'Put labels such as "3.10" in quotes.');
  }
  const allowed = new Map(spec.values.map((value) => [reader.keyOf(value), asText(value)]));
  const listed = [...allowed.values()].slice(0, MAX_LISTED_VALUES).join(', ');
  const message = `${subjectOf(spec)} must be exactly one of: ${listed}${allowed.size > MAX_LISTED_VALUES ? ', …' : '.'}`;
  return formRule(({ key }) => (allowed.has(key) ? PASSED : malformed('NOT_ONE_OF', message)));
}

export function regexRule(spec: RuleOf<'regex'>, source: Source): Rule {
  const pattern = compilePattern(spec.pattern, spec.flags ?? '', source.at('pattern'));
  const message = `${subjectOf(spec)} must match ${pattern}.`;
  return formRule(({ text }) => (text.search(pattern) >= 0 ? PASSED : malformed('NO_MATCH', message)));
}

/** Rules compile synchronously, so ajv is loaded by `require`, and only by the domains that use it. */
function compileSchema(schema: JsonObject, source: Source): ValidateFunction {
  const { $schema, ...body } = schema;
  const isOldDraft = /draft-0/.test(asText($schema)) || Array.isArray(body.items);
  const Validator: typeof Ajv = createRequire(import.meta.url)(isOldDraft ? 'ajv' : 'ajv/dist/2020.js');
  try {
    if ('$async' in body) throw new Error('`$async` is not supported');
    return new Validator({ ownProperties: true, validateFormats: false, logger: false }).compile(body);
  } catch (error) {
    throw source.error(`this is no valid JSON Schema (${messageOf(error)})`, 'Correct the schema.');
  }
}

const JSON_SCALAR = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?)$/;

export function jsonSchemaRule(spec: RuleOf<'json_schema'>, source: Source): Rule {
  const validate = compileSchema(spec.schema, source.at('schema'));
  return formRule(({ text, value }) => {
    if (validate(value)) return PASSED;
    if (spec.field === undefined && JSON_SCALAR.test(text) && validate(JSON.parse(text))) return PASSED;
    const [fault] = validate.errors ?? [];
    const detail = fault?.params.additionalProperty ?? fault?.params.allowedValues;
    const place = fault?.instancePath ? ` at ${fault.instancePath}` : '';
    return malformed(
      'SCHEMA_MISMATCH',
      `${subjectOf(spec)}${place} ${fault?.message}${detail ? `: ${asText(detail)}` : ''}.`,
    );
  });
}
