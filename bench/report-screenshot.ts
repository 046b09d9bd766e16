// Regenerates docs/images/report.png from a real search on the recorded CRUXEval samples.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchChromium } from '../test/report/chromium.ts';
import { buildForBench } from './support/build.ts';
import { cruxEval, writeRecorded } from './support/recorded.ts';

const IMAGE = resolve(import.meta.dirname, '../docs/images/report.png');
const TARGET = '0.7';
const WIDTH = 1100;

const cli = join(buildForBench(), 'cli/espalier.js');
const task = cruxEval();
const folder = mkdtempSync(join(tmpdir(), 'espalier-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
// Relative paths keep this machine's folders out of the models' names.
process.chdir(folder);
execFileSync(process.execPath, [cli, 'grow', ...writeRecorded(task, '.'), '--target', TARGET]);

const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 900 } });
  await page.goto(pathToFileURL('espalier-out/report.html').href);
  const end = await page.locator('#comparison').boundingBox();
  await page.screenshot({
    path: IMAGE,
    fullPage: true,
    clip: { x: 0, y: 0, width: WIDTH, height: (end?.y ?? 900) - 8 },
  });
} finally {
  await browser.close();
}
console.log(`Wrote ${IMAGE} (${Math.round(statSync(IMAGE).size / 1000)} kB).`);
