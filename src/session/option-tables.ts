import { isRecord, type Json } from '../core/json.ts';
import * as option from './option-kinds.ts';

// The tables share one file because the compiler keeps the doc comment of a spread entry only within its file.

const LIMITS = {
  usd: option.amount('the most to spend in this invocation', { takes: '<dollars>' }),
  tokens: option.amount('the most tokens to use in this invocation'),
  calls: option.amount('the most calls to make in this invocation'),
};

const isLimit = ([unit, limit]: [string, unknown]) =>
  Object.hasOwn(LIMITS, unit) && (limit === undefined || typeof limit === 'number');

/** What every function that calls models accepts. */
export const SHARED = {
  /** Dollars per million tokens, by model name. */
  prices: option.byName(option.price(), option.PRICE_EXAMPLE)(
    'dollars per million input and output tokens; a third number is for cached input',
    {
      flag: '--price',
      takes: '<model=in,out>',
      words: "dollars per million tokens by model name, such as { 'openai:x': { input: 0.1, output: 0.4 } }",
    },
  ),
  /** A ceiling on what this one call of the function newly pays. */
  budget: option.group(LIMITS, {
    fits: (value) => isRecord(value) && Object.entries(value).every(isLimit),
    words: 'numbers under `usd`, `tokens` or `calls`, such as { usd: 2 }',
  }),
  /** Calls `openai:` models at the flex tier, which is slower and costs half. */
  flex: option.toggle('call openai: models at the flex tier, which is slower and costs half'),
  /** The most calls in flight to each model. Defaults to 8. */
  concurrency: option.count('calls in flight to each model (default: 8)'),
  /** Orders search rows and recorded samples. Defaults to 0. */
  seed: option.integer('orders search rows and recorded samples (default: 0)'),
  /** The store's folder, or `false` to keep nothing. Defaults to `.espalier`, and in `openProtocol` to `false`. */
  store: option.orFalse(
    option.path('where draws and traces are kept (default: .espalier)', { takes: '<folder>' }),
  ),
  /** Ends the call when it aborts. */
  signal: option.kind<AbortSignal>({
    fits: (value) => option.has(value, 'throwIfAborted', 'function'),
    words: 'an AbortSignal',
  })(),
  /** Gets a line that replaces the one before, unless that one was `lasting`. */
  onProgress: option.callback<(line: string, lasting?: boolean) => void>(),
  /** Gets each warning once. */
  onWarning: option.callback<(warning: string) => void>(),
};

export const MODELS = {
  /** The model of actions that name none. */
  model: option.model('provider:name, for actions that name no model', {
    parse(model: string, earlier: unknown): string {
      if (earlier === undefined) return model;
      throw new Error('Give one model here; to use several, name them in the protocol.');
    },
  }),
  /** Model objects, which protocols know by their `name`. */
  models: option.models(),
};

/** Which rows are measured. */
export const SPLIT = {
  /** The share of rows that is sealed. Defaults to 0.5, or to less where a teacher is paid for each. */
  sealed: option.share('the share of rows kept for the certificate (default: 0.5)', { takes: '<share>' }),
  /** The most rows to measure on, sealed ones included; or how many a generator makes. */
  instances: option.count('measure on at most n rows, or generate n', { limitsSpending: true }),
};

/** The standard to which a protocol is measured. */
const STANDARD = {
  /** Of the lower bound. Defaults to 0.95. */
  confidence: option.share('of the lower bound (default: 0.95)'),
  /** Under 1, the protocol may abstain, and must answer at least this share. Defaults to 1. */
  minCoverage: option.shareOrOne('under 1, the protocol may abstain (default: 1)'),
};

const FRESH = {
  /** Replays no draw of an earlier run. Without it, a verdict about a live model replays those of the last hour. */
  fresh: option.toggle('ask the models again, and replay no draw of an earlier run'),
};

export const GOAL = {
  /** The accuracy to exceed. It may be left out if something else is claimed. */
  target: option.share('the accuracy to certify, such as 0.9; optional beside another claim'),
  ...STANDARD,
};

const CLASS_FLOORS = option.byName(option.share(), 'LABEL=P, such as fraud=0.9');

/** What may be claimed beside accuracy, or in its place. All that are given must hold together. */
export const CLAIMS = {
  /** By label, the share of that class's rows that must get the label. */
  recall: CLASS_FLOORS("the share of a class's rows that must get its label", { takes: '<label=p>' }),
  /** By label, the share of the answers with that label that must be right to give it. */
  precision: CLASS_FLOORS('the share of answers with a label that must be right', { takes: '<label=p>' }),
  /** The most accuracy that may be lost against `baseline`. 0.02 is two points. */
  within: option.share('the most accuracy to lose against the baseline; 0.02 is two points', {
    takes: '<d>',
  }),
  /** The milliseconds of model time within which 95% of answers must come. */
  latencyP95: option.count('the time within which 95% of answers must come', { takes: '<ms>' }),
};

const BASELINE = {
  /** A protocol, or its path, that `within` compares with. */
  baseline: option.protocol('the .bt file that --within compares with'),
};

export const DOMAIN = {
  /** A domain, the path of its file, or `preset:NAME`. */
  domain: option.domain('a domain file, or preset:NAME', { required: true }),
  /** The dataset's encoding, or in `run` the input's, such as `gbk`. Defaults to Unicode or Windows-1252. */
  encoding: option.text("the data file's encoding, such as gbk (default: Unicode or Windows-1252)"),
};

export const PROTOCOL = {
  /** A protocol, or the path of a `.bt` file. */
  protocol: option.protocol('a .bt file', { required: true }),
  ...DOMAIN,
  /** The path of a library, for a protocol that asks for lessons and carries none. */
  library: option.path('a file of lessons, for a protocol that asks for them and carries none'),
};

export const GROW = {
  ...DOMAIN,
  /** The models that protocols may use. The first also binds baseline actions that name none. */
  models: option.models('provider:name of each model that protocols may use', {
    required: true,
    flag: '--model',
  }),
  ...GOAL,
  ...CLAIMS,
  /** Model objects that only a judge rule or the baseline names. No other protocol uses them. */
  extraModels: option.models(),
  /** The path of a library from `learn`. Its lessons are tried in prompts, and its rows score nothing. */
  library: option.path('a file of lessons from `espalier learn`, to try in prompts'),
  /** A protocol, or its path, to beat. It takes part in the search, and is shown beside the winner. */
  baseline: option.protocol('a .bt file to beat'),
  /** A model that writes instructions and trees from failures on training rows. No protocol calls it. */
  proposer: option.model('a model that writes new instructions and trees from failures'),
  /** Sentence embeddings for the student, and for choosing examples: `local:REPO`, `openai:NAME` or `ollama:NAME`. */
  embedder: option.path(
    'sentence embeddings for the student and for examples: local:REPO, openai:NAME or ollama:NAME',
    {
      takes: '<name>',
      words: 'local:REPO, openai:NAME or ollama:NAME',
    },
  ),
  /** `false` fits no student, so that a model gives every answer. */
  student: option.toggle(undefined, { helpIfFalse: 'fit no student, so that a model gives every answer' }),
  /** The most model calls that one answer may take. Defaults to 32. */
  maxCallsPerTask: option.count('the most calls that one answer may take (default: 32)', {
    limitsSpending: true,
  }),
  /** For a chain: choose the vote margin so that all of `steps` are projected right with probability `target`. */
  chain: option.group(
    {
      steps: option.count('for a chain: its length', { required: true, flag: '--steps' }),
      target: option.share('for a chain: the projected chance that every step is right', { required: true }),
    },
    {
      fits: (value) => option.has(value, 'steps', 'number') && option.has(value, 'target', 'number'),
      words: 'its `steps` and `target`, such as { steps: 1000, target: 0.95 }',
    },
  ),
  /** The folder to write the protocol, its certificate and the front to. Without one, no file is written. */
  out: option.path('the folder for the results', { takes: '<folder>', preset: 'espalier-out' }),
  /** `false` searches only, and leaves the sealed rows shut. */
  certify: option.toggle(undefined, { helpIfFalse: 'search only, and leave the sealed rows shut' }),
  ...FRESH,
  ...SPLIT,
  ...SHARED,
};

export const EVALUATE = {
  ...PROTOCOL,
  ...MODELS,
  /** Defaults to `search`. Any other opens sealed rows, and counts as a look at them. */
  split: option.choice(['search', 'sealed', 'all'])(
    'which rows; any but search opens the sealed rows, which weakens every later certificate',
    { takes: '<rows>' },
  ),
  /** A `.csv`, `.xlsx` or `.jsonl` file to write every search row to, with its answer and its outcome. */
  export: option.path('write every search row and its outcome to this .csv, .xlsx or .jsonl file'),
  ...STANDARD,
  ...CLAIMS,
  ...BASELINE,
  ...FRESH,
  ...SPLIT,
  ...SHARED,
};

export const CERTIFY = {
  ...PROTOCOL,
  ...MODELS,
  ...GOAL,
  ...CLAIMS,
  ...BASELINE,
  /** Defaults to `sealed`. Use `all` for fresh rows that nothing was tuned on. */
  split: option.choice(['sealed', 'all'])('`all` is for fresh rows', {
    takes: '<rows>',
    // `search` passes here, so that `certify` can say why it will not do.
    fits: EVALUATE.split.fits,
    words: EVALUATE.split.words,
  }),
  /** For a domain with a teacher: tests on the random rows of its sheets, with people's labels as the keys. */
  byPeople: option.toggle("test on the random rows of the domain's sheets, against people's labels"),
  ...FRESH,
  ...SPLIT,
  ...SHARED,
};

const rows = option.kind<string | Iterable<object> | AsyncIterable<object>>({
  fits: (value) => Symbol.iterator in Object(value) || Symbol.asyncIterator in Object(value),
  words: 'the path of a data file, or a list of rows',
  schema: (z) => z.union([z.array(z.record(z.string(), z.unknown())), z.string()]),
});

export const RUN = {
  ...PROTOCOL,
  ...MODELS,
  /** Rows, or the path of a data file. They need no labels. */
  input: rows("rows with the domain's visible fields, or the path of a data file of them", {
    required: true,
  }),
  /** A `.csv`, `.tsv`, `.xlsx` or `.jsonl` file for the rows with their answers. It is written after the last row. */
  out: option.path('write the rows with their answers to this .csv, .xlsx or .jsonl file', {
    conflicts: ['start', 'steps'],
  }),
  /** Calls `openai:` and `anthropic:` models through their batch APIs, at half price. Each step may take a day. */
  batch: option.toggle("use the provider's batch API: half price, and up to a day for each step", {
    conflicts: ['start', 'steps'],
  }),
  ...SHARED,
};

const PARAMETER: option.Option<Json> = {
  fits: () => true,
  words: 'a value',
  parse: (text) => (/^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text),
};

export const RUN_CHAIN = {
  ...PROTOCOL,
  ...MODELS,
  /** What the domain makes its first state from, such as `{ disks: 20 }`. */
  start: option.byName(PARAMETER, 'NAME=VALUE, such as disks=10')(
    'for a chain: a parameter of its first state',
    { takes: '<name=value>', words: 'an object, such as { disks: 10 }' },
  ),
  /** Ends this call after so many steps in all. */
  steps: option.count('for a chain: pause after n steps', { limitsSpending: true }),
  ...SHARED,
};

export const LEARN = {
  ...DOMAIN,
  ...MODELS,
  /** The model that answers. */
  model: option.model('provider:name of the model that answers', { required: true }),
  /** The path of the library to create, or to go on with. Defaults to `lessons.yaml`. */
  library: option.path('the library to create, or to go on with', { preset: 'lessons.yaml' }),
  /** The model that words general advice. Defaults to `model`; `false` makes every lesson in code. */
  distiller: option.orFalse(
    option.model('the model that words general advice (default: --model)', {
      helpIfFalse: 'make every lesson in code',
    }),
  ),
  /** The most training rows to learn from, counting those of earlier runs. */
  rows: option.count('learn from at most n training rows in all', { limitsSpending: true }),
  /** The least useful lessons beyond this many are evicted. Defaults to 1,000. */
  maxLessons: option.count('evict the least useful beyond this (default: 1000)'),
  /** The most tokens of lessons in one prompt. Defaults to 200. */
  lessonTokens: option.count('the most tokens of lessons in a prompt (default: 200)', {
    limitsSpending: true,
  }),
  /** Holds answers to the domain's labels or schema, as an action's `constrain` does. */
  constrain: option.toggle("hold answers to the domain's labels or schema"),
  ...SPLIT,
  ...SHARED,
};

export const OPEN = { ...PROTOCOL, ...MODELS, ...SHARED };
const { flex: _, ...WITHOUT_CALLS } = SHARED;

export const LABEL = {
  ...DOMAIN,
  /** The rows to pick from, or the path of a data file. */
  input: RUN.input,
  /** How many rows the sheet has. */
  count: option.count('how many rows the sheet has', { required: true }),
  /** The sheet to write: a new `.xlsx`, `.csv`, `.tsv` or `.jsonl` file. */
  out: option.path('the sheet to write: a new .xlsx, .csv or .jsonl file', { required: true }),
  /** The share of the sheet that is picked at random, and so can measure accuracy. Defaults to 0.2. */
  random: option.amount('the share that is picked at random, to measure accuracy (default: 0.2)', {
    takes: '<share>',
  }),
  /** The sentence embedder with which rows are compared, such as `local:Xenova/all-MiniLM-L6-v2`. */
  embedder: GROW.embedder,
  /** The share of rows that is sealed. Give `grow` the same. */
  sealed: SPLIT.sealed,
  ...WITHOUT_CALLS,
};

export const OPERATIONS = {
  grow: GROW,
  evaluate: EVALUATE,
  certify: CERTIFY,
  run: RUN,
  runChain: RUN_CHAIN,
  learn: LEARN,
  openProtocol: OPEN,
  label: LABEL,
};
