import { describe, expect, it } from 'vitest';
import { describeCertificate } from '../../src/certify/certificate.ts';
import { seededRandom, shuffled } from '../../src/core/random.ts';
import { certify, evaluate, grow, InputError, parseProtocol } from '../../src/entry/index.ts';
import { splitDomain } from '../../src/measure/split.ts';
import {
  answering,
  DEPOTS,
  depotOf,
  domainOf,
  numberIn,
  parcels,
  protocolOf,
  watched,
  wrongDepotOf,
} from '../support/parcels.ts';

const sampled = (rows, settings) => domainOf(rows, { dataset: { rows, ...settings } });
const idsOf = (rows) => rows.map(({ task }) => task.id).sort();
const sentenceOf = ({ certificate }) => describeCertificate(certificate)[0];
const asked = { protocol: protocolOf(), target: 0.9, store: false };
const withExamplesOf = (rows) => ({
  ...protocolOf('action ask', 'examples 3 nearest'),
  examples: rows.map(({ text, depot }) => ({ input: { text }, answer: depot })),
});

describe('a log in which eight stock messages are 30% of the requests', () => {
  const isStock = (text) => numberIn(text) >= 9000;
  const logOf = (first) => {
    const stock = Array.from({ length: 120 }, (_, index) => parcels(1, 9000 + (index % 8))[0]);
    return [...parcels(280, first), ...stock].map((row, index) => ({ ...row, id: first + index }));
  };
  const log = logOf(0);
  const traffic = sampled(log, { repeats: 'traffic' });
  const failsOnStock = () => answering((text) => (isStock(text) ? wrongDepotOf(text) : depotOf(text)));

  it('is certified only for distinct inputs, with a warning, unless it is called traffic', async () => {
    const distinct = await certify({ ...asked, domain: domainOf(log), model: failsOnStock() });
    expect(distinct.certificate).toMatchObject({ certified: true, population: 'distinct' });
    expect(sentenceOf(distinct)).toContain('at least 90% of distinct inputs');
    expect(distinct.warnings.join()).toMatch(/112 rows left out.*up to 28 points.*`repeats: traffic`/);

    const result = await certify({ ...asked, domain: traffic, model: failsOnStock() });
    expect(result).toMatchObject({
      status: 'not_certified',
      certificate: { population: 'traffic' },
      warnings: [],
    });
    expect(sentenceOf(result)).not.toContain('distinct');
    expect(traffic.hash).toBe(domainOf(log).hash);
  });

  it('needs no such warning if every input is repeated alike', async () => {
    const domain = domainOf([...parcels(80), ...parcels(80)]);
    const { warnings } = await certify({ ...asked, domain, model: answering() });
    expect(warnings).toEqual(['80 rows left out for repeating an earlier input.']);
  });

  it('weighs accuracy and cost by request, and gives each repeat its own draw', async () => {
    const model = answering((text) => ({
      text: isStock(text) ? wrongDepotOf(text) : depotOf(text),
      usage: { inputTokens: isStock(text) ? 109 : 9, outputTokens: 1 },
    }));
    expect(
      await evaluate({ protocol: protocolOf(), domain: traffic, model, split: 'all', store: false }),
    ).toMatchObject({
      n: 400,
      accuracy: 0.7,
      perTask: { tokens: 40 },
      spent: { calls: 400 },
    });
  });

  it('keeps each request on its side, in any order and as the log grows', async () => {
    const sealedOf = async (rows) =>
      idsOf((await splitDomain(sampled(rows, { repeats: 'traffic' }), {})).sealed);
    const sealed = await sealedOf(log);
    expect(await sealedOf(shuffled(seededRandom(1), log))).toEqual(sealed);
    expect((await sealedOf([...log, ...logOf(1000)])).filter((id) => id < 1000)).toEqual(sealed);
  });

  it('scores the sealed repeats of an example, but not the request that the example came from', async () => {
    const { sealed, search, training } = await splitDomain(traffic, {});
    const protocol = withExamplesOf(training.map(({ instance }) => instance));
    const options = { protocol, domain: traffic, model: answering(), store: false };
    const taught = new Set(training.map(({ instance }) => instance.text));
    expect(sealed.filter(({ instance }) => taught.has(instance.text)).length).toBeGreaterThan(30);
    expect((await evaluate({ ...options, split: 'sealed' })).n).toBe(sealed.length);
    expect((await evaluate(options)).n).toBe(search.length - taught.size);
    expect((await evaluate({ ...options, split: 'all' })).n).toBe(400 - taught.size);
    const later = sampled(logOf(1000), { repeats: 'traffic' });
    expect((await evaluate({ ...options, domain: later, split: 'all' })).n).toBe(400);
  });

  it('keeps conflicting labels as noise, if it is called traffic', async () => {
    const noisy = log.map((row, index) => (index >= 392 ? { ...row, depot: wrongDepotOf(row.text) } : row));
    const options = { protocol: protocolOf(), model: answering(), split: 'all', store: false };
    await expect(evaluate({ ...options, domain: domainOf(noisy) })).rejects.toThrow(
      /same input.*`repeats: traffic`/s,
    );
    expect(await evaluate({ ...options, domain: sampled(noisy, { repeats: 'traffic' }) })).toMatchObject({
      n: 400,
      correct: 392,
      warnings: [expect.stringMatching(/conflicting labels \(8 inputs, on 120 rows\).*noise/)],
    });
  });
});

describe('groups', () => {
  const customerOf = (text) => Math.floor(numberIn(text) / 20);
  const rowsOf = (customers) =>
    parcels(20 * customers).map((row) => ({ ...row, customer: `c${customerOf(row.text)}` }));
  const customersOf = (rows) => new Set(rows.map(({ instance }) => customerOf(instance.text)));
  const domain = sampled(rowsOf(90), { group: 'customer' });

  it.each([undefined, 70, 500])(
    'stay on one side, and each sealed one is one trial (instances: %s)',
    async (instances) => {
      const { sealed, search, training } = await splitDomain(domain, { instances });
      const scoring = search.filter((row) => !training.includes(row));
      const sides = [sealed, scoring, training].map(customersOf);
      expect(new Set(sides.flatMap((side) => [...side])).size).toBe(
        sides.reduce((sum, { size }) => sum + size, 0),
      );
      expect(sides.every(({ size }) => size > 5)).toBe(true);
      expect(sealed.length).toBe(sides[0].size);
    },
  );

  it('are one however their names are spelt', async () => {
    const rows = rowsOf(90).map((row, index) =>
      index % 2 ? { ...row, customer: ` ${row.customer.toUpperCase()}` } : row,
    );
    const { sealed } = await splitDomain(sampled(rows, { group: 'customer' }), {});
    expect(idsOf(sealed)).toEqual(idsOf((await splitDomain(domain, {})).sealed));
  });

  it('are refused before any call if there are ten, however many rows they have', async () => {
    const model = answering();
    const few = sampled(rowsOf(10), { group: 'customer' });
    await expect(certify({ ...asked, domain: few, model })).rejects.toThrow(
      /29 sealed groups.*58 groups in all/,
    );
    expect(model.requests).toEqual([]);
  });

  it('never give examples to a prompt about their own rows', async () => {
    const model = watched({ accuracy: (_, { messages }) => (messages.length > 1 ? 1 : 0.4) });
    const result = await grow({
      domain,
      models: [model],
      target: 0.7,
      maxCallsPerTask: 1,
      student: false,
      store: false,
    });
    expect(result.certificate).toMatchObject({ certified: true, population: 'groups' });
    expect(sentenceOf(result)).toMatch(/from new groups.*sealed groups/);
    const teachers = new Set(parseProtocol(result.text).examples.map(({ input }) => customerOf(input.text)));
    const shown = model.calls.flatMap(({ request }) => request.messages.slice(0, -1));
    for (const { content } of shown) if (numberIn(content) >= 0) teachers.add(customerOf(content));
    expect(teachers.size).toBeGreaterThan(0);
    expect(model.calls.filter(({ text }) => teachers.has(customerOf(text)))).toEqual([]);
  });

  it('do not score a protocol that carries one of their rows', async () => {
    const { sealed } = await splitDomain(domain, {});
    const [{ instance }] = sealed;
    const sibling = rowsOf(90).find((row) => row.customer === instance.customer && row.id !== instance.id);
    const options = {
      ...asked,
      target: 0.5,
      protocol: withExamplesOf([sibling]),
      domain,
      model: answering(),
    };
    expect((await certify(options)).certificate.n).toBe(sealed.length - 1);
  });

  it('each count once in a bound on all rows', async () => {
    const options = { protocol: protocolOf(), domain, model: answering(), split: 'all', store: false };
    expect((await evaluate(options)).n).toBe(90);
  });

  it('must be named by a column, on every row', async () => {
    await expect(splitDomain(sampled(rowsOf(2), { group: 'custmer' }), {})).rejects.toThrow(
      /`custmer`.*customer/,
    );
    const rows = rowsOf(2).with(3, { ...parcels(1, 3)[0], customer: ' ' });
    await expect(splitDomain(sampled(rows, { group: 'customer' }), {})).rejects.toThrow(
      'rows[3]: `customer` is empty',
    );
  });
});

describe('times', () => {
  const dayOf = (index) => new Date(Date.UTC(2024, 0, 1 + index));
  const dated = (spell, count = 200) =>
    parcels(count).map((row, index) => ({ ...row, at: spell(dayOf(index)) }));
  const iso = (day) => day.toISOString();
  const sealedOf = async (rows, settings = {}) => {
    const { sealed } = await splitDomain(sampled(rows.toReversed(), { time: 'at', ...settings }), {});
    return sealed.map(({ instance }) => numberIn(instance.text)).sort((a, b) => a - b);
  };
  const newest = Array.from({ length: 100 }, (_, index) => 100 + index);
  const local = (locale, options) => (day) => day.toLocaleString(locale, { timeZone: 'UTC', ...options });

  it('show that a model fails on the newest rows', async () => {
    const model = () =>
      answering((text) => (numberIn(text) >= 400 && numberIn(text) % 4 === 0 ? 'none' : depotOf(text)));
    const options = { ...asked, target: 0.85, sealed: 0.2 };
    const rows = dated(iso, 500);
    expect((await certify({ ...options, domain: domainOf(rows), model: model() })).status).toBe('certified');
    const result = await certify({ ...options, domain: sampled(rows, { time: 'at' }), model: model() });
    expect(result.certificate).toMatchObject({ certified: false, population: 'newest', n: 100, correct: 75 });
    expect(sentenceOf(result)).toContain('newest');
  });

  it.each([
    ['ISO 8601', iso],
    ['a zone', (day) => iso(day).replace('.000Z', '+05:30')],
    ['seconds', (day) => day / 1000],
    ['a count as text', (day) => `${(day - dayOf(0)) / 1000}`],
    ['an email header', (day) => day.toUTCString()],
    ['American', local('en-US')],
    ['British', local('en-GB')],
    ['German', local('de-DE')],
    ['two-digit years', local('en-US', { dateStyle: 'short' })],
    ['words', local('en-US', { dateStyle: 'long' })],
  ])('are read as %s', async (_, spell) => {
    expect(await sealedOf(dated(spell))).toEqual(newest);
  });

  it('keep a day, and a group, on one side', async () => {
    const byMonth = dated((day) => iso(day).slice(0, 7));
    expect((await sealedOf(byMonth))[0]).toBe(31 + 29 + 31);
    const rows = dated(iso).map((row, index) => ({ ...row, customer: index % 50 }));
    const customers = (await sealedOf(rows, { group: 'customer' })).map((number) => number % 50);
    expect(customers.sort((a, b) => a - b)).toEqual(Array.from({ length: 25 }, (_, index) => 25 + index));
  });

  it.each([
    [dated(local('en-US'), 12), /could have the day or the month first/],
    [
      dated(iso).with(7, { ...parcels(1, 7)[0], at: 'soon' }),
      /rows\[192\]: `at` is "soon", which is no time/,
    ],
    [dated(iso).with(7, { ...parcels(1, 7)[0], at: 45000 }), /rows\[192\].*mixes dates and numbers/],
    [dated(() => '2024-01-01'), /same time/],
  ])('are refused where they give no order (%#)', async (rows, message) => {
    await expect(sealedOf(rows)).rejects.toThrow(InputError);
    await expect(sealedOf(rows)).rejects.toThrow(message);
  });
});

it('warns when many sealed rows have a near-twin, until their families are groups', async () => {
  const random = seededRandom('phrasings');
  const word = () =>
    Math.floor(random() * 26 ** 4)
      .toString(26)
      .replace(/\d/g, (digit) => 'qrstuvwxyz'[digit]);
  const rowsIn = (families) => {
    const phrasings = Array.from({ length: families }, () => Array.from({ length: 8 }, word).join(' '));
    return parcels(300).map((row, index) => {
      const family = index % families;
      return { ...row, family, text: `Dear team, ${phrasings[family]} ${word()} ${row.text}` };
    });
  };
  const warningsOn = async (domain) =>
    (await certify({ ...asked, target: 0.7, domain, model: answering() })).warnings;
  expect(await warningsOn(domainOf(rowsIn(30)))).toEqual([expect.stringMatching(/near-twin.*`group`/)]);
  expect(await warningsOn(sampled(rowsIn(30), { group: 'family' }))).toEqual([]);
  expect(await warningsOn(domainOf(rowsIn(300)))).toEqual([]);
});

describe('a student, where each customer has a depot that only their name tells', () => {
  const nameOf = (customer) => Math.floor(seededRandom('name', customer)() * 36 ** 8).toString(36);
  const rows = Array.from({ length: 800 }, (_, index) => {
    const customer = index % 80;
    return { id: index, customer, text: `${nameOf(customer)} sends ${index}`, depot: DEPOTS[customer % 3] };
  });
  const depots = new Map(rows.map(({ text, depot }) => [text, depot]));
  const grown = (rows, settings) => {
    const models = [{ ...answering((text) => depots.get(text)), ignoresPrompt: true }];
    return grow({ domain: sampled(rows, settings), models, target: 0.8, maxCallsPerTask: 1, store: false });
  };

  it('answers for known customers, and is not believed about new ones', async () => {
    expect((await grown(rows, {})).perTask.calls).toBeLessThan(0.3);
    const result = await grown(rows, { group: 'customer' });
    expect(result.status).toBe('certified');
    expect(result.perTask.calls).toBeGreaterThan(0.8);
  });

  it('is tested on every sealed request, though all repeat what it learned', async () => {
    const log = rows.map((row) => ({ ...rows[row.customer], id: row.id }));
    const result = await grown(log, { repeats: 'traffic' });
    expect([result.status, result.perTask.calls < 0.3]).toEqual(['certified', true]);
    const domain = sampled(log, { repeats: 'traffic' });
    const options = { protocol: parseProtocol(result.text), domain, split: 'sealed', store: false };
    const { sealed } = await splitDomain(domain, {});
    expect((await evaluate({ ...options, model: answering((text) => depots.get(text)) })).n).toBe(
      sealed.length,
    );
  });
});
