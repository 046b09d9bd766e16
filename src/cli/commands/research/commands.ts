import { type Command, Option } from 'commander';
import type { Context, Report } from '../../../research/commands/context.ts';
import { inThisProcess, type Launch, runResearch, watch } from './run.ts';
import { amount, commit, decimal, oneOf, positive, proportion, reference, seconds, whole } from './values.ts';

const load = {
  admin: () => import('../../../research/commands/admin.ts'),
  attempt: () => import('../../../research/commands/attempt.ts'),
  bootstrap: () => import('../../../research/commands/bootstrap.ts'),
  claim: () => import('../../../research/commands/claim.ts'),
  contribute: () => import('../../../research/loops/contribute.ts'),
  decide: () => import('../../../research/commands/decide.ts'),
  generate: () => import('../../../research/commands/generate.ts'),
  handover: () => import('../../../research/commands/handover.ts'),
  lead: () => import('../../../research/loops/lead.ts'),
  node: () => import('../../../research/commands/node.ts'),
  review: () => import('../../../research/commands/review.ts'),
  status: () => import('../../../research/commands/status.ts'),
  sync: () => import('../../../research/commands/sync.ts'),
  worktrees: () => import('../../../research/commands/worktrees.ts'),
};

/** It is called with the context, then the command's arguments, then its flags. */
type Work = (context: Context, ...parameters: never[]) => Promise<Report>;
type Declare = (name: string, description: string, work: () => Promise<Work>) => Command;

function declarer(parent: Command, launch: Launch): Declare {
  return (name, description, loadWork) => {
    const command = parent.command(name).description(description);
    return command.action(() => {
      const parameters = [...command.processedArgs, command.opts()] as never[];
      const work = async (context: Context) => (await loadWork())(context, ...parameters);
      return launch((terminal) => runResearch(terminal, command, work));
    });
  };
}

const onThesis = (command: Command) => command.argument('<issue>', "the thesis's number", reference);
const onPull = (command: Command) => command.argument('<pr>', "the pull request's number", reference);
const reason = () => oneOf('--reason <reason>', 'why', ['no_improvement', 'timeout', 'infra_failure']);

const measuring = (command: Command) =>
  command
    .requiredOption('--metric <number>', "the candidate's metric", decimal)
    .requiredOption('--baseline <number>', "its base's metric", decimal)
    .addOption(
      oneOf('--observation <word>', 'what happened', [
        'improved',
        'no_improvement',
        'crashed',
        'infra_failure',
      ]),
    );

const looping = (command: Command) =>
  command
    .option('--once', 'run one round and exit')
    .option('--sleep-secs <n>', 'the pause between rounds', seconds, 60)
    .option('--agent-command <command>', 'a shell command that reads its brief on stdin')
    .option('--agent-timeout <seconds>', 'its time limit (default: 600, or 3600 for grow)', seconds)
    .option('--budget-usd <dollars>', 'the most that all searches and evaluations may spend', amount)
    .option('--budget-tokens <n>', 'the most tokens that they may use', whole)
    .option('--budget-calls <n>', 'the most model calls in all; a run of an agent counts as one', whole);

function declareSetup(declare: Declare): void {
  declare(
    'bootstrap',
    'Write the project files and an agent skill.',
    async () => (await load.bootstrap()).bootstrap,
  )
    .option('--goal <text>', 'what should get better')
    .option('--editable <globs...>', 'the paths that a candidate may change')
    .option('--eval-command <command>', 'a shell command that prints "metric: NUMBER"')
    .option('--lower-is-better', 'the metric should fall')
    .option('--domain <file>', 'make a project that grows protocol.bt for this domain')
    .option('--model <names...>', 'with --domain: the models that protocols may use')
    .option('--target <accuracy>', 'with --domain: the accuracy to reach (default: 0.95)', proportion)
    .addOption(
      new Option('--minimize <cost>', 'with --domain: lower this, at the target').choices([
        'tokens',
        'calls',
      ]),
    );
  declare('init', 'Name this node and save its settings.', async () => (await load.node()).init)
    .option('--node <name>', "the machine's name (default: the host name and four random digits)")
    .option('--capacity <percent>', 'the share of this machine to use (default: 75)', whole)
    .option('--sub-agents <n>', 'the most theses to hold at once', whole)
    .option('--resource-policy <text>', 'free text for agents, shown by pace')
    .option('--api-budget <n>', 'requests an hour, shown by pace (default: 5000)', whole)
    .option('--request-delay <ms>', 'the gap between requests (default: 100)', whole);
}

function declareLoops(declare: Declare): void {
  looping(
    declare(
      'lead',
      'Keep the ledger, judge candidates and fill the queue.',
      async () => (await load.lead()).lead,
    ),
  );
  looping(
    declare(
      'contribute',
      'Claim, experiment, measure and submit.',
      async () => (await load.contribute()).contribute,
    ),
  )
    .option('--review', "also review candidates, which runs other people's code")
    .option('--max-parallel <n>', 'experiments at once (default: from the node settings)', positive)
    .option('--attempts <n>', 'attempts at a thesis before it is released', positive, 1)
    .option('--search-budget-usd <dollars>', 'the ceiling for each search by grow', amount);
}

async function loadStatus(): Promise<Work> {
  const { status } = await load.status();
  return (context, flags: { tui?: boolean }) =>
    flags.tui ? watch(context, () => status(context)) : status(context);
}

function declareReports(declare: Declare): void {
  declare('status', 'Show the theses and the queue.', loadStatus).option(
    '--tui',
    'keep it on screen, refreshed',
  );
  declare('duties', 'Show what this node must do next.', async () => (await load.status()).duties);
  declare('pace', 'Show throughput, capacity and request quota.', async () => (await load.node()).pace);
  declare('audit', 'Show comments that broke the protocol.', async () => (await load.status()).audit);
}

function declareContributing(declare: Declare): void {
  onThesis(declare('claim', 'Take a thesis and make its worktree.', async () => (await load.claim()).claim));
  declare(
    'batch-claim',
    'Take the lowest-numbered free theses.',
    async () => (await load.claim()).batchClaim,
  ).option('--count <n>', 'how many (default: the free slots of sub_agents, or 1)', positive);
  measuring(
    onThesis(
      declare('attempt', 'Commit and record an experiment.', async () => (await load.attempt()).attempt),
    ),
  )
    .requiredOption('--summary <text>', 'what was tried')
    .option('--sha <commit>', 'the commit that was measured (default: what the worktree holds now)')
    .option('--annotations <json>', 'findings: [{"category", "task_id"?, "text"}]')
    .option('--noise <number>', "the gain's standard error, for a project with noise_margin", amount);
  onThesis(
    declare('annotate', 'Leave a lesson on a thesis.', async () => (await load.attempt()).annotate),
  ).requiredOption('--text <text>', 'the lesson');
  onThesis(
    declare('submit', 'Open a pull request for an improvement.', async () => (await load.handover()).submit),
  );
  onThesis(declare('release', 'Give a thesis up.', async () => (await load.handover()).release)).addOption(
    reason(),
  );
  onPull(declare('review-claim', 'Announce a review.', async () => (await load.review()).reviewClaim));
  measuring(onPull(declare('review', 'Record a review.', async () => (await load.review()).review))).option(
    '--sha <commit>',
    'the commit that was measured; needed once the head has moved',
    commit,
  );
  declare(
    'prune',
    'Remove the clean worktrees of finished theses.',
    async () => (await load.worktrees()).prune,
  );
}

function declareLeading(declare: Declare): void {
  declare(
    'sync',
    'Add the owed rows to results.tsv, and commit.',
    async () => (await load.sync()).sync,
  ).option('--push', 'pull first, and push afterwards');
  declare('generate', 'Open a thesis.', async () => (await load.generate()).generate)
    .requiredOption('--title <title>', 'the idea in one line')
    .requiredOption('--body <text>', 'what to try, and why');
  onPull(
    declare(
      'policy-check',
      'Check that only editable files change.',
      async () => (await load.decide()).policyCheck,
    ),
  );
  onPull(declare('decide', 'Merge or close a candidate.', async () => (await load.decide()).decide));
}

function declareAdmin(declare: Declare): void {
  onThesis(declare('release-claim', "Release a node's claim.", async () => (await load.admin()).releaseClaim))
    .requiredOption('--node <node>', 'the holder')
    .addOption(reason())
    .option('--note <text>', 'an explanation');
  declare('acknowledge-invalid', 'Clear a finding.', async () => (await load.admin()).acknowledgeInvalid)
    .argument('<comment-id>', "the finding's comment", positive)
    .requiredOption('--note <text>', 'an explanation');
  onThesis(
    declare(
      'reopen-thesis',
      'Put a thesis back in the queue.',
      async () => (await load.admin()).reopenThesis,
    ),
  ).option('--note <text>', 'an explanation');
  declare('reconcile-ledger', 'The same as sync.', async () => (await load.sync()).sync);
}

/** Makes `command` the root of the research commands: `polyresearch`, or `espalier research`. */
export function declareResearch(command: Command, launch = inThisProcess): void {
  command
    .description('Improve one metric together, through the issues and pull requests of GitHub or Gitea.')
    .configureHelp({ showGlobalOptions: true })
    .option('--repo <owner/name>', 'the project (default: from the remote origin)')
    .option('--json', 'print the result as JSON')
    .option('--dry-run', 'make every check, and write nothing')
    .option('--github-debug', 'trace requests on stderr');
  const declare = declarer(command, launch);
  for (const group of [declareSetup, declareLoops, declareReports, declareContributing, declareLeading])
    group(declare);
  declareAdmin(declarer(command.command('admin').description('Repair the trail, as the lead.'), launch));
}

export function addResearch(program: Command): void {
  declareResearch(program.command('research'));
}
