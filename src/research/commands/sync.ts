import { join } from 'node:path';
import { writeFileAtomic } from '../../core/files.ts';
import { appendRows, LEDGER_FILE } from '../state/ledger.ts';
import { programOf, type Report, type Session } from './session.ts';
import { pullMain, pushMain, requireMainCheckedOut } from './upstream.ts';
import { readView, requireLead } from './view.ts';

/** Also commits rows that an interrupted run wrote and did not commit. */
async function commitLedger(session: Session): Promise<void> {
  const { git } = session;
  if ((await git.run('status', '--porcelain', '--', LEDGER_FILE)) === '') return;
  await requireMainCheckedOut(session, programOf(session));
  await git.run('add', '--', LEDGER_FILE);
  await git.as(
    session.login,
    'commit',
    '--quiet',
    '-m',
    `Record attempts in ${LEDGER_FILE}`,
    '--',
    LEDGER_FILE,
  );
}

export async function sync(session: Session, flags: { push?: boolean }): Promise<Report> {
  const program = programOf(session);
  requireLead(session, program);
  const writing = !session.dryRun;
  if (writing) await commitLedger(session);
  const forgeMain = writing && flags.push ? await pullMain(session, program) : undefined;
  const { owed, ledgerText } = await readView(session);
  if (writing && owed.length > 0) {
    await requireMainCheckedOut(session, program);
    writeFileAtomic(join(session.root, LEDGER_FILE), appendRows(ledgerText, owed));
    await commitLedger(session);
  }
  const pushed = forgeMain !== undefined && forgeMain !== (await session.git.commitOf('HEAD'));
  if (pushed) await pushMain(session, program);
  const added = owed.length > 0 ? `Added ${owed.length} to ${LEDGER_FILE}.` : `${LEDGER_FILE} is current.`;
  const lines = [
    ...owed.map((row) => row.join('\t')),
    pushed ? `${added} Pushed ${program.mainBranch}.` : added,
  ];
  return { json: { rows_added: owed.length, pushed }, text: lines.join('\n') };
}
