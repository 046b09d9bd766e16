import { expect, it } from 'vitest';
import { loadDomain } from '../../../src/domain/load.ts';
import { sampleOf } from '../../../src/measure/sample.ts';
import { labelsOf } from '../../../src/measure/teaching.ts';
import { domainOver, sinceTest, teachingOf } from '../../../src/serve/learning/rows.ts';
import { site } from './fixture.ts';

const request = (text, key, output = key) => ({ fields: { text }, key, output });

it('lets feedback outrank the teacher in training, and makes lessons only of rows that score nothing', async () => {
  const domain = domainOver(await loadDomain(site().domain), [request('scored', 'account')]);
  const { rows } = await sampleOf(domain, 0);
  const unscored = [
    request('hard', 'account'),
    request('corrected', 'account'),
    request('keyless', undefined),
  ];
  const feedback = ['scored', 'corrected'].map((text) => request(text, 'billing', 'account'));
  const { training, picked, lessons } = teachingOf(domain, rows, unscored, feedback);

  expect(training.map(({ task }) => task.fields.text)).toEqual(['hard']);
  expect([...rows, ...picked].map((row) => [row.task.fields.text, labelsOf(domain, row)])).toEqual([
    ['scored', ['billing']],
    ['corrected', ['billing']],
  ]);
  expect(domain.teacher.loggedReply(rows[0].instance)).toBe('account');
  expect(lessons).toMatchObject([
    { zone: 'golden', input: { text: 'corrected' }, answer: 'billing' },
    { zone: 'warning', text: expect.stringContaining('"account" was rejected') },
  ]);
});

it('leaves the requests from before the last test out of the scoring, unless that test has gone', () => {
  const requests = [undefined, 1, undefined, 2, 2, undefined].map((test, id) => ({ id, test }));
  const ids = (number) => sinceTest(requests, number).map(({ id }) => id);
  expect([ids(2), ids(1), ids(0), ids(3)]).toEqual([
    [3, 4, 5],
    [1, 2, 3, 4, 5],
    [0, 1, 2, 3, 4, 5],
    [0, 1, 2, 3, 4, 5],
  ]);
});
