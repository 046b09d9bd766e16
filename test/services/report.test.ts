import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../report/chromium.ts';
import { adder, grown, MARKUP, render, THIRTY_NODES, withTree } from '../report/support.ts';
import { scratch } from '../support/cli.ts';

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Opens a report from a file with the network off. `events` gets each later request and each complaint. */
async function open(report, { width = 1200, colorScheme = 'light' } = {}) {
  const path = join(scratch(), 'report.html');
  writeFileSync(path, report);
  const { href } = pathToFileURL(path);
  const page = await browser.newPage({ viewport: { width, height: 900 }, colorScheme, offline: true });
  onTestFinished(() => page.close());
  const events = [];
  page.on('request', (request) => request.url() !== href && events.push(request.url()));
  page.on('console', (message) => events.push(message.text()));
  await page.goto(href);
  return { page, events };
}

/** Runs in the page: what sticks out of the window, or out of its box in the tree. */
function overflows() {
  for (const details of document.querySelectorAll('details')) details.open = true;
  const right = (element) => element.getBoundingClientRect().right;
  const spilt = [...document.querySelectorAll('.node text')].filter(
    (text) => right(text) > right(text.parentNode.querySelector('rect')),
  );
  const outside = [...document.querySelectorAll('.chart text')].filter(
    (text) => text.getBoundingClientRect().left < 0,
  );
  const isTooWide = document.documentElement.scrollWidth > innerWidth;
  return [...(isTooWide ? ['the page'] : []), ...[...spilt, ...outside].map((text) => text.textContent)];
}

/** Runs in the page: the lowest WCAG contrast of a kind of text with its background. */
function lowestContrast() {
  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === 'rgba(0, 0, 0, 0)' ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll('h1, p, dt, td, small, .badge, pre')].map((element) => {
    const ratio = luminance(getComputedStyle(element).color) / luminance(behind(element));
    return Math.max(ratio, 1 / ratio);
  });
  return Math.min(...ratios);
}

test.each([
  [1200, 'light'],
  [1200, 'dark'],
  [360, 'light'],
  [360, 'dark'],
])('at %i px in %s, a tree of 30 nodes loads offline, fits and can be read', async (width, colorScheme) => {
  const folder = scratch();
  const { page, events } = await open(render(await withTree(folder, await grown(folder), THIRTY_NODES)), {
    width,
    colorScheme,
  });
  expect(await page.locator('.node:visible').count()).toBe(30);
  expect(await page.evaluate(overflows)).toEqual([]);
  expect(await page.evaluate(lowestContrast)).toBeGreaterThan(4.5);
  const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(background === 'rgb(255, 255, 255)').toBe(colorScheme === 'light');
  expect(events).toEqual([]);
});

test('the chart puts dearer protocols to the right, and those above the target above its line', async () => {
  const { page } = await open(render(await grown(scratch())));
  const centre = (locator) =>
    locator.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return { x: x + width / 2, y: y + height / 2 };
    });
  const points = page.locator('.point.reference circle');
  const [small, big, target] = await Promise.all(
    [points.nth(0), points.nth(1), page.locator('.target')].map(centre),
  );
  expect(big.x).toBeGreaterThan(small.x + 300);
  expect(big.y).toBeLessThan(target.y);
  expect(small.y).toBeGreaterThan(target.y);
});

test('a failure opens to its trace, where markup from a model is shown as text', async () => {
  const models = [adder(`m ${MARKUP}`, 0.7, 1, { wrong: () => MARKUP })];
  const search = await grown(scratch(), { models, maxCallsPerTask: 1 }, { name: MARKUP });
  const { page, events } = await open(render(search), { width: 360 });
  const reply = page.locator('.trace .steps pre').first();
  expect(await reply.isVisible()).toBe(false);
  await page.locator('.kind > summary').first().click();
  await page.locator('.trace > summary').first().press('Enter');
  expect(await reply.isVisible()).toBe(true);
  expect(await reply.textContent()).toBe(MARKUP);
  expect(await page.title()).toBe(`${MARKUP} · Espalier report`);
  expect(await page.locator('script, img').count()).toBe(0);
  expect(await page.evaluate(overflows)).toEqual([]);
  expect(events).toEqual([]);
});

test('its policy would stop a script that did get in', async () => {
  const report = render(await grown(scratch())).replace(
    '<main>',
    `<main><script>document.title='ran'</script>`,
  );
  const { page, events } = await open(report);
  expect(await page.title()).toBe('sums · Espalier report');
  expect(events.join()).toContain('Content Security Policy');
});
