import type { FrozenLesson } from '../protocol/types.ts';
import { termsOf } from '../stats/text-index.ts';
import { queryOf } from './examples.ts';

/** The share of their words that near-duplicates have in common. */
const LEAST_OVERLAP = 0.8;
const FILLER = /^(?:a|an|the|please)$/;
/** Words that change what advice says. The `t` is what remains of "don't". */
const DECISIVE = /^(?:no|not|never|t|cannot|without|unless|except|only|avoid)$|\p{N}/u;

const meaningfulTerms = (text: string) => termsOf(text).filter((term) => !FILLER.test(term));

function sharesMostWords(a: string, b: string): boolean {
  const [first, second] = [new Set(meaningfulTerms(a)), new Set(meaningfulTerms(b))];
  const shared = [...first].filter((term) => second.has(term)).length;
  return shared > 0 && shared >= LEAST_OVERLAP * (first.size + second.size - shared);
}

/** One text is the other with a few mild words added. A word that is swapped or moved may reverse the advice. */
function saysTheSame(a: string, b: string): boolean {
  const [shorter = [], longer = []] = [a, b].map(meaningfulTerms).sort((x, y) => x.length - y.length);
  if (shorter.length === 0) return a === b;
  let matched = 0;
  for (const term of longer) {
    if (term === shorter[matched]) matched++;
    else if (DECISIVE.test(term)) return false;
  }
  return matched === shorter.length && matched >= LEAST_OVERLAP * longer.length;
}

/** Lessons with different answers or zones are never duplicates, however alike their words. */
export function areNearDuplicates(a: FrozenLesson, b: FrozenLesson): boolean {
  if (a.zone !== b.zone || a.answer !== b.answer) return false;
  if (a.input && b.input) return sharesMostWords(queryOf(a.input), queryOf(b.input));
  return saysTheSame(a.text ?? '', b.text ?? '');
}
