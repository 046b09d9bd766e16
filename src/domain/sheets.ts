import { isAbsolute, join } from 'node:path';
import { InputError } from '../core/errors.ts';
import { excerpt, plural } from '../core/format.ts';
import { asText, type Json, type JsonObject, own } from '../core/json.ts';
import { inputKey, withSpellingsOf } from '../core/spelling.ts';
import { suggest } from '../core/suggest.ts';
import type { PlacedRow } from '../data/placed-row.ts';
import { membersOf } from './answer/normalize.ts';
import { assertSampled } from './sampling.ts';
import type { Source } from './source.ts';
import { rulesOf, type ValidSpec } from './spec.ts';
import type { Classes, DatasetReading, Domain, Instance, SheetRow } from './types.ts';

/** The columns that `label` adds to a row's own. */
export const SHEET = {
  current: 'current_label',
  suggested: 'suggested_label',
  given: 'your_label',
  picked: 'picked_as',
  ref: 'row_ref',
} as const;

const PICKS = ['random', 'unsure', 'doubted'] as const;
/** The field that a row gains from a sheet. No dataset holds it. */
const PERSONS_LABELS = "person's labels";
const REF = /^r([0-9a-f]{32})-(\d+)$/i;
/** The apostrophe that kept a cell from being a formula. */
const GUARD = /^'(?=\s*[=+\-@＝＋－＠]|[\t\r])/;

/** Names a request whatever a spreadsheet does to its text. The letter keeps it from being read as a number. */
export const refOf = (input: string, repeat: number) => `r${input}-${repeat}`;

/** The word that accepts a suggestion. It must not be a label. */
export const confirmationIn = ({ labels = [] }: Classes): string =>
  labels.some((label) => /^ok$/i.test(label)) ? 'confirm' : 'ok';

export const personsLabelsOf = (instance: Instance) => own(instance, PERSONS_LABELS) as string[] | undefined;

export const withPersonsLabels = (instance: Instance, labels: string[]): Instance => ({
  ...instance,
  [PERSONS_LABELS]: labels,
});

/** The columns of the input that a sheet carries. */
export const carriedColumns = ({ visible, sampling: { group, time } }: Domain): string[] => [
  ...new Set(['id', ...visible, ...[group, time].filter((name) => name !== undefined)]),
];

/** Throws `InputError` unless a person can give a row's whole answer by naming labels. */
export function classesToLabel({ classes, name }: Domain): Classes {
  if (classes?.isWholeAnswer) return classes;
  const remedy = 'List the possible answers in a `one_of` rule.';
  throw new InputError(name, 'a sheet is for answers that are labels, and these are not', remedy);
}

function labelsIn(classes: Classes, { row, place }: PlacedRow): string[] | undefined {
  const cell = (column: string) => asText(unguarded(row[column] ?? '')).trim();
  const confirms = cell(SHEET.given).toLowerCase() === confirmationIn(classes);
  const text = cell(confirms ? SHEET.suggested : SHEET.given);
  if (text === '' && confirms)
    throw new InputError(place, 'there is no suggestion to accept', 'Write the label.');
  if (text === '') return undefined;
  const isLabel = classes.labels && ((each: string) => classes.labelOf(each) !== undefined);
  const labels = (classes.several ? membersOf(text, isLabel) : [text]).map((member) => {
    const label = classes.labelOf(member);
    if (label !== undefined) return label;
    throw new InputError(
      place,
      `"${excerpt(member)}" is not one of the labels`,
      suggest(member, classes.labels ?? []),
    );
  });
  return [...new Set(labels)].sort();
}

const unguarded = (cell: Json): Json => (typeof cell === 'string' ? cell.replace(GUARD, '') : cell);

function asJson(cell: Json): Json {
  try {
    return typeof cell === 'string' ? JSON.parse(cell) : cell;
  } catch {
    return cell;
  }
}

/** A sheet holds only text. The row's reference tells whether its cells were text before. */
function instanceIn(domain: Domain, { row, place }: PlacedRow, input: string): Instance {
  const names = carriedColumns(domain).filter((name) => own(row, name) !== undefined);
  const readings = [unguarded, (cell: Json) => asJson(unguarded(cell)), (cell: Json) => cell].map(
    (read): JsonObject => Object.fromEntries(names.map((name) => [name, read(row[name] ?? null)])),
  );
  return (
    readings.find((each) => inputKey(domain.fieldsOf(each, place)) === input) ?? (readings[0] as Instance)
  );
}

async function readSheet(domain: Domain, path: string, { warn }: DatasetReading): Promise<SheetRow[]> {
  const { readRows } = await import('../data/rows.ts');
  const classes = classesToLabel(domain);
  const columns = [...carriedColumns(domain), ...Object.values(SHEET)];
  const rows: SheetRow[] = [];
  let [blanks, skipped] = [0, 0];
  for await (const placed of readRows(path, { columns, warn })) {
    const { row, place } = placed;
    const picked = PICKS.find((each) => each === asText(row[SHEET.picked]).trim().toLowerCase());
    const [, input, repeat] = REF.exec(asText(row[SHEET.ref]).trim()) ?? [];
    if (!picked || input === undefined || !Object.hasOwn(row, SHEET.given)) {
      const problem = `\`${SHEET.given}\`, \`${SHEET.picked}\` or \`${SHEET.ref}\` is not as \`espalier label\` wrote it`;
      throw new InputError(place, problem, `Keep those columns, and fill in only \`${SHEET.given}\`.`);
    }
    const labels = labelsIn(classes, placed);
    if (picked === 'random') [blanks, skipped] = labels ? [blanks, blanks] : [blanks + 1, skipped];
    const key = input.toLowerCase();
    if (labels)
      rows.push({
        input: key,
        repeat: Number(repeat),
        picked,
        labels,
        place,
        instance: instanceIn(domain, placed, key),
      });
  }
  if (rows.length === 0) warn?.(`${path} adds nothing, since no row has a label in \`${SHEET.given}\`.`);
  const changed = rows.filter(({ input, instance }) => inputKey(domain.fieldsOf(instance)) !== input);
  if (changed[0])
    warn?.(
      `The input of ${plural(changed.length, 'row')} is not what \`label\` wrote, first at ${changed[0].place}. Check that each label is still beside its row.`,
    );
  if (skipped > 0)
    warn?.(
      `${path} skips ${plural(skipped, 'random row')}. If those were the hard ones, scores will be too high.`,
    );
  return rows;
}

function keyColumnOf(spec: ValidSpec, source: Source): string {
  const [column, ...others] = rulesOf(spec).flatMap((rule) => ('fieldRef' in rule && rule.fieldRef) || []);
  if (column !== undefined && others.length === 0) return column;
  throw source.error("a sheet's labels need one rule to compare with", 'Give one `equals` or `agrees` rule.');
}

/**
 * Adds the sheets that `dataset.labels` names to a domain that was compiled without them. Whether a row is scored
 * never depends on how hard it is: a random row joins the dataset, a doubted one keeps its place with a new label,
 * and one that was picked as unsure only teaches. With a teacher, no label of a person's is a key.
 */
export function withSheets(
  domain: Domain,
  spec: ValidSpec,
  baseDir: string,
  source: Source,
  compile: (spec: ValidSpec) => Domain,
): Domain {
  const { labels = [], path, rows } = spec.dataset ?? {};
  const paths = [labels].flat().map((each) => (isAbsolute(each) ? each : join(baseDir, each)));
  const hasOwnRows = path !== undefined || rows !== undefined;
  const { several } = classesToLabel(domain);
  const keyColumn = domain.teacher ? PERSONS_LABELS : keyColumnOf(spec, source);
  const keyed = (instance: Instance, { labels }: SheetRow): Instance => ({
    ...instance,
    [keyColumn]: several || domain.teacher ? labels : (labels[0] ?? ''),
  });

  /** A later sheet outranks an earlier one. */
  async function labelled(reading: DatasetReading = {}): Promise<SheetRow[]> {
    const all = (await Promise.all(paths.map((each) => readSheet(domain, each, reading)))).flat();
    assertSampled(
      all.map(({ instance, place }) => ({ row: instance, place })),
      domain.sampling,
      source,
    );
    const latest = new Map(
      all.map((row) => [row.picked === 'random' ? refOf(row.input, row.repeat) : row.input, row]),
    );
    return [...latest.values()].map((row) => ({
      ...row,
      instance: withPersonsLabels(row.instance, row.labels),
    }));
  }

  return {
    ...domain,
    sheets: { hasOwnRows, labelled, gradedByPeople: domain.teacher && (() => compile(gradedByPeople(spec))) },
    async instances(count, reading) {
      const given = await labelled(reading);
      const relabels = ({ picked }: SheetRow) =>
        domain.teacher ? picked !== 'random' : picked === 'doubted';
      const corrections = new Map(given.filter(relabels).map((row) => [row.input, row]));
      const corrected = (hasOwnRows ? await domain.instances(count, reading) : []).map((instance) => {
        const row = corrections.size > 0 && corrections.get(inputKey(domain.fieldsOf(instance)));
        return row ? withSpellingsOf(instance, keyed(instance, row)) : instance;
      });
      const random = domain.teacher ? [] : given.filter(({ picked }) => picked === 'random');
      if (corrected.length + random.length > 0)
        return [...corrected, ...random.map((row) => keyed(row.instance, row))];
      throw source.error(
        'no row can be scored',
        domain.teacher
          ? 'Give the dataset a `path`.'
          : 'Label the rows of a sheet that were picked as `random`.',
      );
    },
  };
}

/** The specification of a teacher's domain as people grade it: by the random rows of its sheets. */
function gradedByPeople(spec: ValidSpec): ValidSpec {
  const { path, rows, ...dataset } = spec.dataset ?? {};
  const rules = rulesOf(spec).map((rule) => {
    if (rule.type !== 'agrees') return rule;
    const { model, ...common } = rule;
    return { ...common, type: 'equals' as const, fieldRef: SHEET.given };
  });
  return { ...spec, dataset, verifier: { rules } };
}
