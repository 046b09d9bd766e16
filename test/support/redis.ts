import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { execa, type ResultPromise } from 'execa';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A Redis with no persistence on a free loopback port. After `stop`, `start` brings it back empty. */
export async function startRedis(extra: string[] = []) {
  const port = await freePort();
  let server: ResultPromise<{ reject: false }>;
  const redis = {
    port,
    url: `redis://127.0.0.1:${port}`,
    async start() {
      const settings = ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '', '--dir', tmpdir()];
      server = execa('redis-server', [...settings, ...extra], { reject: false });
      await new Promise((resolve, reject) => {
        server.stdout.on('data', (text) => text.includes('Ready to accept connections') && resolve(text));
        void server.then(({ message }) =>
          reject(new Error(`Redis did not start; run .ci/install-redis. ${message}`)),
        );
      });
    },
    async stop() {
      server.kill('SIGKILL');
      await server;
    },
  };
  await redis.start();
  return redis;
}
