import { expect, test } from 'vitest';
import { callLimitIn, searchProposals } from '../../src/research/loops/searches.ts';

const setting = (limit) => `max_calls_per_task: ${limit}\r\n`;
const thesis = (limit, fields) => ({
  issue: { number: limit, body: setting(limit) },
  verdicts: [],
  annotations: [],
  attempts: [],
  ...fields,
});
const rejected = (limit) => thesis(limit, { verdicts: [{ verdict: 'reject' }] });
const row = (number, status) => [`#${number}`, 'branch', '0.5', '0.5', status, ''];
const said = (id, author, body) => ({ id, createdAt: id, author, body });

test.each([
  ['no history', {}, [3, 5, 9, 15, 25]],
  ['a proposed and a rejected search', { theses: [thesis(3), rejected(12)] }, [5, 9]],
  ['a finished search', { theses: [thesis(12)], ledger: [row(12, 'discarded')] }, [15, 25]],
  ['a crashed search', { theses: [thesis(12)], ledger: [row(12, 'crashed')] }, [3, 5, 9, 15, 25]],
  [
    'annotations',
    {
      theses: [
        thesis(3, {
          annotations: [{ text: `Tried at home, in vain.\n${setting(5)}` }],
          attempts: [{ annotations: [{ text: setting(15) }] }],
        }),
      ],
    },
    [9, 25, 5, 15],
  ],
  [
    "the maintainer's latest limit",
    {
      theses: [rejected(9)],
      comments: [said(2, 'mia', `/reject ${setting(7)}`), said(1, 'mia', setting(40)), said(3, 'mia', 'Hm.')],
    },
    [3, 5, 7],
  ],
  ["a stranger's limit", { comments: [said(1, 'eve', setting(99))] }, [3, 5, 9, 15, 25]],
])('the searches proposed after %s', (_, { theses = [], ledger = [], comments = [] }, limits) => {
  const view = { state: { theses }, ledger, trail: { comments }, program: { maintainer: 'mia' } };
  expect(searchProposals(view).map(({ body }) => callLimitIn(body))).toEqual(limits);
});
