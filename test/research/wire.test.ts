import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatComment, inertLine, inertText, parseComment } from '../../src/research/wire/comment.ts';
import { freeBranch, slugOf, thesisOfBranch } from '../../src/research/wire/names.ts';

const options = { seed: 9, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) };
const FRAGMENTS = [
  '-->',
  '--!>',
  '<!--',
  '<!',
  '--',
  '>',
  '\n',
  '\r',
  '\t',
  '\0',
  '\u2028',
  '\ud800',
  ' ',
  ':',
  '/approve',
];
const hostile = fc
  .array(
    fc.oneof(
      fc.constantFrom(...FRAGMENTS, ' polyresearch:claim\n', 'thesis: 7\n', 'node: eve\n'),
      fc.string({ unit: 'binary' }),
    ),
  )
  .map((parts) => parts.join(''));
const word = fc.stringMatching(/^[a-z\d]{1,8}\/[a-z\d:-]{1,8}$/);
const thesis = fc.nat();
const metric = fc.integer().map((whole) => whole / 10_000);
const observation = fc.constantFrom('improved', 'no_improvement', 'crashed', 'infra_failure');
const event = (type, fields) => fc.record({ type: fc.constant(type), ...fields });
const measured = { metric, baseline_metric: metric, observation };

const anyEvent = fc.oneof(
  event('approval', { thesis }),
  ...['claim', 'annotation', 'review-claim'].map((type) => event(type, { thesis, node: word })),
  event('release', {
    thesis,
    node: word,
    reason: fc.constantFrom('no_improvement', 'timeout', 'infra_failure'),
  }),
  event('attempt', {
    thesis,
    branch: word,
    ...measured,
    summary: word,
    noise: fc.double({ min: 0, max: 9, noNaN: true }),
  }),
  event('policy-pass', { thesis, candidate_sha: word }),
  event('review', {
    thesis,
    candidate_sha: word,
    base_sha: word,
    node: word,
    ...measured,
    env_sha: fc.option(word, { nil: undefined }),
    timestamp: fc.constantFrom('2026-03-01T10:00:00.123456789+00:00', '2026-03-01T10:00:00Z'),
  }),
  event('decision', {
    thesis,
    candidate_sha: word,
    outcome: fc.constantFrom('accepted', 'stale'),
    confirmations: thesis,
  }),
  event('admin-note', {
    action: fc.constant('reopen_thesis'),
    target: word,
    note: word,
    related_comment_id: thesis,
  }),
);

describe('writing', () => {
  test('every event reads back as it was written, whatever visible text it carries', () => {
    fc.assert(
      fc.property(anyEvent, hostile, (written, text) => {
        expect(parseComment(formatComment(written, text))).toEqual({ ...written, text: inertText(text) });
      }),
      options,
    );
  });

  test('hostile text cannot cut a marker, add one or set a field, and annotations lose nothing', () => {
    fc.assert(
      fc.property(hostile, hostile, (summary, lesson) => {
        const annotations = [{ category: 'lesson', text: `x${lesson}` }];
        const fields = {
          thesis: 3,
          branch: 'thesis/3-a',
          metric: 1,
          baseline_metric: 2,
          observation: 'improved',
          annotations,
        };
        const body = formatComment({ type: 'attempt', ...fields, summary }, summary);
        expect(body.match(/<!--|--!?>/g)).toEqual(['<!--', '-->']);
        expect(parseComment(body)).toMatchObject({ type: 'attempt', ...fields, summary: inertLine(summary) });
        expect(inertLine(inertLine(summary))).toBe(inertLine(summary));
      }),
      options,
    );
  });

  test('the layout is the one that other clients read', () => {
    const review = {
      thesis: 2,
      candidate_sha: 'c',
      base_sha: 'b',
      node: 'n',
      metric: 0.5,
      baseline_metric: 1,
    };
    expect(formatComment({ type: 'review', timestamp: 'T', observation: 'improved', ...review })).toBe(
      'Review by n: improved, metric 0.5000.\n\n<!-- polyresearch:review\nthesis: 2\ncandidate_sha: c\nbase_sha: b\n' +
        'node: n\nmetric: 0.5000\nbaseline_metric: 1.0000\nobservation: improved\nenv_sha: none\ntimestamp: T\n-->',
    );
  });
});

describe('reading', () => {
  const claim = '<!-- polyresearch:claim\nthesis: 12\nnode: ada/box\n-->';

  test.each([
    ['CRLF and no space', '<!--polyresearch:claim \r\n thesis : 12\r\nnode: ada/box\r\n-->'],
    [
      'a duplicate and an extra',
      '<!-- polyresearch:claim\nthesis: 1\nthesis: 12\n__proto__: x\nnode: ada/box\n-->',
    ],
    ['a second marker', `${claim}\n<!-- polyresearch:approval\nthesis: 12\n-->`],
  ])('reads a marker with %s', (_, body) => {
    expect(parseComment(body)).toMatchObject({ type: 'claim', thesis: 12, node: 'ada/box' });
  });

  test.each([
    ['a quoted marker', `> ${claim}`],
    ['an unknown type before a known one', `<!-- polyresearch:constructor\n-->${claim}`],
    ['a missing field', '<!-- polyresearch:claim\nthesis: 12\n-->'],
    ['a malformed field', claim.replace('12', '-12')],
    ['no end', claim.replace('-->', '')],
    ['a longer word', '/approved'],
  ])('takes %s for an ordinary comment', (_, body) => {
    expect(parseComment(body)).toBeUndefined();
  });

  test('a slash command outranks a marker', () => {
    expect(parseComment(`  /reject too slow\n${claim}`)).toMatchObject({
      verdict: 'reject',
      reason: `too slow\n${claim}`,
    });
  });
});

test('names', () => {
  expect(slugOf('  Vote × 3, then é!')).toBe('vote-3-then');
  expect(['thesis/12-a', 'thesis/12', 'x/thesis/1-a'].map(thesisOfBranch)).toEqual([
    12,
    undefined,
    undefined,
  ]);
  expect(freeBranch({ number: 1, title: 'A' }, new Set(['thesis/1-a', 'thesis/1-a-attempt-2']))).toBe(
    'thesis/1-a-attempt-3',
  );
});
