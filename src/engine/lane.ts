/**
 * One branch of a parallel step. Draw numbers are handed out in tree order, so a branch takes one only when no
 * earlier branch can still make a call of the same kind. Calls themselves overlap freely.
 */
export class Lane {
  /** The calls of each kind that this branch may still make. */
  private readonly remaining: Map<string, number>;
  private readonly previous: Lane | undefined;
  private readonly parent: Lane | undefined;
  private waiting: (() => void)[] = [];

  constructor(bounds: ReadonlyMap<string, number>, previous: Lane | undefined, parent: Lane | undefined) {
    this.remaining = new Map(bounds);
    this.previous = previous;
    this.parent = parent;
  }

  /** Calls `take` as soon as it is this branch's turn for a call of `kind`. */
  async inTurn<T>(kind: string, take: () => T): Promise<T> {
    for (let ahead = this.blocker(kind); ahead; ahead = this.blocker(kind)) {
      const { waiting } = ahead;
      await new Promise<void>((resolve) => waiting.push(resolve));
    }
    const taken = take();
    for (let lane: Lane | undefined = this; lane; lane = lane.parent) {
      lane.remaining.set(kind, (lane.remaining.get(kind) ?? 0) - 1);
      lane.wake();
    }
    return taken;
  }

  close(): void {
    this.remaining.clear();
    this.wake();
  }

  /** The nearest one, so that a lane's progress wakes only its neighbour. */
  private blocker(kind: string): Lane | undefined {
    for (let lane = this.previous; lane; lane = lane.previous) {
      if ((lane.remaining.get(kind) ?? 0) > 0) return lane;
    }
    return this.parent?.blocker(kind);
  }

  private wake(): void {
    const { waiting } = this;
    this.waiting = [];
    for (const resolve of waiting) resolve();
  }
}
