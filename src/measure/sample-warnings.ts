import { formatPercent, plural } from '../core/format.ts';
import { populationOf } from '../domain/sampling.ts';
import type { Domain } from '../domain/types.ts';
import { queryOf } from '../experience/examples.ts';
import { countsOf, sum } from '../stats/summary.ts';
import { termsOf } from '../stats/text-index.ts';
import { inputOf, type Row } from './sample.ts';
import type { Split } from './split.ts';

/** Repeats matter when counting them could move an accuracy by this much. */
const LEAST_SHIFT = 0.02;
/** The share of their words that near-twins have in common. */
const TWIN_OVERLAP = 0.75;
const FEWEST_WORDS = 3;
const MANY_TWINS = 0.25;
const MOST_SEALED_READ = 200;
const MOST_UNSEALED_READ = 5000;
const MOST_CHARACTERS_READ = 2000;

/**
 * If inputs occur so often each, the most by which accuracy on all rows can differ from accuracy on distinct inputs
 * (their total variation distance). It is 0 where that is too little to matter.
 */
function shiftByRepeats(counts: readonly number[]): number {
  const rows = sum(counts);
  const shift = sum(counts.map((count) => Math.max(0, count / rows - 1 / counts.length)));
  return shift >= LEAST_SHIFT ? shift : 0;
}

function repeatsWarning({ duplicates, twins }: Split): string | undefined {
  if (duplicates === 0) return undefined;
  const leftOut = `${plural(duplicates, 'row')} left out for repeating an earlier input.`;
  const shift = shiftByRepeats(twins.map(({ length }) => length));
  if (shift === 0) return leftOut;
  return `${leftOut} Every figure is therefore about distinct inputs, and accuracy on the whole file may differ by up to ${Math.ceil(shift * 100)} points. If the file is a sample of your traffic, set \`repeats: traffic\` under \`dataset\`.`;
}

function noiseWarning(domain: Domain, { twins }: Split): string | undefined {
  const keyOf = ({ instance }: Row) => domain.read(domain.solutionOf(instance) ?? '').key;
  const torn = twins.filter((rows) => rows.length > 1 && new Set(rows.map(keyOf)).size > 1);
  if (torn.length === 0) return undefined;
  return `Rows with the same input have conflicting labels (${plural(torn.length, 'input')}, on ${plural(torn.flat().length, 'row')}). They are kept as noise, so no protocol can be right on all of them.`;
}

/** The words of each row, less those that most rows have. All numbers count as one word. */
function ownWords(rows: readonly Row[]): string[][] {
  const textOf = ({ task }: Row) => queryOf(task.fields).slice(0, MOST_CHARACTERS_READ).replace(/\d+/g, '0');
  const words = rows.map((row) => [...new Set(termsOf(textOf(row)))]);
  const counts = countsOf(words.flat());
  return words.map((each) => each.filter((word) => (counts.get(word) ?? 0) <= rows.length / 2));
}

/** The share of sealed rows that have most of their words in common with an unsealed row. It reads no key. */
export function nearTwinShare({ sides }: Split): number {
  const unsealed = sides.unsealed.slice(0, MOST_UNSEALED_READ);
  const repeated = new Set(sides.unsealed.map(inputOf));
  const sealed = sides.sealed.filter((row) => !repeated.has(inputOf(row))).slice(0, MOST_SEALED_READ);
  const words = ownWords([...unsealed, ...sealed]);
  const rowsWith = new Map<string, number[]>();
  for (const [index, each] of words.slice(0, unsealed.length).entries())
    for (const word of each) rowsWith.get(word)?.push(index) ?? rowsWith.set(word, [index]);

  const hasTwin = (mine: string[]) => {
    const shared = new Uint16Array(unsealed.length);
    for (const word of mine)
      for (const index of rowsWith.get(word) ?? []) shared[index] = (shared[index] ?? 0) + 1;
    const inEither = (common: number, index: number) => mine.length + (words[index]?.length ?? 0) - common;
    return shared.some(
      (common, index) => common >= Math.max(FEWEST_WORDS, TWIN_OVERLAP * inEither(common, index)),
    );
  };
  return words.slice(unsealed.length).filter(hasTwin).length / (sealed.length || 1);
}

/** Where the user has named groups or times, or a generator makes the rows, twins are as common as they will be. */
function twinWarning(domain: Domain, split: Split): string | undefined {
  if (domain.generated || ['groups', 'newest'].includes(populationOf(domain.sampling))) return undefined;
  const share = nearTwinShare(split);
  if (share < MANY_TWINS) return undefined;
  return `${formatPercent(share)} of the sealed rows have a near-twin among the others, so a score may reward copying. If rows come in families, such as by customer or by template, name that column as \`group\` under \`dataset\`.`;
}

/** The ways in which figures on this split may not be what the user takes them for. */
export function sampleWarnings(domain: Domain, split: Split): string[] {
  const ofRepeats =
    domain.sampling.repeats === 'traffic' ? noiseWarning(domain, split) : repeatsWarning(split);
  return [ofRepeats, twinWarning(domain, split)].filter((warning) => warning !== undefined);
}
