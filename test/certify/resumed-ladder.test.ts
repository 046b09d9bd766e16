import { expect, it } from 'vitest';
import { testLadder } from '../../src/certify/ladder.ts';
import { Measurer } from '../../src/measure/measurer.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { inSession } from '../../src/session/session.ts';
import { scratch } from '../support/cli.ts';
import { messageDomain, messages, oracle } from '../support/messages.ts';
import { protocolOf } from '../support/parcels.ts';

it('a ladder that is stopped between two protocols resumes in the same look', async () => {
  const rows = messages(80);
  const [domain, store] = [messageDomain(rows), scratch()];
  const { sealed } = await splitDomain(domain, {});
  const ladder = ['temperature 0', 'temperature 0.5'].map((setting) => protocolOf('action ask', setting));
  // The second protocol gets other grades than the first.
  const truthful = oracle(rows);
  const call = async (request, context) =>
    request.temperature > 0 && context.instance.id === sealed[0].task.id
      ? { text: 'no idea', finish: 'stop', usage: null }
      : truthful.call(request, context);
  const climb = (budget) =>
    inSession({ model: { ...truthful, call }, store, budget }, async (session) => {
      const measurer = new Measurer(domain, session);
      await measurer.prepare(ladder);
      return testLadder(measurer, ladder, sealed, { target: 0.7, confidence: 0.95, minCoverage: 1 });
    });
  await expect(climb({ calls: sealed.length + 5 })).rejects.toMatchObject({ reason: 'budget' });
  expect(await climb({})).toMatchObject({ chosen: 1, certificate: { looks: 1, confidence: 0.95 } });
});
