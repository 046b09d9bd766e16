import { appendFileSync, closeSync, openSync, readSync, rmSync, statSync } from 'node:fs';
import { InputError } from '../core/errors.ts';
import { assertWritable, draftPath, fileError } from '../core/files.ts';
import { isRecord, type Json, type JsonObject } from '../core/json.ts';
import type { StoredNumber } from '../data/cells.ts';
import { foldName } from '../data/columns.ts';
import type { PlacedRow } from '../data/placed-row.ts';
import { cellText, formatOf, type Table, writeTable } from '../data/write.ts';
import { assertFitsSheet } from '../data/write-xlsx.ts';
import { isAscii } from '../domain/unicode.ts';

/** The members of a `run` row that follow the user's columns. */
const ANSWER_COLUMNS = ['output', 'outcome', 'confidence', 'by', 'reason', 'fallback'] as const;
const MAX_FIELD_COLUMNS = 100;

type AnswerColumn = (typeof ANSWER_COLUMNS)[number];
type Answer = { [Name in AnswerColumn]?: Json };
type Cells = [column: number, value: Json, number?: StoredNumber][];

/** Values kept on disk, and read back by their number. The file has no name, so a crash leaves nothing behind. */
class Spool<Value> {
  isAscii = true;
  private readonly descriptor: number;
  private readonly ends = [0];
  private readonly path: string;

  constructor(path: string) {
    this.path = path;
    this.descriptor = openSync(draftPath(path), 'a+', 0o600);
    rmSync(draftPath(path));
  }

  get length(): number {
    return this.ends.length - 1;
  }

  push(value: Value): void {
    const text = JSON.stringify(value);
    this.isAscii &&= isAscii(text);
    try {
      appendFileSync(this.descriptor, text);
    } catch (error) {
      throw fileError(this.path, error);
    }
    this.ends.push((this.ends.at(-1) ?? 0) + Buffer.byteLength(text));
  }

  at(index: number): Value {
    const [start = 0, end = 0] = this.ends.slice(index, index + 2);
    const bytes = Buffer.allocUnsafe(end - start);
    readSync(this.descriptor, bytes, { position: start });
    return JSON.parse(bytes.toString());
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

function isSameFile(...paths: string[]): boolean {
  const [one, other] = paths.map((path) => statSync(path, { throwIfNoEntry: false, bigint: true }));
  return one !== undefined && one.ino === other?.ino && one.dev === other.dev;
}

/** The input's rows with their answers. It is written at the end, since only then are all the columns known. */
export class AnswerFile {
  private readonly path: string;
  private readonly inputs: Spool<Cells>;
  private readonly answers: Spool<Answer>;
  /** The user's columns, by name or, for one that has none, by position. */
  private readonly columns = new Map<string | number, number>();
  /** In a sheet, each field of an answer also gets a column. */
  private readonly fields = new Set<string>();
  private readonly answerColumns: AnswerColumn[];
  private delimiter: string | undefined;

  /** Throws if the file could not be written, so that nothing is spent in vain. */
  constructor(path: string, input: unknown, hasFallback = false) {
    formatOf(path);
    assertWritable(path);
    if (typeof input === 'string' && isSameFile(path, input))
      throw new InputError(path, 'the answers would replace the input', 'Name another file.');
    this.path = path;
    this.answerColumns = ANSWER_COLUMNS.filter((name) => hasFallback || name !== 'fallback');
    this.inputs = new Spool(path);
    this.answers = new Spool(path);
  }

  addInput({ row, written }: PlacedRow): void {
    const { names, values, delimiter, numbers } = written ?? {
      names: Object.keys(row),
      values: Object.values(row),
    };
    if (formatOf(this.path) === '.xlsx')
      assertFitsSheet(values.map(cellText), this.inputs.length + 2, this.path);
    if (delimiter === ';') this.delimiter ??= delimiter;
    const cells: Cells = [];
    for (let at = 0; at < Math.max(names.length, values.length); at++) {
      const key = names[at] || at;
      if (!this.columns.has(key)) this.columns.set(key, this.columns.size);
      const value = values[at];
      if (value !== undefined) cells.push([this.columns.get(key) ?? at, value, numbers?.[at]]);
    }
    this.inputs.push(cells);
  }

  addAnswer(answer: Answer): void {
    this.answers.push(Object.fromEntries(this.answerColumns.map((name) => [name, answer[name]])));
    if (!isRecord(answer.output) || formatOf(this.path) === '.jsonl') return;
    for (const field of Object.keys(answer.output))
      if (this.fields.size < MAX_FIELD_COLUMNS) this.fields.add(field);
  }

  private *rows(): Table['rows'] {
    for (let index = 0; index < this.answers.length; index++) {
      const own = new Array<Json | undefined>(this.columns.size);
      const numbers: StoredNumber[] = [];
      for (const [column, value, number] of this.inputs.at(index)) {
        own[column] = value;
        if (number) numbers[column] = number;
      }
      const answer = this.answers.at(index);
      const parts = new Map(isRecord(answer.output) ? Object.entries(answer.output as JsonObject) : []);
      const cells = [
        ...own,
        ...this.answerColumns.map((name) => answer[name]),
        ...[...this.fields].map((field) => parts.get(field)),
      ];
      yield Object.assign(cells, { numbers });
    }
  }

  write(): void {
    const own = [...this.columns.keys()].map((key) => (typeof key === 'string' ? key : ''));
    const taken = new Set(own.map(foldName));
    const free = (name: string): string => (taken.has(foldName(name)) ? free(`espalier_${name}`) : name);
    const names = [
      ...own,
      ...[...this.answerColumns, ...[...this.fields].map((field) => `output.${field}`)].map(free),
    ];
    const hasByteOrderMark = !(this.inputs.isAscii && this.answers.isAscii && isAscii(names.join()));
    writeTable(this.path, { names, rows: this.rows(), delimiter: this.delimiter, hasByteOrderMark });
  }

  close(): void {
    this.inputs.close();
    this.answers.close();
  }
}
