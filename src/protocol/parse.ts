import { asText, isRecord, own } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import { checkProtocol } from './check.ts';
import { parseDefinition } from './parse-definitions.ts';
import { parseNode } from './parse-tree.ts';
import { Scanner } from './scanner.ts';
import type { StoredStudent } from './student.ts';
import {
  type Example,
  type FrozenLesson,
  type Node,
  type Protocol,
  SYMBOL_TYPES,
  type SymbolDeclaration,
} from './types.ts';

const HEADING_START = /[─━—=-]{2}/y;
const HEADING = /[─━—=-]{2,}[ \t]*([A-Za-z]+)[ \t]*[─━—=-]*/y;

type Draft = Omit<Protocol, 'root'> & { root?: Node };

function parseSymbol(scanner: Scanner): SymbolDeclaration {
  const remedy = 'Write `@name : type = value`, such as `@answer : any = null`.';
  const start = scanner.position;
  const [, name = ''] = scanner.take(/(@[A-Za-z_]\w*)[ \t]*:/y) ?? scanner.expected('a symbol', remedy);
  const type = scanner.oneOf('type', SYMBOL_TYPES);
  const initial = scanner.take(/=/y)
    ? scanner.json('Write the value as JSON, with text in double quotes.')
    : null;
  return scanner.placed({ name, type, initial }, start);
}

function parseExample(scanner: Scanner): Example {
  const remedy = 'Write {"input": {"field": "…"}, "answer": "…"} on one line.';
  const start = scanner.position;
  const value = scanner.json(remedy);
  const [input, answer] = [own(value, 'input'), own(value, 'answer')];
  if (!isRecord(input) || typeof answer !== 'string') scanner.fail('this is not an example', remedy, start);
  return { input: input as Example['input'], answer };
}

function parseLesson(scanner: Scanner): FrozenLesson {
  const remedy = 'Write {"zone": "golden" or "warning", "text": "…"} on one line.';
  const start = scanner.position;
  const value = scanner.json(remedy);
  const [zone, text, cue] = [own(value, 'zone'), own(value, 'text'), own(value, 'cue')];
  const [input, answer] = [own(value, 'input'), own(value, 'answer')];
  const isWorked = isRecord(input) && typeof answer === 'string';
  if ((zone !== 'golden' && zone !== 'warning') || (typeof text !== 'string' && !isWorked)) {
    scanner.fail('this is not a lesson', remedy, start);
  }
  const lesson: FrozenLesson = isWorked ? { zone, input: input as Example['input'], answer } : { zone };
  if (typeof text === 'string') lesson.text = text;
  const sources = own(value, 'sources');
  if (typeof cue === 'string') lesson.cue = cue;
  if (Array.isArray(sources)) lesson.sources = sources.map(asText);
  return lesson;
}

/** The classifier's own parts are checked when it is loaded. */
function parseStudent(scanner: Scanner, draft: Draft): void {
  const start = scanner.position;
  if (draft.student) scanner.fail('a protocol has at most one student', 'Keep one line.');
  let value: unknown;
  try {
    value = JSON.parse(scanner.take(/[^\n]+/y)?.[0] ?? '');
  } catch {}
  const [classifier, sources] = [own(value, 'classifier'), own(value, 'sources')];
  if (!isRecord(classifier) || !Array.isArray(sources)) {
    const remedy = 'Restore the protocol from a copy, or grow it again.';
    scanner.fail('the student is damaged, or was edited', remedy, start);
  }
  const student = { classifier: classifier as unknown as StoredStudent, sources: sources.map(asText) };
  draft.student = scanner.placed(student, start);
}

function parseRoot(scanner: Scanner, draft: Draft): void {
  if (draft.root && scanner.peek(/```/y)) scanner.expected('the end of the file', 'Remove it.');
  if (draft.root)
    scanner.fail('the tree has already ended', 'Remove a `}` above, or wrap both in `sequence { }`.');
  if (!scanner.take(/root[ \t]*=/y)) scanner.expected('`root =`', 'Begin the tree with `root = sequence {`.');
  draft.root = parseNode(scanner);
}

function parsePostcondition(scanner: Scanner, { postconditions }: Draft): void {
  const start = scanner.position;
  postconditions.push(scanner.expression());
  scanner.endLine();
  // Text cannot carry a place, so the list has the place of its first entry.
  scanner.placed(postconditions.length === 1 ? postconditions : {}, start);
}

const addDefinition = (scanner: Scanner, draft: Draft) => draft.definitions.push(parseDefinition(scanner));

/** How to read one entry of each section. */
const SECTIONS = new Map<string, (scanner: Scanner, draft: Draft) => unknown>([
  ['SYMBOLS', (scanner, draft) => draft.symbols.push(parseSymbol(scanner))],
  ['ACTIONS', addDefinition],
  ['CONDITIONS', addDefinition],
  ['CHECKS', addDefinition],
  ['POSTCONDITIONS', parsePostcondition],
  ['TREE', parseRoot],
  ['EXAMPLES', (scanner, draft) => draft.examples.push(parseExample(scanner))],
  ['LESSONS', (scanner, draft) => draft.lessons.push(parseLesson(scanner))],
  ['STUDENT', parseStudent],
]);

function parseNotes(scanner: Scanner): string[] {
  const notes: string[] = [];
  for (let line = scanner.take(/# ?([^\n]*)\n/y); line; line = scanner.take(/# ?([^\n]*)\n/y))
    notes.push(line[1] ?? '');
  return notes;
}

/** Parses and checks protocol text. Throws `InputError` with the line, the column and a remedy. */
export function parseProtocol(text: string, fileName = 'protocol'): Protocol {
  const scanner = new Scanner(text, fileName);
  const notes = parseNotes(scanner);
  const draft: Draft = { notes, symbols: [], definitions: [], postconditions: [], examples: [], lessons: [] };

  for (scanner.skipBlank(); !scanner.atEnd; ) {
    const start = scanner.position;
    const [, word = ''] =
      scanner.take(HEADING) ?? scanner.expected('a heading', 'Write one such as `--- ACTIONS ---`.');
    const parseEntry =
      SECTIONS.get(word.toUpperCase()) ??
      scanner.fail(`unknown section \`${word}\``, suggest(word, [...SECTIONS.keys()]), start);
    scanner.endLine();
    for (scanner.skipBlank(); !scanner.atEnd && !scanner.peek(HEADING_START); scanner.skipBlank()) {
      parseEntry(scanner, draft);
    }
  }

  const root = draft.root ?? scanner.fail('there is no tree', 'Add `--- TREE ---` and `root = action NAME`.');
  const protocol = scanner.placed({ ...draft, root }, 0);
  checkProtocol(protocol);
  return protocol;
}
