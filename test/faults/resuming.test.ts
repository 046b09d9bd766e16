import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { grow } from '../../src/entry/index.ts';
import { splitDomain } from '../../src/measure/split.ts';
import {
  csvOf,
  depotOf,
  domainOf,
  mostlyRight,
  parcels,
  project,
  promptOf,
  tempStore,
  watched,
  wrongDepotOf,
} from '../support/parcels.ts';

const GROW = 'grow domain.json --model openai:m --target 0.6 --concurrency 4 --json';

it('a finished search makes no call when run again, and no timing changes its result', async () => {
  const search = async (options, latencyMs) => {
    const models = [
      watched({ name: 'small', accuracy: 0.7, price: { input: 1, output: 1 }, latencyMs }),
      watched({ name: 'big', accuracy: 0.9, price: { input: 9, output: 9 } }),
    ];
    const { text, certificate, front, spent } = await grow({
      domain: domainOf(parcels(100)),
      models,
      target: 0.8,
      ...options,
    });
    const calls = models.flatMap(({ name, calls }) => calls.map((call) => JSON.stringify([name, call])));
    expect([spent.calls, new Set(calls).size]).toEqual([calls.length, calls.length]);
    return { text, certificate, front: front.map(({ outline }) => outline), calls: calls.sort() };
  };
  const store = tempStore();
  const first = await search({ store, concurrency: 1 });
  expect(first.certificate.looks).toBe(1);
  expect(await search({ store, concurrency: 32 })).toEqual({ ...first, calls: [] });
  expect(await search({ store: false, concurrency: 32 }, 1)).toEqual(first);
});

it('after kill -9, only the calls in flight are paid twice', async () => {
  let killAt = Infinity;
  let child;
  const { cli, server, cwd } = await project((body, { index }) => {
    if (index === killAt) child.kill('SIGKILL');
    return mostlyRight(body);
  });
  const whole = JSON.parse((await cli(`${GROW} --store other`)).stdout);
  const text = readFileSync(join(cwd, whole.protocol), 'utf8');
  const calls = server.requests.length;
  killAt = calls + Math.floor(calls / 2);
  child = cli(GROW);
  expect((await child).signal).toBe('SIGKILL');
  const resumed = JSON.parse((await cli(GROW)).stdout);
  const certificate = { ...whole.certificate, drawnAt: expect.any(String) };
  expect([resumed.certificate, resumed.status]).toEqual([certificate, 'certified']);
  expect(server.requests.length - 2 * calls).toBeLessThanOrEqual(4);
  expect(readFileSync(join(cwd, 'espalier-out/protocol.bt'), 'utf8')).toBe(text);
});

it('what is shipped is what was measured: run, in a new process, sends the same requests', async () => {
  const needsExamples = (body) => (body.messages.length > 1 ? depotOf : wrongDepotOf)(promptOf(body));
  const { cli, server, cwd } = await project(needsExamples);
  const { certificate } = JSON.parse((await cli(GROW)).stdout);
  expect(readFileSync(join(cwd, 'espalier-out/protocol.bt'), 'utf8')).toContain('EXAMPLES');
  const measured = new Set(server.requests.splice(0).map((body) => JSON.stringify(body)));

  const { stderr } = await cli(
    'run espalier-out/protocol.bt --domain domain.json --input rows.csv --no-store',
  );
  expect(stderr).not.toContain('warning');
  const { sealed } = await splitDomain(domainOf(parcels(60)), {});
  const onSealed = server.requests.filter((body) =>
    sealed.some(({ instance }) => promptOf(body).endsWith(instance.text)),
  );
  expect(onSealed).toHaveLength(certificate.n);
  expect(onSealed.filter((body) => !measured.has(JSON.stringify(body)))).toEqual([]);
});

it('a protocol grown on recorded samples runs in a new process', async () => {
  const lines = parcels(60).map(({ id, depot }) =>
    JSON.stringify({ id, samples: [{ text: depot }, { text: depot }] }),
  );
  const { cli } = await project(undefined, {
    'old runs/m.jsonl': lines.join('\n'),
    'new.csv': csvOf(parcels(2)),
  });
  expect(
    (await cli(['grow', 'domain.json', '--model', 'recorded:old runs/m.jsonl', '--target', '0.8'])).exitCode,
  ).toBe(0);
  const { stdout, stderr } = await cli(
    'run espalier-out/protocol.bt --domain domain.json --input new.csv --no-store',
  );
  expect(stdout.split('\n').map((line) => JSON.parse(line).output)).toEqual(['north', 'south']);
  expect(stderr).not.toContain('warning');
});
