import { expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { nearnessOf } from '../../src/student/centres.ts';
import { confidenceOf, fitConfidence, logistic } from '../../src/student/confidence.ts';
import { Matrix } from '../../src/student/matrix.ts';
import { MOST_NGRAMS, ngramsOf } from '../../src/student/ngrams.ts';
import { freedomFor, prepare, train } from '../../src/student/training.ts';
import { topicRows } from './support.ts';

test.each([1, 3, 4, 40, 41, 77, 1000])(
  'both products equal plain loops, bit for bit, at width %i',
  (columns) => {
    const random = seededRandom(columns);
    const numbers = (length) => Float32Array.from({ length }, () => random() - 0.5);
    const plain = Array.from({ length: 70 }, () => numbers(columns));
    const matrix = new Matrix(plain.length, columns);
    for (const [index, row] of plain.entries()) matrix.row(index).set(row);
    const [indices, factors, line] = [[69, 0, 5, 5], numbers(4), numbers(columns)];
    matrix.indices.set(indices);
    matrix.factors.set(factors);
    matrix.entries = indices.length;

    const product = new Float32Array(columns);
    for (const [entry, row] of indices.entries())
      for (const column of product.keys())
        product[column] += Math.fround(factors[entry] * plain[row][column]);
    expect(matrix.multiply()).toEqual(product);

    matrix.addOuter(line);
    for (const [entry, row] of indices.entries())
      for (const column of line.keys()) plain[row][column] += Math.fround(factors[entry] * line[column]);
    expect(plain.map((_, index) => matrix.row(index))).toEqual(plain);
  },
);

test.each([false, true])('the fit minimises the penalised log loss (several: %s)', async (several) => {
  const training = await prepare({ rows: topicRows(60, 1, 0.3), features: 'both', several });
  const { space, weights } = await train(training, training.examples);
  const fitted = Array.from({ length: weights.rows }, (_, index) => [...weights.row(index)]);
  const freedom = freedomFor(3, several);
  const lossAndGradient = (cells) => {
    const gradient = cells.map((row) => row.map((cell) => cell / freedom));
    let loss = cells.flat().reduce((total, cell) => total + cell ** 2 / 2 / freedom, 0);
    for (const { reading, key } of training.examples) {
      space.write(reading, weights);
      const input = [...weights.indices.subarray(0, weights.entries)].map((row, at) => [
        row,
        weights.factors[at],
      ]);
      const powers = [0, 1, 2].map((label) =>
        Math.exp(input.reduce((sum, [row, x]) => sum + x * cells[row][label], 0)),
      );
      powers.forEach((power, label) => {
        const chance = power / (several ? 1 + power : powers[0] + powers[1] + powers[2]);
        if (label === key[0]) loss -= Math.log(chance);
        else if (several) loss -= Math.log(1 - chance);
        for (const [row, x] of input) gradient[row][label] += x * (chance - Number(label === key[0]));
      });
    }
    return { loss, gradient };
  };
  let descended = fitted;
  for (let step = 0; step < 100; step++) {
    const { gradient } = lossAndGradient(descended);
    descended = descended.map((row, index) => row.map((cell, label) => cell - 0.08 * gradient[index][label]));
  }
  const excess = lossAndGradient(fitted).loss / lossAndGradient(descended).loss - 1;
  expect(excess).toBeGreaterThanOrEqual(0);
  expect(excess).toBeLessThan(0.01);
});

test('confidence recovers known odds, label by label, and is never certain', () => {
  const random = seededRandom('odds');
  const truth = (lead, label) => logistic(lead - 2 - label);
  const outcomes = Array.from({ length: 8000 }, (_, index) => {
    const [lead, label] = [6 * random(), index % 2];
    return { label, signs: [1, lead, random()], right: random() < truth(lead, label) };
  });
  const model = fitConfidence(outcomes, 3, 2);
  for (const lead of [0, 2, 5])
    for (const label of [0, 1])
      expect(confidenceOf(model, { label, signs: [1, lead, 0.5] })).toBeCloseTo(truth(lead, label), 1);
  const right = { label: 0, signs: [1], right: true };
  expect(confidenceOf(fitConfidence(Array(5).fill(right), 1, 1), right)).toBeLessThan(0.9);
});

test('a centre is a mean of rows of one label, and never one row of a label that has more', async () => {
  const training = await prepare({ rows: topicRows(41, 1), features: 'embedding' });
  const { space, centres } = await train(training, training.examples);
  for (const { reading, key } of training.examples) {
    const nearness = nearnessOf(space, centres, reading.vector, 3);
    expect(nearness.indexOf(Math.max(...nearness))).toBe(key[0]);
    expect(nearness[key[0]]).toBeLessThan(0.999);
  }
});

test('n-grams ignore letter case, width and the order of keys, but not which field holds a word', () => {
  expect(ngramsOf({ a: 'ＣＡＲＤ Lost', b: 'it' })).toEqual(ngramsOf({ b: 'it', a: 'card lost' }));
  const inBody = new Set(ngramsOf({ body: 'card' }).hashes);
  expect(ngramsOf({ title: 'card' }).hashes.filter((hash) => inBody.has(hash))).toHaveLength(0);
});

test('a huge input gives a bounded number of n-grams, and its short field and its end still count', () => {
  const long = Array.from({ length: 200_000 }, (_, index) => `w${index}`).join(' ');
  let deep = { text: 'x' };
  for (let level = 0; level < 50_000; level++) deep = { deep };
  const whole = ngramsOf({ long: `${long} finally`, short: 'card', list: long.split(' '), deep }).hashes;
  expect(whole.length).toBeLessThanOrEqual(MOST_NGRAMS);
  expect(whole).toContain(ngramsOf({ short: 'card' }).hashes[0]);
  expect(whole).toContain(ngramsOf({ long: 'finally' }).hashes[0]);
});
