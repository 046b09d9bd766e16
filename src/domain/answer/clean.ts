import { stripReasoning } from '../../core/reasoning.ts';
import { lastMarked } from './marks.ts';

/** Besides a model's own thinking, the blocks that prompts commonly ask for before an answer. */
const REASONING_TAGS = /<(\/?)(?:think|thinking|thought|reasoning|scratchpad)>/gi;

/** How other chat templates open and close their reasoning, when a server lets that through. */
const OPENS_REASONING =
  /\[THINK\]|◁think▷|<seed:think>|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel\|?>(?:analysis|thought)/gu;
const CLOSES_REASONING =
  /\[\/THINK\]|◁\/think▷|<\/seed:think>|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>|(?:<\|start\|>assistant)?<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>|assistantfinal/g;
const EDGE_TOKENS = /^(?:<\|\w{1,30}\|>\s?){1,4}|(?:<\|\w{1,30}\|>\s?){1,4}$/g;

/** What a model says to its user: the reply without its reasoning, or the template's tokens around it. */
export function withoutReasoning(reply: string): string {
  const tagged = reply.replace(OPENS_REASONING, '<think>').replace(CLOSES_REASONING, '</think>');
  return stripReasoning(tagged, REASONING_TAGS).replace(EDGE_TOKENS, '');
}

/** Which text survives code fences: the last block, the block of code, or all but the fence lines. */
export type FencePolicy = 'last' | 'code' | 'all';

const OPENING_FENCE = /^[ \t]{0,8}(`{3,}|~{3,})[ \t]?[\w+#.-]{0,20}[ \t\r]{0,8}$/;
/** A fence that opens at the end of a line of prose. */
const LATE_FENCE = /(?<=[:.]) ?(?=```\w{1,20}\r?\n)/g;
const INLINE_FENCE = /^```(?:json\b)?([^`\n]+)```$/;

/** The text cut at its fence lines: prose at even places, code at odd ones. */
function splitAtFences(text: string): string[] {
  let part: string[] = [];
  const parts = [part];
  let fence: string | undefined;
  for (const line of text.replace(LATE_FENCE, '\n').split('\n')) {
    const end = line.trimEnd();
    if (fence !== undefined && end.endsWith(fence)) {
      part.push(end.slice(0, -fence.length));
      fence = undefined;
    } else if (fence === undefined && OPENING_FENCE.test(line)) {
      fence = OPENING_FENCE.exec(line)?.[1];
    } else {
      part.push(line);
      continue;
    }
    part = [];
    parts.push(part);
  }
  return parts.map((lines) => lines.join('\n'));
}

const COMMENT_OR_STRING = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|(["'`]).*?\1/g;
const DEFINITION = /\b(?:function|class)\b|=>/;

/** The longest block that defines a function or a class, since an example of its use may be longer still. */
function codeBlock(blocks: readonly string[]): string {
  const defining = blocks.filter((block) => DEFINITION.test(block.replace(COMMENT_OR_STRING, '')));
  return (defining.length > 0 ? defining : blocks).reduce((a, b) => (b.length >= a.length ? b : a));
}

export function stripFences(text: string, policy: FencePolicy): string {
  if (!text.includes('```') && !text.includes('~~~')) return text;
  const parts = splitAtFences(text);
  const blocks = parts.filter((part, index) => index % 2 === 1 && part.trim() !== '');
  if (blocks.length === 0) return INLINE_FENCE.exec(text)?.[1] ?? parts.join('\n');
  if (policy === 'code') return codeBlock(blocks);
  const answersAfterwards = parts.length % 2 === 1 && lastMarked(parts.at(-1) ?? '') !== undefined;
  return policy === 'all' || answersAfterwards ? parts.join('\n') : (blocks.at(-1) ?? '');
}
