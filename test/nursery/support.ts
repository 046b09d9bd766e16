import { onTestFinished } from 'vitest';
import { chatServer } from '../support/chat-server.ts';

export const SOLVE =
  '─── SYMBOLS ───\n@done : boolean = false\n\n─── ACTIONS ───\nsolve (action):\n  task "Solve"\n  on success: @done = true\n\n─── TREE ───\nroot = sequence { action solve }';

export const protocolWith = (task, ...lines) =>
  `--- ACTIONS ---\na (action):\n  task ${JSON.stringify(task)}\n${lines.join('\n')}\n--- TREE ---\nroot = action a\n`;

export const fenced = (...specs) => specs.map((spec) => `\`\`\`\n${spec}\n\`\`\``).join('\nAnd:\n');

/** Pipes a tool, and gives its frames and a function that waits for the next one of a type. */
export function watch(tool) {
  const frames = [];
  let waiting = [];
  tool.source.pipe({
    write(frame) {
      frames.push(frame);
      for (const { type, resolve } of waiting) if (type === frame.type) resolve(frame);
      waiting = waiting.filter(({ type }) => type !== frame.type);
    },
  });
  const next = (type) => new Promise((resolve) => waiting.push({ type, resolve }));
  const events = () => frames.filter(({ type }) => type === 'PROGRESS').map(({ content }) => content.event);
  return { frames, next, events };
}

/** Resolves to the content of the result, also when that is an error. */
export async function resultOf(tool, content = {}) {
  const result = watch(tool).next('TOOL_RESULT');
  tool.sink.write({ type: 'TOOL_CALL', content });
  return (await result).content;
}

export async function serverOf(handler) {
  const server = await chatServer(handler);
  onTestFinished(server.close);
  return server;
}
