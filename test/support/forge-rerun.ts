import { parseComment } from '../../src/research/wire/comment.ts';
import { git, scoreProject, startProject, write } from './forge-project.ts';

/**
 * Takes three theses through every command that writes to the forge, each run by `perform(member, args, options)`.
 * Resolves with what the forge and the ledger then hold.
 */
export async function playEveryWrite(forge, perform) {
  const files = scoreProject('required_confirmations: 1');
  const { repo, lead, member } = await startProject(forge, { files, theses: 0 });
  const [ada, bob] = [member('ada'), member('bob')];
  const measured = '--metric 0.7 --baseline 0.5 --observation improved';
  const offer = async (issue, changes) => {
    const cwd = `${ada.root}/.worktrees/${issue}-idea${issue}`;
    write(cwd, changes);
    git(cwd, 'commit', '--all', '--message', 'Change');
    await perform(ada, `attempt ${issue} ${measured} --summary raised`, { cwd });
    await perform(ada, `submit ${issue}`, { cwd });
  };
  for (const issue of [1, 2, 3]) await perform(lead, `generate --title Idea${issue} --body Go`);
  await perform(ada, 'claim 1');
  await offer(1, { 'src/score.txt': '0.7' });
  await perform(ada, 'batch-claim');
  await offer(2, { 'src/fixed.txt': 'Changed' });
  await perform(lead, 'policy-check 4');
  await perform(bob, 'review-claim 4');
  await perform(bob, `review 4 ${measured}`);
  await perform(lead, 'decide 4');
  await perform(lead, 'sync');
  await perform(lead, 'policy-check 5');
  await perform(bob, 'claim 3');
  await perform(bob, 'annotate 3 --text Useless');
  await perform(bob, 'release 3 --reason no_improvement');
  await perform(lead, 'admin reopen-thesis 3');
  await perform(bob, 'claim 3');
  await perform(lead, 'admin release-claim 3 --node bob/box --reason no_improvement');
  await perform(
    lead,
    `admin acknowledge-invalid ${repo.data.addComment(3, 'eve', '/approve').id} --note spam`,
  );
  await perform(lead, 'sync');
  return {
    threads: repo.data.threads.map(({ title, closed_at, merged_at }) => [
      title,
      Boolean(closed_at),
      Boolean(merged_at),
    ]),
    comments: repo.data.comments.map(({ number, login, body }) => {
      const { type, outcome, action } = parseComment(body);
      return [number, login, outcome ?? action ?? type].join(' ');
    }),
    ledger: lead.read('results.tsv').trim().split('\n').slice(1),
  };
}

/** The result of `playEveryWrite` when nothing is posted twice and nothing is left out. */
export const EACH_WRITE_ONCE = {
  threads: [
    ['Idea1', true, false],
    ['Idea2', true, false],
    ['Idea3', true, false],
    ['Thesis #1: Idea1', true, true],
    ['Thesis #2: Idea2', true, false],
  ],
  comments:
    `1 lead approval, 2 lead approval, 3 lead approval, 1 ada claim, 1 ada attempt, 2 ada claim, 2 ada attempt,
    4 lead policy-pass, 4 bob review-claim, 4 bob review, 4 lead accepted, 5 lead policy_rejection,
    5 lead acknowledge_invalid, 3 bob claim, 3 bob annotation, 3 bob release, 3 lead reopen_thesis, 3 bob claim,
    3 lead release_claim, 3 lead release, 3 eve slash, 3 lead acknowledge_invalid`.split(/,\s+/),
  ledger: [
    '#1\tthesis/1-idea1\t0.7000\t0.5000\taccepted\traised',
    '#2\tthesis/2-idea2\t0.7000\t0.5000\tpolicy_rejection\traised',
  ],
};
