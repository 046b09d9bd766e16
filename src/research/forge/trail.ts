import type { Forge, Trail } from './types.ts';

/** A listing that changes while it is paged can repeat an item. */
function distinct<T>(items: T[], keyOf: (item: T) => number): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

export async function readTrail(forge: Forge): Promise<Trail> {
  const issues = distinct(await forge.theses(), (issue) => issue.number);
  const pulls = distinct(await forge.pulls(), (pull) => pull.number);
  const comments = await forge.comments();
  // A deletion between two pages makes the listing skip a comment; the thread's own count shows the gap.
  if (comments.length >= forge.pageSize) {
    const counts = new Map<number, number>();
    for (const { thread } of comments) counts.set(thread, (counts.get(thread) ?? 0) + 1);
    for (const { number, commentCount = 0 } of [...issues, ...pulls]) {
      if (commentCount > (counts.get(number) ?? 0)) comments.push(...(await forge.thread(number)));
    }
  }
  return { issues, pulls, comments: distinct(comments, (comment) => comment.id) };
}

/** The requests that one command makes to learn who it is and to read this trail. */
export function readingCost(forge: Forge, trail: Trail): number {
  const pages = (items: unknown[]) => Math.floor(items.length / forge.pageSize) + 1;
  return 1 + pages(trail.issues) + pages(trail.pulls) + pages(trail.comments);
}

/** The forge of a dry run: it reads, and drops every write. What it would have created is number 0. */
export function withoutWrites(forge: Forge): Forge {
  const nothing = async () => {};
  const zero = async () => 0;
  return {
    ...forge,
    enableIssues: nothing,
    createThesis: zero,
    createPull: zero,
    comment: zero,
    deleteComment: nothing,
    assign: nothing,
    setOpen: nothing,
    closePull: nothing,
    merge: nothing,
  };
}
