import { InputError } from '../../../core/errors.ts';
import { termsOf } from '../../../stats/text-index.ts';
import { MOST_CHARACTERS } from './limits.ts';

const FEWEST_WORDS = 2;
const ESCAPED_BRACES = /\{\{=\| \|=\}\}\{+\|=\{\{ \}\}=\|/g;

/** A template that renders as `text`. Mustache has no escape, so its delimiters change around each run of braces. */
export function literal(text: string): string {
  return text.replace(/\{{2,}/g, (braces) => `{{=| |=}}${braces}|={{ }}=|`);
}

/** A template without the braces that `literal` protected. */
export function withoutLiterals(template: string): string {
  return template.replace(ESCAPED_BRACES, ' ');
}

/** Finds the instruction in a reply. Throws `InputError` if there is none. */
export function readInstruction(reply: string): string {
  const tagged = /<instruction>([\s\S]*?)<\/instruction>/i.exec(reply)?.[1];
  const fenced = /^(?:[^\n]*:\n+)?```[^\n]*\n([\s\S]*?)\n?```(?:\n[^`]*)?$/.exec(reply)?.[1];
  const text = (tagged ?? fenced ?? reply)
    .replace(/[^\P{Cc}\n\t]|\p{Cs}|\uE000/gu, '')
    .trim()
    .replace(
      /^(?:(?:new )?instruction|(?:sure\W+)?here(?: is|'s)[^\n]{0,60}instruction[^\n:]{0,40}):\s*/i,
      '',
    )
    .replace(/^"([^"]*)"$/, '$1')
    .trim();
  const refuse = (problem: string, remedy: string) => new InputError('instruction', problem, remedy);
  if (text.length > MOST_CHARACTERS.instruction) {
    throw refuse(`it is longer than ${MOST_CHARACTERS.instruction} characters`, 'Shorten it.');
  }
  if (new Set(termsOf(text)).size < FEWEST_WORDS)
    throw refuse('it says nothing', 'Write a sentence or more.');
  if (/^root\s*=/m.test(text)) throw refuse('it is a protocol', 'Write plain sentences.');
  if (/^(?:Model's answer|Right answer):/m.test(text)) {
    throw refuse('it repeats the failures', 'State the rule that they have in common.');
  }
  return text;
}
