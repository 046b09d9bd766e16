import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { forgeContract } from '../support/forge-contract.ts';
import { startGitHub } from '../support/forge-github.ts';
import { startProject } from '../support/forge-project.ts';

let github;
beforeAll(async () => {
  github = await startGitHub();
});
afterAll(() => github.stop());

describe('the forge contract', () => forgeContract(() => github));

test('a candidate whose author deletes its attempt after the pass is stale, and the lead goes on', async () => {
  const { repo, lead, member } = await startProject(github);
  const { pr } = await member('eve').offer(1, 0.7);
  await lead.json(`policy-check ${pr}`);
  repo.data.comments = repo.data.comments.filter(({ login }) => login !== 'eve');
  expect(await lead.json(`decide ${pr}`)).toMatchObject({ outcome: 'stale' });
  expect(await lead.json('generate --title Another --body Go')).toMatchObject({ approved: true });
});

test('an attempt that the ledger calls discarded is not merged later', async () => {
  const { lead, member } = await startProject(github);
  const ada = member('ada');
  const { pr } = await ada.offer(1, 0.7);
  const forge = await ada.forge();
  await forge.closePull(pr);
  await ada.json('release 1 --reason timeout');
  await lead.json('sync --push');
  await forge.setOpen(pr, true);
  expect((await lead.json('lead --once')).actions.at(-1)).toContain('stale');
  expect(lead.read('results.tsv')).toContain('discarded');
  expect(lead.read('src/score.txt')).toBe('0.5\n');
});
