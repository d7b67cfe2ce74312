import { explain } from "../../core/errors";
import type { Job, QueryResult } from "../../protocol/jobs";
import { hiddenOutputs } from "../../protocol/manifest";
import { pick, toAsciiJson, toJson } from "../../values/json";
import { existingProblem } from "../lifecycle/existing";
import { findImported, importable } from "../lifecycle/import";
import { type Caller, entryOf, nameOf } from "../lifecycle/run";

/**
 * The query that stops a plan whose `importFrom` names nothing. It tells `diff` what the import will change, and dependants
 * what the outputs are, so that none is replaced when an object moves between resources. Of an object that is
 * to be created under a name, it tells whether that is taken.
 */
export async function checkNewObject(caller: Caller, job: Job<"import-check">): Promise<QueryResult> {
  const values = await importable(caller, job);
  if (!values) {
    // The apply looks again, and by then what it has destroyed is out of the way.
    const problem = await existingProblem(caller, job).catch(() => undefined);
    return problem ? { warnings: `${nameOf(caller, job.key)}: ${explain(problem)}` } : {};
  }
  const { outputs, drift, warning, extra } = await findImported(caller, job, values);
  caller.run.facts.planned.imports.push({ id: caller.resource, key: job.key, values: outputs.values });
  const hidden = hiddenOutputs(entryOf(caller));
  return {
    drift: toJson(drift),
    extra: toJson(extra),
    outputs: toAsciiJson(pick(outputs.values, (output) => !hidden.includes(output))),
    ...(warning && { warnings: `${nameOf(caller, job.key)}: ${warning}` }),
  };
}
