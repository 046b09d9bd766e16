// A caller's strictly typed code. It is never run: types.test.ts compiles it.

import { expectTypeOf } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import {
  createFlexTool,
  type ExperienceLibrary,
  type FlexOptions,
  type FlexResult,
  type StageAdapter,
} from '../../src/entry/flex.ts';
import {
  createNurseryGrowTool,
  createNurseryTool,
  type GrowProtocolResult,
  type NurseryGrowOptions,
  type NurseryGrowResult,
} from '../../src/entry/nursery.ts';
import {
  type Adapter,
  type Comparison,
  type Confidence,
  callTool,
  createConfidenceProbePattern,
  createPairwisePattern,
  createRankingPattern,
  type Ranking,
} from '../../src/entry/patterns.ts';
import {
  createHermesRole,
  createReActRole,
  type HermesRoleDefaults,
  type ReActRoleDefaults,
  type ReActTool,
  type Role,
} from '../../src/entry/roles.ts';

declare const adapter: Adapter;
expectTypeOf(await callTool(createRankingPattern(adapter))).toEqualTypeOf<Ranking>();
expectTypeOf(await callTool(createPairwisePattern(adapter))).toEqualTypeOf<Comparison>();
expectTypeOf(await callTool(createConfidenceProbePattern(adapter))).toEqualTypeOf<Confidence>();
expectTypeOf(await callTool(adapter)).toBeUnknown();

const growOptions: NurseryGrowOptions = { budget: { usd: 1 } };
const nursery = createNurseryGrowTool(growOptions);
expectTypeOf(await callTool(createNurseryTool())).toEqualTypeOf<GrowProtocolResult>();
expectTypeOf(await callTool(nursery)).toEqualTypeOf<NurseryGrowResult>();
expectTypeOf((await callTool(nursery.tools.nrs_read)).bestSpec).toBeString();
expectTypeOf(await callTool<{ valid: boolean }>(nursery)).toEqualTypeOf<{ valid: boolean }>();

declare const anyStage: StageAdapter;
const flexOptions: FlexOptions = {
  retriever: ({ library }) => expectTypeOf(library).toEqualTypeOf<ExperienceLibrary>(),
  explorer: anyStage,
  scorer: anyStage,
  updater: (payload, callback) => callback(null, payload.score > 0.5 ? payload.library.golden : []),
};
expectTypeOf(await callTool(createFlexTool(flexOptions))).toEqualTypeOf<FlexResult>();

const shared = { provider: 'x', prompt: () => [], extract: { provider: 'x', schema: z.string() } };
const role = createReActRole({
  ...shared,
  tools: [
    { name: 'a', description: '', schema: z.object({ a: z.number() }), execute: (args) => args.a + 1 },
    {
      name: 'b',
      description: '',
      schema: z.object({ b: z.string() }),
      execute: ({ b }) => expectTypeOf(b).toBeString(),
    },
  ],
});
expectTypeOf(role).toEqualTypeOf<Role<string>>();

declare const tools: ReActTool[];
declare const typed: ReActTool<{ a: number }>;
createReActRole({ ...shared, tools });
createReActRole({ ...shared, tools: [] });
createReActRole({ ...shared, tools: [typed, ...tools] });
createReActRole<string>({ ...shared, tools: [typed] });
const apart = {
  ...shared,
  tools: [typed, { name: 'b', description: '', schema: z.string(), execute: (b: string) => b }],
};
createReActRole(apart);

const hermesDefaults: HermesRoleDefaults = {
  model: 'm',
  provider: 'auto',
  skills: [],
  quiet: true,
  maxTurns: 90,
  env: {},
  timeoutMs: 600_000,
};
const reActDefaults: ReActRoleDefaults = { maxIterations: 10 };
const inZod3 = { provider: 'x', schema: z3.object({ approved: z3.boolean() }) };
expectTypeOf(createHermesRole({ ...hermesDefaults, prompt: () => '', extract: inZod3 })).toEqualTypeOf<
  Role<{ approved: boolean }>
>();
createReActRole({
  ...shared,
  ...reActDefaults,
  tools: [
    {
      name: 'a',
      description: '',
      schema: z3.object({ a: z3.number() }),
      execute: ({ a }) => expectTypeOf(a).toBeNumber(),
    },
  ],
});
