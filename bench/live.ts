// Held-out accuracy and tokens of Espalier and of prompt optimisers, on one small model and one search budget.
// Usage: npm run bench -- live [--task NAME] [--budget TOKENS] [--model local:NAME]
// It needs the peers `node`, `dspy` and `llama`, or for the last a llama-server named by LLAMA_SERVER. It resumes from
// bench/.cache/live. Delete an arm's file there to run that arm again; replies that it already had are reused.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { writeFileAtomic } from '../src/core/files.ts';
import { formatCount } from '../src/core/format.ts';
import { espalierArm, peerArms, type Setting, singleArm } from './live/arms.ts';
import { startProxy } from './live/proxy.ts';
import { report } from './live/report.ts';
import { startLlamaServer } from './live/server.ts';
import { TASKS, withSplit } from './live/tasks.ts';
import type { ArmResult } from './live/types.ts';
import { openDspy } from './peers/dspy.ts';
import { CACHE, llamaServer, requirePeer } from './peers/installed.ts';

const { values } = parseArgs({
  options: {
    task: { type: 'string', multiple: true, default: [...TASKS.keys()] },
    budget: { type: 'string', default: '60000' },
    model: { type: 'string', default: 'local:HuggingFaceTB/SmolLM2-135M-Instruct' },
  },
});
const budget = Number(values.budget);
if (!(budget > 0) || !values.task.every((name) => TASKS.has(name))) {
  console.error(`--budget is a number of tokens, and --task one of ${[...TASKS.keys()].join(', ')}.`);
  process.exit(2);
}

// A missing peer is reported now, and not after the other arms have run.
requirePeer('node');
requirePeer('dspy');
llamaServer();
const { openAx } = await import('./peers/ax.ts');

/** Ours comes first. */
const ARMS: Record<string, (setting: Setting, name: string) => Promise<ArmResult[]>> = {
  Espalier: espalierArm,
  'Single call': singleArm,
  'dspy.MIPROv2': (setting, name) => peerArms(setting, name, (...given) => openDspy('MIPROv2', ...given)),
  'dspy.GEPA': (setting, name) => peerArms(setting, name, (...given) => openDspy('GEPA', ...given)),
  'Ax GEPA': (setting, name) => peerArms(setting, name, openAx),
};

const slug = (text: string) => text.toLowerCase().replace(/\W+/g, '-');
const folder = join(CACHE, 'live', slug(values.model));
mkdirSync(folder, { recursive: true });
let server: Promise<string> | undefined;
const proxy = await startProxy(
  () => {
    server ??= startLlamaServer(values.model, join(folder, 'server.log'));
    return server;
  },
  join(folder, 'replies.jsonl'),
);

for (const [taskName, define] of [...TASKS].filter(([name]) => values.task.includes(name))) {
  const task = await withSplit(define());
  const results: ArmResult[] = [];
  for (const [name, runArm] of Object.entries(ARMS)) {
    const path = join(folder, `${slug(`${taskName} ${budget} ${name}`)}.json`);
    if (!existsSync(path)) {
      console.error(`${new Date().toLocaleTimeString()} ${taskName}: ${name}`);
      writeFileAtomic(path, JSON.stringify(await runArm({ task, proxy, budget }, name)));
    }
    results.push(...JSON.parse(readFileSync(path, 'utf8')));
  }
  const [ours, ...rivals] = results;
  console.log(
    `${taskName} on ${values.model}: ${task.training.length} training, ${task.validation.length} validation and ${task.heldOut.length} held-out rows; ${formatCount(budget)} tokens a search`,
  );
  if (ours) console.log(`${report(ours, rivals)}\n`);
}
proxy.close();
