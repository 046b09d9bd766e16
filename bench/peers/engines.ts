// @ts-nocheck: the peers are installed only for benchmarks, so their types may be missing.
// Each engine counts to `steps` in a loop whose one step awaits `next`, keeps its result and tests it.
import { Annotation, END, START, StateGraph } from '@langchain/langgraph';
import mistreevous from 'mistreevous';
import { assign, createActor, fromPromise, setup, toPromise } from 'xstate';

type Next = (count: number) => Promise<number>;
/** Resolves with the count at the end. */
type Counter = () => Promise<number>;

export function mistreevousLoop(next: Next, steps: number): Counter {
  const { BehaviourTree, State } = mistreevous;
  let count = 0;
  let pending: Promise<unknown> | undefined;
  const tree = new BehaviourTree('root { repeat until(IsDone) { action [Step] } }', {
    IsDone: () => count >= steps,
    Step() {
      pending = next(count).then((value) => {
        count = value;
        return State.SUCCEEDED;
      });
      return pending;
    },
  });
  // The host ticks this engine. It is ticked the moment that its action settles, and never on a timer.
  return async () => {
    count = 0;
    tree.reset();
    for (tree.step(); tree.isRunning(); tree.step()) {
      if (pending) await pending;
    }
    return count;
  };
}

export function xstateLoop(next: Next, steps: number): Counter {
  const machine = setup({
    types: { context: {} as { count: number } },
    actors: { next: fromPromise(({ input }: { input: number }) => next(input)) },
  }).createMachine({
    context: { count: 0 },
    initial: 'stepping',
    states: {
      stepping: {
        invoke: {
          src: 'next',
          input: ({ context }) => context.count,
          onDone: [
            {
              guard: ({ event }) => event.output >= steps,
              target: 'done',
              actions: assign({ count: ({ event }) => event.output }),
            },
            { target: 'stepping', reenter: true, actions: assign({ count: ({ event }) => event.output }) },
          ],
        },
      },
      done: { type: 'final' },
    },
    output: ({ context }) => context.count,
  });
  return async () => Number(await toPromise(createActor(machine).start()));
}

export function langGraphLoop(next: Next, steps: number): Counter {
  const graph = new StateGraph(Annotation.Root({ count: Annotation<number> }))
    .addNode('step', async ({ count }) => ({ count: await next(count) }))
    .addEdge(START, 'step')
    .addConditionalEdges('step', ({ count }) => (count >= steps ? END : 'step'))
    .compile();
  return async () => (await graph.invoke({ count: 0 }, { recursionLimit: steps + 1 })).count;
}
