import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { readCertificate, writeCertificate } from '../../../src/certify/certificate.ts';
import { StoppedError } from '../../../src/core/errors.ts';
import { fingerprint } from '../../../src/core/json.ts';
import { scriptedModel } from '../../../src/model/scripted.ts';
import { protocolFrom } from '../../../src/operations/inputs.ts';
import { prune } from '../../../src/store/prune.ts';
import { allWatched, keptRequests, memoryIn } from '../../../src/store/served.ts';
import { openStore } from '../../../src/store/store.ts';
import { loadStudent } from '../../../src/student/stored.ts';
import { embeddingServer } from '../../support/embedding-server.ts';
import {
  domainText,
  inProcess,
  isCertified,
  LABELS,
  LEARN,
  open,
  site,
  TEACHER,
  topicOf,
  YIELDING_MS,
} from './fixture.ts';

function stored({ store }) {
  const database = openStore(store);
  onTestFinished(() => database.close());
  return {
    database,
    state: () => allWatched(database)[0],
    requests: (kind) => keptRequests(database, 'tickets', kind),
  };
}

const versionsOf = ({ store }) =>
  readdirSync(join(store, 'versions/tickets')).map((name) => join(store, 'versions/tickets', name));
const shifted = (text) => LABELS[(LABELS.indexOf(topicOf(text)) + 1) % LABELS.length];

it('learns from the answers that it pays for anyway, certifies on later ones, and keeps that over a restart', async () => {
  const place = site();
  const server = await open(place, LEARN);
  expect(await server.status()).toMatchObject({ state: 'learning', version: null });
  const sent = await server.until(isCertified);
  expect(place.teacher.requests).toHaveLength(sent);

  const [folder] = versionsOf(place);
  const certificate = readCertificate(join(folder, 'certificate.json'));
  expect(certificate).toMatchObject({
    certified: true,
    target: 0.8,
    confidence: 0.99,
    population: 'traffic',
    agreesWith: TEACHER,
  });
  const taught = new Set(protocolFrom(join(folder, 'protocol.bt')).student.sources);
  const tested = stored(place)
    .requests('random')
    .filter(({ test }) => test === 1);
  expect([taught.size, tested.length]).toEqual([200, certificate.n]);
  expect(tested.filter(({ fields }) => taught.has(fingerprint(fields)))).toEqual([]);

  await server.close();
  const again = await open(place, LEARN);
  expect(await again.status()).toMatchObject({ state: 'certified', version: 1 });
  await again.send(100);
  const { answeredLocally, audits } = await again.status();
  expect(answeredLocally).toBeGreaterThan(60);
  expect(place.teacher.requests.length - sent).toBeLessThanOrEqual(100 - answeredLocally + audits);

  const pinned = await open({ ...place, store: undefined }, { protocols: [join(folder, 'protocol.bt')] });
  expect([(await pinned.status()).state, pinned.warnings]).toEqual(['certified', []]);
});

it('goes to the teacher on an alarm, learns the new answers, and can go back to a version', async () => {
  const place = site();
  const server = await open(place, { ...LEARN, audit: 0.5 });
  await server.until(isCertified);
  place.world.answer = shifted;
  expect(await server.until(({ state }) => state === 'alarm')).toBeLessThan(100);
  expect(server.warnings.join()).toMatch(
    /no longer true that version 1 gives the same answer as openai:teacher/,
  );
  expect((await server.send(10)).map(({ espalier }) => espalier.cost.calls)).toEqual(Array(10).fill(1));

  await server.until(isCertified);
  expect((await server.ask('About my invoice 7')).choices[0].message.content).toBe('shipping');
  await server.close();

  const protocols = [join(versionsOf(place)[0], 'protocol.bt')];
  const back = await open(place, { ...LEARN, audit: 0.5, protocols });
  expect(await back.status()).toMatchObject({ state: 'certified', version: 1 });
  expect((await back.ask('About my invoice 7')).choices[0].message.content).toBe('billing');
  await back.until(({ version }) => version > 1);
  await back.close();

  const laxer = await open(place, { ...LEARN, target: 0.75, protocols });
  expect((await laxer.status()).version).toBeGreaterThan(1);
});

it('drops a test when it is restarted without a model that the test may need', async () => {
  const place = site();
  const model = scriptedModel((_, { instance }) => topicOf(instance.fields.text), {
    name: 'openai:cheap',
    price: { input: 1, output: 4 },
  });
  const server = await open(place, { ...LEARN, model });
  await server.send(200);
  await server.close();
  const { state } = stored(place);
  expect(state().progress.test).toMatchObject({ number: 1 });
  await (await open(place, LEARN)).settled();
  expect(state().progress.test).toMatchObject({ number: 2 });
});

it('promotes nothing that later traffic refutes, and spends the risk of that test', async () => {
  const place = site();
  const server = await open(place, LEARN);
  await server.send(200);
  place.world.answer = shifted;
  await server.send(100);
  expect(await server.status()).toMatchObject({ state: 'learning', answeredLocally: 0 });
  expect(server.notes.at(-1)).toMatch(/Test 1 (gave no new version|passed nothing cheaper)/);
  expect(stored(place).state()).toMatchObject({ versions: [], progress: { tests: 1, test: null } });
});

it('tests ever lower thresholds, with no gaps from the search rows, and then the student alone', async () => {
  const place = site();
  await (await open(place, LEARN)).send(200);
  const { rungs } = JSON.parse(await memoryIn(stored(place).database, 'tickets').get('ladder'));
  const thresholds = rungs.map((rung) =>
    Number(/confidence < ([\d.]+)/.exec(JSON.stringify(rung))?.[1] ?? 0),
  );
  expect(thresholds).toEqual([...new Set(thresholds)].sort((a, b) => b - a));
  expect([thresholds.length > 24, thresholds.at(-1)]).toEqual([true, 0]);
});

it('says when it is the teacher that failed a test', async () => {
  const place = site();
  const server = await open(place, LEARN);
  await server.send(200);
  let asked = 0;
  place.world.answer = (text) => (asked++ % 2 ? topicOf(text) : 'I cannot tell.');
  await server.send(100);
  expect(server.notes.at(-1)).toMatch(/Test 1 gave no new version.*no usable answer to 50,/);
});

it('says why it cannot learn answers that are free text', async () => {
  const place = site({ 'domain.yaml': domainText().replace(/.*one_of.*\n/, '') });
  place.world.answer = (text) => `Thank you for ${text}`;
  const server = await open(place, LEARN);
  await server.send(200);
  expect(server.notes.at(-1)).toMatch(/no closed set.*--model/);
});

it('lets handed-over requests teach, but never score', async () => {
  const place = site();
  const results = [];
  const train = async (...job) => results[results.push(await inProcess(...job)) - 1];
  const server = await open(place, { ...LEARN, train });
  await server.until(isCertified);
  const local = stored(place).state().versions[0].localShare;
  await server.until(() => results.length === 3, 4000);
  // Half of all keys are now of tickets that no student can sort. Scored on those, the cost would seem far higher.
  expect(stored(place).requests('picked').length).toBeGreaterThan(200);
  expect(results[2].learnedFrom).toBeGreaterThan(600);
  expect(results[2].cost).toBeLessThan(1 - local + 0.1);
});

it('drops a test across which the service changed its model', async () => {
  const place = site();
  const server = await open(place, LEARN);
  await server.send(220);
  place.world.servedBy = 'teacher-2026';
  await server.until(isCertified);
  expect(stored(place).state().progress.tests).toBe(2);
});

it('trains on feedback, which no test reads', async () => {
  const place = site();
  const server = await open(place, LEARN);
  const ids = [];
  for (let number = 0; number < 15; number++)
    ids.push((await server.ask(`Send a voucher coupon ${3 * number + 2}`)).id);
  for (const id of ids)
    expect(await (await server.post('feedback', { id, answer: 'Billing' })).json()).toEqual({
      id,
      object: 'feedback',
    });
  await server.until(isCertified);
  const { requests, state } = stored(place);
  expect(requests('feedback').map(({ test }) => test)).toEqual(ids.map(() => undefined));
  expect(state().versions[0].n).toBe(requests('random').filter(({ test }) => test === 1).length);
  const { classifier } = protocolFrom(join(versionsOf(place)[0], 'protocol.bt')).student;
  const { labels } = loadStudent(classifier, 'student').predict({
    fields: { text: 'Send a voucher coupon 302' },
  });
  expect([topicOf('Send a voucher coupon 302'), labels]).toEqual(['account', ['billing']]);
});

it('refuses feedback that it cannot use, and says why', async () => {
  const server = await open(site(), { ...LEARN, apiKey: 'secret' });
  const { id } = await server.ask('About my invoice 1');
  const errorFor = async (body) => (await (await server.post('feedback', body)).json()).error;
  expect(await errorFor({ answer: 'billing' })).toMatchObject({ code: 'invalid_request', param: 'id' });
  expect(await errorFor({ id })).toMatchObject({ code: 'invalid_request', param: 'answer' });
  expect((await errorFor({ id, answer: 'weather' })).message).toMatch(/cannot be a right answer.*billing/);
  expect(await errorFor({ id: 'chatcmpl-0', answer: 'billing' })).toMatchObject({ code: 'reply_not_found' });
  expect((await fetch(`${server.url}/feedback`, { method: 'POST', body: '{}' })).status).toBe(401);
});

it('keeps no more requests than its bounds allow, and none after a prune', async () => {
  const place = site();
  const server = await open(place, { ...LEARN, maxRows: 200, maxDays: 1 });
  await server.send(230);
  const { requests, database } = stored(place);
  expect(requests('random')).toHaveLength(200);
  expect(database.get('SELECT (SELECT count(*) FROM traces) + (SELECT count(*) FROM draws)')).toEqual([0]);

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 25 * 3_600_000 });
  onTestFinished(() => void vi.useRealTimers());
  await server.send(10);
  expect(requests('random')).toHaveLength(10);
  expect(prune(database, Date.now() + 1).traces).toBe(10);
});

it('starts again when the domain changes', async () => {
  const place = site();
  const server = await open(place, LEARN);
  await server.until(isCertified);
  await server.close();
  writeFileSync(place.domain, domainText(undefined, 'File'));
  const again = await open(place, LEARN);
  expect(again.warnings).toEqual([expect.stringContaining('The domain has changed')]);
  expect(await again.until(isCertified)).toBeGreaterThanOrEqual(300);
  expect((await again.status()).version).toBe(2);
  await again.close();

  const stricter = await open(place, { ...LEARN, target: 0.9 });
  expect(stricter.warnings).toEqual([expect.stringContaining('Version 2 is not certified at 90%')]);
});

it('certifies nothing for a domain file that was edited while it ran', async () => {
  const place = site();
  const server = await open(place, LEARN);
  await server.send(200);
  writeFileSync(place.domain, domainText(undefined, 'File'));
  await server.send(100);
  expect(await server.status()).toMatchObject({ state: 'learning', version: null });
  expect(server.notes.at(-1)).toContain('The domain file has changed');
});

it('keeps a protocol that is certified again as a new version, with its new certificate', async () => {
  const place = site();
  const server = await open(place, LEARN);
  await server.until(isCertified);
  await server.close();
  const [first] = versionsOf(place);
  const copy = join(place.folder, 'copy');
  cpSync(first, copy, { recursive: true });
  const renewed = { ...readCertificate(join(first, 'certificate.json')), looks: 2 };
  writeCertificate(join(copy, 'certificate.json'), renewed);
  await open(place, { ...LEARN, protocols: [join(copy, 'protocol.bt')] });
  const looks = versionsOf(place).map((folder) => readCertificate(join(folder, 'certificate.json')).looks);
  expect(looks).toEqual([1, 2]);
});

it('takes feedback on a reply whose audit has failed, or still waits for the teacher', async () => {
  const place = site();
  const server = await open(place, { ...LEARN, audit: 1 });
  await server.until(isCertified);
  const statusFor = async ({ id }) => (await server.post('feedback', { id, answer: 'account' })).status;
  place.world.answer = () => Promise.reject(new StoppedError('quota', 'It is out of credit.'));
  const unaudited = await server.ask('About my invoice 1');
  await server.settled();
  place.world.answer = () => new Promise(() => {});
  const waiting = await server.ask('About my invoice 1');
  expect(await Promise.all([unaudited, waiting, { id: 'chatcmpl-0' }].map(statusFor))).toEqual([
    200, 200, 404,
  ]);
});

it(
  'pays for a cheaper model and a hosted embedder through the server, from a process of its own',
  async () => {
    const { batches } = await embeddingServer();
    const place = site();
    const price = { input: 1, output: 4 };
    const cheap = scriptedModel((_, { instance }) => topicOf(instance.fields.text), {
      name: 'openai:cheap',
      price,
    });
    // With an unpriced embedder the search would count tokens, in which the two models tie.
    const embedder = 'openai:text-embedding-3-small';
    const server = await open(place, { ...LEARN, model: cheap, embedder, train: undefined });
    await server.until(isCertified);
    const taught = place.teacher.requests.length;
    await server.send(40);
    const { answeredLocally, audits } = await server.status();
    expect(place.teacher.requests.length - taught).toBe(audits);
    expect([answeredLocally > 0, cheap.requests.length > 0]).toEqual([true, true]);
    const spent = await server.close();
    expect(spent.calls).toBe(place.teacher.requests.length + cheap.requests.length);
    expect(batches.flat().length).toBeGreaterThanOrEqual(200);
    // The models' calls cost whole millionths of a dollar, and the embedder's words a fiftieth of one each.
    const words = batches.flat().join(' ').split(' ').length;
    expect(Math.round(spent.usd * 50e6) % 50).toBe(words % 50);
  },
  YIELDING_MS,
);

it.each([
  [{}, /no protocol was given.*--learn/],
  [{ learn: true }, /--learn: it needs a target/],
  [{ ...LEARN, store: undefined }, /Add --store DIR/],
  [{ ...LEARN, target: 95 }, /write 0.95/],
  [{ ...LEARN, maxRows: 50 }, /needs 200 rows/],
  [{ target: 0.9 }, /--target: it has no effect without --learn/],
])('refuses %j', (options, message) => expect(open(site(), options)).rejects.toThrow(message));

it('refuses to learn without a teacher', () =>
  expect(
    open(site({ 'domain.yaml': domainText('{ type: equals, fieldRef: topic }') }), LEARN),
  ).rejects.toThrow(/--learn needs a teacher.*type: agrees/));
