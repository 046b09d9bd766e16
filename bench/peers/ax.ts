// @ts-nocheck: the peers are installed only for benchmarks, so their types may be missing.
import { type AxMetricFn, ai, ax, f, optimize } from '@ax-llm/ax';
import type { Brief, Labelled, Outputs, Peer, Referee } from '../live/types.ts';

/** The proxy's token budget ends a search long before this does. */
const UNLIMITED = 100_000;
const MINIBATCH = 3;

/** Every call asks for constrained output, since a small model cannot follow Ax's text format when it reflects. */
function constrainedModel(url: string, model: string, config: { maxTokens: number; temperature: number }) {
  const service = ai({
    name: 'openai-compatible',
    apiURL: url,
    apiKey: 'unused',
    config: { model, ...config },
    modelInfo: [{ name: model, supported: { structuredOutputs: true } }],
    options: { retry: { maxRetries: 0 } },
  });
  const features = service.getFeatures(model);
  service.getFeatures = () => ({ ...features, requiresStructuredOutput: true });
  return service;
}

export async function openAx(brief: Brief, referee: Referee): Promise<Peer> {
  const signature = brief.outputs.reduce(
    (built, { name, labels }) => built.output(name, labels ? f.class(labels) : f.string()),
    f().input('message', f.string()),
  );
  const program = ax(signature.useStructured().build());
  program.setInstruction(brief.instruction);
  const studentAI = constrainedModel(brief.url, brief.model, { maxTokens: brief.maxTokens, temperature: 0 });
  const teacherAI = constrainedModel(brief.url, brief.model, {
    maxTokens: brief.reflectionTokens,
    temperature: 0.7,
  });
  const examples = (rows: Labelled[]) => rows.map(({ message, outputs }) => ({ message, ...outputs }));
  // Ax wants feedback at once, so it is kept from the grading that came just before.
  const feedbackFor = new Map<string, string>();

  const metric: AxMetricFn = async ({ prediction, example }) => {
    const message = String(example.message);
    const { score, feedback } = await referee.grade(message, prediction as Outputs);
    feedbackFor.set(message, feedback);
    return score;
  };

  return {
    async search() {
      const { optimizedProgram } = await optimize(program, examples(brief.training), metric, {
        studentAI,
        teacherAI,
        validationExamples: examples(brief.validation),
        // Ax reads this and does not declare it. Without it, the validation set is cut short.
        ...{ paretoSetSize: brief.validation.length },
        minibatchSize: MINIBATCH,
        maxMetricCalls: UNLIMITED,
        earlyStoppingTrials: UNLIMITED,
        feedbackFn: ({ example }) => feedbackFor.get(String(example.message)),
        seed: 1,
      });
      if (optimizedProgram) program.applyOptimization(optimizedProgram);
      return `instruction: ${program.getInstruction()}`;
    },
    answer: (message, temperature) =>
      program.forward(studentAI, { message }, { modelConfig: { temperature } }).catch(() => null),
    close() {},
  };
}

/** Ax's plainest call: one `forward` with a text field each way, not streamed. */
export function axForward(
  url: string,
  model: string,
  instruction: string,
): (message: string) => Promise<string> {
  const service = ai({ name: 'openai-compatible', apiURL: url, apiKey: 'unused', config: { model } });
  const program = ax('message:string -> team:string');
  program.setInstruction(instruction);
  return async (message) => (await program.forward(service, { message }, { stream: false })).team;
}
