import { expect } from 'vitest';

/** What a reader sees in one part of the page. */
export function textOf(page, id = 'verdict') {
  const [part] = page.slice(page.indexOf(`id="${id}"`)).split(/<section|<footer/);
  expect(part).not.toMatch(/NaN|undefined|Infinity|\[object|\bfalse\b/);
  return part.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ');
}
