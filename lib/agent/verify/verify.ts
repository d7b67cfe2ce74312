import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { openDrivers } from "../../drivers";
import { Apis } from "../../drivers/rest/exchange";
import { Tape } from "../../drivers/rest/verify/tape";
import type { Manifest } from "../../protocol/manifest";
import type { Host } from "../../runtime/processes/host";
import type { Drivers } from "../../runtime/steps/driver";
import { credentialsIn } from "../../values/credentials";
import { withAgent } from "../alone";
import type { Definition } from "./definition";
import { type Changes, Trial, type Verdict } from "./trial";

interface Verification {
  readonly project: string;
  readonly stackFolder: string;
  readonly manifest: Manifest;
  readonly definition: Definition;
  readonly changes: Changes;
  readonly progress: Writable;
  /** The scratch object is deleted all the same. */
  readonly signal: AbortSignal;
}

/** Plays the contract on a scratch object, with no engine. What it gives is redacted. */
export function verifyDefinition(given: Verification): Promise<Verdict> {
  const { project, stackFolder, manifest, definition, changes, progress, signal } = given;
  const tape = new Tape();
  const drivers = (host: Host): Drivers => openDrivers(host, stackFolder, manifest, new Apis(stackFolder, tape.send));
  return withAgent(
    project,
    process.env,
    async (agent) => {
      const { redactor } = agent.host;
      agent.redactVariables(manifest.secretVariables);
      for (const { text } of credentialsIn([definition.given, changes.values])) redactor.hide(text);
      const output = redactor.stream();
      output.pipe(progress, { end: false });
      const { checks, settings, left } = await new Trial(
        { agent, output, signal, notify: (line): void => void output.write(line) },
        tape,
        definition,
        changes,
      ).verdict();
      await finished(output.end());
      return {
        checks: checks.map((check) => ({ ...check, message: redactor.redact(check.message) })),
        settings,
        left: left.map((id) => redactor.redact(id)),
      };
    },
    drivers,
  );
}
