import { quantile } from '../../src/stats/summary.ts';

const WARM_UP_ROUNDS = 2;

/** Does a batch of work, and returns how many units it was. */
export type Batch = () => Promise<number> | number;

/**
 * The median microseconds that a unit took, by contender. Rounds are interleaved and their order turns, so
 * that drift falls on all alike. With `--cpu` the clock is the process's CPU time, which a busy machine disturbs less.
 */
export async function timeInterleaved<Name extends string>(
  batches: Record<Name, Batch>,
  rounds: number,
  cpu = process.argv.includes('--cpu'),
): Promise<Record<Name, number>> {
  const now = () => {
    const { user, system } = process.cpuUsage();
    return cpu ? user + system : 1000 * performance.now();
  };
  const contenders = Object.entries<Batch>(batches).map(([name, batch]) => ({
    name,
    batch,
    times: [] as number[],
  }));
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    const first = round % contenders.length;
    for (const { batch, times } of [...contenders.slice(first), ...contenders.slice(0, first)]) {
      const start = now();
      const units = await batch();
      if (round >= WARM_UP_ROUNDS) times.push((now() - start) / units);
    }
  }
  return Object.fromEntries(contenders.map(({ name, times }) => [name, quantile(times, 0.5)])) as Record<
    Name,
    number
  >;
}

export function verdict(isMet: boolean, goal: string): string {
  return `goal: under ${goal}, ${isMet ? 'met' : 'missed'}`;
}
