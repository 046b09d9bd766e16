import { allWatched, type Memory, memoryIn } from '../../store/served.ts';
import { openStore } from '../../store/store.ts';

export interface Place {
  name: string;
  store: string | false;
  /** The address of a Redis. */
  queue: string | undefined;
}

export async function openMemory({ name, store, queue }: Place): Promise<Memory> {
  const database = openStore(store);
  const local = memoryIn(database, name);
  if (queue === undefined) return local;
  const mirrored = () => allWatched(database).find((state) => state.name === name);
  try {
    return await (await import('./redis-memory.ts')).redisMemory(queue, name, local, mirrored);
  } catch (error) {
    local.close();
    throw error;
  }
}
