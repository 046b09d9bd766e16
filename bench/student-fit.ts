// Students on held-out rows: how good they are, how they compare with scikit-learn, and how they scale.
// Usage: npm run bench -- student-fit [quality] [sklearn] [scale] [--splits 5] [--features both]
// Times are CPU times. Embeddings are made once, and kept in bench/.cache.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { seededRandom, shuffled } from '../src/core/random.ts';
import { inSession } from '../src/session/session.ts';
import { auroc } from '../src/stats/auroc.ts';
import { mean, sum } from '../src/stats/summary.ts';
import { read } from '../src/student/features.ts';
import { fitStudent } from '../src/student/fit.ts';
import { classify } from '../src/student/predict.ts';
import { loadStudent } from '../src/student/stored.ts';
import { freedomFor, prepare, type TrainingRow, train } from '../src/student/training.ts';
import { CACHE } from './peers/installed.ts';
import { fitSklearn } from './peers/sklearn.ts';
import { benchData } from './support/data.ts';

const EMBEDDER = 'local:Xenova/all-MiniLM-L6-v2';
const HALF = 6500;
/** "Local" is the most rows that can be answered, surest first, with this share of all rows wrong. */
const ALLOWED_WRONG = 0.04;
const NOVEL = 0.95;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { splits: { type: 'string', default: '5' }, features: { type: 'string' } },
});
const seeds = Array.from({ length: Number(values.splits) }, (_, seed) => `split ${seed}`);
const FEATURES = (['ngrams', 'embedding', 'both'] as const).filter(
  (each) => each === (values.features ?? each),
);
const isWanted = (part: string) => positionals.length === 0 || positionals.includes(part);

const linesOf = <Line>(path: string): Line[] =>
  readFileSync(path, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

function embedded(folder: 'banking77-answers' | 'misinfo') {
  return inSession({ store: join(CACHE, 'embeddings') }, async (session) => {
    const embedder = await session.embedder(EMBEDDER);
    const rows: (TrainingRow & { id: string; ms: number })[] = [];
    for (const { id, text, label } of linesOf<Record<'id' | 'text' | 'label', string>>(
      benchData(folder, 'rows.jsonl'),
    )) {
      const { vector, ms } = await embedder.embed(text);
      rows.push({ id, ms, input: { fields: { text }, vector }, labels: [label] });
    }
    return rows;
  });
}

const [banking, misinfo] = [await embedded('banking77-answers'), await embedded('misinfo')];

/** Banking77 with DeepSeek's answers as the keys. Those that are no label share one key. */
function taught(): TrainingRow[] {
  const lines = linesOf<{ id: string; samples: [{ text: string }] }>(
    benchData('banking77-answers', 'deepseek-v4.1-flash.jsonl'),
  );
  const answers = new Map(lines.map(({ id, samples }) => [id, samples[0].text]));
  const labels = new Set(banking.flatMap((row) => row.labels));
  return banking.map(({ id, input }) => {
    const answer = answers.get(id) ?? '';
    return { input, labels: [labels.has(answer) ? answer : 'no label'] };
  });
}

async function timed<T>(work: () => T | Promise<T>): Promise<[result: T, seconds: number]> {
  const start = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(start);
  return [result, (user + system) / 1e6];
}

/** Fits on the first `count` rows of a random half, and holds the other half out. */
function split(all: TrainingRow[], count: number, seed: string) {
  const mixed = shuffled(seededRandom(seed), all);
  return { rows: mixed.slice(0, count), heldOut: mixed.slice(Math.min(HALF, Math.floor(all.length / 2))) };
}

const percent = (flags: boolean[]) => 100 * mean(flags.map(Number));

let lastHeader = '';
/** Prints the means over the splits as a row of a table. */
async function report(
  name: string,
  measure: (seed: string) => Promise<Record<string, number>>,
  over = seeds,
) {
  const results: Record<string, number>[] = [];
  for (const seed of over) results.push(await measure(seed));
  const columns = Object.keys(results[0] ?? {});
  const header = `\n| | ${columns.join(' | ')} |\n|${'---|'.repeat(columns.length + 1)}`;
  if (header !== lastHeader) console.log(header);
  lastHeader = header;
  const cells = columns.map((column) => mean(results.map((result) => result[column] ?? 0)).toFixed(2));
  console.log(`| ${name} | ${cells.join(' | ')} |`);
}

async function quality(name: string, all: TrainingRow[], count: number, offTopic: TrainingRow[]) {
  for (const features of FEATURES)
    await report(`${name}, ${count} rows, ${features}`, async (seed) => {
      const { rows, heldOut } = split(all, count, seed);
      const [{ student, outOfFold }, seconds] = await timed(() => fitStudent({ rows, features, seed }));
      const { predict } = loadStudent(student);
      const [answers, answering] = await timed(() => heldOut.map(({ input }) => predict(input)));
      const graded = answers
        .map(({ labels, confidence }, row) => ({
          confidence,
          correct: labels[0] === heldOut[row]?.labels[0],
        }))
        .sort((a, b) => b.confidence - a.confidence);
      const wrongAt = graded.flatMap(({ correct }, rank) => (correct ? [] : [rank]));
      const local = wrongAt[Math.floor(ALLOWED_WRONG * graded.length)] ?? graded.length;
      return {
        'Right, %': percent(graded.map(({ correct }) => correct)),
        'Mean confidence, %': 100 * mean(graded.map(({ confidence }) => confidence)),
        'Out of fold, %': percent(outOfFold.map(({ labels }, row) => labels[0] === rows[row]?.labels[0])),
        'AUROC, %': 100 * (auroc(graded) ?? 0.5),
        'Local, %': (100 * local) / graded.length,
        'Off-topic found novel, %': percent(
          offTopic.slice(0, 500).map(({ input }) => predict(input).novelty > NOVEL),
        ),
        'Six fits, s': seconds,
        'Answer, ms': (1000 * answering) / heldOut.length,
        MB: JSON.stringify(student).length / 1e6,
      };
    });
}

/** Our time includes choosing and weighing the features, and the centres. scikit-learn is handed its features. */
async function besideSklearn() {
  for (const features of FEATURES)
    await report(`Banking77, ${HALF} rows, ${features}`, async (seed) => {
      const { rows, heldOut } = split(banking, HALF, seed);
      const training = await prepare({ rows, features, seed });
      const [classifier, seconds] = await timed(() => train(training, training.examples));
      const { space, weights, labels } = classifier;
      const all = [...rows, ...heldOut].map((row) => {
        const reading = read(row.input, features, training.dimensions, 'row');
        const key = labels.indexOf(row.labels[0] ?? '');
        const isRight = classify(classifier, reading).label === key;
        space.write(reading, weights);
        const scores = weights.multiply();
        const isLinearRight = scores.indexOf(Math.max(...scores)) === key;
        const [columns, values] = [
          weights.indices.slice(0, weights.entries),
          weights.factors.slice(0, weights.entries),
        ];
        return { columns, values, key, isRight, isLinearRight };
      });
      const peer = await fitSklearn(all, HALF, freedomFor(labels.length, false));
      return {
        'Student, %': percent(all.slice(HALF).map(({ isRight }) => isRight)),
        'Its regression alone, %': percent(all.slice(HALF).map(({ isLinearRight }) => isLinearRight)),
        'scikit-learn, %': 100 * peer.accuracy,
        'One fit, s': seconds,
        'scikit-learn, s': peer.seconds,
        Ratio: seconds / peer.seconds,
      };
    });
}

/** There are not 65,000 real rows, so each is made of two with the same label. This measures cost alone. */
async function scale() {
  const byLabel = banking.toSorted((a, b) => `${a.labels}`.localeCompare(`${b.labels}`));
  const blended = (row: TrainingRow, other: TrainingRow): TrainingRow => ({
    labels: row.labels,
    input: {
      fields: { text: `${row.input.fields.text} ${other.input.fields.text}` },
      vector: row.input.vector?.map((value, index) => 0.8 * value + 0.3 * (other.input.vector?.[index] ?? 0)),
    },
  });
  const all = byLabel.flatMap((row, index) =>
    byLabel.slice(index + 1, index + 6).map((other) => blended(row, other)),
  );
  for (const count of [HALF, 10 * HALF]) {
    const measure = async (seed: string) => {
      const [, seconds] = await timed(() =>
        fitStudent({ rows: split(all, count, seed).rows, features: 'both', seed }),
      );
      return { 'Six fits, s': seconds, "The process's peak, MB": process.resourceUsage().maxRSS / 1024 };
    };
    await report(`${count} blended rows, both`, measure, seeds.slice(0, 1));
  }
}

console.log(
  `Embedding took ${(sum(banking.map(({ ms }) => ms)) / banking.length).toFixed(1)} ms a row, by the clock.`,
);
// First, since a process's peak memory never falls.
if (isWanted('scale')) await scale();
if (isWanted('sklearn')) await besideSklearn();
if (isWanted('quality')) {
  for (const count of [1540, HALF]) await quality('Banking77', banking, count, misinfo);
  for (const count of [3000, HALF]) await quality("DeepSeek's answers", taught(), count, misinfo);
  await quality('misinfo', misinfo, Math.floor(misinfo.length / 2), banking);
}
