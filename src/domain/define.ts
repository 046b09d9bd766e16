import { fingerprint, type JsonObject, own } from '../core/json.ts';
import { asWritten, withSpellingsOf } from '../core/spelling.ts';
import { compileTemplate } from '../expr/template.ts';
import { createReader, ignoresNormalForm } from './answer/reader.ts';
import { shapeOf } from './answer/shape.ts';
import { compileChain } from './chain.ts';
import { compileClasses } from './classes.ts';
import { compileMessages, messagesOf, transcriptOf, turnsColumnOf } from './conversation.ts';
import { compileCritic } from './critic.ts';
import { gradersOf } from './graders.ts';
import { identityOf } from './identity.ts';
import {
  assertColumns,
  assertLabels,
  compileGenerator,
  datasetRows,
  doubtsIn,
  generatedRows,
} from './instances.ts';
import { compileRules } from './rules/compile.ts';
import type { FieldUse } from './rules/rule.ts';
import { assertSampled, samplingOf, samplingUses } from './sampling.ts';
import { withSheets } from './sheets.ts';
import { compileSlices, firstSlice } from './slices.ts';
import { solutionOf } from './solution.ts';
import { compileAt, type Source, sourceOf } from './source.ts';
import { type DomainSpec, type EscapeHatches, type RuleSpec, rulesOf, type ValidSpec } from './spec.ts';
import { compileTeacher, TEACHER_KEY, withComparisons } from './teacher.ts';
import type { Domain, Instance, JudgeRule } from './types.ts';
import { composed, isAscii } from './unicode.ts';
import { validateSpec } from './validate.ts';
import { createVerifier } from './verifier.ts';
import { refuseShownKey, rootOf, type Visibility, visibilityOf } from './visibility.ts';

export interface DomainOptions {
  /** Functions that the specification names. */
  jsEscapeHatch?: EscapeHatches;
  /** The folder that `dataset.path` starts from; by default the working directory. */
  baseDir?: string;
}

function compileJudges(spec: ValidSpec, domain: Source): (JudgeRule & { uses: FieldUse[] })[] {
  return rulesOf(spec).flatMap((rule, index) => {
    if (rule.type !== 'judge') return [];
    const source = domain.at('verifier', 'rules', index);
    if (rule.runtime || rule.field) {
      throw source.error(
        'a `judge` only grades, and reads the whole answer',
        'Remove `runtime` and `field`.',
      );
    }
    const template = compileAt(compileTemplate, rule.criterion, source.at('criterion'));
    return {
      model: rule.model,
      maxTokens: rule.maxTokens,
      criterion: (instance) => template.render((name) => own(instance, name)),
      uses: template.names.map((path) => ({ path, source: source.at('criterion') })),
    };
  });
}

/** Functions count by their identity, whether they are given or named. */
function hashOf(spec: ValidSpec, hatches: EscapeHatches): string {
  const { taskTemplate, visible, normalize, maxTokens, verifier, critic, slices, chain } = spec;
  const decisive = { taskTemplate, visible, normalize, maxTokens, verifier, critic, slices, chain };
  const text = JSON.stringify({ ...decisive, system: spec.system, turns: spec.turns }, (key, value) => {
    const named = typeof value === 'string' && /^(name|start|next|length)$/.test(key) && own(hatches, value);
    const found = named || value;
    return typeof found === 'function' ? identityOf(found) : found;
  });
  return fingerprint([JSON.parse(text), Object.keys(slices ?? {})]);
}

/**
 * Whether the domain's text may be put in NFC, so that its hash, prompts and split do not depend on how a file was
 * saved. Code and exact comparisons may care about each code point.
 */
function mayCompose(spec: ValidSpec): boolean {
  const runsCode = (rule: RuleSpec): boolean =>
    rule.type === 'array_entry' ? rule.rules.some(runsCode) : /^(function|code_exec)$/.test(rule.type);
  if (spec.chain || typeof spec.verifier === 'function' || rulesOf(spec).some(runsCode)) return false;
  return ignoresNormalForm(spec.normalize, shapeOf(rulesOf(spec)));
}

/** A file's name is looked up as it is written, and rows are composed when they are read. */
function composedSpec({ dataset, instanceGenerator, ...rest }: ValidSpec): ValidSpec {
  return { ...composed(rest), dataset, instanceGenerator };
}

function compileInstances(
  spec: ValidSpec,
  options: DomainOptions,
  uses: readonly FieldUse[],
  visibility: Visibility,
  source: Source,
): Domain['instances'] {
  const { dataset, instanceGenerator } = spec;
  if (dataset && instanceGenerator) {
    throw source.at('dataset').error('there is both a `dataset` and an `instanceGenerator`', 'Remove one.');
  }
  const origins = [dataset?.path, dataset?.rows].filter((each) => each !== undefined).length;
  if (dataset && (origins > 1 || (origins === 0 && dataset.labels === undefined))) {
    throw source.at('dataset').error('a dataset has either `path` or `rows`', 'Give exactly one of them.');
  }
  const generate =
    instanceGenerator &&
    compileGenerator(instanceGenerator, options.jsEscapeHatch ?? {}, source.at('instanceGenerator'));
  const columns = [...new Set([...visibility.names, ...uses.flatMap(({ path }) => [path, rootOf(path)])])];

  return async (count, reading) => {
    if (typeof spec.verifier !== 'function' && rulesOf(spec).length === 0) {
      throw source
        .at('verifier')
        .error(
          'there is no rule, so no answer can be graded',
          'Add `verifier: { rules: [{ type: equals, fieldRef: COLUMN }] }`.',
        );
    }
    const found = dataset
      ? await datasetRows(dataset, options.baseDir ?? '.', columns, reading)
      : generate && generatedRows(generate, count, visibility);
    if (!found)
      throw source.error(
        'there are no instances',
        'Add `dataset: { path: FILE }` or an `instanceGenerator`.',
      );
    const rows = mayCompose(spec) ? found.map(({ row, place }) => ({ row: composed(row), place })) : found;
    if (dataset && rows.length === 0)
      throw source.at('dataset').error('the dataset has no rows', 'Add labelled rows.');
    assertColumns(rows, [...visibility.required, ...uses]);
    if (visibility.names.length === 0) {
      throw source
        .at('taskTemplate')
        .error(
          'the template names no field, so every prompt is the same',
          'Put the input in it, as `{{COLUMN}}`.',
        );
    }
    assertLabels(rows, uses, visibility, dataset?.repeats === 'traffic');
    for (const doubt of doubtsIn(rows, uses)) reading?.warn?.(doubt);
    assertSampled(rows, samplingOf(spec), source.at('dataset'));
    return rows.map(({ row }) => row);
  };
}

/** Validates and compiles a specification whose errors are to be placed in `source`. */
export function compileDomain(input: unknown, options: DomainOptions, source: Source): Domain {
  const given = validateSpec(input, source, 'refuse');
  const composes = mayCompose(given);
  const written = composes ? composedSpec(given) : given;
  const teacher = compileTeacher(written, source);
  const spec = withComparisons(written);
  const hatches = options.jsEscapeHatch ?? {};
  const messages = compileMessages(spec, source);
  const turnsColumn = turnsColumnOf(spec);
  const shape = shapeOf(rulesOf(spec));
  const reader = createReader(spec.normalize, shape, source);
  const context = { reader: reader.whole, hatches, lenient: false };
  const rules = compileRules(spec.verifier, source.at('verifier'), context);
  const judges = compileJudges(spec, source);
  const slices = compileSlices(spec.slices, source.at('slices'));

  const solution = spec.solutionRef ? [{ path: spec.solutionRef, source: source.at('solutionRef') }] : [];
  const log = teacher?.logColumn ? [{ path: teacher.logColumn, source: source.at('verifier') }] : [];
  const read = [...rules, ...judges].flatMap((rule) => rule.uses);
  const graded = [...read.filter(({ path }) => rootOf(path) !== TEACHER_KEY), ...solution, ...log];
  const visibility = visibilityOf(messages, turnsColumn, spec.visible ?? [], graded, source);
  refuseShownKey(rules, [...solution, ...log], visibility);
  const routes = slices.tests.filter(visibility.covers);
  const sampling = samplingOf(spec);
  const uses = [
    ...graded,
    ...slices.tests.flatMap((test) => test.uses),
    ...samplingUses(sampling, source.at('dataset')),
    ...(turnsColumn === undefined ? [] : [{ path: turnsColumn, source: source.at('turns') }]),
  ];
  const promptOf = (instance: Instance) =>
    messagesOf(messages, asWritten(visibility.project(instance)), turnsColumn);

  const domain: Domain = {
    // It goes into file comments, certificates, routes and terminals.
    name: spec.name?.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' ').trim() || 'unnamed',
    description: spec.description ?? '',
    hash: hashOf(written, hatches),
    graders: gradersOf(spec, shape),
    checksOnlyForm: judges.length === 0 && rules.every((rule) => rule.form),
    visible: visibility.names,
    maxTokens: spec.maxTokens,
    labels: shape.labels,
    ...compileClasses(spec, reader.whole),
    answerSchema: shape.schema,
    hasFields: shape.hasFields,
    slices: slices.tests.map((test) => ({ name: test.name, runtime: routes.includes(test) })),
    judges: judges.map(({ model, maxTokens, criterion }) => ({ model, maxTokens, criterion })),
    teacher,
    chain: compileChain(spec, hatches, source),
    generated: spec.instanceGenerator !== undefined,
    sampling,
    instances: compileInstances(spec, options, uses, visibility, source),
    fieldsOf(instance, place) {
      if (!composes) return visibility.fieldsOf(instance, place);
      // A name beyond ASCII is found only once the row's own names are composed.
      const row = visibility.names.every(isAscii)
        ? instance
        : composed(withSpellingsOf(instance, { ...instance }));
      return composed(visibility.fieldsOf(row, place));
    },
    conversation: messages.length > 1 || turnsColumn ? { turnsColumn, messagesOf: promptOf } : undefined,
    render: (instance) => transcriptOf(promptOf(instance)),
    read: reader.read,
    keyOf: (value, field) => reader.whole.at(field).keyOf(value),
    ...createVerifier(rules, compileCritic(spec.critic, source.at('critic')), visibility),
    routeOf: (fields) => firstSlice(routes, visibility.project(fields)),
    sliceOf: slices.sliceOf,
    solutionOf: (instance) => solutionOf(spec, instance, reader.whole),
  };
  if (spec.dataset?.labels === undefined) return domain;
  const recompile = (changed: ValidSpec) => compileDomain(changed, options, source);
  return withSheets(domain, written, options.baseDir ?? '.', source.at('dataset', 'labels'), recompile);
}

/** Makes a domain from its specification. Throws `InputError` at a fault; reads no file until `instances()`. */
export function defineDomain<Row = Instance, Settings = JsonObject>(
  spec: DomainSpec<Row, Settings>,
  options: DomainOptions = {},
): Domain {
  return compileDomain(spec, options, sourceOf('domain'));
}
