// Regenerates docs/images/report.png from a real search on GPT-4o's recorded answers about headlines.
import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { grow } from '../src/grow/grow.ts';
import { writeReport } from '../src/report/write.ts';
import { launchChromium } from '../test/report/chromium.ts';
import { domainOf, linesOf, recorded } from './support/labelled.ts';
import { temporaryFolder } from './support/recorded.ts';

const IMAGE = resolve(import.meta.dirname, '../docs/images/report.png');
const WIDTH = 1100;

const store = temporaryFolder();
const out = join(store, 'report.html');
const usage = { inputTokens: 400, outputTokens: 5 };
const models = [await recorded('misinfo', 'gpt-4o', { input: 2.5, output: 10 }, usage)];
await grow({
  domain: domainOf('headlines', linesOf('misinfo', 'rows.jsonl'), 0),
  models,
  target: 0.8,
  store,
});
writeReport({ store, out });

const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 900 } });
  await page.goto(pathToFileURL(out).href);
  const end = await page.locator('#student').boundingBox();
  await page.screenshot({
    path: IMAGE,
    fullPage: true,
    clip: { x: 0, y: 0, width: WIDTH, height: (end?.y ?? 900) - 8 },
  });
} finally {
  await browser.close();
}
console.log(`Wrote ${IMAGE} (${Math.round(statSync(IMAGE).size / 1000)} kB).`);
