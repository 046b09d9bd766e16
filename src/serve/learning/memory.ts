import { type Memory, memoryIn } from '../../store/served.ts';
import { openStore } from '../../store/store.ts';

export interface Place {
  name: string;
  store: string | false;
  /** The address of a Redis. */
  queue: string | undefined;
}

export async function openMemory({ name, store, queue }: Place): Promise<Memory> {
  const local = memoryIn(openStore(store), name);
  if (queue === undefined) return local;
  try {
    return await (await import('./redis-memory.ts')).redisMemory(queue, name, local);
  } catch (error) {
    local.close();
    throw error;
  }
}
