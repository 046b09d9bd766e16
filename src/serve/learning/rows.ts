import { asText, fingerprint, own } from '../../core/json.ts';
import { withPersonsLabels } from '../../domain/sheets.ts';
import type { Domain, Instance, Teacher } from '../../domain/types.ts';
import { lessonsOf } from '../../experience/distil.ts';
import { inputOf, type Row, rowOf } from '../../measure/sample.ts';
import type { FrozenLesson } from '../../protocol/types.ts';
import type { KeptRequest } from '../../store/served.ts';

/** The field of an instance that holds the key of its request. */
const KEY = "request's key";
/** The newest feedback that becomes lessons. */
const MOST_CORRECTIONS = 500;

const instanceOf = ({ fields, key }: KeptRequest): Instance =>
  key === undefined ? fields : { ...fields, [KEY]: key };

/** The domain with these requests as its traffic, and their keys as its teacher's log. */
export function domainOver(domain: Domain, requests: readonly KeptRequest[]): Domain {
  const loggedReply = (instance: Instance) => own(instance, KEY) as string | undefined;
  return {
    ...domain,
    generated: false,
    sampling: { repeats: 'traffic' },
    teacher: { ...(domain.teacher as Teacher), loggedReply },
    instances: async () => requests.map(instanceOf),
  };
}

/**
 * The requests from the start of a test on, or all if none of its own is kept. Earlier ones taught the version that
 * answers, which has since handed over few that are like them. So a fit that leaves one out does worse on it than on
 * new traffic, and would make a good student look not worth its test.
 */
export function sinceTest(requests: readonly KeptRequest[], number: number): KeptRequest[] {
  const first = requests.findIndex(({ test }) => test === number);
  return requests.slice(Math.max(0, first));
}

/** What feedback teaches a model that reads prompts. These lessons are made in code, with no call. */
function lessonsFrom(domain: Domain, { fields, key = '', output }: KeptRequest): FrozenLesson[] {
  const given = output === null ? key : asText(output);
  const isMistake = domain.read(given).key !== domain.read(key).key;
  const mistake = isMistake ? { answer: given, critique: `The right answer is ${key}.` } : undefined;
  const episode = { task: domain.render(fields), input: fields, answer: key, isLabel: false, mistake };
  return lessonsOf(episode, undefined).map((lesson) => ({ ...lesson, sources: [fingerprint(fields)] }));
}

/** The last request with each input that has a key. */
const byInput = (requests: readonly KeptRequest[]) =>
  new Map(requests.flatMap((each) => (each.key === undefined ? [] : [[fingerprint(each.fields), each]])));

/**
 * What the requests that do not score can teach. Feedback counts as a person's label from a sheet does: it outranks
 * the teacher for a student, even on a scoring row, which keeps the teacher's key and its place in the sample.
 */
export function teachingOf(
  domain: Domain,
  scoring: readonly Row[],
  unscored: readonly KeptRequest[],
  feedback: readonly KeptRequest[],
) {
  const corrections = byInput(feedback);
  const answerIn = ({ key = '' }: KeptRequest) => domain.read(key);
  for (const row of scoring) {
    const correction = corrections.get(inputOf(row));
    const labels = correction && domain.classes?.labelsOf(answerIn(correction));
    if (labels) row.instance = withPersonsLabels(row.instance, labels);
  }
  const scored = new Set(scoring.map(inputOf));
  const apart = [...corrections].flatMap(([input, request]) => (scored.has(input) ? [] : request));
  return {
    training: [...byInput(unscored)].flatMap(([input, request]) =>
      corrections.has(input) ? [] : rowOf(domain, instanceOf(request)),
    ),
    picked: apart.map((each) =>
      rowOf(domain, (domain.teacher as Teacher).withKey(each.fields, answerIn(each))),
    ),
    lessons: apart.slice(-MOST_CORRECTIONS).flatMap((request) => lessonsFrom(domain, request)),
  };
}
