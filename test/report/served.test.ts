import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ProviderError } from '../../src/core/errors.ts';
import { writeReport } from '../../src/report/write.ts';
import { domainText, isCertified, LEARN, open, site, TEACHER } from '../serve/learning/fixture.ts';

it('shows what a learning server did, with no request quoted and no markup let in', async () => {
  const place = site();
  const server = await open(place, LEARN);
  const out = join(place.folder, 'report.html');
  const page = () => writeReport({ store: place.store, out }) && readFileSync(out, 'utf8');
  expect(page()).toContain('No request has been answered yet.');

  await server.until(isCertified);
  place.world.servedBy = '<script>';
  await server.send(100);
  await server.close();
  const text = page();
  for (const part of [
    'Version 1 agrees with openai:teacher at least 80%',
    'Money saved',
    'versions/tickets/1-',
    '&lt;script&gt;',
  ])
    expect(text).toContain(part);
  expect(text).not.toMatch(/NaN|undefined|Infinity|<script|invoice/);
});

it('exports the audited requests of a server that has no teacher', async () => {
  const protocol = `--- ACTIONS ---\nask (action):\n  task "{{task}}"\n  model "${TEACHER}"\n\n--- TREE ---\nroot = action ask\n`;
  const place = site({ 'protocol.bt': protocol });
  writeFileSync(place.domain, domainText('{ type: equals, fieldRef: topic }'));
  const server = await open(place, { audit: 1, protocols: [join(place.folder, 'protocol.bt')] });
  const { id } = await server.ask('=refund(1)');
  await server.close();
  const [out, rows] = ['report.html', 'audits.csv'].map((name) => join(place.folder, name));
  expect(writeReport({ run: 'tickets', store: place.store, out, export: rows })).toBe('tickets');
  expect(readFileSync(rows, 'utf8').replace(/,20[^,]+/, '')).toBe(
    `reply_id,served_at,text,served_answer\r\n${id},'=refund(1),billing\r\n`,
  );
  expect(readFileSync(out, 'utf8')).toContain('kept for people to label');
});

it('counts no failed request as a saving, and lists the served names for one that it lacks', async () => {
  const place = site();
  const server = await open(place, LEARN);
  await server.send(10);
  place.world.answer = () => Promise.reject(new ProviderError('refused', { retryable: false, status: 400 }));
  await server.send(20);
  const options = { store: place.store, out: join(place.folder, 'report.html') };
  writeReport(options);
  expect(readFileSync(options.out, 'utf8')).toContain('of 10 requests');
  expect(() => writeReport({ ...options, run: 'ticket' })).toThrow('It has tickets.');
});
