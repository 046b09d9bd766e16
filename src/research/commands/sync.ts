import { join } from 'node:path';
import { writeFileAtomic } from '../../core/files.ts';
import { appendRows, LEDGER_FILE } from '../state/ledger.ts';
import { type Context, programOf, type Report } from './context.ts';
import { pullMain, pushMain, requireMainCheckedOut } from './upstream.ts';
import { readView, requireLead } from './view.ts';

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

export async function sync(context: Context, flags: { push?: boolean }): Promise<Report> {
  const program = programOf(context);
  requireLead(context, program);
  const writing = !context.dryRun;
  if (writing) await commitLedger(context);
  const forgeMain = writing && flags.push ? await pullMain(context, program) : undefined;
  const { owed, ledgerText } = await readView(context);
  if (writing && owed.length > 0) {
    await requireMainCheckedOut(context, program);
    writeFileAtomic(join(context.root, LEDGER_FILE), appendRows(ledgerText, owed));
    await commitLedger(context);
  }
  const pushed = forgeMain !== undefined && forgeMain !== (await context.git.commitOf('HEAD'));
  if (pushed) await pushMain(context, program);
  const added = owed.length > 0 ? `Added ${owed.length} to ${LEDGER_FILE}.` : `${LEDGER_FILE} is current.`;
  const lines = [
    ...owed.map((row) => row.join('\t')),
    pushed ? `${added} Pushed ${program.mainBranch}.` : added,
  ];
  return { json: { rows_added: owed.length, pushed }, text: lines.join('\n') };
}
