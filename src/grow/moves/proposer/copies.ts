import { asText } from '../../../core/json.ts';
import type { Row } from '../../../measure/split.ts';
import { termsOf } from '../../../stats/text-index.ts';

const PHRASE_WORDS = 8;
/** A shorter value could be met by chance. */
const FEWEST_CHARACTERS = 12;

/** Each run of eight words in a row's visible fields, or the whole of a shorter field. */
function phrasesOf({ task }: Row): string[] {
  return Object.values(task.fields).flatMap((value) => {
    const words = termsOf(asText(value));
    const starts = Math.max(1, words.length - PHRASE_WORDS + 1);
    return Array.from({ length: starts }, (_, at) => words.slice(at, at + PHRASE_WORDS).join(' ')).filter(
      (phrase) => phrase.length >= FEWEST_CHARACTERS,
    );
  });
}

/** How many rows a text quotes. A phrase that most rows have is the task's own wording, and does not count. */
export function rowsCopied(text: string, rows: readonly Row[]): number {
  const written = ` ${termsOf(text.replaceAll('\\n', ' ')).join(' ')} `;
  const quoted = rows.map((row) => new Set(phrasesOf(row).filter((each) => written.includes(` ${each} `))));
  const holders = new Map<string, number>();
  for (const phrase of quoted.flatMap((phrases) => [...phrases])) {
    holders.set(phrase, (holders.get(phrase) ?? 0) + 1);
  }
  const isRare = (phrase: string) => (holders.get(phrase) ?? 0) <= Math.max(1, rows.length / 2);
  return quoted.filter((phrases) => [...phrases].some(isRare)).length;
}
