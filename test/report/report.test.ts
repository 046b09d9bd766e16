import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { flowsOf } from '../../src/report/flow.ts';
import { savingOf } from '../../src/report/saving.ts';
import { scratch } from '../support/cli.ts';
import { adder, grown, MARKUP, render, SUMS, THIRTY_NODES, withTree } from './support.ts';
import { textOf } from './text.ts';

const folder = mkdtempSync(join(tmpdir(), 'espalier-'));
let search;
beforeAll(async () => {
  search = await grown(folder);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const figures = (name, accuracy, usd, tokens = 200) => ({
  name,
  rows: 'sealed',
  n: 100,
  accuracy,
  interval: [accuracy - 0.05, Math.min(1, accuracy + 0.04)],
  coverage: 1,
  perTask: { calls: 1, tokens, usd },
  latencyMs: 0,
});

function comparing(comparison, searchCost = { calls: 10, tokens: 50_000, usd: 18 }) {
  const [chosen, ...references] = comparison;
  return { comparison, references, front: [chosen], ancestry: [chosen], searchCost };
}

describe('the saving', () => {
  const chosen = figures('a vote', 0.9, 0.001, 100);
  const [weak, near, strong] = [
    figures('weak', 0.6, 0.0002),
    figures('near', 0.88, 0.01),
    figures('strong', 0.95, 0.05),
  ];

  test('is against the cheapest single call that is about as accurate, and says when the search is repaid', () => {
    const text = textOf(render(search, comparing([chosen, strong, near, weak])));
    expect(text).toContain('Saving per 1,000 tasks $9.00 90.0% less than $10.00');
    expect(text).toContain('after 2,000 tasks the search cost $18.00');
    expect(text).toContain('against near, the cheapest single call that scores about as well');
    expect(text).toContain('88.0% of the same sealed rows, 2.0 points below');
  });

  test('is against the baseline if there is one, even a cheaper one', () => {
    const text = textOf(render(search, comparing([chosen, near, figures('the baseline', 0.5, 0.0004)])));
    expect(text).toContain('None it costs $0.60 more');
    expect(text).toContain('No payback');
    expect(text).toContain('against the baseline.');
  });

  test('is against the most accurate call when none comes near', () => {
    const saving = savingOf(
      comparing([chosen, weak, figures('fair', 0.8, 0.004), figures('dear', 0.7, 0.1)]),
    );
    expect(saving).toMatchObject({ basis: 'most accurate', reference: { name: 'fair' }, perBatch: 3 });
  });

  test('is nothing when the search chose the reference itself', () => {
    expect(textOf(render(search, comparing([near, near, strong])))).toContain(
      'None it is the reference itself',
    );
  });

  test.each([
    [null, 'a price is unknown'],
    [0, 'both are free to call'],
  ])('is in tokens when dollars are %s', (usd, why) => {
    const pair = [figures('a vote', 0.9, usd, 100), figures('big', 0.9, usd, 300)];
    const page = render(search, comparing(pair, { calls: 1, tokens: 50_000, usd }));
    expect(textOf(page)).toMatch(/Saving per 1,000 tasks 200,000 tokens.*after 250 tasks/);
    expect(textOf(page)).toContain(why);
    expect(textOf(page, 'front')).toContain('Tokens per 1,000 tasks');
    expect(textOf(page)).not.toContain('$');
  });

  test('is in dollars for a free model against a paid one, with no payback from an unknown outlay', () => {
    const page = render(
      search,
      comparing([figures('local', 0.9, 0), near], { calls: 1, tokens: 1, usd: null }),
    );
    expect(textOf(page)).toMatch(/\$10\.00 100\.0% less.*after Unknown/);
    expect(textOf(page, 'front')).toContain('$0 ');
  });
});

describe('the verdict', () => {
  test('states the certificate, and labels each section with its rows and evidence', () => {
    const { certificate, rows } = search.record;
    const page = render(search);
    expect(textOf(page)).toContain(
      'Certified Simulated This protocol is right on at least 85% of distinct inputs, with 95% confidence.',
    );
    expect(textOf(page)).toContain(`right on ${certificate.correct} of ${certificate.n} sealed rows`);
    expect(textOf(page, 'comparison')).toContain(`${rows.sealed} sealed rows · simulated model`);
    for (const id of ['front', 'protocol', 'effects', 'failures', 'ancestry'])
      expect(textOf(page, id)).toContain(`${rows.search} search rows · simulated model`);
  });

  test('gives the bound that a failed test reached, and a second look', () => {
    const certificate = {
      ...search.record.certificate,
      certified: false,
      lowerBound: 0.8129,
      looks: 2,
      confidence: 0.9,
    };
    const text = textOf(render(search, { status: 'not_certified', certificate }));
    expect(text).toMatch(/Not certified.*do not show.*at least 81\.2%, with 90% confidence.*look 2/);
  });

  test('tells a target out of reach from sealed rows that were kept shut', async () => {
    const hopeless = await grown(scratch(), { models: [adder('small', 0.4, 1)], maxCallsPerTask: 1 });
    const page = render(hopeless);
    expect(textOf(page)).toMatch(/85% is out of reach.*stayed shut\..*Accuracy on search rows.*What limits/);
    expect(textOf(page, 'protocol')).toContain('Every task takes this one step');
    expect(textOf(page, 'effects')).toContain('no later step');
    expect(textOf(render(hopeless, { mayOpen: false }))).toMatch(/did not test.*as asked/);
  });

  test('says that a judge graded the answers, even with no certificate to say so', async () => {
    const judge = scriptedModel(() => 'NO', { name: 'judge' });
    const options = {
      models: [adder('small', 1, 1)],
      findModel: async () => judge,
      maxCallsPerTask: 1,
      instances: 60,
    };
    const verifier = { rules: [{ type: 'judge', model: 'judge', criterion: 'It is {{sum}}.' }] };
    const judged = await grown(scratch(), options, { verifier });
    expect(textOf(render(judged))).toMatch(/stayed shut.*A model graded the answers/);
    expect(textOf(render(search, { certificate: null }))).not.toContain('A model graded');
  });

  test('marks a chain as projected', () => {
    const collisions = { observed: 9, expected: 1, of: 80 };
    const projection = {
      steps: 1000,
      target: 0.95,
      drawAccuracy: 0.9,
      margin: 5,
      projected: 0.98,
      collisions,
      independent: false,
    };
    const pair = [figures('a vote', 1, 0.001), { ...figures('one call', 1, 0.01), interval: [0.999, 1] }];
    const page = render(search, { ...comparing(pair), projection });
    expect(textOf(page)).toContain('is right on at least 85% of single steps');
    expect(textOf(page)).toMatch(/projected, not certified All 1,000 steps.*98\.0%.*too hopeful/);
    expect(textOf(page)).toContain(
      'one call would get every step right with a probability between 36.8% and 100.0%',
    );
    expect(textOf(page, 'front')).toContain('only the votes that were sized for its length');
  });
});

test('the labels of close costs leave each other room, and an interval ends in a round figure', () => {
  const chosen = { ...figures('a vote', 0.99, 0.00024), interval: [0.963, 0.99983] };
  const page = render(search, comparing([chosen, figures('one call', 0.7, 0.00012)]));
  expect(textOf(page, 'front')).toContain('$0.10 $0.15 $0.20 $0.25 $0.35 Dollars');
  expect(textOf(page)).toContain('96.3%–100.0%');
});

describe('the traces', () => {
  const draw = (node, depth, answer, correct) => ({
    node,
    depth,
    label: 'action',
    status: 'success',
    model: 'm',
    answer,
    correct,
  });
  const step = (node, depth, status, answer) => ({ node, depth, label: 'step', status, answer });
  const trace = (outcome, output, steps, slice = 'a') => ({
    task: 't',
    outcome,
    output,
    slice,
    steps: [step(0, 0, 'success'), ...steps],
  });
  const voted = trace('correct', '2', [
    step(1, 1, 'success', '2'),
    draw(2, 2, '1', false),
    draw(2, 2, '2', true),
  ]);
  const escalated = (first, last) =>
    trace(
      last ? 'correct' : 'wrong',
      'y',
      [step(1, 1, 'failure'), draw(2, 2, 'x', first), draw(3, 1, 'y', last)],
      'b',
    );
  const traces = [voted, voted, escalated(true, false), escalated(false, true)];
  const cascade = () =>
    withTree(scratch(), search, 'selector { vote(ahead: 2, max: 3) { action small } action big }', {
      instances: 1,
    });

  test('a vote decides its rows, and its ballots do not', () => {
    const flows = flowsOf(4, traces).map(({ reached, runs, decided }) => [reached, runs, decided.length]);
    expect(flows).toEqual([
      [4, 4, 0],
      [4, 4, 2],
      [4, 6, 0],
      [2, 2, 2],
    ]);
  });

  test('give each branch its share, and count corrections by step and slice', async () => {
    const page = render({ ...(await cascade()), traces });
    expect(textOf(page, 'protocol')).toMatch(/100% 50% 100%.*4 action big big decides 50%, 50% right/);
    const text = textOf(page, 'effects');
    expect(text).toContain('corrects 3 of the 3 wrong first draws, and corrupts 1 of the right ones');
    expect(text).toContain('4 · action big 2 50.0% 50.0% 1 of 1 100.0% 1 of 1 100.0%');
    expect(text).toContain(' a 2 0.0% 100.0% – 2 of 2 100.0%');
  });

  test('first draws that no judge saw are counted as replaced, and give no rate of correction', async () => {
    const judged = [voted, escalated(undefined, true), escalated(undefined, false)];
    const text = textOf(render({ ...(await cascade()), traces: judged }), 'effects');
    expect(text).toContain('first draw on 2 of 3 rows, and was right on 1 of those and on 1 of the other 1');
    expect(text).not.toMatch(/corrects|First draw right/);
  });

  test('an abstention is a corruption only where the goal allows none', async () => {
    const large = await withTree(scratch(), search, THIRTY_NODES, { instances: 20 });
    const abstained = large.traces.filter(({ outcome }) => outcome === 'abstained').length;
    expect(abstained).toBeGreaterThan(1);
    expect(textOf(render(large), 'protocol')).toContain('30 abstain');
    expect(textOf(render(large), 'effects')).toContain(`No answer ${abstained} `);
    const page = render(large, { goal: { ...search.record.goal, minCoverage: 0.4 } });
    expect(textOf(page)).toContain(
      'answers at least 40% of distinct inputs and is right on at least 85% of those',
    );
    const spared = large.traces.filter(
      ({ outcome, steps, expected }) =>
        outcome === 'abstained' && steps.find(({ model }) => model).answer !== expected,
    );
    expect(textOf(page, 'effects')).toContain(
      `Left out: ${abstained} rows on which it abstained, where the first draw was wrong on ${spared.length}.`,
    );
  });

  test('10,000 long ones of every kind make a file under 2 MB that counts them all', () => {
    const long = 'word '.repeat(4000);
    const steps = Array(60).fill({ ...draw(0, 0, long, false), reply: long });
    const kinds = ['wrong', 'malformed', 'truncated', 'abstained', 'provider_error', 'verifier_error'];
    const many = Array.from({ length: 10_000 }, (_, row) => ({
      task: long,
      output: long,
      outcome: kinds[row % 6],
      slice: `slice ${row % 500}`,
      steps: row < 120 ? steps : steps.slice(0, 1),
    }));
    const page = render({ ...search, traces: many });
    expect(Buffer.byteLength(page)).toBeLessThan(2_000_000);
    expect(textOf(page, 'failures')).toMatch(/10,000 of 10,000 rows.*30 steps not shown.*first 15 of 1,667/);
    expect(textOf(page, 'effects')).toContain('480 smaller slices 9,600');
  });
});

test('dataset and model text is escaped wherever it is shown', async () => {
  const models = [adder(MARKUP, 0.7, 1, { wrong: () => MARKUP })];
  const spec = { name: MARKUP, slices: { [MARKUP]: 'a < 100' } };
  const page = render(await grown(scratch(), { models, maxCallsPerTask: 1 }, spec));
  expect(page).not.toMatch(/<script|<img/);
  for (const id of ['verdict', 'front', 'protocol', 'comparison', 'effects', 'failures', 'ancestry'])
    expect(textOf(page, id)).toContain('&lt;/pre&gt;');
});

test('it quotes failed search rows, and no sealed row', async () => {
  const page = render(
    await grown(scratch(), { models: [adder('small', 0.8, 1)], target: 0.5, maxCallsPerTask: 1 }),
  );
  const { search: unsealed, sealed } = await splitDomain(defineDomain(SUMS), {});
  const isQuoted = ({ task }) => page.includes(`What is ${task.fields.a} + 7?`);
  expect(textOf(page)).toContain('Accuracy on sealed rows');
  expect([unsealed.some(isQuoted), sealed.some(isQuoted)]).toEqual([true, false]);
});

test('a search whose budget ended before its traces still has a report', () => {
  const page = render({ ...search, traces: [] });
  expect(page).not.toMatch(/NaN|Infinity|∞|on every search row/);
  expect(page).toContain('Against the alternatives');
});
