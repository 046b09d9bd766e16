import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const rows = Array.from({ length: 120 }, (_, a) => ({ id: `q${a}`, a, sum: String(a + 7) }));

/** The models log to stdout, as a user's own might, and note each call in calls.log. */
const MODELS = `
import { appendFileSync } from 'node:fs';
console.log('loading models');
const note = (line) => appendFileSync('calls.log', line + '\\n');
const reply = (text) => ({ text, finish: 'stop', usage: { inputTokens: 10, outputTokens: 2 } });
export const adder = {
  name: 'adder',
  ignoresPrompt: true,
  async call(_, { instance: { fields: { a } } }) {
    process.stdout.write('adding');
    note('call');
    return reply(String(a % 30 === 0 ? 0 : a + 7));
  },
};
export const silent = {
  name: 'silent',
  call: (_, { signal }) => new Promise((_, reject) => {
    const timer = setInterval(() => {}, 1000);
    signal.addEventListener('abort', () => (clearInterval(timer), note('aborted'), reject(signal.reason)));
    note('waiting');
  }),
};`;

export const FILES = {
  'models.mjs': MODELS,
  'calls.log': '',
  'rows.jsonl': rows.map((row) => JSON.stringify(row)).join('\n'),
  'd.yaml':
    'name: sums\ndataset: { path: rows.jsonl }\ntaskTemplate: "{{a}} + 7"\nverifier: { type: composite, rules: [{ type: equals, fieldRef: sum }] }',
  'p.bt': '--- ACTIONS ---\nadd (action):\n  task "{{task}}"\n--- TREE ---\nroot = action add\n',
  'taught.bt':
    '--- ACTIONS ---\nadd (action):\n  task "{{task}}"\n  lessons 50\n--- TREE ---\nroot = action add\n',
  'l.yaml': 'format: 1\nlessons:\n  - text: Add 7 with care\n',
  'bad.bt': '--- TREE ---\nroot = vot { action add }\n',
};
export const MCP = ['mcp', '--models-from', 'models.mjs'];
export const job = { protocol: 'p.bt', domain: 'd.yaml', model: 'adder', budget: { calls: 1000 } };
export const search = { domain: 'd.yaml', models: ['adder'], target: 0.8 };
export const logOf = (cwd) => readFileSync(join(cwd, 'calls.log'), 'utf8').split('\n').filter(Boolean);
