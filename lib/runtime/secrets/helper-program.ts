import { UserError } from "../../core/errors";
import { REPLY_LIMIT } from "../http/reply";
import { Collector } from "../processes/collector";
import type { Host } from "../processes/host";
import { withoutTokenLikeWords } from "../redaction/redactor";
import { decodeSecret } from "./decoding";

export const LOGIN_TIMEOUT = 60;

/** The last of what a failed helper said. Any secret in it is one that we never learned, so what could be one is cut. */
function lastWords(stderr: Collector, host: Host): string {
  const lines = host.redactor
    .redact(stderr.text)
    .split("\n")
    .slice(stderr.overflowed ? 1 : 0);
  const said = lines.filter((line) => line.trim() !== "" && !line.startsWith("+")).slice(-5);
  const text = withoutTokenLikeWords(said.join("\n"));
  return text === "" ? "" : ` It said: ${text}\n`;
}

/** Runs a program whose stdout is a secret. */
export async function runHelper(
  name: string,
  command: readonly string[],
  host: Host,
  env: Readonly<Record<string, string>> = {},
  timeout = LOGIN_TIMEOUT,
): Promise<string> {
  const flooded = new AbortController();
  const stdout = new Collector(REPLY_LIMIT, () => flooded.abort());
  const output = new Collector(16 * 1024);
  const signal = AbortSignal.any([flooded.signal, host.closing.signal]);
  const { problem } = await host.processes.run({
    command,
    env: { ...host.env, ...env },
    cwd: host.project,
    timeout,
    signal,
    stdout,
    output,
  });
  if (stdout.overflowed)
    throw new UserError(
      "too-large",
      `${name} printed more than 1 MiB, which is refused. It should print only the credential.`,
    );
  if (!problem) return decodeSecret(stdout.bytes, `The output of ${name.replace(/^The/, "the")}`);
  host.redactor.add(stdout.text.trim());
  throw new UserError("login-program", `${name} ${problem}.${lastWords(output, host)} Run it by hand to see why.`);
}
