import { InputError } from '../core/errors.ts';

/** The name of a column that the file does not name. */
export const positionalName = (index: number): string => `column ${index + 1}`;
export const isPositional = (name: string): boolean => /^column \d+$/.test(name);

/** Two spellings name the same column when they fold to the same text. */
export function foldName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_\u200b]+/g, ' ')
    .trim();
}

/** Respells the names that match a wanted column, or `id`. An exact match wins over a loose one. */
export function respell(names: readonly string[], columns: readonly string[], place: string): string[] {
  const wanted = new Set([...columns, 'id']);
  const folded = names.map(foldName);
  const result = [...names];
  for (const column of wanted) {
    if (result.includes(column)) continue;
    const key = foldName(column);
    const matches = result.filter((name, index) => folded[index] === key && !wanted.has(name));
    const [match, rival] = matches;
    if (rival !== undefined) {
      throw new InputError(place, `both \`${match}\` and \`${rival}\` could be \`${column}\``, 'Rename one.');
    }
    if (match !== undefined) result[result.indexOf(match)] = column;
  }
  return result;
}
