export const golden = (text) => ({ text, metadata: { zone: 'golden' } });
export const warning = (text) => ({ text, metadata: { zone: 'warning' } });
export const texts = (entries) => entries.map(({ text }) => text);

/** Collects a tool's frames. `result` is the content of its next `TOOL_RESULT`. */
export function listen(tool) {
  const frames = [];
  const result = new Promise((resolve) => {
    tool.source.pipe({
      write(frame) {
        frames.push(frame);
        if (frame.type === 'TOOL_RESULT') resolve(frame.content);
      },
    });
  });
  return { frames, result };
}

/** Calls the tool, ticks more often than any dataset here needs, and only then pipes it. */
export function runThrough(tool, content = {}) {
  tool.sink.write({ type: 'TOOL_CALL', content });
  for (let tick = 0; tick < 5; tick++) tool.sink.write({ type: 'TICK' });
  return listen(tool).result;
}
