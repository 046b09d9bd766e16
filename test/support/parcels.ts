import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { defineDomain, parseProtocol, resolveModel } from '../../src/entry/index.ts';
import { scriptedModel, simulatedModel } from '../../src/entry/testing.ts';
import { chatServer } from './chat-server.ts';
import { espalier, scratch } from './cli.ts';

/** A toy task, for tests of mechanics: each row's text is a unique marker, whose number gives its depot. */
export const DEPOTS = ['north', 'south', 'east'];
export const numberIn = (text) => Number([...text.matchAll(/parcel-(\d+)\./g)].at(-1)?.[1]);
export const depotOf = (text) => DEPOTS[numberIn(text) % 3];
export const wrongDepotOf = (text) => DEPOTS[(numberIn(text) + 1) % 3];
export const promptOf = ({ messages }) => messages.map(({ content }) => content).join('\n');

export const parcels = (count, first = 0) =>
  Array.from({ length: count }, (_, index) => {
    const text = `parcel-${first + index}.`;
    return { id: `p${first + index}`, text, depot: depotOf(text) };
  });

export const SPEC = {
  name: 'parcels',
  taskTemplate: 'Which depot takes {{text}}',
  verifier: { rules: [{ type: 'equals', fieldRef: 'depot' }] },
};

export const domainOf = (rows, more = {}) => defineDomain({ ...SPEC, dataset: { rows }, ...more });

export const protocolText = (tree = 'action ask', settings = '') =>
  `--- ACTIONS ---\nask (action):\n  task "{{task}}"\n  ${settings}\n--- TREE ---\nroot = ${tree}\n`;
export const protocolOf = (tree = 'action ask', settings = '') =>
  parseProtocol(protocolText(tree, settings), 'test.bt');

/** A model that replies from the row's text. */
export const answering = (reply = depotOf, options = {}) =>
  scriptedModel((_, context) => reply(context.instance.fields.text, context), options);

/** A simulated model that keeps every call that reaches it. */
export function watched(options) {
  const model = simulatedModel({ answer: ({ text }) => depotOf(text), ...options });
  const calls = [];
  const call = (request, context) => {
    calls.push({ request, text: context.instance.fields.text, draw: context.draw });
    return model.call(request, context);
  };
  return { ...model, call, calls };
}

export const tempStore = () => join(scratch(), 'store');

/** Right on a fixed share of prompts, and the same every time. */
export function mostlyRight(body, share = 0.9) {
  const prompt = promptOf(body);
  return seededRandom(prompt)() < share ? depotOf(prompt) : wrongDepotOf(prompt);
}

export const csvOf = (rows) => `id,text,depot\n${rows.map((row) => `${Object.values(row)}\n`).join('')}`;

/** A folder with a domain, its rows and a protocol; a loopback model; and `cli`, which runs a command on them. */
export async function project(handler = (body) => depotOf(promptOf(body)), files = {}) {
  const cwd = scratch({
    'domain.json': JSON.stringify({ ...SPEC, dataset: { path: 'rows.csv' } }, null, 2),
    'rows.csv': csvOf(parcels(60)),
    'ask.bt': protocolText(),
    ...files,
  });
  const server = await chatServer(handler);
  onTestFinished(server.close);
  const cli = (line, options = {}) =>
    espalier(Array.isArray(line) ? line : line.split(' '), {
      cwd,
      ...options,
      env: { ...server.env, ...options.env },
    });
  return { cwd, server, cli };
}

/** A loopback service, and a way to open its models in this process. */
export async function service(handler) {
  const server = await chatServer(handler);
  onTestFinished(server.close);
  return { server, open: (name = 'openai:m') => resolveModel(name, { env: server.env }) };
}

export async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}
