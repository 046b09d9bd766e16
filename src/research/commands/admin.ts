import { Refusal } from '../errors.ts';
import { standingReleases } from '../state/thesis.ts';
import { acknowledges, isAfter } from '../state/thread.ts';
import type { Thesis } from '../state/types.ts';
import type { ReleaseReason } from '../wire/events.ts';
import { fullNodeName } from '../wire/names.ts';
import { requireText } from './attempt.ts';
import { type Context, post, type Report } from './context.ts';
import { closeIfExhausted } from './handover.ts';
import { readView, requireLead, thesisIn } from './view.ts';

async function stateForLead(context: Context) {
  const { state, program } = await readView(context);
  requireLead(context, program);
  return state;
}

interface ReleaseFlags {
  node: string;
  reason: ReleaseReason;
  note?: string;
}

/** Works on an expired claim too: until the lead releases it, other clients void every new claim. */
export async function releaseClaim(context: Context, issue: number, flags: ReleaseFlags): Promise<Report> {
  const { reason, note = 'The lead released this claim.' } = flags;
  const thesis = thesisIn(await stateForLead(context), issue);
  const { claim } = thesis;
  const last = standingReleases(thesis).at(-1);
  const isNamed = claim && fullNodeName(claim) === fullNodeName({ node: flags.node, author: claim.author });
  const node = isNamed ? claim.node : flags.node;
  if (isNamed) {
    const noted = thesis.notes.some(
      (earlier) => earlier.action === 'release_claim' && isAfter(earlier, claim),
    );
    if (!noted)
      await post(context, issue, {
        type: 'admin-note',
        action: 'release_claim',
        target: `thesis #${issue}`,
        note,
      });
    await post(context, issue, { type: 'release', thesis: issue, node, reason });
  } else if (claim || last?.reason !== reason || !`/${last.holder}`.endsWith(`/${node}`)) {
    throw new Refusal(`${node} has no claim on thesis #${issue}. ${claim ? claim.node : 'Nobody'} holds it.`);
  }
  const closed = await closeIfExhausted(context, thesis, reason);
  return {
    json: { issue, node, reason, closed },
    text: `Released the claim of ${node} on thesis #${issue}: ${reason}.`,
  };
}

export async function acknowledgeInvalid(
  context: Context,
  id: number,
  flags: { note: string },
): Promise<Report> {
  const note = requireText('--note', flags.note);
  const state = await stateForLead(context);
  const thread = state.findings.find((finding) => finding.comment?.id === id)?.scope.number;
  if (thread !== undefined) {
    const target = `comment ${id}`;
    await post(context, thread, {
      type: 'admin-note',
      action: 'acknowledge_invalid',
      target,
      note,
      related_comment_id: id,
    });
  } else if (![...state.theses, ...state.candidates].some(({ notes }) => acknowledges(notes, id))) {
    throw new Refusal(`Comment ${id} has no finding. \`polyresearch audit\` lists them.`);
  }
  return { json: { comment_id: id }, text: `Acknowledged comment ${id}. It stays without effect.` };
}

function justReopened({ reopening, resolution, releases }: Thesis): boolean {
  return reopening !== undefined && !resolution && releases.every((release) => isAfter(reopening, release));
}

/** The note comes first: it is what clears the old ending, which would otherwise close the issue again. */
export async function reopenThesis(
  context: Context,
  issue: number,
  flags: { note?: string },
): Promise<Report> {
  const thesis = thesisIn(await stateForLead(context), issue);
  const { note = 'The lead reopened this thesis.' } = flags;
  if (!justReopened(thesis)) {
    await post(context, issue, {
      type: 'admin-note',
      action: 'reopen_thesis',
      target: `thesis #${issue}`,
      note,
    });
  }
  if (!thesis.issue.open) await context.forge.setOpen(issue, true);
  return { json: { issue }, text: `Reopened thesis #${issue}.` };
}
