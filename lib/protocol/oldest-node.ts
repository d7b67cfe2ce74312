/** hook.sh repeats it. */
export const OLDEST_NODE = 20;

/** Why this process must not go on, if so. An older Node gets far enough to fail for reasons that mislead. */
export function nodeProblem(): string | undefined {
  if (parseInt(process.versions.node) >= OLDEST_NODE) return undefined;
  return `cdktf-scripted needs Node ${OLDEST_NODE} or later, and this is ${process.version}.`;
}
