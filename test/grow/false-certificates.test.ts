import { expect, test } from 'vitest';
import { grow } from '../../src/entry/index.ts';
import { binomialCdf } from '../../src/stats/binomial.ts';
import { customerRows, trafficLog } from '../support/samples.ts';
import { growAmong, hardness, quiz, solver } from '../support/worlds.ts';

/** Fails if so many false certificates would come less than once in a hundred at a true rate of 5%. */
function expectAtMostFivePercent(falsely, runs) {
  expect(1 - binomialCdf(falsely - 1, runs, 0.05)).toBeGreaterThan(0.01);
}

async function simulate(accuracies, seeds, rowsOf = (_seed) => 120) {
  const runs = [];
  for (let seed = 0; seed < seeds; seed++) runs.push(await growAmong(accuracies, 0.8, seed, rowsOf(seed)));
  return (key) => runs.filter((run) => run[key]).length;
}

test('with the best protocol just under the target', async () => {
  const count = await simulate([0.78, 0.799], 30);
  expect(count('opened')).toBeGreaterThan(9);
  expectAtMostFivePercent(count('isFalse'), 30);
});

test('with protocols on both sides of the target', async () => {
  const count = await simulate([0.799, 0.97], 30);
  expect(count('certified')).toBeGreaterThan(24);
  expectAtMostFivePercent(count('isFalse'), 30);
});

test.each([
  ['traffic', (seed) => trafficLog(seed, 300)],
  ['groups', (seed) => customerRows(seed, 100)],
])('on %s, with the best protocol just under the target, and well over it', async (_, rowsOf) => {
  const under = await simulate([0.799], 30, rowsOf);
  expect(under('opened')).toBeGreaterThan(9);
  expectAtMostFivePercent(under('isFalse'), 30);
  expect((await simulate([0.92], 8, rowsOf))('certified')).toBeGreaterThan(4);
});

/**
 * Thirty seeded searches cannot tell a risk of 5% from one of 15%, so this adds the risk up exactly. The model is
 * always right during the search, and every number of mistakes on the sealed rows is tried in turn.
 */
test.each([
  { target: 0.8, confidence: 0.95 },
  { target: 0.7, confidence: 0.99 },
])('a protocol exactly at its target is certified no more often than the risk allows: %j', async (goal) => {
  const domain = quiz(100);
  const certificateOf = async (knows) => {
    const models = [solver('m', knows, 1)];
    return (await grow({ domain, models, ...goal, maxCallsPerTask: 1, store: false })).certificate;
  };
  const asked = new Set();
  const { n } = await certificateOf(({ q }) => {
    asked.add(q);
    return 1;
  });
  const sealed = [...asked].slice(-n);
  const chanceOf = (correct) =>
    binomialCdf(correct, n, goal.target) - binomialCdf(correct - 1, n, goal.target);

  let [risk, bestRefused] = [0, 0];
  for (let correct = 0; correct <= n; correct++) {
    const certificate = await certificateOf(({ q }) => Number(sealed.indexOf(q) < correct));
    expect(certificate).toMatchObject({ n, correct });
    if (certificate.certified) risk += chanceOf(correct);
    else bestRefused = correct;
  }
  expect(risk).toBeLessThanOrEqual(1 - goal.confidence);
  // Nor is the ladder needlessly strict: to pass one more score would take too much risk.
  expect(risk + chanceOf(bestRefused)).toBeGreaterThan(1 - goal.confidence);
});

test("the winner's curse: the luckiest of 50 models that are all 70% right is not certified at 72%", async () => {
  const seeds = 8;
  let [flattered, certified] = [0, 0];
  for (let seed = 0; seed < seeds; seed++) {
    const knows =
      (index) =>
      ({ q }) =>
        Number(hardness({ q: `${index}/${q}` }) < 0.7);
    const models = Array.from({ length: 50 }, (_, index) => solver(`m${index}`, knows(index), 1));
    const result = await grow({
      domain: quiz(60, { salt: `s${seed}-` }),
      models,
      target: 0.72,
      maxCallsPerTask: 1,
      store: false,
    });
    flattered += Number(result.front[0].accuracy > 0.8);
    certified += Number(result.status === 'certified');
  }
  expect(flattered).toBeGreaterThan(seeds / 2);
  expectAtMostFivePercent(certified, seeds);
});
