import type { LlamaContextSequence, LlamaGrammarEvaluationState, Token } from 'node-llama-cpp';
import type { Random } from '../../core/random.ts';
import type { TokenLogprobs } from '../types.ts';

const LOGPROB_TOKENS = 3;
const LOGPROB_ALTERNATIVES = 20;
const LEAST_LOGPROB = -100;
/** node-llama-cpp trims the distribution unless told not to. */
const WHOLE_DISTRIBUTION = { topK: 0, topP: 1, minP: 0 };

export interface Sampling {
  maxTokens: number;
  temperature: number;
  random: Random;
  grammar?: LlamaGrammarEvaluationState;
  labels?: string[];
  logprobs?: boolean;
  signal?: AbortSignal;
}

export interface Generation {
  text: string;
  finish: 'stop' | 'length';
  outputTokens: number;
  logprobs: TokenLogprobs[];
}

/** Continues `sequence` with `input`, the prompt's last tokens, and samples an answer. */
export async function generate(
  sequence: LlamaContextSequence,
  input: Token[],
  sampling: Sampling,
): Promise<Generation> {
  const { model } = sequence;
  const output: Token[] = [];
  const logprobs: TokenLogprobs[] = [];
  const end = (finish: Generation['finish'], tokens = output, text = model.detokenize(tokens)) => ({
    text,
    finish,
    outputTokens: tokens.length,
    logprobs,
  });

  for (let pending = input; ; pending = output.slice(-1)) {
    sampling.signal?.throwIfAborted();
    const wantsOdds = sampling.logprobs && output.length < Math.min(LOGPROB_TOKENS, sampling.maxTokens);
    const odds = wantsOdds ? await peek(sequence, pending) : undefined;
    const token = await sample(sequence, odds ? pending.slice(-1) : pending, sampling);
    if (token === undefined || model.isEogToken(token)) return end('stop');
    // One token past the cap is sampled, to tell an answer that just fits from one that was cut off.
    if (output.length >= sampling.maxTokens) return end('length');
    output.push(token);
    if (odds) logprobs.push(describeOdds(sequence, token, odds));

    const label = sampling.labels && onlyLabel(sampling.labels, model.detokenize(output));
    if (label) {
      const tokens = model.tokenize(label);
      if (tokens.length <= sampling.maxTokens) return end('stop', tokens, label);
    }
  }
}

/** Once one label is left the grammar allows nothing else, so the rest need not be decoded. */
function onlyLabel(labels: string[], start: string): string | undefined {
  const open = labels.filter((label) => label.startsWith(start));
  return open.length === 1 ? open[0] : undefined;
}

async function sample(sequence: LlamaContextSequence, input: Token[], sampling: Sampling) {
  const steps = sequence.evaluate(input, {
    ...WHOLE_DISTRIBUTION,
    temperature: sampling.temperature,
    seed: Math.floor(sampling.random() * 2 ** 31),
    grammarEvaluationState: sampling.grammar,
    yieldEogToken: true,
  });
  for await (const token of steps) return token;
  return undefined;
}

/**
 * The model's own next-token probabilities after `input`, likeliest first. The sampler reports them only after
 * temperature and grammar, so they take a step of their own; the last token is left to be evaluated again.
 */
async function peek(sequence: LlamaContextSequence, input: Token[]): Promise<Map<Token, number> | undefined> {
  let odds: Map<Token, number> | undefined;
  const options = { ...WHOLE_DISTRIBUTION, temperature: 0, yieldEogToken: true };
  for await (const step of sequence.evaluateWithMetadata(input, { probabilities: true }, options)) {
    odds = step.probabilities;
    break;
  }
  const end = sequence.nextTokenIndex;
  await sequence.eraseContextTokenRanges([{ start: end - 1, end }]);
  return odds;
}

function describeOdds(
  { model }: LlamaContextSequence,
  chosen: Token,
  odds: Map<Token, number>,
): TokenLogprobs {
  const describe = (token: Token) => ({
    token: model.detokenize([token], true),
    logprob: Math.max(LEAST_LOGPROB, Math.log(odds.get(token) ?? 0)),
  });
  return { ...describe(chosen), top: [...odds.keys()].slice(0, LOGPROB_ALTERNATIVES).map(describe) };
}
