// Which kind a resource is of. This, and what it imports, does no I/O.
import type { Kind } from "../core/driver";
import { wasImported } from "../core/ownership/imports";
import type { Settings } from "../state/connection";
import type { Step } from "../state/step";
import { isEmpty, pick } from "../values/json";
import { CALL, REST } from "./rest/kind";

/** Of scripts and functions. We cannot see what they do with their values, so this declares only what the code says. */
export const PROGRAM: Kind = {
  hasObject: true,
  identity({ id, key, access, inputs, destroy, outputs: { values, notes }, code }) {
    // Two records of one object may have had its changing outputs at different times.
    const lasting = pick(values, (name) => !code?.changing.includes(name));
    return {
      outputs: isEmpty(lasting) ? values : lasting,
      selectors: {},
      origin: {
        address: { id, key },
        isImported: wasImported({ values, notes }),
        destroy: destroy.step,
        inputs,
        env: access.env ?? {},
        replaceOn: code?.replaceOn ?? [],
      },
    };
  },
  describe: ({ name, step }) => `${name} ${step.kind}`,
  mayUse: () => true,
  otherFields: () => "unsafe",
};

export function kindOf(step: Step, { endpoint }: Settings): Kind {
  if (step.kind !== "http") return PROGRAM;
  return endpoint?.noId ? CALL : REST;
}
