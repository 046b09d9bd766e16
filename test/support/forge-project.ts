import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { execa } from 'execa';
import { declareResearch } from '../../src/cli/commands/research/commands.ts';
import { openContext } from '../../src/research/commands/context.ts';
import { built, scratch } from './cli.ts';
import { GIT_ENV, git } from './forge-github-repo.ts';

export { git };

export function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A project whose metric is the number in src/score.txt. `settings` are further lines of PROGRAM.md. */
export const scoreProject = (settings = '') => ({
  'PROGRAM.md': `cli_version: 0.4.1\nlead_github_login: lead\nmaintainer_github_login: mia\nmetric_tolerance: 0.01
min_queue_depth: 0\n${settings}\n## What you CAN modify\n- \`src/\`\n## What you CANNOT modify\n- src/fixed.txt\n`,
  'PREPARE.md': 'eval_command: sh .polyresearch/evaluate.sh\n',
  '.polyresearch/evaluate.sh': 'echo "metric: $(cat src/score.txt)"\n',
  'results.tsv': 'thesis\tattempt\tmetric\tbaseline\tstatus\tsummary\n',
  'src/score.txt': '0.5\n',
  'src/fixed.txt': 'The answer key, which no candidate may touch or move.\n',
});

/** One person's clone, with their own token, home folder and node. */
class Member {
  /** The waits that commands asked for. Long ones are skipped, except for Gitea, which really works meanwhile. */
  waits = [];
  /** Added to the real time. */
  skewMs = 0;

  constructor(forge, repo, login, node = 'box') {
    const home = realpathSync(scratch());
    this.login = login;
    this.root = join(home, 'project');
    this.env = { ...GIT_ENV, HOME: home, ...forge.env(login) };
    this.credentials = `http.extraheader=Authorization: Basic ${btoa(`${login}:${forge.token(login)}`)}`;
    const config = repo.gitConfig.flatMap((setting) => ['--config', setting]);
    git(home, 'clone', '--quiet', '--template=', ...config, repo.cloneUrl, this.root);
    write(this.root, {
      '.polyresearch-node.toml': `node_id = "${login}/${node}"\nrequest_delay_ms = 1\n`,
      '.git/info/exclude': '.polyresearch-node.toml\n',
    });
  }

  host({ cwd = this.root, env = {}, note = () => {} } = {}) {
    return {
      cwd,
      env: { ...this.env, ...env },
      signal: new AbortController().signal,
      espalier: [process.execPath, built('cli/espalier.js')],
      now: () => Date.now() + this.skewMs,
      sleep: async (ms) => {
        this.waits.push(ms);
        if (ms < 2500 || this.env.GITEA_URL) await sleep(ms);
      },
      note,
    };
  }

  async forge() {
    return (await openContext(this.host(), {})).forge;
  }

  /** Runs a command in this process. `args` is a list, or words with spaces between them. */
  async run(args, options = {}) {
    const result = { exitCode: undefined, stdout: '', stderr: '' };
    const collect = (stream) => (line) => {
      result[stream] += `${line}\n`;
    };
    const terminal = { ...this.host({ ...options, note: collect('stderr') }), print: collect('stdout') };
    const program = new Command().exitOverride();
    declareResearch(program, async (body) => {
      result.exitCode = await body(terminal);
    });
    await program.parseAsync(words(args), { from: 'user' });
    return result;
  }

  /** Runs the compiled `polyresearch`. */
  spawn(args, { cwd = this.root, env = {} } = {}) {
    const options = { cwd, env: { ...this.env, ...env }, extendEnv: false, reject: false };
    return execa(process.execPath, [built('cli/polyresearch.js'), ...words(args)], options);
  }

  /** The JSON of a command that must succeed. */
  async json(args, options) {
    return jsonOf(await this.run([...words(args), '--json'], options));
  }

  /** The message of a command that must fail. */
  async refusal(args, options) {
    const { exitCode, stdout, stderr } = await this.run(args, options);
    if (exitCode !== 1) throw new Error(`${args} ended with ${exitCode}: ${stdout}${stderr}`);
    return stderr;
  }

  read(name) {
    return readFileSync(join(this.root, name), 'utf8');
  }

  commitAndPush(folder, files, branch = 'HEAD') {
    write(folder, files);
    git(folder, 'add', '--all');
    git(folder, 'commit', '--quiet', '--allow-empty', '--message', 'A change');
    git(folder, '-c', this.credentials, 'push', '--quiet', 'origin', branch);
  }

  /** Claims a thesis, lets `edit` change its worktree, records an improvement and submits it. */
  async offer(issue, score, edit = () => {}) {
    const { worktree_path: cwd } = await this.json(`claim ${issue}`);
    write(cwd, { 'src/score.txt': `${score}\n` });
    edit(cwd);
    await this.json(
      `attempt ${issue} --metric ${score} --baseline 0.5 --observation improved --summary raised`,
      { cwd },
    );
    return { ...(await this.json(`submit ${issue}`, { cwd })), cwd };
  }
}

const words = (args) => (typeof args === 'string' ? args.split(' ') : args);

export function jsonOf({ exitCode, stdout, stderr }) {
  if (exitCode !== 0) throw new Error(`Exit code ${exitCode}: ${stderr}`);
  return JSON.parse(stdout);
}

/** A repository on `forge` that holds `files`, with the lead's clone and `theses` approved theses. */
export async function startProject(forge, { files = scoreProject(), theses = 1, hasIssues = true } = {}) {
  const repo = await forge.createRepo({ hasIssues });
  const member = (login, node) => new Member(forge, repo, login, node);
  const lead = member('lead');
  git(lead.root, 'symbolic-ref', 'HEAD', 'refs/heads/main');
  lead.commitAndPush(lead.root, files);
  for (let count = 1; count <= theses; count++)
    await lead.json(['generate', '--title', `Idea ${count}`, '--body', 'Try it.']);
  return { repo, lead, member };
}
