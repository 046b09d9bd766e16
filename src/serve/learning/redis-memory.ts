import { createHash } from 'node:crypto';
import { connect, loadLibraries, parseAddress } from '../../session/queue/redis.ts';
import { type KeptRequest, type Memory, REQUEST_KINDS, type Watched } from '../../store/served.ts';

const REPLACE_IF_UNCHANGED = `
if redis.sha1hex(redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
return 1`;

/** The keys are a kind's order and its requests. They expire by themselves, in case every server has stopped. */
const KEEP = `
local order, requests, most, now, age = KEYS[1], KEYS[2], tonumber(ARGV[1]), ARGV[2], ARGV[3]
for at = 4, #ARGV, 3 do
  redis.call('ZADD', order, ARGV[at], ARGV[at + 1])
  redis.call('HSET', requests, ARGV[at + 1], ARGV[at + 2])
end
local surplus = math.max(redis.call('ZCARD', order) - most, redis.call('ZCOUNT', order, 0, now - age))
if surplus > 0 then
  for _, id in ipairs(redis.call('ZRANGE', order, 0, surplus - 1)) do redis.call('HDEL', requests, id) end
  redis.call('ZREMRANGEBYRANK', order, 0, surplus - 1)
end
if #ARGV > 3 then
  redis.call('PEXPIRE', order, age)
  redis.call('PEXPIRE', requests, age)
end`;

/**
 * A memory that processes on any machine can share. `mirror` keeps what passes through this one, and `mirrored` reads
 * its state. A Redis that has no state, because it is new or has lost its data, is filled from there.
 */
export async function redisMemory(
  url: string,
  name: string,
  mirror: Memory,
  mirrored: () => Watched | undefined,
): Promise<Memory> {
  const address = parseAddress(url);
  const redis = await connect(await loadLibraries(), address);
  const keyOf = (part: string) => `espalier:served:{${name}}:${part}`;
  let lacksRequests = false;

  async function put(file: string, text: string): Promise<void> {
    await Promise.all([redis.hset(keyOf('files'), file, text), mirror.put(file, text)]);
  }

  async function get(file: string): Promise<string | undefined> {
    const text = (await redis.hget(keyOf('files'), file)) ?? (await mirror.get(file));
    if (text !== undefined) await put(file, text);
    return text;
  }

  async function restored(): Promise<Watched | undefined> {
    const state = mirrored();
    for (const { number, hash } of state?.versions ?? []) if (number === state?.serving) await get(hash);
    lacksRequests = true;
    return state;
  }

  return {
    put,
    get,
    async update(change) {
      for (;;) {
        const before = (await redis.get(keyOf('state'))) ?? '';
        const state = change(before ? (JSON.parse(before) as Watched) : await restored());
        const [after, digest] = [JSON.stringify(state), createHash('sha1').update(before).digest('hex')];
        if (after === before || (await redis.eval(REPLACE_IF_UNCHANGED, 1, keyOf('state'), digest, after)))
          return mirror.update(() => state);
      }
    },
    async keep(requests, { maxRows, maxAgeMs }) {
      await mirror.keep(requests, { maxRows, maxAgeMs });
      const keepKind = async (kind: KeptRequest['kind']) => {
        const added = (lacksRequests ? await mirror.requests(kind) : requests).flatMap((each) =>
          each.kind === kind ? [each.at, each.id, JSON.stringify(each)] : [],
        );
        const keys = [keyOf(`${kind}:order`), keyOf(kind)];
        return redis.call('EVAL', [
          KEEP,
          keys.length,
          ...keys,
          maxRows,
          Date.now(),
          Math.ceil(maxAgeMs),
          ...added,
        ]);
      };
      const keeping = REQUEST_KINDS.map(keepKind);
      lacksRequests = false;
      await Promise.all(keeping);
    },
    async requests(kind) {
      const all = (await redis.hvals(keyOf(kind))).map((json) => JSON.parse(json) as KeptRequest);
      return all.sort((a, b) => a.at - b.at || (a.id < b.id ? -1 : 1));
    },
    async request(id) {
      const found = (await Promise.all(REQUEST_KINDS.map((kind) => redis.hget(keyOf(kind), id)))).find(
        Boolean,
      );
      return found ? (JSON.parse(found) as KeptRequest) : undefined;
    },
    close() {
      redis.disconnect();
      mirror.close();
    },
  };
}
