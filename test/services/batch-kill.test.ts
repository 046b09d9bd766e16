import { expect, it, onTestFinished } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { batchServer } from '../support/batch-server.ts';
import { espalier, scratch } from '../support/cli.ts';
import { csvOf, depotOf, numberIn, parcels, SPEC } from '../support/parcels.ts';

const KILLS = 10;
/** Three steps, each for fewer rows. No two requests of a run are alike, so one that is billed twice shows. */
const PROTOCOL = `--- ACTIONS ---
${[1, 2, 3].map((step) => `step${step} (action):\n task "Step ${step}: {{task}}"\n flag result == "unsure"`).join('\n')}
--- TREE ---
root = selector { action step1 action step2 action step3 }`;

function answer({ messages }) {
  const text = JSON.stringify(messages);
  return numberIn(text) % 3 >= Number(/Step (\d)/.exec(text)[1]) ? 'unsure' : depotOf(text);
}

it.each(['openai:m', 'anthropic:m'])(
  `run --batch on %s loses nothing to ${KILLS} kills, and pays once`,
  async (model) => {
    const random = seededRandom('batch kills', model);
    const rows = parcels(30);
    const files = {
      'domain.json': JSON.stringify({ ...SPEC, dataset: { path: 'rows.csv' } }),
      'rows.csv': csvOf(rows),
      'ask.bt': PROTOCOL,
    };
    const args = `run ask.bt --domain domain.json --input rows.csv --batch --model ${model}`.split(' ');

    for (let kills = 0; kills < KILLS; ) {
      const [service, cwd] = [await batchServer(answer), scratch(files)];
      onTestFinished(service.close);
      service.takesMs = 100;
      let ended;
      do {
        const child = espalier(args, { cwd, env: service.env });
        // Half the kills come as a request arrives, when the service has acted and the process cannot know it.
        let requests = kills < KILLS ? 1 + Math.floor(random() * 6) : Infinity;
        const delayMs = random() < 0.5 ? 0 : random() ** 2 * 700;
        service.intercept = () => {
          if (--requests !== 0) return;
          if (delayMs === 0) child.kill('SIGKILL');
          else setTimeout(() => child.kill('SIGKILL'), delayMs);
        };
        ended = await child;
      } while (ended.signal === 'SIGKILL' && ++kills);

      expect(ended.exitCode, ended.stderr).toBe(0);
      expect(ended.stdout.split('\n').map((line) => JSON.parse(line).output)).toEqual(
        rows.map(({ depot }) => depot),
      );
      expect([service.billed.length, new Set(service.billed).size, service.direct.length]).toEqual([
        60, 60, 0,
      ]);
    }
  },
);
