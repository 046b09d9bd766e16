import { describe, expect, it } from 'vitest';
import { describeCertificate } from '../../src/certify/certificate.ts';
import { certify, evaluate, grow, InputError, ProviderError, resolveModel } from '../../src/entry/index.ts';
import { splitDomain } from '../../src/measure/split.ts';
import {
  answering,
  depotOf,
  domainOf,
  numberIn,
  parcels,
  promptOf,
  protocolOf,
  service,
  tempStore,
  watched,
  wrongDepotOf,
} from '../support/parcels.ts';

const domain = domainOf(parcels(120));
const textsOf = (rows) => rows.map(({ instance }) => instance.text);
const sealed = textsOf((await splitDomain(domain, {})).sealed);
const holdsSealed = (text) => sealed.some((marker) => text.includes(marker));

describe('the split', () => {
  it('ignores row order, ids and labels', async () => {
    const rows = parcels(120).map(({ text }, index) => ({ id: index, text, depot: 'west' }));
    expect(textsOf((await splitDomain(domainOf(rows.reverse()), {})).sealed)).toEqual(sealed);
    expect(sealed.length).toBeGreaterThan(45);
    expect(sealed.length).toBeLessThan(75);
  });

  it('ignores the seed', async () => {
    const model = watched({ accuracy: 1 });
    await evaluate({ protocol: protocolOf(), domain, model, split: 'sealed', seed: 9, store: false });
    expect(model.calls.map(({ text }) => text).sort()).toEqual(sealed.toSorted());
  });

  it('keeps each row on its side when rows are added', async () => {
    const more = await splitDomain(domainOf(parcels(300)), {});
    expect(textsOf(more.sealed).filter((text) => numberIn(text) < 120)).toEqual(sealed);
  });

  it('counts equal inputs once, and keeps the same one in any order', async () => {
    const rows = ['a', 'b'].flatMap((note) => parcels(120).map((row) => ({ ...row, note })));
    const [forwards, backwards] = await Promise.all(
      [rows, rows.toReversed()].map((each) => splitDomain(domainOf(each), {})),
    );
    expect(forwards).toEqual(backwards);
    expect([forwards.duplicates, textsOf(forwards.sealed)]).toEqual([120, sealed]);
  });
});

describe('sealed rows', () => {
  const helpedByExamples = () =>
    watched({ accuracy: (_, { messages }) => (messages.length > 1 ? 0.97 : 0.4) });

  it('reach no prompt until the search is over, and are never examples', async () => {
    const model = helpedByExamples();
    const options = { domain, target: 0.7, store: tempStore(), concurrency: 1 };
    const searched = helpedByExamples();
    await grow({ ...options, models: [searched], certify: false });
    expect(searched.calls.filter(({ request }) => holdsSealed(promptOf(request)))).toEqual([]);

    const result = await grow({ ...options, models: [model] });
    expect(result).toMatchObject({ status: 'certified', text: expect.stringContaining('EXAMPLES') });
    expect(holdsSealed(result.text)).toBe(false);
    // The search is replayed in full, so it did not depend on the sealed rows.
    expect(model.calls.every(({ text }) => sealed.includes(text))).toBe(true);
    for (const { request, text } of model.calls)
      expect(holdsSealed(promptOf(request).replaceAll(text, ''))).toBe(false);
  });

  it('stay shut, and use up no look, when the target is out of reach', async () => {
    const model = watched({ accuracy: ({ text }) => numberIn(text) % 2 });
    const store = tempStore();
    const result = await grow({ domain, models: [model], target: 0.92, store });
    expect(result).toMatchObject({ status: 'not_certified', certificate: null });
    expect(model.calls.filter(({ request }) => holdsSealed(promptOf(request)))).toEqual([]);
    const later = await certify({ protocol: protocolOf(), domain, model, target: 0.2, store });
    expect(later.certificate.looks).toBe(1);
  });

  it('are not opened by eval unless asked, and never shown as failures', async () => {
    const options = { protocol: protocolOf(), domain, store: false };
    const model = answering((text) => `not ${text}`);
    await evaluate({ ...options, model });
    expect(model.requests.some((request) => holdsSealed(promptOf(request)))).toBe(false);
    expect((await evaluate({ ...options, model, split: 'sealed' })).failures).toEqual([]);
  });

  it.each(['sealed', 'all'])(
    'stop eval and certify at a fault with --split %s, and resume',
    async (split) => {
      let isBroken = true;
      const model = answering((text) => {
        if (isBroken && text === sealed[3])
          throw new ProviderError('refused', { retryable: false, status: 400 });
        return depotOf(text);
      });
      const options = { protocol: protocolOf(), domain, model, split, target: 0.5, store: tempStore() };
      const stop = { reason: 'outage', message: expect.stringMatching(/sealed row \(id p\d+\): refused/) };
      await expect(evaluate(options)).rejects.toMatchObject(stop);
      await expect(certify(options)).rejects.toMatchObject(stop);
      isBroken = false;
      const n = split === 'all' ? 120 : sealed.length;
      expect((await certify(options)).certificate).toMatchObject({ n, correct: n, looks: 1 });
    },
  );

  it('give no figure to a rival that meets a fault, and still certify', async () => {
    const flaky = answering(
      (text) => {
        if (text === sealed[3]) throw new ProviderError('refused', { retryable: false, status: 400 });
        return wrongDepotOf(text);
      },
      { name: 'flaky' },
    );
    const result = await grow({ domain, models: [answering(), flaky], target: 0.7, store: false });
    expect(result.status).toBe('certified');
    expect(result.comparison.map(({ name }) => name)).toEqual(['the grown protocol', 'one call to scripted']);
    expect(result.warnings.join()).toMatch(/leaves out one call to flaky.*refused/);
  });
});

it('keeps apart the draws and the looks of one model name at two servers', async () => {
  const mock = await service((body) => depotOf(promptOf(body)));
  const real = await service((body) => wrongDepotOf(promptOf(body)));
  const env = {
    ...real.server.env,
    OPENAI_BASE_URL: real.server.env.OPENAI_BASE_URL.replace('/v1', '/real/v1'),
  };
  const options = { protocol: protocolOf(), domain, target: 0.5, store: tempStore() };
  const tested = async (model) => (await certify({ ...options, model: await model })).certificate;
  expect(await tested(mock.open())).toMatchObject({ certified: true, looks: 1 });
  expect(await tested(resolveModel('openai:m', { env }))).toMatchObject({ correct: 0, looks: 2 });
});

describe('looks', () => {
  const setUp = () => ({
    protocol: protocolOf(),
    domain,
    model: answering(),
    target: 0.8,
    store: tempStore(),
  });
  const looksOf = async (options) => {
    const { looks, confidence } = (await certify(options)).certificate;
    return [looks, confidence];
  };

  it('are not used by an identical rerun, in any row order or concurrency', async () => {
    const options = setUp();
    expect(await looksOf(options)).toEqual([1, 0.95]);
    expect(await looksOf({ ...options, domain: domainOf(parcels(120).reverse()), concurrency: 1 })).toEqual([
      1, 0.95,
    ]);
  });

  it('double the risk at most, until the rows are fresh', async () => {
    const options = setUp();
    await certify(options);
    const { certificate } = await certify({
      ...options,
      protocol: protocolOf('action ask', 'temperature 0'),
    });
    expect(certificate).toMatchObject({ looks: 2, confidence: 0.9 });
    expect(describeCertificate(certificate).join(' ')).toMatch(/with 90% confidence.*look 2.*fresh rows/);
    expect(await looksOf({ ...options, domain: domainOf(parcels(130)) })).toEqual([3, 0.9]);
    expect(await looksOf({ ...options, domain: domainOf(parcels(120, 1000)) })).toEqual([1, 0.95]);
  });

  it('include eval on sealed rows, at whatever confidence, and not on search rows', async () => {
    const options = setUp();
    await evaluate(options);
    await evaluate({ ...options, split: 'sealed', confidence: 0.9999 });
    expect(await looksOf(options)).toEqual([2, 0.9]);
  });

  it('are not used by a run that ends before any score', async () => {
    const options = setUp();
    const mistyped = answering(() => Promise.reject(new InputError('typo', 'no such model', 'Check it.')), {
      name: 'typo',
    });
    await expect(certify({ ...options, model: mistyped })).rejects.toThrow(InputError);
    expect(await looksOf(options)).toEqual([1, 0.95]);
  });

  it('certify nothing once no confidence is left', async () => {
    const options = { ...setUp(), confidence: 0.5 };
    await certify(options);
    expect(await certify({ ...options, target: 0.7 })).toMatchObject({
      status: 'not_certified',
      certificate: { confidence: 0 },
    });
  });

  it('come with a warning when a larger share seals rows that were read before', async () => {
    const options = setUp();
    await evaluate({ ...options, sealed: 0.2 });
    const { warnings } = await grow({ ...options, models: [options.model] });
    expect(warnings.join()).toMatch(/has read \d+ of these rows/);
  });
});
