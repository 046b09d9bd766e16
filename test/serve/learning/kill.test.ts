import { join } from 'node:path';
import { expect, it } from 'vitest';
import { allWatched } from '../../../src/store/served.ts';
import { openStore } from '../../../src/store/store.ts';
import { eventually, inBackground } from '../../support/background.ts';
import { upstreamFor } from '../fixture.ts';
import { site, topicOf, YIELDING_MS } from './fixture.ts';

it(
  'goes on after kill -9 with the keys that it had, and takes up the search that was cut short',
  async () => {
    const { folder, next } = site();
    const { env, requests } = await upstreamFor(({ messages }) => topicOf(messages[0].content));
    const args = [
      'serve',
      '--domain',
      'domain.yaml',
      '--learn',
      '--target',
      '0.8',
      '--store',
      'store',
      '--port',
      '0',
    ];
    async function startAndSend(count) {
      const server = inBackground(args, { cwd: folder, env });
      const [url] = await server.said(/http\S+v1/);
      const send = async (many) => {
        for (let sent = 0; sent < many; sent++) {
          const body = JSON.stringify({ model: 'tickets', messages: [{ role: 'user', content: next() }] });
          expect(
            (await (await fetch(`${url}/chat/completions`, { method: 'POST', body })).json()).choices,
          ).toHaveLength(1);
        }
      };
      await send(count);
      return { ...server, send };
    }
    const first = await startAndSend(200);
    const store = openStore(join(folder, 'store'));
    await eventually(() => expect(allWatched(store)[0].progress.lease).not.toBeNull());
    first.kill('SIGKILL');
    await first.ended;
    // This spares the wait for the dead server's lease to run out.
    store.run(
      "UPDATE served SET content = json_set(content, '$.progress.lease.until', 0) WHERE file = 'state'",
    );
    store.close();

    const second = await startAndSend(0);
    await second.said(/A search on 200 keys/, YIELDING_MS);
    await second.send(100);
    await second.said(/Version 1 now answers/, YIELDING_MS);
    expect(requests).toHaveLength(300);
    second.kill('SIGTERM');
    expect((await second.ended).exitCode).toBe(0);
  },
  YIELDING_MS,
);
