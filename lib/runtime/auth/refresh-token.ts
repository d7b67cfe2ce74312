// A refresh token may be good for one use. So its file is locked while it is spent, and has the next one before anything else
// is done with the reply.
import { closeSync, fchmodSync, fchownSync, fsyncSync, openSync, readFileSync, realpathSync } from "node:fs";
import { renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, TransientError, UserError } from "../../core/diagnostics";
import { valueAt } from "../../values/field-path";
import { parseJson } from "../../values/json";
import type { Reply } from "../http/reply";
import { type Host, projectPath } from "../processes/host";
import { pause } from "../processes/waiting";
import { readSecret } from "../secrets/read-secret";

/** Seconds between tries at a lock that another login holds. */
const LOCK_POLL = 0.1;

export function refreshTokenIn({ text }: Reply, host: Host): string | undefined {
  const token = valueAt(parseJson(text), ["refresh_token"]);
  return typeof token === "string" && token !== "" ? host.redactor.add(token) : undefined;
}

function withOpen(path: string, flags: string, work: (file: number) => void): void {
  const file = openSync(path, flags, 0o600);
  try {
    work(file);
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

/** All at once, and on the disk, with the mode and the owner that the file has. */
function replaceFile(path: string, text: string): void {
  const { mode, uid, gid } = statSync(path);
  const draft = `${path}.new`;
  rmSync(draft, { force: true });
  try {
    withOpen(draft, "wx", (file) => {
      writeFileSync(file, text);
      if (process.getuid?.() === 0) fchownSync(file, uid, gid);
      fchmodSync(file, mode);
    });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  withOpen(dirname(path), "r", () => undefined);
}

/** Gives what frees it. The lock of a process that was killed lapses after ten seconds. */
async function locked(path: string, shown: string, deadline: number): Promise<() => Promise<void>> {
  const { lock } = await import("proper-lockfile");
  while (Date.now() < deadline) {
    const release = await lock(path, { onCompromised: () => undefined }).catch((error: unknown) => {
      if (codeOf(error) !== "ELOCKED") throw error;
    });
    if (release) return release;
    await pause(LOCK_POLL);
  }
  throw new TransientError("timed-out", `Another login has held ${shown}.lock for all of "timeout". Run again.`);
}

export async function spendRefreshToken(
  ref: { $secret: "file"; path: string },
  host: Host,
  deadline: number,
  spend: (token: string) => Promise<Reply>,
): Promise<Reply> {
  const unwritable = (error: unknown): never => {
    if (error instanceof UserError) throw error;
    throw new UserError(
      "secret-invalid",
      `The file ${ref.path} could not be replaced (${codeOf(error)}), so a new refresh token would be lost, and none was asked for. ` +
        "Keep it in a folder that can be written to.",
    );
  };
  await readSecret(ref, host);
  const path = realpathSync(projectPath(ref.path, host));
  const release = await locked(path, ref.path, deadline).catch(unwritable);
  try {
    const token = (await readSecret(ref, host)).trim();
    const text = readFileSync(path, "utf8");
    await Promise.resolve()
      .then(() => replaceFile(path, text))
      .catch(unwritable);
    const reply = await spend(token);
    const next = refreshTokenIn(reply, host) ?? token;
    if (next !== token) saveNext(path, ref.path, text.split(token).join(next));
    return reply;
  } finally {
    await release().catch(() => undefined);
  }
}

function saveNext(path: string, shown: string, text: string): void {
  try {
    replaceFile(path, text);
  } catch (error) {
    throw new UserError(
      "secret-invalid",
      `The new refresh token could not be saved in ${shown} (${codeOf(error)}), and the old one may be spent. Put a new one there.`,
    );
  }
}
