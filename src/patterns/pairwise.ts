import { allInOrder } from '../core/async.ts';
import { EspalierError } from '../core/errors.ts';
import { asText } from '../core/json.ts';
import { ask, type Judge, type JudgeOptions, unreadable } from './ask.ts';
import { type PromptOptions, renderPrompt } from './repeat.ts';
import { block } from './template.ts';

export interface PairInput {
  left: string;
  right: string;
  criterion?: string;
  context?: string;
}

export interface PairOptions extends JudgeOptions, PromptOptions {
  /** For calls that give none. */
  criterion?: string;
  /** Asks again with the sides swapped. Opposite verdicts make a tie. */
  bothOrders?: boolean;
  /** Constrains the reply to the winner alone, for models too small to fill in tags. */
  verdictOnly?: boolean;
}

export interface Comparison {
  winner: 'left' | 'right' | 'tie';
  /** From 1 (barely) to 9 (by far). */
  intensity: number;
  rationale: string;
}

type Winner = Comparison['winner'];

const TEMPLATES = {
  promptTemplate:
    'Compare the two candidates and decide which is better.\n\n${criterionBlock}${contextBlock}' +
    'LEFT:\n${left}\n\nRIGHT:\n${right}',
  outputTemplate:
    'Reply in exactly this form:\n<winner>LEFT|RIGHT|TIE</winner>\n<intensity>1-9</intensity>\n' +
    '<rationale>one sentence</rationale>',
};

const VERDICT_ONLY = {
  templates: { ...TEMPLATES, outputTemplate: 'Which is better? Reply with only LEFT, RIGHT or TIE.' },
  settings: { maxTokens: 16, schema: { enum: ['LEFT', 'RIGHT', 'TIE'] } },
};
const WITH_REASONS = { templates: TEMPLATES, settings: { maxTokens: 128 } };

const MIRROR = { left: 'right', right: 'left', tie: 'tie' } as const;
const WINNER_TAG = /<winner>\s*(left|right|tie)\s*<\/winner>/gi;
/** What small models write instead of the tag: the word alone on the first line, or after "Winner:". */
const BARE_WINNER = /^[\s*]*(?:winner[:* ]+)?(left|right|tie)[*. ]*(?:\r?\n|$)/i;

function splitRationale(text: string): { rationale: string; rest: string } {
  const opening = /<rationale>/i.exec(text);
  if (!opening) return { rationale: '', rest: text };
  const tail = text.slice(opening.index + opening[0].length);
  const closing = [...tail.matchAll(/<\/rationale>/gi)].at(-1);
  return {
    rationale: tail.slice(0, closing?.index).trim(),
    rest: text.slice(0, opening.index) + (closing ? tail.slice(closing.index) : ''),
  };
}

function taggedWinners(text: string): string[] {
  return [...new Set([...text.matchAll(WINNER_TAG)].map(([, word = '']) => word.toLowerCase()))];
}

/** A tag inside a quotation of a candidate is that candidate's text, not the judge's verdict. */
function winnerIn(text: string, candidates: string[]): Winner | undefined {
  const unquoted = candidates
    .filter((candidate) => candidate.replace(WINNER_TAG, '').trim() !== '' || taggedWinners(text).length > 1)
    .filter((candidate) => taggedWinners(candidate).length > 0)
    .reduce((rest, candidate) => rest.replaceAll(candidate, ''), text);
  const tagged = taggedWinners(unquoted);
  if (tagged.length > 1) return undefined;
  return (tagged[0] ?? BARE_WINNER.exec(unquoted)?.[1]?.toLowerCase()) as Winner | undefined;
}

async function compareOnce(model: Judge, input: PairInput, options: PairOptions): Promise<Comparison> {
  const { templates, settings } = options.verdictOnly ? VERDICT_ONLY : WITH_REASONS;
  const prompt = renderPrompt(templates, options, {
    criterionBlock: block('Criterion', input.criterion ?? options.criterion),
    contextBlock: block('Context', input.context),
    left: input.left,
    right: input.right,
  });
  const reply = await ask(model, prompt, settings, options);
  const { rationale, rest } = splitRationale(reply.text);
  const winner = winnerIn(rest, [asText(input.left), asText(input.right)]);
  if (!winner) throw unreadable('Failed to parse pairwise response', reply);
  const stated = Number(/<intensity>([^<]*)<\/intensity>/i.exec(rest)?.[1]);
  return { winner, intensity: Number.isFinite(stated) ? Math.min(9, Math.max(1, stated)) : 1, rationale };
}

function merge(first: Comparison, swapped: Comparison): Comparison {
  const second = MIRROR[swapped.winner];
  if (first.winner === second) return { ...first, intensity: Math.min(first.intensity, swapped.intensity) };
  if (second === 'tie') return { ...first, intensity: 1 };
  if (first.winner === 'tie') {
    return { winner: second, intensity: 1, rationale: `With the sides swapped: ${swapped.rationale}` };
  }
  return { winner: 'tie', intensity: 1, rationale: 'The verdict changed when the sides were swapped.' };
}

/** Asks a model which of two candidates is better. */
export async function comparePair(
  model: Judge,
  input: PairInput,
  options: PairOptions = {},
): Promise<Comparison> {
  if (!input?.left || !input.right)
    throw new EspalierError('Pairwise pattern requires left and right inputs');
  if (!options.bothOrders) return compareOnce(model, input, options);
  const orders = [input, { ...input, left: input.right, right: input.left }];
  return (await allInOrder(orders.map((order) => compareOnce(model, order, options)))).reduce(merge);
}
