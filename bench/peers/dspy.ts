import { spawn } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Brief, Peer, Referee } from '../live/types.ts';
import { CACHE, pythonOf } from './installed.ts';

const LOG = join(CACHE, 'dspy.log');

/** Drives dspy_driver.py with lines of JSON. Before it gives a result, it may put questions to the referee. */
export async function openDspy(optimizer: 'GEPA' | 'MIPROv2', brief: Brief, referee: Referee): Promise<Peer> {
  const child = spawn(pythonOf('dspy'), [join(import.meta.dirname, 'dspy_driver.py')], {
    env: {
      PATH: process.env.PATH,
      LITELLM_LOCAL_MODEL_COST_MAP: 'True',
      DSPY_CACHEDIR: join(CACHE, 'dspy'),
      PYTHONHASHSEED: '0',
    },
  });
  child.stderr.pipe(createWriteStream(LOG, { flags: 'a' }));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (message: unknown) => child.stdin.write(`${JSON.stringify(message)}\n`);

  async function ask<Result>(request: unknown): Promise<Result> {
    send(request);
    for (;;) {
      const { value, done } = await lines.next();
      if (done) throw new Error(`The DSPy driver ended early. See ${LOG}.`);
      const { question, message, outputs, result } = JSON.parse(value);
      if (!question) return result;
      send(question === 'grade' ? await referee.grade(message, outputs) : referee.isBudgetSpent());
    }
  }

  send(brief);
  return {
    search: () => ask({ optimizer }),
    answer: (message, temperature) => ask({ message, temperature }),
    close: () => child.stdin.end(),
  };
}
