import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/core/errors.ts';
import { fingerprint } from '../../src/core/json.ts';
import { pick, seededRandom } from '../../src/core/random.ts';
import { auroc } from '../../src/stats/auroc.ts';
import { mean } from '../../src/stats/summary.ts';
import { fitDraft, learningCurve } from '../../src/student/draft.ts';
import { fitStudent } from '../../src/student/fit.ts';
import { loadStudent } from '../../src/student/stored.ts';
import { accuracy, TOPICS, textRow, topicRows, unit } from './support.ts';

const reloaded = (student) => loadStudent(JSON.parse(JSON.stringify(student)));
const ngramStudent = async (rows, options = {}) =>
  reloaded((await fitStudent({ rows, features: 'ngrams', ...options })).student);

describe.each(['ngrams', 'embedding', 'both'])('with %s', (features) => {
  test('it learns, knows when it is unsure, and knows what is foreign', async () => {
    const rows = topicRows(600, 1, 0.3);
    const { student, outOfFold } = await fitStudent({ rows, features });
    const { predict } = reloaded(student);
    const fresh = topicRows(1000, 2, 0.3);
    const answers = fresh.map(({ input }) => predict(input));
    const right = accuracy(fresh, answers);
    expect(right).toBeGreaterThan(0.76);
    expect(Math.abs(accuracy(rows, outOfFold) - right)).toBeLessThan(0.05);
    expect(Math.abs(mean(answers.map(({ confidence }) => confidence)) - right)).toBeLessThan(0.05);
    const graded = answers.map(({ labels, confidence }, row) => ({
      confidence,
      correct: labels[0] === fresh[row].labels[0],
    }));
    expect(auroc(graded)).toBeGreaterThan(0.88);
    expect(mean(answers.map(({ novelty }) => novelty))).toBeLessThan(0.6);
    const foreign = {
      fields: { text: 'zxq vrrk' },
      vector: unit([0, 0, 0, 9, -9, 9, -9, 9, -9, 9, -9, 9, -9]),
    };
    expect(predict(foreign).novelty).toBeGreaterThan(0.95);
  });

  test('a seed gives the same bits, even beside another fit', async () => {
    const seeded = (seed) => fitStudent({ rows: topicRows(80, 1, 0.3), features, seed });
    const [first, second, other] = await Promise.all([seeded(1), seeded(1), seeded(2)]);
    expect(second).toEqual(first);
    expect(other.student.checksum).not.toBe(first.student.checksum);
  });

  test("a group's labels have no effect on its own answers out of fold", async () => {
    const rows = topicRows(90, 1, 0.3).map((row, index) => ({ ...row, group: `g${index % 15}` }));
    const changed = rows.map((row) => (row.group === 'g3' ? { ...row, labels: ['login'] } : row));
    const ranks = async (given, inGroup) =>
      (await fitStudent({ rows: given, features })).outOfFold
        .filter((_, index) => (index % 15 === 3) === inGroup)
        .map(({ ranked }) => ranked);
    expect(await ranks(changed, true)).toEqual(await ranks(rows, true));
    expect(await ranks(changed, false)).not.toEqual(await ranks(rows, false));
  });
});

test('random labels score at chance out of fold, with a confidence to match', async () => {
  const random = seededRandom('noise');
  const rows = Array.from({ length: 200 }, (_, index) => ({
    ...textRow(`row ${random().toString(36)}`, pick(random, ['a', 'b'])),
    group: `${index}`,
  })).flatMap((row) => [row, row]);
  const { outOfFold } = await fitStudent({ rows, features: 'ngrams' });
  expect(accuracy(rows, outOfFold)).toBeLessThan(0.6);
  expect(mean(outOfFold.map(({ confidence }) => confidence))).toBeLessThan(0.6);
});

test('several labels may hold, or none', async () => {
  const random = seededRandom('several');
  const rows = Array.from({ length: 300 }, () => {
    const labels = Object.keys(TOPICS).filter(() => random() < 0.4);
    return textRow(`hello ${labels.map((label) => pick(random, TOPICS[label])).join(' and ')}`, ...labels);
  });
  const { predict } = await ngramStudent(rows, { several: true });
  expect(predict({ fields: { text: 'hello parcel and refund' } }).labels.toSorted()).toEqual([
    'billing',
    'shipping',
  ]);
  expect(predict({ fields: { text: 'hello' } }).labels).toEqual([]);
  const neverEmpty = await ngramStudent(
    rows.filter(({ labels }) => labels.length > 0),
    { several: true },
  );
  for (const text of ['hello', '', 'zxq'])
    expect(neverEmpty.predict({ fields: { text } }).labels).toHaveLength(1);
});

test.each([
  ['Chinese', { text: '我的银行卡丢了' }, { text: '请问怎么退款' }, { text: '昨天银行卡不见了' }],
  ['Thai', { text: 'บัตรของฉันหาย' }, { text: 'ขอคืนเงิน' }, { text: 'ทำบัตรหายเมื่อวาน' }],
  [
    'nested values',
    { a: { b: ['red'] }, c: 'blue' },
    { a: { b: ['blue'] }, c: 'red' },
    { a: { b: ['x', 'red'] } },
  ],
  ['numbers', { amount: 1000 }, { amount: 10.01 }, { amount: 987 }],
])('it reads %s', async (_, first, second, likeFirst) => {
  const rows = [first, first, second, second, second].map((fields) => ({
    input: { fields },
    labels: [fields === first ? 'first' : 'second'],
  }));
  const { predict } = await ngramStudent([...rows, ...rows, ...rows]);
  expect(predict({ fields: likeFirst }).labels).toEqual(['first']);
});

test('one row, one label and empty inputs give an answer and finite figures', async () => {
  for (const rows of [[textRow('a', 'only')], Array(9).fill(textRow('', 'only'))]) {
    const withVectors = rows.map((row) => ({ ...row, input: { ...row.input, vector: unit([1, 2]) } }));
    const { student, outOfFold } = await fitStudent({ rows: withVectors, features: 'both' });
    for (const answer of [...outOfFold, reloaded(student).predict({ fields: {}, vector: unit([2, 1]) })]) {
      expect(answer.ranked).toEqual([{ label: 'only', probability: 1 }]);
      expect(answer.confidence).toBeGreaterThanOrEqual(0.5);
    }
  }
});

test('hundreds of labels, and a label with one row', async () => {
  const random = seededRandom('many');
  const words = Array.from({ length: 200 }, () => random().toString(36).slice(2));
  const rows = [...words, ...words].map((word) => textRow(word, word));
  const { predict } = await ngramStudent([...rows, textRow(`${words[0]} ${words[1]}`, 'single')]);
  expect(words.filter((text) => predict({ fields: { text } }).labels[0] !== text)).toEqual([]);
  expect(predict({ fields: { text: `${words[0]} ${words[1]}` } }).labels).toEqual(['single']);
  expect(predict({ fields: {} }).ranked).toHaveLength(10);
});

test('a stored student carries its embedder and no text, and damage is refused', async () => {
  const embedder = { name: 'local:small', fingerprint: 'abc' };
  const { student } = await fitStudent({ rows: topicRows(40, 1), features: 'both', embedder });
  expect(student.embedder).toEqual(embedder);
  expect(JSON.stringify(student)).not.toMatch(/invoice|please|\n/);
  const { checksum, ...content } = { ...student, labels: ['billing'] };
  const damaged = [null, {}, { ...content, checksum }, { ...content, checksum: fingerprint(content) }];
  for (const stored of damaged)
    expect(() => loadStudent(stored, 'a.bt:9')).toThrow(/^a\.bt:9: the student is damaged/);
  expect(() => loadStudent({ ...student, version: 2 })).toThrow(/format 2.*Upgrade/);
  const { predict } = loadStudent(student);
  expect(() => predict({ fields: {} })).toThrow(/there is no embedding/);
  expect(() => predict({ fields: {}, vector: unit([1, 2]) })).toThrow(
    /has 2 numbers, and the student needs 13/,
  );
  expect(() => predict({ fields: {}, vector: new Float32Array(13).fill(Number.NaN) })).toThrow(/not finite/);
});

test.each([
  [[], /no row has a label/],
  [[textRow('x', 'a'), textRow('y', 'a', 'b')], /rows\[1\]: it has 2 labels/],
  [Array.from({ length: 1001 }, (_, index) => textRow('x', `${index}`)), /1001 labels/],
])('bad rows are refused (%#)', async (rows, message) => {
  const fit = fitStudent({ rows, features: 'ngrams' });
  await expect(fit).rejects.toThrow(message);
  await expect(fit).rejects.toBeInstanceOf(InputError);
});

test('a fit reports progress, and stops when it is told to', async () => {
  const [controller, told] = [new AbortController(), []];
  const onProgress = (done, total) => told.push([done, total]) === 2 && controller.abort(new Error('stop'));
  const fit = fitStudent({
    rows: topicRows(50, 1),
    features: 'ngrams',
    signal: controller.signal,
    onProgress,
  });
  await expect(fit).rejects.toThrow('stop');
  expect(told).toEqual([
    [1, 6],
    [2, 6],
  ]);
});

test('a warm start ends where a cold one does, even when labels come and go', async () => {
  const rows = topicRows(200, 1, 0.3);
  const having = (...names) => rows.filter(({ labels }) => names.includes(labels[0]));
  const warmStart = await fitDraft({ rows: having('login', 'shipping'), features: 'both' });
  for (const later of [rows, having('billing', 'login')]) {
    const warm = await fitDraft({ rows: later, features: 'both', warmStart });
    const cold = await fitDraft({ rows: later, features: 'both' });
    for (const { input } of topicRows(20, 2))
      expect(warm.guess(input).ranked[0].probability).toBeCloseTo(cold.guess(input).ranked[0].probability, 1);
  }
});

test('the learning curve rises with the rows, even if they come sorted', async () => {
  const rows = topicRows(100, 1).sort((a, b) => a.labels[0].localeCompare(b.labels[0]));
  const curve = await learningCurve({ rows, features: 'ngrams' });
  expect(curve.map((point) => [point.rows, point.heldOut])).toEqual(
    [10, 20, 40, 80].map((size) => [size, 100]),
  );
  expect(curve[0].accuracy).toBeLessThan(0.8);
  expect(curve[2].accuracy).toBeGreaterThan(0.8);
  expect(await learningCurve({ rows: rows.slice(0, 1), features: 'ngrams' })).toEqual([]);
});

describe("the labels' names", () => {
  const noise = (random) => Array.from({ length: 30 }, () => random() - 0.5);

  /** Keys by a teacher that picks the label whose name is nearest. */
  function byName(count, seed) {
    const naming = seededRandom('names');
    const names = Array.from({ length: 20 }, (_, at) => ({
      label: `${at}`,
      text: `${at}`,
      vector: unit(noise(naming)),
    }));
    const random = seededRandom(seed);
    const rows = Array.from({ length: count }, () => {
      const vector = unit(noise(random));
      const likeness = names.map((name) => name.vector.reduce((total, x, at) => total + x * vector[at], 0));
      return { input: { fields: {}, vector }, labels: [`${likeness.indexOf(Math.max(...likeness))}`] };
    });
    return { names, rows };
  }

  async function figuresWith(names) {
    const { student } = await fitStudent({ rows: byName(300, 1).rows, names, features: 'embedding' });
    const { predict } = reloaded(student);
    const graded = byName(2000, 2).rows.map(({ input, labels }) => {
      const { confidence, labels: given } = predict(input);
      return { confidence, correct: given[0] === labels[0] };
    });
    return { right: mean(graded.map(({ correct }) => Number(correct))), auroc: auroc(graded) };
  }

  test('help where the keys follow them, and cost little where they mean nothing', async () => {
    const { names } = byName(0);
    const random = seededRandom('unrelated');
    const without = await figuresWith([]);
    const helped = await figuresWith(names);
    const misled = await figuresWith(names.map((name) => ({ ...name, vector: unit(noise(random)) })));
    expect(helped.right).toBeGreaterThan(without.right);
    expect(helped.auroc).toBeGreaterThan(without.auroc + 0.15);
    expect(misled.right).toBeGreaterThan(without.right - 0.04);
    expect(misled.auroc).toBeGreaterThan(without.auroc - 0.03);
  });

  test('teach words with n-grams alone, add no label, and are not scored', async () => {
    const rows = [
      textRow('my invoice', 'billing'),
      textRow('my parcel', 'shipping'),
      textRow('billing parcel', 'shipping'),
    ];
    const names = ['billing', 'shipping', 'unused'].map((label) => ({ label, text: label }));
    const { student, outOfFold } = await fitStudent({ rows, names, features: 'ngrams' });
    expect([student.labels, outOfFold.length]).toEqual([['billing', 'shipping'], 3]);
    const answer = (fitted) => fitted.predict({ fields: { text: 'billing' } }).labels;
    expect([answer(reloaded(student)), answer(await ngramStudent(rows))]).toEqual([
      ['billing'],
      ['shipping'],
    ]);
  });
});
