import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseProgram } from '../../src/research/project/program.ts';
import { confirmationsOf } from '../../src/research/state/candidate.ts';
import { ruleOnAttempt, ruleOnReviews } from '../../src/research/state/decision.ts';
import { dutiesOf } from '../../src/research/state/duties.ts';
import { appendRows, missingRows, parseLedger } from '../../src/research/state/ledger.ts';
import { unsubmittedImprovements } from '../../src/research/state/queries.ts';
import { replay } from '../../src/research/state/replay.ts';
import { formatComment } from '../../src/research/wire/comment.ts';

const options = { seed: 9, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) };
const SETTINGS =
  'lead_github_login: lead\nmaintainer_github_login: mia\nmetric_tolerance: 0.1\nassignment_timeout: 100s\n';
const program = parseProgram(SETTINGS);
const HEAD = 'a'.repeat(40);
const figures = { metric: 0.9, baseline_metric: 0.5, observation: 'improved' };

/** Steps are `[thread, author, event or text]`, a second apart; a number lets that many seconds pass. */
const on = (thread, author, type, fields) => [
  thread,
  author,
  { type, thesis: 1, node: `${author}/box`, candidate_sha: HEAD, ...fields },
];
const approval = on(1, 'lead', 'approval');
const claim = (who) => on(1, who, 'claim');
const release = (who, reason, fields) => on(1, who, 'release', { reason, ...fields });
const attempt = (fields, who = 'ada') =>
  on(1, who, 'attempt', { branch: 'thesis/1-a', ...figures, summary: 's', ...fields });
const pass = on(2, 'lead', 'policy-pass');
const decision = (outcome) => on(2, 'lead', 'decision', { outcome, confirmations: 0 });
const note = (action, related_comment_id) =>
  on(1, 'lead', 'admin-note', { action, target: 't', note: 'n', related_comment_id });
const review = (who, node) => [
  on(2, who, 'review-claim', { node }),
  on(2, who, 'review', { node, base_sha: 'b', ...figures, timestamp: '2026-01-01T00:00:00Z' }),
];
const offered = [approval, claim('ada'), attempt()];

function trailOf(steps, { issue, pull } = {}) {
  let now = 0;
  const comments = steps.flatMap((step, index) => {
    now += 1000 * (typeof step === 'number' ? step : 1);
    if (typeof step === 'number') return [];
    const [thread, author, said] = step;
    return [{ id: index + 1, thread, author, createdAt: now, body: said.type ? formatComment(said) : said }];
  });
  const pulls = pull
    ? [
        {
          number: 2,
          author: 'ada',
          open: true,
          branch: 'thesis/1-a',
          base: 'main',
          headSha: HEAD,
          createdAt: 3500,
          ...pull,
        },
      ]
    : [];
  return { now, comments, pulls, issues: [{ number: 1, title: 'A', open: true, ...issue }] };
}

function stateOf(steps, threads) {
  const trail = trailOf(steps, threads);
  return replay(trail, program, trail.now);
}

const open = { pull: {} };
const closed = { pull: { open: false } };

describe('replay', () => {
  test.each([
    ['nothing', [], {}, 'submitted'],
    ['a closed issue', [], { issue: { open: false } }, 'rejected'],
    ["the maintainer's rejection", [approval, [1, 'mia', '/reject']], {}, 'submitted'],
    ['a claim', [[1, 'mia', '/approve'], claim('ada')], {}, 'claimed'],
    ['an expired claim', [approval, claim('ada'), 101], {}, 'approved'],
    ['a claim after an expired one', [approval, claim('ada'), 101, claim('bob')], {}, 'claimed'],
    [
      'a late release of the expired one',
      [approval, claim('ada'), 101, claim('bob'), release('lead', 'timeout', { node: 'ada/box' })],
      {},
      'claimed',
    ],
    [
      'a takeover that an older lead voided',
      [approval, claim('ada'), 101, claim('bob'), note('acknowledge_invalid', 4)],
      {},
      'approved',
    ],
    ['giving up', [approval, claim('ada'), release('ada', 'no_improvement')], {}, 'exhausted'],
    [
      'reopening',
      [approval, claim('ada'), release('ada', 'no_improvement'), note('reopen_thesis')],
      {},
      'approved',
    ],
    ['a pull request', offered, open, 'candidate_submitted'],
    ['a release after submitting', [...offered, release('ada', 'timeout')], open, 'candidate_submitted'],
    ['a pass', [...offered, pass], open, 'in_review'],
    ['a pass of an earlier head', [...offered, pass], { pull: { headSha: 'b' } }, 'candidate_submitted'],
    ['a policy rejection', [...offered, decision('policy_rejection')], closed, 'resolved'],
    ['a stale decision', [...offered, pass, decision('stale')], closed, 'approved'],
    [
      'a claim after an infra_failure decision',
      [...offered, pass, decision('infra_failure'), claim('bob')],
      closed,
      'claimed',
    ],
    ['a misplaced comment', [approval, on(1, 'eve', 'policy-pass')], {}, 'approved'],
  ])('%s gives no finding and the phase of the protocol', (_, steps, threads, phase) => {
    expect(stateOf(steps, threads)).toMatchObject({ findings: [], theses: [{ phase }] });
  });

  test.each([
    ['an unapproved claim', [claim('ada')], {}, 'invalid', false],
    ['a second claim', [approval, claim('ada'), claim('bob')], {}, 'invalid', false],
    [
      'a claim after closing',
      [approval, claim('ada')],
      { issue: { open: false, closedAt: 1500 } },
      'invalid',
      false,
    ],
    [
      'a claim after the decision',
      [...offered, pass, decision('accepted'), claim('bob')],
      closed,
      'invalid',
      false,
    ],
    [
      "a stranger's release",
      [approval, claim('ada'), release('eve', 'timeout', { node: 'ada/box' })],
      {},
      'invalid',
      false,
    ],
    ["a stranger's attempt", [approval, claim('ada'), attempt({}, 'eve')], {}, 'invalid', false],
    [
      "a stranger's decision",
      [...offered, pass, on(2, 'eve', 'decision', { outcome: 'accepted', confirmations: 0 })],
      open,
      'invalid',
      false,
    ],
    ["a stranger's pull request", offered, { pull: { author: 'eve' } }, 'suspicious', false],
    [
      'a pull request into another branch',
      [...offered, pass],
      { pull: { base: 'release' } },
      'suspicious',
      false,
    ],
    ['a repeated branch', [...offered, attempt()], {}, 'suspicious', false],
    ["a review claim on one's own work", [...offered, pass, review('ada', 'n')[0]], open, 'invalid', false],
    ['an unclaimed review', [...offered, pass, review('bob', 'n')[1]], open, 'invalid', false],
    ...['a<!--b', 'a\tb', '\u0001', 'a'.repeat(201)].map((node) => [
      `a claim by the node ${JSON.stringify(node.slice(0, 9))}, which no release could name,`,
      [approval, [1, 'eve', `<!-- polyresearch:claim\nthesis: 1\nnode: ${node}\n-->`]],
      {},
      'invalid',
      false,
    ]),
    [
      "the lead's release of a claim that its author has since deleted",
      [approval, release('lead', 'timeout', { node: 'eve/box' })],
      {},
      'invalid',
      false,
    ],
    ["the lead's /approve", [[1, 'lead', '/approve']], {}, 'invalid', true],
    ['a repeated approval', [approval, approval], {}, 'suspicious', true],
    ['a decision with no pass', [...offered, decision('accepted')], open, 'invalid', true],
  ])('%s is a finding and has no effect', (_, steps, threads, severity, blocking) => {
    const { findings, theses } = stateOf(steps, threads);
    expect(findings).toMatchObject([{ severity, blocking }]);
    expect(theses[0].phase).toBe(
      stateOf(steps.slice(0, findings[0].comment ? -1 : undefined), findings[0].comment ? threads : {})
        .theses[0].phase,
    );
  });

  test.each([
    ['a release', [release('ada', 'timeout')], 4500, 'approved'],
    ['a takeover', [101, claim('bob')], 106_000, 'claimed'],
    ['a takeover while it was closed', [release('ada', 'timeout'), claim('bob')], 3500, 'claimed'],
    ['a second claim of her own', [release('ada', 'timeout'), claim('ada')], 5500, 'claimed'],
  ])("a former claimant's pull request is ignored after %s", (_, steps, createdAt, phase) => {
    expect(stateOf([...offered, ...steps], { pull: { createdAt } })).toMatchObject({
      candidates: [],
      findings: [{ scope: { number: 2 }, blocking: false }],
      theses: [{ phase }],
    });
  });

  test('a second pull request for a stale attempt is ignored, also after a late release', () => {
    const trail = trailOf([...offered, pass, decision('stale'), release('ada', 'timeout')], closed);
    trail.pulls.push({ ...trail.pulls[0], number: 3, open: true, createdAt: 5500 });
    expect(replay(trail, program, trail.now).theses).toMatchObject([{ phase: 'approved' }]);
  });

  test('a stale decision on an old pull request leaves a newer claim standing', () => {
    const steps = [...offered, pass, release('ada', 'timeout'), claim('bob'), decision('stale')];
    expect(stateOf(steps, closed).theses[0].activeClaim.node).toBe('bob/box');
  });

  test('one login confirms once, from however many nodes', () => {
    const { candidates } = stateOf(
      [...offered, pass, ...review('bob', 'one'), ...review('bob', 'two'), ...review('eve', 'one')],
      open,
    );
    expect(confirmationsOf(candidates[0]).map(({ author }) => author)).toEqual(['bob', 'eve']);
  });

  test('the order in which the forge lists comments changes nothing', () => {
    const pool = [
      ...offered,
      pass,
      claim('bob'),
      release('ada', 'timeout'),
      decision('stale'),
      note('reopen_thesis'),
      ...review('bob', 'n'),
      101,
    ];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pool), { minLength: 6, maxLength: 20 }), (steps) => {
        const trail = trailOf([approval, ...steps], open);
        expect(replay({ ...trail, comments: trail.comments.toReversed() }, program, trail.now)).toEqual(
          replay(trail, program, trail.now),
        );
      }),
      options,
    );
  });
});

describe('the ledger', () => {
  test.each([
    [offered, {}, []],
    [[...offered, release('ada', 'timeout')], open, []],
    [[...offered, release('ada', 'timeout')], {}, ['0.9000 discarded']],
    [[approval, claim('ada'), attempt({ observation: 'crashed' })], {}, ['— crashed']],
    [[...offered, pass, decision('stale')], closed, ['0.9000 stale']],
  ])('owes a row only once an attempt has ended (%#)', (steps, threads, rows) => {
    const state = stateOf(steps, threads);
    expect(missingRows(state, []).map((row) => `${row[2]} ${row[4]}`)).toEqual(rows);
    expect(missingRows(state, parseLedger(appendRows('header', missingRows(state, []))))).toEqual([]);
  });

  test("another client's hostile summary and branch stay one row of text", () => {
    const text = fc.string({ unit: fc.constantFrom('=', '+', '-', '@', '"', '\t', '\r', ' ', 'x') });
    fc.assert(
      fc.property(text, (hostile) => {
        const marker = `branch: thesis/1-${hostile}\nmetric: 1\nobservation: crashed\nsummary: ${hostile.replaceAll('>', '')}`;
        const state = stateOf([
          approval,
          claim('ada'),
          [1, 'ada', `<!-- polyresearch:attempt\nthesis: 1\n${marker}\n-->`],
        ]);
        const rows = parseLedger(appendRows('', missingRows(state, [])));
        expect(rows).toHaveLength(1);
        for (const cell of rows[0]) expect(cell).not.toMatch(/^[=+\-@"\s]|\r/);
        expect(missingRows(state, rows)).toEqual([]);
      }),
      options,
    );
  });
});

describe('decisions', () => {
  const best = [['#1', 'b', '0.9500', '0', 'accepted', '']];

  test.each([
    [{}, '', [], 'accepted'],
    [{ metric: 0.8, baseline_metric: 0.7 }, '', [], 'non_improvement'],
    [{ metric: 0.3 }, 'metric_direction: lower_is_better', best, 'accepted'],
    [{}, '', best, 'non_improvement'],
    [{ metric: 0.95 }, '', best, 'accepted'],
    [{ baseline_metric: undefined }, '', [], 'non_improvement'],
    [{ candidate_sha: 'other' }, '', [], 'stale'],
    [{ noise: 0.19 }, 'noise_margin: 2', [], 'accepted'],
    [{ noise: 0.21 }, 'noise_margin: 2', [], 'non_improvement'],
    [{}, 'noise_margin: 2', [], 'non_improvement'],
  ])('on the attempt %j with %j', (fields, setting, ledger, outcome) => {
    expect(
      ruleOnAttempt({ ...figures, ...fields }, HEAD, ledger, parseProgram(SETTINGS + setting)).outcome,
    ).toBe(outcome);
  });

  test.each([
    [[{}, { metric: 0.8, env_sha: 'e' }], false, 'accepted'],
    [[{}, {}], true, 'stale'],
    [[{ env_sha: 'e' }, { env_sha: 'f' }], false, 'disagreement'],
    [[{}, { observation: 'crashed' }], false, 'infra_failure'],
    [[{}, { metric: 0.79 }], false, 'disagreement'],
    [[{}, { observation: 'no_improvement' }], false, 'disagreement'],
    [[{ observation: 'no_improvement' }], false, 'non_improvement'],
  ])('on the reviews %j', (reviews, baseMoved, outcome) => {
    expect(
      ruleOnReviews(
        reviews.map((fields) => ({ ...figures, ...fields })),
        baseMoved,
        program,
      ).outcome,
    ).toBe(outcome);
  });
});

test.each([
  ['ada', [approval, claim('ada')], {}, [], ['attempt', 'idle']],
  ['ada', offered, {}, ['submit'], ['idle']],
  ['ada', [approval, claim('ada'), release('ada', 'timeout')], {}, [], ['no-claimable-work']],
  ['bob', [approval], {}, [], ['capacity']],
  ['bob', [...offered, pass], open, [], ['review']],
  ['lead', offered, open, ['policy-check'], ['queue']],
  ['lead', [...offered, pass], open, ['decide'], ['review', 'queue']],
  ['lead', offered, { pull: { author: 'eve' } }, [], ['queue']],
  ['lead', [...offered, pass], { pull: { draft: true } }, [], ['review', 'queue']],
])('the duties of %s (%#)', (author, steps, threads, ...expected) => {
  const actor = { author, node: `${author}/box` };
  const duties = dutiesOf({
    state: stateOf(steps, threads),
    program,
    actor,
    ledgerCurrent: true,
    subAgents: 2,
  });
  expect([duties.blocking, duties.advisory].map((list) => list.map(({ category }) => category))).toEqual(
    expected,
  );
});

const worse = { metric: 0.1, observation: 'no_improvement' };
const named = { sha_source: 'named' };
test.each([
  [[{}, worse], []],
  [[worse, {}], []],
  [[{}, { metric: 0.7 }], []],
  [
    [{}, { metric: 0.85 }],
    [0, 1],
  ],
  [[{}, { ...worse, candidate_sha: 'b'.repeat(40) }], [0]],
  [[{ observation: 'infra_failure' }, {}], [1]],
  [[{}, { observation: 'infra_failure' }], []],
  [[worse, {}, named], [2]],
  [[named, worse], []],
  [[{ ...worse, ...named }, named], []],
  [[{ candidate_sha: undefined }, { ...worse, candidate_sha: undefined }], [0]],
])('of the attempts %j at one commit, %j may be submitted', (results, expected) => {
  const attempts = results.map((fields, index) => attempt({ branch: `thesis/1-${index}`, ...fields }));
  const [thesis] = stateOf([approval, claim('ada'), ...attempts]).theses;
  expect(unsubmittedImprovements(thesis, program).map(({ branch }) => Number(branch.at(-1)))).toEqual(
    expected,
  );
});
