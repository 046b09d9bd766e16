import { z } from 'zod';
import { parseJson } from '../../core/json.ts';
import { releaseClaim } from '../commands/admin.ts';
import { type Context, programOf, type Report } from '../commands/context.ts';
import { askMaintainer, decide, finishCandidate, policyCheck } from '../commands/decide.ts';
import {
  finishGenerating,
  generate,
  LONGEST_TITLE,
  type Proposal,
  thesisTitled,
} from '../commands/generate.ts';
import { sync } from '../commands/sync.ts';
import { candidateIn, dutiesIn, readView, requireLead, requireReady, type View } from '../commands/view.ts';
import { Refusal } from '../errors.ts';
import { isPending, maintainerAllows, passOf } from '../state/candidate.ts';
import { isDecidable } from '../state/duties.ts';
import { pendingCandidate, queueDepth } from '../state/queries.ts';
import type { Candidate, Thesis } from '../state/types.ts';
import { inertLine } from '../wire/comment.ts';
import { type Agent, type AgentFlags, configuredAgent } from './agent.ts';
import { proposalBrief } from './briefs.ts';
import { LoopBudget } from './budget.ts';
import { type LoopFlags, previewRound, type Round, runRounds } from './rounds.ts';
import { searchProposals } from './searches.ts';
import { inCleanCheckout } from './workbench.ts';

const LONGEST_ANSWER = 100_000;
const proposals = z.array(
  z.object({
    title: z
      .string()
      .transform((title) => inertLine(title).slice(0, LONGEST_TITLE))
      .pipe(z.string().min(1)),
    body: z.string().transform((body) => body.slice(0, 20_000)),
  }),
);

/** The last JSON array of proposals in an agent's answer, which may have prose around it. */
function proposalsIn(answer: string): Proposal[] {
  const text = answer.slice(-LONGEST_ANSWER);
  const ends = [...text.matchAll(/\}\s*\]/g)].map((match) => match.index + match[0].length);
  for (const { index } of [...text.matchAll(/\[\s*\{/g)].reverse()) {
    for (const end of ends.filter((position) => position > index)) {
      const parsed = proposals.safeParse(parseJson(text.slice(index, end)));
      if (parsed.success) return parsed.data;
    }
  }
  if (/\[\s*\]/.test(text)) return [];
  throw new Refusal('The agent proposed nothing readable. It must print a JSON array of {"title", "body"}.');
}

async function propose(
  context: Context,
  view: View,
  count: number,
  agent: Agent | undefined,
): Promise<Proposal[]> {
  if (!agent) return view.program.protocol ? searchProposals(view) : [];
  return proposalsIn(
    await inCleanCheckout(context, 'HEAD', (folder) => agent(proposalBrief(view, count), folder)),
  );
}

async function fillQueue(context: Context, round: Round, agent: Agent | undefined): Promise<void> {
  const view = await readView(context);
  const { state, program } = view;
  const wanted = Math.min(program.minQueueDepth, program.maxQueueDepth) - queueDepth(state, program);
  const { blocking, advisory } = dutiesIn(context, view);
  const pointless = advisory.some(({ category }) => category === 'metric-floor');
  if (wanted <= 0 || pointless || blocking.some(({ category }) => category !== 'submit')) return;
  requireReady(context, view);
  const fresh = (await propose(context, view, wanted, agent)).filter(
    ({ title }) => !thesisTitled(state, title),
  );
  if (fresh.length === 0)
    context.host.note('The queue is short, and there is no new idea. Add one with `generate`.');
  for (const proposal of fresh.slice(0, wanted))
    await round.step(async () => round.did(await generate(context, proposal)));
}

/** Finishes what interrupted commands and absent contributors left open. */
async function tidy(context: Context, round: Round, thesis: Thesis, { program }: View): Promise<void> {
  const { issue, claim, activeClaim, phase } = thesis;
  await finishGenerating(context, thesis, program);
  for (const candidate of thesis.candidates) await finishCandidate(context, thesis, candidate);
  if (!issue.open) return;
  if (claim && !activeClaim && !pendingCandidate(thesis)) {
    round.did(
      await releaseClaim(context, issue.number, {
        node: claim.node,
        reason: 'timeout',
        note: 'The claim expired.',
      }),
    );
  } else if (
    phase === 'exhausted' ||
    (phase === 'submitted' && thesis.verdicts.at(-1)?.verdict === 'reject')
  ) {
    await context.forge.setOpen(issue.number, false);
    round.did({
      text: `Closed thesis #${issue.number}, which is ${phase === 'exhausted' ? phase : 'rejected'}.`,
    });
  }
}

async function publishLedger(context: Context, round: Round): Promise<void> {
  const report = await sync(context, { push: true });
  if (report.json.pushed) round.did(report);
}

/** A decision makes the ledger owe a row, and the next decision waits for it. */
async function judge(context: Context, round: Round, listed: Candidate, { program }: View): Promise<void> {
  const { number } = listed.pull;
  let candidate = listed;
  if (!passOf(candidate)) {
    round.did(await policyCheck(context, number));
    candidate = candidateIn((await readView(context)).state, number);
  }
  if (!candidate.decision) {
    if (!isDecidable(candidate, program)) return;
    if (!maintainerAllows(candidate, program)) return askMaintainer(context, candidate.pull, program);
    round.did(await decide(context, number));
  }
  await publishLedger(context, round);
}

export async function lead(context: Context, flags: LoopFlags & AgentFlags): Promise<Report> {
  requireLead(context, programOf(context));
  // Contributors would find theses, and no project to try them in.
  if ((await context.git.ask('cat-file', '-e', 'HEAD:./PROGRAM.md')) === undefined)
    throw new Refusal('PROGRAM.md is not committed. Commit and push the project first.');
  const budget = new LoopBudget(flags);
  const agent = configuredAgent(context, flags, budget);
  if (context.dryRun) return previewRound(context);
  return runRounds(context, flags, budget, async (round) => {
    await round.step(() => publishLedger(context, round));
    const view = await readView(context);
    const before = round.actions.length;
    for (const thesis of view.state.theses) await round.step(() => tidy(context, round, thesis, view));
    if (round.actions.length > before) await round.step(() => publishLedger(context, round));
    for (const candidate of view.state.candidates.filter(isPending)) {
      await round.step(() => judge(context, round, candidate, view));
    }
    await fillQueue(context, round, agent);
  });
}
