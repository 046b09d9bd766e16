import { existsSync } from 'node:fs';
import type { Cost } from '../../core/cost.ts';
import { InputError } from '../../core/errors.ts';
import { assertWritable } from '../../core/files.ts';
import { plural } from '../../core/format.ts';
import { asText, type Json, ownPath } from '../../core/json.ts';
import { settingName } from '../../core/settings.ts';
import { formatOf, writeTable } from '../../data/write.ts';
import {
  carriedColumns,
  classesToLabel,
  confirmationIn,
  personsLabelsOf,
  SHEET,
} from '../../domain/sheets.ts';
import type { Domain, SheetRow } from '../../domain/types.ts';
import { isAscii } from '../../domain/unicode.ts';
import { inputOf, rowOf } from '../../measure/sample.ts';
import { type Row, splitDomain } from '../../measure/split.ts';
import { checkOptions } from '../../session/check-options.ts';
import { outOfRange } from '../../session/option-kinds.ts';
import type { LabelOptions } from '../../session/options.ts';
import { inSession } from '../../session/session.ts';
import type { Guess } from '../../student/predict.ts';
import { domainFor } from '../inputs.ts';
import { currentLabelsOf, doubtedAmong, guessesAt, mostInstructive } from './advice.ts';
import { type Candidate, candidateOf, oneOfEachInput, readPool, sidesOf } from './pool.ts';

const RANDOM_SHARE = 0.2;
/** The most of a sheet that goes to checking labels. */
const DOUBTED_SHARE = 0.25;

type Picks = Record<SheetRow['picked'], Candidate[]>;

export interface LabelResult {
  out: string;
  /** How many rows the sheet has of each kind. */
  rows: Record<SheetRow['picked'], number>;
  /** How many existing labels are probably wrong, on the sheet or not. */
  doubted: number;
  /** How many labelled rows the suggestions rest on. 0 if there are no suggestions. */
  learnedFrom: number;
  /** The word that accepts a suggestion. */
  confirmation: string;
  /** What a hosted embedder was newly paid. */
  spent: Cost;
  warnings: string[];
}

/** Random rows have no suggestion: one that is accepted too readily would raise the score of the student that made it. */
function writeSheet(
  path: string,
  domain: Domain,
  picks: Picks,
  guesses: ReadonlyMap<string, Guess>,
  known: readonly Row[],
): void {
  const all = Object.entries(picks).flatMap(([picked, rows]) => rows.map((row) => ({ picked, row })));
  const cellOf = ({ task, instance }: Row, name: string) =>
    (ownPath(task.fields, name) ?? ownPath(instance, name)) as Json | undefined;
  const columns = carriedColumns(domain).filter((name) =>
    all.some(({ row }) => cellOf(row, name) !== undefined),
  );
  const current = new Map(known.map((row) => [inputOf(row), currentLabelsOf(domain, row)]));
  const spelt = (labels: string[] | undefined) => (labels?.length === 0 ? '[]' : (labels?.join('; ') ?? ''));
  const rows = all.map(({ picked, row }) => {
    const [labels, guess] = [current.get(inputOf(row)), guesses.get(inputOf(row))?.labels];
    // Where the student is unsure, a teacher's answer is the better suggestion.
    const suggested = picked === 'unsure' ? (labels ?? guess) : guess;
    const shown = picked === 'random' ? [undefined, undefined] : [labels, suggested];
    return [...columns.map((name) => cellOf(row, name)), ...shown.map(spelt), '', picked, row.ref];
  });
  const names = [...columns, ...Object.values(SHEET)];
  writeTable(path, { names, rows, hasByteOrderMark: !isAscii(asText([names, rows])) });
}

/** Writes a sheet of the rows that a person should label next. It calls no language model. */
export async function label(options: LabelOptions): Promise<LabelResult> {
  const warnings = checkOptions('label', options);
  const { count, out, random: share = RANDOM_SHARE } = options;
  if (!(share >= 0 && share <= 1))
    throw outOfRange(settingName('--random'), share, 'Give a share from 0 to 1.');
  formatOf(out);
  if (existsSync(out))
    throw new InputError(out, 'this file exists, and may hold labels', 'Name a new file for each sheet.');
  assertWritable(out);
  return inSession(options, async (session) => {
    session.warn(...warnings);
    // Here `encoding` is that of the input.
    const domain = await domainFor({ domain: options.domain }, session);
    const classes = classesToLabel(domain);
    const given = (await domain.sheets?.labelled()) ?? [];
    const hasRows = domain.sheets?.hasOwnRows !== false || given.some(({ picked }) => picked === 'random');
    const split = hasRows ? await splitDomain(domain, { sealed: options.sealed }) : undefined;
    const { random, teaching } = sidesOf(await readPool(options, domain, session), domain, split, given);

    const picked = split?.picked ?? given.map(({ instance }) => rowOf(domain, instance));
    const taught = [...(split?.sides.unsealed ?? []), ...picked].filter((row) =>
      currentLabelsOf(domain, row),
    );
    // To correct a sealed key only where a student disagrees with it would flatter that student.
    const sealed = new Set(domain.teacher ? [] : split?.sides.sealed.map(inputOf));
    const unchecked = oneOfEachInput(
      taught.filter((row) => !personsLabelsOf(row.instance) && !sealed.has(inputOf(row))),
    );
    const embedder = options.embedder === undefined ? undefined : await session.embedder(options.embedder);
    const asked = oneOfEachInput([...teaching, ...unchecked]);
    const guesses = await guessesAt({ domain, session, embedder, taught, asked });

    const doubts = doubtedAmong(unchecked, domain, guesses).map((row) => candidateOf(row));
    const wanted = Math.min(random.length, Math.round(share * count));
    const mostDoubted = Math.max(Math.ceil(DOUBTED_SHARE * count), count - wanted - teaching.length);
    const doubted = doubts.slice(0, Math.min(mostDoubted, count - wanted));
    const isDoubted = new Set(doubted.map(inputOf));
    const others = teaching.filter((row) => !isDoubted.has(inputOf(row)));
    const unsure = await mostInstructive(
      { session, embedder },
      others,
      guesses,
      count - wanted - doubted.length,
    );
    const picks = { random: random.slice(0, count - doubted.length - unsure.length), doubted, unsure };
    const rows = { random: picks.random.length, doubted: doubted.length, unsure: unsure.length };
    const total = rows.random + rows.doubted + rows.unsure;
    if (total === 0)
      throw new InputError(
        settingName('--input'),
        'it has no row that still needs a label, and no label is in doubt',
        'Give new rows.',
      );
    if (total < count) session.warn(`Only ${plural(total, 'row')} could be picked.`);
    else if (wanted < Math.round(share * count))
      session.warn(`Only ${plural(wanted, 'row')} could be picked at random. For more, give a larger input.`);
    writeSheet(out, domain, picks, guesses, taught);
    return {
      out,
      rows,
      doubted: doubts.length,
      learnedFrom: guesses.size > 0 ? taught.length : 0,
      confirmation: confirmationIn(classes),
      spent: session.spent,
      warnings: [...session.warnings],
    };
  });
}
