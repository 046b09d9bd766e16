// Does `espalier run` stream? Times the real CLI, store on, with an instant simulated model in its process.
// Usage: npm run bench -- run-stream [ROWS...]
import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatCount } from '../src/core/format.ts';
import { buildForBench } from './support/build.ts';
import { parcelProject } from './support/parcels.ts';

const MODEL = `
import { writeFileSync } from 'node:fs';
process.on('exit', () => writeFileSync('usage.json', JSON.stringify(process.resourceUsage())));
const reply = { text: 'north', finish: 'stop', usage: { inputTokens: 8, outputTokens: 1 } };
export const model = { name: 'instant', source: 'simulated', call: async () => ({ ...reply }) };`;
const COMMAND = 'run ask.bt --domain domain.json --input rows.csv --models-from model.mjs --model instant';

const cli = join(buildForBench(), 'cli/espalier.js');

function measure(rows: number) {
  const cwd = parcelProject(rows);
  writeFileSync(join(cwd, 'model.mjs'), MODEL);
  const output = openSync(join(cwd, 'out.jsonl'), 'w');
  const started = performance.now();
  const { status, stderr } = spawnSync(process.execPath, [cli, ...COMMAND.split(' ')], {
    cwd,
    stdio: ['ignore', output, 'pipe'],
  });
  const seconds = (performance.now() - started) / 1000;
  closeSync(output);
  const answered = readFileSync(join(cwd, 'out.jsonl'), 'utf8').split('"answered"').length - 1;
  if (status !== 0 || answered !== rows)
    throw new Error(`${answered} of ${rows} rows were answered.\n${stderr}`);
  const usage: NodeJS.ResourceUsage = JSON.parse(readFileSync(join(cwd, 'usage.json'), 'utf8'));
  const [cpu, peak] = [(usage.userCPUTime + usage.systemCPUTime) / 1e6, usage.maxRSS / 1024];
  const stored = statSync(join(cwd, '.espalier/store.db')).size / 2 ** 20;
  console.log(
    `${formatCount(rows)} rows: ${seconds.toFixed(1)} s (${cpu.toFixed(1)} s of CPU), peak ${peak.toFixed(0)} MB, store ${stored.toFixed(0)} MB`,
  );
  return { rows, seconds, cpu, peak };
}

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10_000, 100_000];
const [small, ...larger] = sizes.map(measure);
for (const large of larger) {
  const times = (key: keyof typeof large) => `${(large[key] / (small?.[key] ?? 1)).toFixed(2)}x`;
  console.log(
    `${times('rows')} the rows: ${times('seconds')} the time, ${times('cpu')} the CPU, ${times('peak')} the memory.`,
  );
}
