import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { writeCertificate } from '../../src/certify/certificate.ts';
import { certify, ProviderError, run } from '../../src/entry/index.ts';
import { taskOf } from '../../src/measure/split.ts';
import { examplesFrom } from '../../src/operations/inputs.ts';
import { scratch } from '../support/cli.ts';
import {
  answering,
  collect,
  depotOf,
  domainOf,
  numberIn,
  parcels,
  promptOf,
  protocolOf,
  protocolText,
  tempStore,
} from '../support/parcels.ts';

const domain = domainOf(parcels(120));
const base = { protocol: protocolOf(), domain, store: false };

it('answers in input order, shows the model no other column, and pays once', async () => {
  const model = answering((text) => sleep(10 - numberIn(text), depotOf(text)));
  const input = parcels(10).map((row) => ({ ...row, depot: 'SECRET' }));
  const options = { ...base, model, input, store: tempStore() };
  const rows = await collect(run(options));
  expect(rows).toMatchObject(
    parcels(10).map(({ id, depot }, index) => ({
      index,
      id,
      outcome: 'answered',
      output: depot,
      usage: { calls: 1 },
    })),
  );
  expect(await collect(run(options))).toEqual(rows);
  expect(model.requests).toHaveLength(10);
  expect(JSON.stringify(model.requests)).not.toContain('SECRET');
});

it('spells a label as the domain does', async () => {
  const labelled = domainOf(parcels(1), {
    verifier: { rules: [{ type: 'one_of', values: ['north', 'South'] }] },
  });
  const rows = await collect(
    run({ ...base, domain: labelled, model: answering(() => '**south**.'), input: parcels(2) }),
  );
  expect(rows.map(({ output }) => output)).toEqual(['South', 'South']);
});

it('reads only a window ahead of its reader', async () => {
  let read = 0;
  function* input() {
    for (;;) yield parcels(1, read++)[0];
  }
  for await (const { index } of run({ ...base, model: answering(), input: input(), concurrency: 2 }))
    if (index === 100) break;
  expect(read).toBeLessThan(115);
});

it('gives a failed row its own outcome, and stops if every row fails', async () => {
  const model = answering((text) =>
    numberIn(text) === 0 ? Promise.reject(new ProviderError('no', { retryable: false })) : depotOf(text),
  );
  expect(await collect(run({ ...base, model, input: parcels(2) }))).toMatchObject([
    { outcome: 'provider_error', output: null },
    { outcome: 'answered' },
  ]);
  await expect(collect(run({ ...base, model, input: parcels(1) }))).rejects.toMatchObject({
    reason: 'outage',
  });
});

describe('what was certified', () => {
  async function certified(options = {}) {
    const folder = scratch({ 'ask.bt': protocolText('action ask', 'examples 2 nearest') });
    const [protocol, file] = [join(folder, 'ask.bt'), join(folder, 'ask.certificate.json')];
    const model = answering();
    const { certificate } = await certify({ ...base, protocol, model, target: 0.6, ...options });
    writeCertificate(file, certificate);
    const warningsOf = async (changes = {}) => {
      const warnings = [];
      await collect(
        run({
          ...base,
          protocol,
          model: answering(),
          input: parcels(1),
          onWarning: (each) => warnings.push(each),
          ...changes,
        }),
      );
      return warnings;
    };
    return { protocol, file, model, warningsOf };
  }

  it.each([{}, { sealed: 0.3 }, { sealed: 0.7 }, { instances: 50 }, { split: 'all' }])(
    'is what runs, when examples come from the domain and the split was %j',
    async (options) => {
      const { model, warningsOf } = await certified(options);
      const asked = model.requests.map((request) => `parcel-${numberIn(promptOf(request))}.`);
      const again = answering();
      expect(await warningsOf({ model: again, input: asked.map((text) => ({ text })) })).toEqual([]);
      expect(again.requests).toEqual(model.requests);
      const examples = model.requests
        .flatMap(({ messages }) => messages.slice(0, -1).map(({ content }) => content))
        .join();
      expect(asked.filter((text) => examples.includes(text))).toEqual([]);
    },
  );

  it('cannot take its examples from sealed rows', async () => {
    await expect(certified({ sealed: 0.95 })).rejects.toMatchObject({ place: 'sealed 0.95' });
  });

  it('is compared with the protocol, its examples, the domain and the model', async () => {
    const { protocol, warningsOf } = await certified();
    const only = (pattern) => [expect.stringMatching(pattern)];
    expect(await warningsOf({ model: answering(depotOf, { name: 'other' }) })).toEqual(
      only(/is for scripted, not other/),
    );
    expect(await warningsOf({ domain: domainOf(parcels(120), { taskTemplate: 'Sort {{text}}' }) })).toEqual(
      only(/domain no longer/),
    );
    expect(await warningsOf({ domain: domainOf(parcels(200)) })).toEqual(
      only(/examples or lessons no longer/),
    );
    const text = readFileSync(protocol, 'utf8');
    writeFileSync(protocol, `# a comment\r\n${text}`);
    expect(await warningsOf()).toEqual([]);
    writeFileSync(protocol, text.replace('examples 2', 'examples 3'));
    expect(await warningsOf()).toEqual(only(/ask\.certificate\.json: The protocol no longer/));
  });

  it('is not read from a file that is incomplete or newer', async () => {
    const { file, warningsOf } = await certified();
    const certificate = JSON.parse(readFileSync(file, 'utf8'));
    writeFileSync(file, JSON.stringify({ ...certificate, gradedBy: undefined }));
    await expect(warningsOf()).rejects.toMatchObject({ place: file, problem: 'this is no certificate' });
    writeFileSync(file, JSON.stringify({ format: 99 }));
    await expect(warningsOf()).rejects.toMatchObject({ remedy: 'Upgrade Espalier.' });
  });
});

it('answers the other rows while one hangs', async () => {
  let release;
  const allOthersAsked = new Promise((resolve) => {
    release = resolve;
  });
  const model = answering(async (text) => {
    if (model.requests.length === 100) release();
    if (numberIn(text) === 1) await allOthersAsked;
    return depotOf(text);
  });
  const rows = await collect(run({ ...base, model, input: parcels(100), concurrency: 2 }));
  expect(rows.map(({ output }) => output)).toEqual(parcels(100).map(({ depot }) => depot));
});

it('stores less than five times its rows and answers, however long the prompt is', async () => {
  const wordy = domainOf(parcels(1), { taskTemplate: `${'Some advice. '.repeat(600)}{{text}}` });
  const [input, store] = [parcels(1000), tempStore()];
  const rows = await collect(run({ ...base, domain: wordy, model: answering(), input, store }));
  expect(statSync(join(store, 'store.db')).size).toBeLessThan(5 * JSON.stringify([input, rows]).length);
});

it('rows that always get a 500 are no outage, on a first run or a resumed one', async () => {
  const model = answering((text) => {
    if (/\d/.test(text) && numberIn(text) < 3)
      throw new ProviderError('500', { retryable: true, status: 500 });
    return 'north';
  });
  const options = { ...base, model, input: parcels(40), store: tempStore() };
  for (const _ of ['first', 'resumed']) {
    const outcomes = (await collect(run(options))).map(({ outcome }) => outcome);
    expect(outcomes).toEqual([...Array(3).fill('provider_error'), ...Array(37).fill('answered')]);
  }
});

it('a long prompt is the same each time that it is asked, and paid once', async () => {
  const input = parcels(40).map((row) => ({ ...row, text: `${row.text} ${'word '.repeat(8000)}` }));
  const model = answering(() => sleep(1, 'north'));
  const options = { ...base, model, input, store: tempStore() };
  await collect(run(options));
  await collect(run(options));
  expect(model.requests.map(promptOf).sort()).toEqual(input.map((row) => domain.render(row)).sort());
});

it('examples are bounded in size, one by one and together', () => {
  const rowsOf = (length) =>
    parcels(300).map((row) => {
      const instance = { ...row, text: row.text.padEnd(length, '.') };
      return { instance, task: taskOf(domain, instance) };
    });
  expect(examplesFrom(domain, rowsOf(100_000))).toEqual([]);
  expect(examplesFrom(domain, rowsOf(100_000), Infinity)).toHaveLength(39);
  expect(examplesFrom(domain, rowsOf(1000))).toHaveLength(300);
});
