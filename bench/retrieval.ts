// The time to retrieve 200 tokens of lessons from libraries of three sizes.
// Usage: npm run bench -- retrieval
import { pick, seededRandom, shuffled } from '../src/core/random.ts';
import { lessonsOf } from '../src/experience/distil.ts';
import { lessonFinder } from '../src/experience/retrieve.ts';
import type { FrozenLesson } from '../src/protocol/types.ts';
import { mean, quantile } from '../src/stats/summary.ts';
import { bankingRows } from './support/banking.ts';

const SIZES = [1000, 10_000, 100_000];
const QUERIES = 500;
const TOKEN_BUDGET = 200;

const random = seededRandom('retrieval');
const rows = shuffled(random, bankingRows('train.csv'));
const queries = rows.splice(0, QUERIES).map(({ text }) => text);

/** A case and a warning for each message. Once the messages run out they repeat, which keeps word frequencies. */
function libraryOf(size: number): FrozenLesson[] {
  const lessons: FrozenLesson[] = [];
  while (lessons.length < size) {
    for (const { text, category } of rows.slice(0, (size - lessons.length) / 2)) {
      const mistake = { answer: pick(random, rows).category, critique: `The answer should be ${category}.` };
      lessons.push(
        ...lessonsOf({ task: text, input: { text }, answer: category, isLabel: true, mistake }, undefined),
      );
    }
  }
  return lessons;
}

function timed<T>(work: () => T): { result: T; ms: number } {
  const start = performance.now();
  return { result: work(), ms: performance.now() - start };
}

console.log('| Lessons | Median, ms | 95th percentile, ms | Indexing once, ms | Lessons found |');
console.log('|---|---|---|---|---|');
for (const size of SIZES) {
  const lessons = libraryOf(size);
  const { result: find, ms: indexing } = timed(() => lessonFinder(lessons));
  const searches = queries.map((query) => timed(() => find(query, TOKEN_BUDGET)));
  const times = searches.map(({ ms }) => ms);
  const cells = [
    lessons.length.toLocaleString('en-US'),
    quantile(times, 0.5).toFixed(2),
    quantile(times, 0.95).toFixed(2),
    indexing.toFixed(0),
    mean(searches.map(({ result }) => result.length)).toFixed(1),
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
