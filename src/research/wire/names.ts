import { inertLine } from './comment.ts';

export const THESIS_LABEL = 'thesis';
export const LONGEST_NODE_NAME = 200;

/** Whether a comment can carry this name unchanged, as the release of its claim must. */
export function isNodeName(name: string): boolean {
  return name !== '' && name.length <= LONGEST_NODE_NAME && name === inertLine(name);
}

/** `box` under the login `ada` is the node `ada/box`. Comments keep the name as it was given, for other clients. */
export function fullNodeName({ node = '', author }: { node: string | undefined; author: string }): string {
  return node.startsWith(`${author}/`) ? node : `${author}/${node}`;
}

/** Keeps a branch's file name within every file system's limit. Only the prefix links it to its thesis. */
const LONGEST_SLUG = 120;

export function slugOf(title: string): string {
  return title
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, LONGEST_SLUG)
    .replace(/^-|-$/g, '');
}

export function thesisBranch(issue: { number: number; title: string }): string {
  return `thesis/${issue.number}-${slugOf(issue.title)}`;
}

export function thesisOfBranch(branch: string): number | undefined {
  const digits = /^thesis\/([1-9]\d*)-/.exec(branch)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** The thesis branch if it is free, or else the first free `-attempt-N`. */
export function freeBranch(issue: { number: number; title: string }, taken: ReadonlySet<string>): string {
  let branch = thesisBranch(issue);
  for (let attempt = 2; taken.has(branch); attempt++) branch = `${thesisBranch(issue)}-attempt-${attempt}`;
  return branch;
}
