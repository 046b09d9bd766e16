import { expect, test } from 'vitest';
import { pick, seededRandom } from '../../src/core/random.ts';
import { plainAction } from '../../src/engine/plain-call.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { singleCall } from '../../src/grow/build.ts';
import { playRound } from '../../src/grow/explore.ts';
import { sampleArms } from '../../src/grow/moves/pilot.ts';
import { protocolOf } from '../../src/grow/moves/policies/policy.ts';
import { PolicySpace } from '../../src/grow/moves/policies/space.ts';
import { DrawTable } from '../../src/grow/moves/policies/table.ts';
import { makePlan } from '../../src/grow/plan.ts';
import { Study } from '../../src/grow/study.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { printProtocol } from '../../src/protocol/print.ts';
import { inSession } from '../../src/session/session.ts';
import { answerTo, quiz } from '../support/worlds.ts';

/** Replies of every length and kind, so that ties, caps and empty ballots all occur. */
function noisy(name, output, ignoresPrompt) {
  const reply = ({ temperature }, { instance, draw }) => {
    const random = seededRandom(name, instance.key, draw, temperature ?? '');
    const text = pick(random, [answerTo(instance.fields), answerTo(instance.fields), 'x', 'y', 'z', '']);
    return { text, usage: { inputTokens: 10, outputTokens: 20 + Math.floor(random() * 400) } };
  };
  return { ...scriptedModel(reply, { name, price: { input: 1, output } }), ignoresPrompt };
}

test.each([1, 0.5])(
  'the draw table forecasts what the engine measures, at a coverage of %s',
  async (minCoverage) => {
    const options = {
      domain: quiz(30),
      models: [noisy('a', 1, true), noisy('b', 3, false), noisy('c', 9, true)],
      target: 0.5,
      minCoverage,
      store: false,
    };
    await inSession(options, async (session) => {
      const study = new Study(await makePlan(session, options));
      const singles = study.models.map((model) => plainAction(model, study.view));
      const proposals = singles.map((action) => ({
        protocol: singleCall(study.learned, action),
        edit: '',
        action,
      }));
      await playRound(study, { proposals, activity: '' });
      const { arms, replays } = await sampleArms(study, true);
      const paid = session.spent.calls;
      const table = new DrawTable(arms, replays.orders, minCoverage < 1);
      const space = new PolicySpace(arms, 32, minCoverage < 1);
      const random = seededRandom('policies');
      const policies = space.seeds();

      for (let trial = 0; trial < Number(process.env.PROPERTY_RUNS ?? 100); trial++) {
        let policy = pick(random, policies);
        for (let step = 0; step < 4; step++)
          policy = space.near(policy, pick(random, policies), random) ?? policy;
        policies.push(policy);
        const protocol = parseProtocol(printProtocol(protocolOf(policy, arms, study.learned)));
        const [{ candidate }] = await playRound(study, {
          proposals: [{ protocol, edit: '' }],
          activity: '',
          replays,
        });
        const [measured, forecast] = [study.standing(candidate), table.forecast(policy)];
        for (const key of ['accuracy', 'coverage', 'price'])
          expect(forecast[key], printProtocol(protocol)).toBeCloseTo(measured[key], 10);
      }
      expect(session.spent.calls).toBe(paid);
    });
  },
);
