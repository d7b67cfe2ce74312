import type { Manifest } from "../protocol/manifest";
import type { Host } from "../runtime/processes/host";
import type { Driver, Drivers } from "../runtime/steps/driver";
import { CALL_STEPS } from "./call/driver";
import { functionDriver } from "./function/driver";
import { Workers } from "./function/workers";
import { kindOf } from "./kinds";
import { requestDriver, REST_STEPS } from "./rest/driver";
import { Apis } from "./rest/exchange";
import { CALL, REST } from "./rest/kind";
import { SCRIPT_DRIVER } from "./script/driver";

/** The drivers of one agent. This and kinds.ts are the only lists of them. */
export function openDrivers(
  host: Host,
  stackFolder: string,
  manifest?: Manifest,
  apis = new Apis(stackFolder),
): Drivers {
  // A record from before "concurrency" was set keeps to it too.
  for (const { endpoint } of Object.values(manifest?.resources ?? {}))
    if (endpoint) apis.writeTurns.limit(endpoint.baseUrl, endpoint.concurrency);
  const workers = new Workers(host, stackFolder);
  const [rest, call] = [requestDriver(REST, REST_STEPS, apis), requestDriver(CALL, CALL_STEPS, apis)];
  const programs = { script: SCRIPT_DRIVER, function: functionDriver(workers, stackFolder) };
  return {
    of(step, settings): Driver {
      if (step.kind !== "http") return programs[step.kind];
      return kindOf(step, settings) === CALL ? call : rest;
    },
    close: () => workers.stop(),
  };
}
