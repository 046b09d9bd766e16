import { join } from 'node:path';
import { writeFileAtomic } from '../../core/files.ts';
import { Refusal } from '../errors.ts';
import type { Program } from '../project/program.ts';
import { type Duty, describeDuty, duty } from '../state/duties.ts';
import { appendRows, LEDGER_FILE } from '../state/ledger.ts';
import { type Context, programOf, type Report } from './context.ts';
import { fetchMain, pullMain, pushMain, requireMainCheckedOut } from './upstream.ts';
import { readView, requireLead } from './view.ts';

const BEHIND = `The forge has a newer ${LEDGER_FILE} than this clone.`;
const UNPUSHED = `${LEDGER_FILE} has rows that are not pushed.`;

/** Also commits rows that an interrupted run wrote and did not commit. */
async function commitLedger(context: Context): Promise<void> {
  const { git } = context;
  if ((await git.run('status', '--porcelain', '--', LEDGER_FILE)) === '') return;
  await requireMainCheckedOut(context, programOf(context));
  await git.run('add', '--', LEDGER_FILE);
  await git.as(
    context.login,
    'commit',
    '--quiet',
    '-m',
    `Record attempts in ${LEDGER_FILE}`,
    '--',
    LEDGER_FILE,
  );
}

/**
 * The lead's duty if the committed ledger is not the forge's. It stops no other command, since a lead may
 * push by other means.
 */
export async function ledgerDrift(context: Context, program: Program): Promise<Duty | undefined> {
  if (context.login !== program.lead) return undefined;
  const { git } = context;
  const local = `refs/heads/${program.mainBranch}`;
  try {
    const forge = await fetchMain(context, program);
    if ((await git.run('diff', '--name-only', forge, local, '--', LEDGER_FILE)) === '') return undefined;
    const isBehind = (await git.run('rev-list', '-1', `${local}..${forge}`, '--', LEDGER_FILE)) !== '';
    return duty('sync', isBehind ? BEHIND : UNPUSHED, 'sync --push');
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    context.host.note(`${LEDGER_FILE} could not be compared with the forge's. ${error.message}`);
    return undefined;
  }
}

export async function sync(context: Context, flags: { push?: boolean }): Promise<Report> {
  const program = programOf(context);
  requireLead(context, program);
  const writing = !context.dryRun;
  if (writing) await commitLedger(context);
  const forgeMain = writing && flags.push ? await pullMain(context, program) : undefined;
  const { owed, ledgerText } = await readView(context);
  if (writing && owed.length > 0) {
    await requireMainCheckedOut(context, program);
    // The same rows, written twice, would conflict at the next pull.
    const drift = flags.push ? undefined : await ledgerDrift(context, program);
    if (drift?.message === BEHIND) throw new Refusal(describeDuty(drift));
    writeFileAtomic(join(context.root, LEDGER_FILE), appendRows(ledgerText, owed));
    await commitLedger(context);
  }
  const pushed = forgeMain !== undefined && forgeMain !== (await context.git.commitOf('HEAD'));
  if (pushed) await pushMain(context, program);
  const added = owed.length > 0 ? `Added ${owed.length} to ${LEDGER_FILE}.` : `${LEDGER_FILE} is current.`;
  const drift = flags.push ? undefined : await ledgerDrift(context, program);
  const lines = [
    ...owed.map((row) => row.join('\t')),
    pushed ? `${added} Pushed ${program.mainBranch}.` : added,
    ...(drift ? [describeDuty(drift)] : []),
  ];
  return { json: { rows_added: owed.length, pushed }, text: lines.join('\n') };
}
