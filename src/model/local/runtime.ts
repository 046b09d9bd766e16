import { availableParallelism } from 'node:os';
import {
  getLlama,
  type Llama,
  type LlamaContext,
  type LlamaContextSequence,
  LlamaGrammarEvaluationState,
  LlamaLogLevel,
  type Token,
} from 'node-llama-cpp';
import { InputError, messageOf, ProviderError } from '../../core/errors.ts';
import { fingerprint } from '../../core/json.ts';
import { seededRandom } from '../../core/random.ts';
import type { CallContext, Message, ModelRequest, Reply } from '../types.ts';
import { chatTokenizer } from './chat.ts';
import { constrain } from './constraint.ts';
import { generate } from './generate.ts';
import { chooseSlot, commonPrefixLength, type Slot } from './prefix-slots.ts';

const SEQUENCES = 4;
/** An abort is noticed between batches. */
const BATCH_TOKENS = 256;
const TOOLS_WARNING = 'The embedded model has no native tool calls, so the tools were left out.';

export interface RuntimeSettings {
  contextTokens: number;
  threads: number | undefined;
}

type SequenceSlot = Slot & { sequence: LlamaContextSequence };

let sharedLlama: Promise<Llama> | undefined;

async function startLlama(): Promise<Llama> {
  // The library tries its binary in a forked process, which cannot start if it inherits `--input-type`.
  const { execArgv } = process;
  if (execArgv.some((flag) => flag.startsWith('--input-type'))) process.execArgv = [];
  try {
    return await getLlama({
      build: 'never',
      logLevel: LlamaLogLevel.disabled,
      progressLogs: false,
      maxThreads: 0,
    });
  } finally {
    process.execArgv = execArgv;
  }
}

/** Loads a GGUF file into memory. */
export async function loadRuntime(name: string, path: string, settings: RuntimeSettings): Promise<Runtime> {
  sharedLlama ??= startLlama();
  const llama = await sharedLlama.catch((cause) => {
    const problem = `node-llama-cpp has no binary that runs here (${messageOf(cause)})`;
    throw new InputError(name, problem, 'Reinstall it with its optional dependencies.', { cause });
  });
  const model = await llama.loadModel({ modelPath: path }).catch((cause) => {
    const remedy = 'If the file is damaged, delete it and download it again.';
    throw new InputError(path, `the model cannot be loaded (${messageOf(cause)})`, remedy, { cause });
  });
  try {
    const context = await model.createContext({
      sequences: SEQUENCES,
      contextSize: Math.min(settings.contextTokens, model.trainContextSize),
      batchSize: BATCH_TOKENS,
      flashAttention: model.gpuLayers > 0 && llama.gpu ? 'auto' : false,
      // More threads than free cores is many times slower, because they spin while they wait for each other.
      threads: settings.threads ?? Math.min(llama.cpuMathCores, availableParallelism()),
    });
    return new Runtime(name, context);
  } catch (cause) {
    await model.dispose();
    const remedy = 'Choose a smaller chat model, or lower ESPALIER_CONTEXT_TOKENS.';
    throw new InputError(name, `the model cannot be started (${messageOf(cause)})`, remedy, { cause });
  }
}

/** A loaded model. It takes one call at a time. */
export class Runtime {
  readonly #name: string;
  readonly #context: LlamaContext;
  readonly #tokenize: (messages: Message[]) => Token[];
  /** Ordered by last use, oldest first. */
  #slots: SequenceSlot[];

  constructor(name: string, context: LlamaContext) {
    this.#name = name;
    this.#context = context;
    this.#tokenize = chatTokenizer(context.model);
    this.#slots = Array.from({ length: SEQUENCES }, () => ({
      sequence: context.getSequence(),
      prompt: [],
      reused: 0,
    }));
  }

  async answer(request: ModelRequest, { signal, instance, draw = 0 }: CallContext): Promise<Reply> {
    const started = performance.now();
    const { model, contextSize } = this.#context;
    const prompt = this.#tokenize(request.messages);
    // The library silently drops the start of a sequence that reaches the context's last position.
    const room = contextSize - prompt.length - 2;
    if (room < 1)
      throw new ProviderError(
        `${this.#name}: the prompt has ${prompt.length} tokens and the context holds ${contextSize}. ` +
          'Shorten the prompt, or raise ESPALIER_CONTEXT_TOKENS if the model allows more.',
        { retryable: false },
      );
    const { grammar, labels, warning } = request.schema ? await constrain(model.llama, request.schema) : {};
    const { sequence, reused } = await this.#reusePrefix(prompt);
    while (prompt.length - sequence.nextTokenIndex > BATCH_TOKENS) {
      signal?.throwIfAborted();
      const start = sequence.nextTokenIndex;
      await sequence.evaluateWithoutGeneratingNewTokens(prompt.slice(start, start + BATCH_TOKENS));
    }
    const { text, finish, outputTokens, logprobs } = await generate(
      sequence,
      prompt.slice(sequence.nextTokenIndex),
      {
        maxTokens: Math.min(request.maxTokens, room),
        temperature: request.temperature ?? 1,
        random: seededRandom(instance?.key ?? '', draw, fingerprint(prompt)),
        grammar: grammar && new LlamaGrammarEvaluationState({ model, grammar }),
        labels,
        logprobs: request.logprobs,
        signal,
      },
    );
    const warnings = [...(warning ? [warning] : []), ...(request.tools?.length ? [TOOLS_WARNING] : [])];
    return {
      // The JSON grammar ends every value with blank lines.
      text: grammar && !labels ? text.trimEnd() : text,
      finish,
      usage: { inputTokens: prompt.length, outputTokens, cachedTokens: reused },
      ms: Math.round(performance.now() - started),
      ...(request.logprobs && { logprobs }),
      ...(warnings.length > 0 && { warnings }),
    };
  }

  async dispose(): Promise<void> {
    await this.#context.model.dispose();
  }

  /** A slot cut back to what it shares with `prompt`, less the last token, whose logits are needed again. */
  async #reusePrefix(prompt: Token[]): Promise<SequenceSlot> {
    const chosen = chooseSlot(this.#slots, prompt);
    const { sequence } = chosen;
    const kept = Math.min(commonPrefixLength(sequence.contextTokens, prompt), prompt.length - 1);
    if (kept < sequence.nextTokenIndex)
      await sequence.eraseContextTokenRanges([{ start: kept, end: sequence.nextTokenIndex }]);
    const slot = { sequence, prompt, reused: sequence.nextTokenIndex };
    this.#slots = [...this.#slots.filter((other) => other !== chosen), slot];
    return slot;
  }
}
