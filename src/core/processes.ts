import { codeOf } from './errors.ts';

/** Whether no process has this id any more, so that what it left behind may be removed. When in doubt, it has not. */
export function hasEnded(pid: number): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
