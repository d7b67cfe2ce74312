// A create that names its object may meet one that is there already. It would overwrite that, and a destroy would delete it.
import { explain, prefixed, UserError } from "../../core/errors";
import type { Holder } from "../../core/holders";
import { identityOf, same } from "../../core/identity";
import type { Job } from "../../protocol/jobs";
import { isKnown, looksFirst } from "../../protocol/manifest";
import { isAt } from "../../state/addresses";
import { pick } from "../../values/json";
import { readObject } from "../drift/observe";
import { logOf } from "../steps/log";
import { shownOutputs } from "../steps/outputs";
import { asWritten, type Caller, entryOf, nameOf } from "./run";

type NewObject = Pick<Job<"create">, "key" | "inputs" | "access">;

/** What to tell the user if it exists and is not known to be ours. Undefined if there is nothing to say. `deleted` is about to go. */
export async function existingProblem(
  caller: Caller,
  { key, inputs, access }: NewObject,
  deleted: readonly Holder[] = [],
): Promise<UserError | undefined> {
  const { journal, facts } = caller.run;
  const entry = entryOf(caller);
  const { connection } = asWritten(entry, { access, inputs });
  const id = connection.endpoint?.id;
  if (!looksFirst(entry) || id === undefined) return undefined;
  const [name, outputs] = [nameOf(caller, key), { values: { id }, notes: {} }];
  const address = { id: caller.resource, key };
  const identity = identityOf(address, { access: connection, inputs, outputs, destroy: entry.destroy });
  const { holders, isLeaving } = (await facts.scene())();
  const going = [
    ...journal.left.filter(({ isDeleted }) => isDeleted).map(({ holder }) => holder),
    ...holders.filter((one) => isLeaving(one) || isAt(one, address)),
    ...deleted,
  ];
  if (going.some((holder) => same(holder.identity, identity) === "yes")) return undefined;
  const fails = entry.ifExists === "fail";
  const seen = await readObject(caller, { entry, name, connection, inputs, outputs }).catch((error: unknown) => {
    if (fails) throw prefixed(`${name}: "ifExists" could not look for the object, so nothing was created.`, error);
  });
  if (!seen) return undefined;
  const what = fails
    ? 'and "ifExists" is "fail", so create sends nothing. Choose another id, or take it over with "importFrom".'
    : `so create overwrites it, and a destroy will delete it. To stop instead, set ifExists: "fail". If that is meant, set ifExists: "overwrite".`;
  return new UserError("already-exists", `${shownOutputs(outputs, entry)} exists already, ${what}`);
}

export async function lookFirst(caller: Caller, job: NewObject): Promise<void> {
  const problem = await existingProblem(caller, job);
  if (problem && entryOf(caller).ifExists === "fail") throw prefixed(`${nameOf(caller, job.key)}:`, problem);
  if (problem) logOf(caller, nameOf(caller, job.key)).warn(explain(problem));
}

/** Stops a replace whose create would find its name taken, while the old object is still in state. */
export async function requireFreeName(caller: Caller, holder: Holder, isKept: boolean): Promise<void> {
  const { id, key, name, record } = holder;
  const { endpoint, ifExists } = caller.run.manifest.resources[id] ?? {};
  if (ifExists !== "fail" || !endpoint || !(await caller.run.facts.intent()).replaces(holder)) return;
  // What only Terraform knows is taken to be as before.
  const known = pick({ ...endpoint }, (part) => isKnown(endpoint[part as keyof typeof endpoint]));
  const access = { ...record.access, endpoint: { ...endpoint, ...record.access.endpoint, ...known } };
  const problem = await existingProblem(caller, { key, inputs: record.inputs, access }, isKept ? [] : [holder]);
  if (problem) throw prefixed(`${name}: it is to be replaced, and its old object was left as it is, because`, problem);
}
