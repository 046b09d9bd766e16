import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { InputError, messageOf } from '../core/errors.ts';
import { assertShallow } from '../data/limits.ts';
import { type KeyPath, type Source, sourceOf } from './source.ts';

/** Where the deepest key of `path` that exists begins. */
function offsetOf(document: Document, path: KeyPath): number | undefined {
  let node: unknown = document.contents;
  let offset: number | undefined;
  for (const key of path) {
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
      : undefined;
    const start = pair?.key ?? (isSeq(node) ? node.items[Number(key)] : undefined);
    if (!isNode(start)) break;
    offset = start.range?.[0];
    node = pair ? pair.value : start;
  }
  return offset;
}

/** YAML would read the label `007` as 7, and round a long one. */
function keepDigits(document: Document): void {
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value !== 'number' || !/^-?\d+$/.test(node.source ?? '')) return;
      if (String(node.value) !== node.source) node.value = node.source;
    },
  });
}

/** The likeliest cause of a syntax error on this line. */
function remedyFor(line: string): string {
  if (line.startsWith('```')) return 'Delete the two ``` lines.';
  if (line.includes('\u00a0')) return 'Replace the no-break spaces on this line with ordinary ones.';
  return 'Check the indentation and brackets, and put text that holds `: ` or `{{` in quotes.';
}

/** Reads YAML, of which JSON is a part, and remembers the line of each key. */
export function parseSpecText(saved: string, path: string): { spec: unknown; source: Source } {
  const text = saved.replace(/\r\n?/g, '\n');
  const lines = new LineCounter();
  const document = parseDocument(text, { lineCounter: lines, prettyErrors: false, logLevel: 'error' });
  const [fault] = document.errors;
  if (fault) {
    const { line, col } = lines.linePos(fault.pos[0]);
    throw new InputError(
      `${path}, line ${line}, column ${col}`,
      `cannot read the file (${fault.message.slice(0, 200)})`,
      remedyFor(text.split('\n')[line - 1] ?? ''),
    );
  }
  let spec: unknown;
  try {
    keepDigits(document);
    spec = document.toJS();
  } catch (cause) {
    throw new InputError(
      path,
      `cannot read the file (${messageOf(cause)})`,
      'Flatten it, and write aliases out.',
      { cause },
    );
  }
  assertShallow(spec, path);
  const lineOf = (keys: KeyPath) => {
    const offset = offsetOf(document, keys);
    return offset === undefined ? undefined : lines.linePos(offset).line;
  };
  return { spec, source: sourceOf(path, lineOf) };
}
