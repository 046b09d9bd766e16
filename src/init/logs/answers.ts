import { excerpt, formatPercent, plural } from '../../core/format.ts';
import { asText, isRecord, type Json, own } from '../../core/json.ts';
import { wholeJson } from '../../domain/answer/find-json.ts';
import { membersOf, NORMALIZERS } from '../../domain/answer/normalize.ts';
import { sum } from '../../stats/summary.ts';
import { type AnswerKind, answerKindOf, isShort, type Label, withLabels } from '../answer-kind.ts';
import { listed } from '../notes.ts';

/** A model's replies hold some refusals and rambling. What this share of them has in common is the task's form. */
const NEARLY_ALL = 0.9;
const MOST_LABEL_WORDS = 4;
const LONG_FIELD = 60;
const COMMENTARY = /reason|rationale|expla|justif|thought|confiden|probab/i;
const QUOTED = /^["'“`][^"“`]+["'”`]$/;
const SEPARATOR = /(,? +(?:or|and) +| *[,|/] *)/;

const keyOf = (text: string) => NORMALIZERS.text(text);
const unquoted = (text: string) => text.replace(/^[\s"'“`*]+|[\s"'”`*]+$/g, '');
const wordsIn = (text: string) => text.trim().split(/\s+/);

/** The items of a list within a sentence. Its first and last share their place with the words around it. */
function itemsInSentence(sentence: string, isKnown: (text: string) => boolean): string[] {
  const pieces = sentence.split(SEPARATOR);
  const last = pieces.findIndex(
    (piece, at) => at % 2 === 1 && /\w/.test(piece) && pieces[at + 2]?.trim() !== 'or',
  );
  const items = pieces.slice(0, last < 0 ? undefined : last + 2).filter((_, at) => at % 2 === 0);
  return items.map((item, at) => {
    const words = wordsIn(item);
    if (at > 0 && at < items.length - 1) return item;
    const ends = words.map((_, cut) =>
      (at === 0 ? words.slice(cut) : words.slice(0, words.length - cut)).join(' '),
    );
    return ends.find((end) => isKnown(unquoted(end)) || QUOTED.test(end)) ?? ends.at(-1) ?? '';
  });
}

/** The list in a prompt that holds nearly all the answers, including the labels that no reply gave. */
function listInPrompt(wording: string, seen: readonly Label[]): string[] | undefined {
  const counts = new Map(seen.map(({ text, count }) => [keyOf(text), count]));
  const isKnown = (text: string) => counts.has(keyOf(text));
  const itemOf = (line: string) =>
    line.replace(/^\s*([-*•]|\d+[.)])\s+/, '').replace(/(:| [-–—] | \().*/, '');
  const bulleted = wording.split('\n').filter((line) => /^\s*([-*•]|\d+[.)])\s/.test(line));
  const inBlocks = wording.split(/\n\s*\n|:\n/).map((block) => block.split('\n').map(itemOf));
  const inSentences = wording
    .split(/[\n:;()[\]{}]|[.?!](?![\w,])/)
    .map((each) => itemsInSentence(each, isKnown));
  const coverageOf = (items: string[]) =>
    sum([...new Set(items.map(keyOf))].map((key) => counts.get(key) ?? 0));
  const [best = []] = [...inSentences, ...inBlocks, bulleted.map(itemOf)]
    .map((items) =>
      items
        .map(unquoted)
        .filter((item) => item && (isKnown(item) || wordsIn(item).length <= MOST_LABEL_WORDS)),
    )
    .sort((a, b) => coverageOf(b) - coverageOf(a));
  const isList = best.length > 1 && coverageOf(best) >= NEARLY_ALL * sum([...counts.values()]);
  return isList ? [...new Map(best.map((item) => [keyOf(item), item])).values()] : undefined;
}

function settleLabels(answer: AnswerKind & { labels: Label[] }, wording: string, given?: readonly string[]) {
  const fromPrompt = given ?? listInPrompt(wording, answer.labels);
  const labels = fromPrompt ?? answer.labels.filter(({ count }) => count > 1).map(({ text }) => text);
  const [kept, seen] = [new Set(labels.map(keyOf)), new Set(answer.labels.map(({ text }) => keyOf(text)))];
  const strays = answer.labels.filter(({ text }) => !kept.has(keyOf(text)));
  const share = sum(strays.map(({ count }) => count)) / sum(answer.labels.map(({ count }) => count));
  const unseen = given ? [] : labels.filter((label) => !seen.has(keyOf(label)));
  const doubts = [
    !fromPrompt &&
      'The prompt has no list of labels, so they are the answers that recur. If some are missing, add --labels.',
    unseen.length > 0 &&
      `No reply is ${listed(unseen)}, which the prompt seems to list. If that is no label, add --labels.`,
    strays.length > 0 &&
      `${formatPercent(share)} of the answers are not plainly one of the labels, such as ${listed(strays.slice(0, 3).map(({ text }) => text))}. A reply that gives no label is never learned.`,
  ];
  return { answer: withLabels(answer, labels), doubts: doubts.filter((doubt) => typeof doubt === 'string') };
}

/** Two models never word an explanation alike, so such fields are not compared. */
function settleFields(answer: AnswerKind & { keys: string[] }, objects: readonly Json[]) {
  const lengthOf = (key: string) =>
    sum(objects.map((each) => asText(own(each, key)).length)) / objects.length;
  const loose = answer.keys.filter((key) => COMMENTARY.test(key) || lengthOf(key) > LONG_FIELD);
  const keys = answer.keys.filter((key) => !loose.includes(key));
  if (keys.length === 0)
    return { answer, doubts: ['Every field is free text, which two replies seldom word alike.'] };
  const doubt = `Only ${listed(keys)} must agree. ${listed(loose)} is not compared, and a student's answer lacks it.`;
  return { answer: { ...answer, keys }, doubts: loose.length > 0 ? [doubt] : [] };
}

type Settled = { answer: AnswerKind; doubts: string[] };

function settleJson(
  answer: AnswerKind & { keys: string[] },
  texts: readonly string[],
  wording: string,
  given?: readonly string[],
): Settled {
  const objects = texts.map((text) => wholeJson(text) as Json);
  const settled = settleFields(answer, objects);
  const [field = '', ...others] = settled.answer.keys;
  const values = objects.map((each) => own(each, field) as Json).filter((value) => value !== undefined);
  const inner = answerKindOf({ name: answer.column ?? '', values });
  if (others.length > 0 || inner.kind !== 'label') {
    const unused = given
      ? ['--labels was not used, since the answers are JSON with more than one label.']
      : [];
    return { answer: settled.answer, doubts: [...settled.doubts, ...unused] };
  }
  const labelled = settleLabels({ ...inner, field }, wording, given);
  return { answer: labelled.answer, doubts: [...settled.doubts, ...labelled.doubts] };
}

function settle(column: string, values: string[], wording: string, given?: readonly string[]): Settled {
  const answer: AnswerKind =
    values.length > 0 ? answerKindOf({ name: column, values }) : { kind: 'text', column };
  if (answer.kind === 'fields') return settleJson(answer, values, wording, given);
  if ('labels' in answer) return settleLabels(answer, wording, given);
  if (given) return { answer: withLabels(answer, given), doubts: [] };
  const doubt =
    values.length === 0
      ? 'There are no answers to take labels from. If answers are labels, list them with --labels.'
      : 'The answers are free text, and agree only if they match but for case and spacing. If each gives a label, list them with --labels.';
  return { answer, doubts: answer.kind === 'text' ? [doubt] : [] };
}

/** The forms that a task's answers may have. A few replies that name two labels are hedging, and make no set. */
const FORMS: ((text: string) => boolean)[] = [
  (text) => isRecord(wholeJson(text)),
  (text) => /^-?[\d.,]+$/.test(text),
  (text) => isShort(text) && membersOf(text).length === 1,
  isShort,
];

/** What kind of answer a log's replies are. `wording` is the prompt's, and `given` are the user's labels. */
export function answerOfReplies(
  column: string,
  replies: readonly string[],
  wording: string,
  given?: readonly string[],
): Settled {
  const texts = replies.map((reply) => reply.replace(/^\s*```\w*\n([\s\S]*)\n```\s*$/, '$1').trim());
  const isUsual =
    FORMS.find((form) => texts.filter(form).length >= NEARLY_ALL * texts.length) ?? (() => true);
  const { answer, doubts } = settle(column, texts.filter(isUsual), wording, given);
  const odd = texts.filter((text) => !isUsual(text)).map((text) => excerpt(text));
  const doubt = `Found ${plural(odd.length, 'answer')} unlike the rest in form, such as ${listed(odd.slice(0, 3))}. The rules were chosen for the rest.`;
  return { answer, doubts: odd.length > 0 ? [...doubts, doubt] : doubts };
}
