// Does `grow` pay less for each call, and state its cost truly? All models here are simulated, on loopback servers.
// Usage: npm run bench -- paying-less
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatPercent } from '../src/core/format.ts';
import { defineDomain, grow, parseProtocol, resolveModel, run } from '../src/entry/index.ts';
import { cachingService, RATES } from '../test/support/caching-service.ts';
import { type ChatHandler, chatServer } from '../test/support/chat-server.ts';
import { reasoningService, SUMS, sums } from '../test/support/reasoning-service.ts';

const ROWS = 400;
const NEW_ROWS = sums(1000, 10_000);
const NAMES = {
  automatic: 'openai:gpt-5.5',
  breakpoints: 'openai:gpt-5.6',
  anthropic: 'anthropic:claude-sonnet-4-5',
};

/** Grows a protocol, and runs it on the new rows. `between` is called before those. */
async function growAndRun(name: string, handler: ChatHandler, taskTemplate: string, between = () => {}) {
  const server = await chatServer(handler);
  const store = mkdtempSync(join(tmpdir(), 'espalier-'));
  const model = await resolveModel(name, {
    env: { OPENAI_BASE_URL: server.url, ANTHROPIC_BASE_URL: server.url },
  });
  const domain = defineDomain({ ...SUMS, taskTemplate, dataset: { rows: sums(ROWS) } });
  const shared = { domain, models: [model], prices: { [name]: RATES }, store };
  const grown = await grow({ ...shared, target: 0.9, student: false });
  between();
  let [right, usd] = [0, 0];
  for await (const { index, output, usage } of run({
    ...shared,
    protocol: parseProtocol(grown.text ?? ''),
    input: NEW_ROWS,
  })) {
    right += Number(String(output) === NEW_ROWS[index]?.twice);
    usd += usage.usd ?? Number.NaN;
  }
  await server.close();
  rmSync(store, { recursive: true });
  return { grown, accuracy: right / NEW_ROWS.length, usd: usd / NEW_ROWS.length };
}

for (const hardShare of [0, 0.3]) {
  const { handler, isHard, reasonedOn } = reasoningService(hardShare);
  const { grown, accuracy, usd } = await growAndRun('openai:reasoner', handler, SUMS.taskTemplate);
  const usual =
    grown.comparison.find(({ name }) => name === 'one call to openai:reasoner')?.perTask.usd ?? Number.NaN;
  const reasoned = (hard: boolean) => {
    const rows = NEW_ROWS.map(({ n }) => Number(n)).filter((n) => isHard(n) === hard);
    return `${rows.filter((n) => reasonedOn.has(n)).length} of ${rows.length}`;
  };
  console.log(
    `Reasoning, ${formatPercent(hardShare)} hard rows (simulated): certified ${grown.certificate?.certified}, ${formatPercent(accuracy)} right, ` +
      `${(usual / usd).toFixed(1)}× cheaper than the usual call. It reasoned on ${reasoned(true)} hard and ${reasoned(false)} easy rows.`,
  );
}

for (const kind of ['automatic', 'breakpoints', 'anthropic'] as const) {
  for (const lines of [200, 120]) {
    const answer = (prompt: string) => String(2 * Number(/(\d+)\s*$/.exec(prompt)?.[1]));
    const { handler, bill } = cachingService(kind, answer);
    const template = `${'Do as it says in the rules.\n'.repeat(lines)}${SUMS.taskTemplate}`;
    const { grown } = await growAndRun(NAMES[kind], handler, template, () => Object.assign(bill, { usd: 0 }));
    const [stated, billed] = [grown.perTask.usd ?? Number.NaN, bill.usd / NEW_ROWS.length];
    console.log(
      `Cache (${kind}, ${lines * 7} tokens of rules, simulated): stated $${stated.toPrecision(4)}, billed $${billed.toPrecision(4)}, ` +
        `a ratio of ${(stated / billed).toFixed(3)}. It chose ${/examples .*/.exec(grown.text ?? '')?.[0] ?? 'no examples'}.`,
    );
  }
}
