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

/** A memory that processes on any machine can share. `mirror` gets a copy of the state, for the report. */
export async function redisMemory(url: string, name: string, mirror: Memory): Promise<Memory> {
  const address = parseAddress(url);
  const redis = await connect(await loadLibraries(), address);
  const keyOf = (part: string) => `espalier:served:{${name}}:${part}`;
  return {
    async update(change) {
      for (;;) {
        const before = (await redis.get(keyOf('state'))) ?? '';
        const state = change(before ? (JSON.parse(before) as Watched) : undefined);
        const [after, digest] = [JSON.stringify(state), createHash('sha1').update(before).digest('hex')];
        if (after === before || (await redis.eval(REPLACE_IF_UNCHANGED, 1, keyOf('state'), digest, after)))
          return mirror.update(() => state);
      }
    },
    async keep(requests, { maxRows, maxAgeMs }) {
      const keepKind = (kind: KeptRequest['kind']) => {
        const added = requests.flatMap((each) =>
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
      await Promise.all(REQUEST_KINDS.map(keepKind));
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
    put: async (file, text) => void (await redis.hset(keyOf('files'), file, text)),
    get: async (file) => (await redis.hget(keyOf('files'), file)) ?? undefined,
    close() {
      redis.disconnect();
      mirror.close();
    },
  };
}
