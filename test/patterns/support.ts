/** A model whose replies come from a list or from a function of the prompt. */
export function judge(script) {
  const requests = [];
  const prompts = [];
  const model = async (request) => {
    const prompt = request.messages[0].content;
    requests.push(request);
    prompts.push(prompt);
    const reply = typeof script === 'function' ? await script(prompt) : [script].flat()[prompts.length - 1];
    return { finish: 'stop', usage: null, ...(typeof reply === 'string' ? { text: reply } : reply) };
  };
  return Object.assign(model, { requests, prompts });
}

/** An adapter as a user might write it: it knows no ids, and `answer` sends whatever frames it likes. */
export function handWritten(answer) {
  const received = [];
  let downstream;
  return {
    received,
    source: {
      pipe(sink) {
        downstream = sink;
      },
    },
    sink: {
      write(frame) {
        received.push(frame);
        answer(frame, (...frames) => frames.map((each) => downstream.write(each)), downstream);
      },
    },
  };
}

export const saying = (text) =>
  handWritten((_, send) => send({ type: 'TEXT', content: text }, { type: 'END' }));

export function collector() {
  const frames = [];
  return {
    frames,
    paused: false,
    ends: [],
    write: (frame) => frames.push(frame),
    end(error) {
      this.ends.push(error);
    },
    results: () => frames.filter(({ type }) => type === 'TOOL_RESULT').map(({ content }) => content),
  };
}
