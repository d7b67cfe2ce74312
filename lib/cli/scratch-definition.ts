// A resource of the last synth, with the user's scratch values over it.
import * as v from "valibot";
import type { Definition } from "../agent";
import { toUserError, UserError } from "../core/diagnostics";
import { asWritten, type Resource } from "../core/driver";
import { hasOurId, holdersIn } from "../core/ownership/holders";
import { identityOf } from "../core/ownership/identity";
import { afterMoves } from "../core/ownership/moves";
import { isKnown } from "../protocol/manifest";
import { keyOf } from "../protocol/shown-plan";
import { blockAddress } from "../state/addresses";
import { type Connection, ConnectionSchema } from "../state/connection";
import { WHOLE_BODY } from "../state/endpoint";
import { PendingFolder } from "../state/pending";
import { sendsNothing } from "../state/step";
import { fieldsIn, valueAt, withFieldsOf } from "../values/field-path";
import { encoded, fieldsOf, isEmpty, isObject, type Json, type JsonObject, mapValues, pick } from "../values/json";
import type { NamedResource } from "./stacks";
import { UsageError } from "./usage";

/** What a flag gives, as inputs. */
export function asInputs({ endpoint, secrets }: Resource, value: Json, flag: string): JsonObject {
  const inputs = endpoint?.body === "whole" && !(isObject(value) && isEmpty(value)) ? { [WHOLE_BODY]: value } : value;
  if (!isObject(inputs)) throw new UsageError(`${flag} takes a JSON object of fields, as in '{"name":"scratch-1"}'.`);
  const secret = Object.keys(inputs).find((name) => Object.hasOwn(secrets, name));
  if (secret !== undefined)
    throw new UsageError(`${flag} has the secret "${secret}". The scratch object gets the code's.`);
  return inputs;
}

function requireVerifiable({ name, kind, read, destroy, secretRefs }: Resource): void {
  const why = [
    (!kind.hasObject || !read) && "it has no read step, so nothing could be checked",
    sendsNothing(destroy.step) && "it has no destroy, so the scratch object would stay",
    !secretRefs && "only an apply can get its secrets. Verify a copy that takes them from the environment",
  ].find(Boolean);
  if (why) throw new UserError("set-up", `it cannot be verified: ${why}.`, name);
}

/** From the synth, or from a plan where only Terraform knows a part. */
async function valuesOf(
  { synthesized, stack, id, entry, key }: NamedResource,
  given: JsonObject,
): Promise<{ connection: Connection; inputs: JsonObject }> {
  const brokers = entry.access.brokers.map((name) => stack.brokers[name]);
  const inCode = v.safeParse(ConnectionSchema, { ...entry.access, brokers, endpoint: entry.endpoint });
  if (inCode.success && isKnown([inCode.output, withFieldsOf(entry.inputs, given)]))
    return { connection: inCode.output, inputs: entry.inputs };
  const plan = await synthesized.plan(undefined, ["-refresh=false", "-lock=false", `-target=${blockAddress(id)}`]);
  const block = plan.changes.find((one) => one.name === id && one.change.after && (key ?? keyOf(one)) === keyOf(one));
  const [planned, unknown] = [block?.change.after, block?.change.after_unknown].map((one) =>
    valueAt(one ?? null, ["input"]),
  );
  const access = v.safeParse(encoded(ConnectionSchema), valueAt(planned, ["access"]));
  const open = pick(fieldsOf(valueAt(unknown, ["inputs"])), (name) => !Object.hasOwn(given, name));
  if (access.success && !fieldsIn(open, Infinity, true).some(([, isUnknown]) => isUnknown === true))
    return asWritten(entry, { access: access.output, inputs: fieldsOf(valueAt(planned, ["inputs"])) });
  const what = block
    ? "it refers to what is not deployed yet. Deploy that first, or give the field in --create"
    : "it has no such key";
  throw new UserError("set-up", `${what}.`, entry.name);
}

/** Where the code names the object, the scratch object gets another name, also in the fields that repeat it. */
function renamed(
  connection: Connection,
  code: JsonObject,
  given: JsonObject,
  name: string | undefined,
): [Connection, JsonObject] {
  const { endpoint } = connection;
  if (endpoint?.id === undefined) return [connection, given];
  const repeats = pick(code, (field) => code[field] === endpoint.id);
  const id =
    name ??
    Object.values(pick(given, (field) => Object.hasOwn(repeats, field))).find((value) => typeof value === "string");
  if (id === undefined) throw new UsageError("The code names this object, so name the scratch object with --id.");
  return [
    { ...connection, endpoint: { ...endpoint, id } },
    { ...mapValues(repeats, () => id), ...given },
  ];
}

/** `name` is that of the scratch object. */
export async function scratchDefinition(resource: NamedResource, create: Json, name?: string): Promise<Definition> {
  const { synthesized, stack, id, entry } = resource;
  requireVerifiable(entry);
  const asked = asInputs(entry, create, "--create");
  const code = await valuesOf(resource, asked);
  const [connection, own] = renamed(code.connection, code.inputs, asked, name);
  const idField = name === undefined ? undefined : entry.kind.document?.idIn(connection, code.inputs)?.path[0];
  if (name !== undefined && entry.kind.document && connection.endpoint?.id === undefined && idField === undefined)
    throw new UsageError("The API chooses this object's id, so leave out --id.");
  const given = idField === undefined ? own : { ...own, [idField]: name ?? null };
  // A create that finds an object and gives its id must not get that deleted.
  const state = await synthesized.state().catch((error: unknown) => {
    if (toUserError(error).code === "stopped") throw error;
    console.error("Warning: state cannot be read, so only the API tells whether an object was there before.");
  });
  const holders = state ? holdersIn(stack, afterMoves(state, stack.moves), new PendingFolder(synthesized.folder)) : [];
  const secrets = entry.secretRefs ?? {};
  return {
    entry,
    connection: { ...connection, secrets },
    inputs: withFieldsOf(code.inputs, given),
    secrets,
    given,
    id: entry.kind.document ? undefined : name,
    isHeld: ({ connection: access, inputs, outputs }): boolean => {
      const identity = identityOf(stack, { id }, { access, inputs, outputs, destroy: entry.destroy });
      return holders.some((holder) => hasOurId(holder.identity, identity));
    },
  };
}
