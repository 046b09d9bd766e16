import { existsSync, realpathSync } from 'node:fs';
import { isSeq, type YAMLMap, YAMLSeq } from 'yaml';
import { readTextFile, writeFileAtomic } from '../core/files.ts';
import type { Lesson, Library } from './library.ts';
import { type InputCheck, LIBRARY_FORMAT, type ParsedLibrary, parseLibrary } from './library-text.ts';

const NEW_LIBRARY = `# Lessons for Espalier. Add, edit or delete any: \`espalier learn\` keeps your changes.
format: ${LIBRARY_FORMAT}
lessons:
# The rows that have been learned from, which are not read again.
rows:
`;

export function readLibrary(path: string, check: InputCheck): Library {
  return parseLibrary(readTextFile(path), path, check).library;
}

/** A library that is being learned. People may edit its file meanwhile; their comments and layout stay. */
export class LibraryFile {
  private readonly path: string;
  private readonly check: InputCheck;
  private known: { text: string; parsed: ParsedLibrary } | undefined;

  constructor(path: string, check: InputCheck) {
    this.path = path;
    this.check = check;
  }

  /** The library as the file has it now, which is empty if there is no file. */
  read(): Library {
    return this.parse().library;
  }

  /** Applies `edit` to the file's present content, and replaces the file in one step. */
  change<T>(edit: (library: Library) => T): T {
    const parsed = this.parse();
    const result = edit(parsed.library);
    const text = printLibrary(parsed, /\.json$/i.test(this.path));
    writeFileAtomic(existsSync(this.path) ? realpathSync(this.path) : this.path, text);
    this.known = { text, parsed };
    return result;
  }

  private parse(): ParsedLibrary {
    const text = existsSync(this.path) ? readTextFile(this.path) : '';
    if (this.known?.text !== text) {
      this.known = { text, parsed: parseLibrary(text.trim() ? text : NEW_LIBRARY, this.path, this.check) };
    }
    return this.known.parsed;
  }
}

/** A lesson's node. Learning changes only its counts and sources, so the rest stays as it was written. */
function nodeOf(lesson: Lesson, { document, nodes }: ParsedLibrary): YAMLMap {
  const { helpful, harmful, sources, ...content } = lesson;
  const node = nodes.get(lesson) ?? (document.createNode(content) as YAMLMap);
  if (!nodes.has(lesson)) node.spaceBefore = true;
  nodes.set(lesson, node);
  node.set('helpful', helpful);
  node.set('harmful', harmful);
  const written = node.get('sources');
  if (sources.length !== (isSeq(written) ? written.items.length : 0)) {
    node.set('sources', document.createNode(sources, { flow: true }));
  }
  return node;
}

function printLibrary(parsed: ParsedLibrary, asJson: boolean): string {
  const { document, library } = parsed;
  const setList = (key: string, items: unknown[]) => {
    const written = document.get(key);
    document.set(key, Object.assign(isSeq(written) ? written : new YAMLSeq(), { items, flow: false }));
  };
  setList(
    'lessons',
    library.lessons.map((lesson) => nodeOf(lesson, parsed)),
  );
  const [first] = library.lessons;
  if (first) nodeOf(first, parsed).spaceBefore = false;
  setList('rows', [...library.rows]);
  return asJson ? `${JSON.stringify(document, null, 2)}\n` : document.toString({ lineWidth: 0 });
}
