import { formatCount, formatGoal, formatPercent } from '../../../core/format.ts';
import type { Trace } from '../../../measure/traces.ts';
import { printOutline } from '../../../protocol/print.ts';
import type { Candidate } from '../../candidate.ts';
import { economicsOf } from '../../diagnosis.ts';
import { searchFigures } from '../../result.ts';
import type { StudyView } from '../../study.ts';
import type { Failures } from './failures.ts';
import { MOST_CHARACTERS, MOST_PROMPT_BYTES, MOST_TREE_CALLS, type ProposalKind } from './limits.ts';

/** The protocol language in as few words as will do. The example is a protocol that runs. */
export const LANGUAGE = `A protocol is a behaviour tree, written like this:

--- SYMBOLS ---
@notes : any = null
@answer : any = null
--- ACTIONS ---
think (action):
  task "{{task}}\\nList the facts that decide the answer."
  max tokens 200
  on success: @notes = result
solve (action):
  task "Notes: {{@notes}}\\n{{task}}"
  temperature 0 then 0.7
  on success: @answer = result
sound (check):
  verify @answer
--- TREE ---
root = sequence { action think  retry(max: 2) { action solve  check sound } }

{{task}} is the task's text. An action may add a line model "NAME". Other nodes: selector { A B } (B if A fails), parallel { A B }, vote(ahead: 2, max: 5, else: leader) { action NAME }.`;

/** The start and end of a text, in at most `bytes` bytes. Bytes bound tokens in every script, as characters do not. */
export function clip(text: string, bytes: number): string {
  const whole = Buffer.from(text);
  if (whole.length <= bytes) return text;
  const half = Math.max(1, Math.floor((bytes - 5) / 2));
  const part = (from: number, to?: number) => whole.subarray(from, to).toString().replaceAll('\uFFFD', '');
  return `${part(0, half)} … ${part(-half)}`;
}

/** The whole lines with which every one of these tasks begins. */
function sharedOpening([first, ...others]: readonly Trace[]): string {
  const lines = others.length === 0 ? [] : (first?.task.match(/[^\n]*\n/g) ?? []);
  let opening = '';
  for (const line of lines) {
    if (!others.every(({ task }) => task.startsWith(opening + line))) break;
    opening += line;
  }
  return opening;
}

/** The failures with the critic's words, in about `bytes` bytes. */
export function describeFailures({ traces, failures }: Failures, bytes: number): string {
  const opening = sharedOpening(traces);
  const heading = opening.trim() && `Every task begins:\n${clip(opening.trim(), bytes / 4)}`;
  const share = (bytes - Buffer.byteLength(heading)) / (failures.length || 1) - 64;
  const cases = failures.map(({ task, output, expected, reason, outcome }) => {
    const verdict = [
      `Model's answer: ${clip(output ?? `(${outcome})`, share / 6)}`,
      expected !== undefined && `Right answer: ${clip(expected, share / 6)}`,
      reason && `Critic: ${clip(reason, share / 3)}`,
    ]
      .filter(Boolean)
      .join('\n');
    return `Task: ${clip(task.slice(opening.length).trim(), share - Buffer.byteLength(verdict))}\n${verdict}`;
  });
  return [heading, ...cases].filter(Boolean).join('\n\n');
}

function describeFigures(candidate: Candidate): string {
  const { accuracy, perTask } = searchFigures(candidate);
  return `right on ${formatPercent(accuracy)} of tasks, at ${formatCount(perTask.tokens)} tokens a task`;
}

/** Puts the failures between two texts, in all the room that those leave. */
function around(before: readonly string[], findings: Failures, after: readonly string[]): string {
  const room = MOST_PROMPT_BYTES - Buffer.byteLength([...before, ...after, '', ''].join('\n\n'));
  return [...before, describeFailures(findings, room), ...after].filter(Boolean).join('\n\n');
}

const INSTRUCTION_REPLY = 'Reply with the instruction only, in at most 100 words.';
const TREE_REPLY = 'Reply with the protocol only.';

export function instructionBrief(parent: Candidate, current: string | undefined, findings: Failures): string {
  return around([`A model is ${describeFigures(parent)}. Here are tasks that it got wrong.`], findings, [
    current ? `It already has this instruction. Keep what helps:\n${clip(current, 1500)}` : '',
    'Write an instruction to put before every task, so that the model avoids such mistakes on new tasks. ' +
      `State general rules, and do not quote these tasks. ${INSTRUCTION_REPLY}`,
  ]);
}

/** What a proposed tree may use. */
export function describeLimits({ models, maxCalls }: StudyView): string {
  const names = clip(models.map(({ name }) => JSON.stringify(name)).join(', '), 500);
  return `Models: ${names}. At most ${Math.min(MOST_TREE_CALLS, maxCalls)} calls for one task.`;
}

export function treeBrief(study: StudyView, parent: Candidate, findings: Failures): string {
  const { n, p0, c, gamma, validRate, avgVotes } = economicsOf([], findings.traces);
  const effect = `, the protocol corrects ${formatPercent(c)} of wrong first draws and corrupts ${formatPercent(gamma)} of right ones`;
  const others = study
    .front()
    .filter((each) => each !== parent)
    .slice(0, 3)
    .map((each) => `Another protocol (${clip(each.edit, 80)}) is ${describeFigures(each)}.`);
  return around(
    [
      LANGUAGE,
      `This protocol is ${describeFigures(parent)}:\n\n${clip(printOutline(parent.protocol), 1600)}`,
      `On ${n} training tasks its first draw is right ${formatPercent(p0)} of the time${avgVotes > 1 ? effect : ''}; ` +
        `${formatPercent(validRate)} of draws are valid.`,
      others.join('\n'),
      'Here are tasks that it got wrong.',
    ],
    findings,
    [
      `Write a new protocol that is right on more than ${formatGoal(study.odds.aim)} of tasks, with few tokens. ` +
        `You may split the task into steps. ${describeLimits(study)} ${TREE_REPLY}`,
    ],
  );
}

/** Asks again after a refusal. A tree that came whole is mended in place; anything else is written afresh. */
export function repairBrief(kind: ProposalKind, brief: string, text: string, problem: string): string {
  const refusal = `Your last reply was refused: ${clip(problem, 400)}`;
  if (kind === 'tree' && /^root\s*=/m.test(text)) {
    return [LANGUAGE, `You wrote:\n\n${clip(text, MOST_CHARACTERS.tree)}`, refusal, TREE_REPLY].join('\n\n');
  }
  const ending = `\n\n${refusal} ${kind === 'tree' ? TREE_REPLY : INSTRUCTION_REPLY}`;
  return clip(brief, MOST_PROMPT_BYTES - Buffer.byteLength(ending)) + ending;
}
