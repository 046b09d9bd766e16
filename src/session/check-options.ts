import { InputError } from '../core/errors.ts';
import { excerpt } from '../core/format.ts';
import { isRecord } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import { isAmount } from '../model/prices.ts';

type Shape = [fits: (value: unknown) => boolean, words: string];

const isText = (value: unknown) => typeof value === 'string';
const isNumber = (value: unknown) => typeof value === 'number';
const has = (value: unknown, key: string, type: string) => isRecord(value) && typeof value[key] === type;
const isModel = (value: unknown) =>
  isText(value) || (has(value, 'name', 'string') && has(value, 'call', 'function'));
const isIterable = (value: unknown) =>
  Symbol.iterator in Object(value) || Symbol.asyncIterator in Object(value);
const isLimit = ([unit, limit]: [string, unknown]) =>
  ['usd', 'tokens', 'calls'].includes(unit) && (limit === undefined || isNumber(limit));

const NUMBER: Shape = [isNumber, 'a number'];
const PATH: Shape = [isText, 'a path'];
const BOOLEAN: Shape = [(value) => typeof value === 'boolean', 'true or false'];
const FUNCTION: Shape = [(value) => typeof value === 'function', 'a function'];
const MODEL: Shape = [isModel, 'a provider:name, or an object with a `name` and a `call` function'];
const MODELS: Shape = [
  (value) => Array.isArray(value) && value.every(isModel),
  `a list, with each model as ${MODEL[1]}`,
];
const PROTOCOL: Shape = [
  (value) => (typeof value === 'string' ? !value.includes('\n') : has(value, 'root', 'object')),
  'the path of a .bt file, or what parseProtocol(text) returns',
];
const orFalse = ([fits, words]: Shape): Shape => [
  (value) => value === false || fits(value),
  `${words}, or false`,
];

/** The options of all the functions that call models, so that one object can serve several of them. */
export const OPTION_SHAPES = {
  baseline: PROTOCOL,
  budget: [
    (value) => isRecord(value) && Object.entries(value).every(isLimit),
    'numbers under `usd`, `tokens` or `calls`, such as { usd: 2 }',
  ],
  certify: BOOLEAN,
  chain: [
    (value) => has(value, 'steps', 'number') && has(value, 'target', 'number'),
    'its `steps` and `target`, such as { steps: 1000, target: 0.95 }',
  ],
  concurrency: NUMBER,
  confidence: NUMBER,
  constrain: BOOLEAN,
  distiller: orFalse(MODEL),
  domain: [
    (value) => isText(value) || has(value, 'grade', 'function'),
    'the path of a domain file, preset:NAME, or what defineDomain(spec) or `await loadDomain(path)` returns',
  ],
  extraModels: MODELS,
  findModel: FUNCTION,
  input: [isIterable, 'the path of a data file, or a list of rows'],
  instances: NUMBER,
  lessonTokens: NUMBER,
  library: PATH,
  maxCallsPerTask: NUMBER,
  maxLessons: NUMBER,
  minCoverage: NUMBER,
  model: MODEL,
  models: MODELS,
  onProgress: FUNCTION,
  onWarning: FUNCTION,
  out: PATH,
  prices: [
    (value) =>
      isRecord(value) &&
      Object.values(value).every(
        (price) => isRecord(price) && isAmount(price.input) && isAmount(price.output),
      ),
    "dollars per million tokens by model name, such as { 'openai:x': { input: 0.1, output: 0.4 } }",
  ],
  proposer: MODEL,
  protocol: PROTOCOL,
  rows: NUMBER,
  sealed: NUMBER,
  seed: NUMBER,
  signal: [(value) => has(value, 'throwIfAborted', 'function'), 'an AbortSignal'],
  split: [(value) => value === 'search' || value === 'sealed' || value === 'all', 'search, sealed or all'],
  start: [isRecord, 'an object, such as { disks: 10 }'],
  steps: NUMBER,
  store: orFalse(PATH),
  target: NUMBER,
} satisfies Record<string, Shape>;

type OptionName = keyof typeof OPTION_SHAPES;

const isOption = (name: string): name is OptionName => Object.hasOwn(OPTION_SHAPES, name);

function describe(value: unknown): string {
  if (value instanceof Promise) return 'a promise';
  if (typeof value === 'string') return `"${excerpt(value, 30)}"`;
  if (typeof value === 'function') return 'a function';
  return isRecord(value) ? 'this object' : Array.isArray(value) ? 'this list' : String(value);
}

/** Refuses a value of the wrong type for one option. */
export function checkOption(name: OptionName, value: unknown): void {
  const [fits, words] = OPTION_SHAPES[name];
  if (value !== undefined && !fits(value))
    throw new InputError(name, `it cannot be ${describe(value)}`, `Give ${words}.`);
}

/**
 * Refuses options that a type checker would. Left alone, a misspelt budget would be no budget, and a misspelt
 * split would open the sealed rows. It does not compile for a type with an option that has no shape above.
 */
export function checkOptions<Options extends object>(
  options: Options & Record<Exclude<keyof Options, OptionName>, never>,
  required: readonly (keyof Options & OptionName)[],
): void {
  const given = new Map(Object.entries(options ?? {}).filter(([, value]) => value !== undefined));
  for (const [name, value] of given) {
    if (!isOption(name)) {
      const remedy = /budget/i.test(name)
        ? `Give \`budget\` ${OPTION_SHAPES.budget[1]}.`
        : suggest(
            name,
            Object.keys(OPTION_SHAPES).filter((known) => known !== 'findModel'),
          );
      throw new InputError(name, 'there is no such option', remedy);
    }
    checkOption(name, value);
  }
  const missing = required.find((name) => !given.has(name));
  if (missing) throw new InputError(missing, 'it is missing', `Give ${OPTION_SHAPES[missing][1]}.`);
}
