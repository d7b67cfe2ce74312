// Whether two records, pending files or imports stand for one object.
import { isKnown, type ManifestEntry, withUnknownsFrom } from "../../protocol/manifest";
import { type Address, isAt } from "../../state/addresses";
import type { Settings } from "../../state/connection";
import type { ObjectRecord } from "../../state/record";
import { differingNames } from "../../state/tracked-values";
import { canonicalJson, type JsonObject, pick, sameJson } from "../../values/json";
import { type Identity, kindOfRecord, type Origin, type Stack } from "../driver";

/** "likely" is for two that differ only in values of which nobody has said whether they pick the object. */
export type Sameness = "yes" | "likely" | "maybe" | "no";

type SomeOutputs = JsonObject | null | undefined;

/** Whether two sets of outputs agree. Undefined if they have none in common. */
export function outputsAgree(a: SomeOutputs, b: SomeOutputs): boolean | undefined {
  const shared = Object.keys(a ?? {}).filter((name) => (a?.[name] ?? null) !== null && (b?.[name] ?? null) !== null);
  return shared.length === 0 ? undefined : shared.every((name) => sameJson(a?.[name], b?.[name]));
}

export function identityOf(
  stack: Stack,
  { id, key }: Address,
  record: Pick<ObjectRecord, "access" | "inputs" | "destroy" | "outputs">,
): Identity {
  const { values, notes } = record.outputs ?? { values: {}, notes: {} };
  const outputs = { values: pick(values, (name) => !notes.sealed?.includes(name)), notes };
  const identity = kindOfRecord(stack, record).identity({ ...record, id, key, outputs, code: stack.resources[id] });
  return { ...identity, login: canonicalJson(record.access.brokers.map(({ source }) => source)) };
}

/** The identity of what the code would import or make, as far as synth knows it. */
export function identityInCode(
  { kindOf }: Stack,
  { id, key }: Address,
  entry: Settings & Pick<ManifestEntry, "inputs" | "destroy" | "changing" | "replaceOn">,
  values: JsonObject,
): Identity {
  const { inputs, destroy } = entry;
  const outputs = { values, notes: { importFrom: values } };
  return kindOf(destroy.step, entry).identity({
    id,
    key,
    access: entry,
    inputs,
    destroy,
    outputs,
    code: entry,
  });
}

/** The inputs and variables in which two origins differ. */
export function differences({ origin: a }: Identity, { origin: b }: Identity): string[] {
  return a && b ? [...differingNames(a.inputs, b.inputs), ...differingNames(a.env, b.env)] : [];
}

/** Ids repeat from one collection to the next, so they alone never say "yes". */
export function same(a: Identity, b: Identity): Sameness {
  const agree = outputsAgree(a.outputs, b.outputs);
  if (agree === false || (a.collection ?? b.collection) !== (b.collection ?? a.collection)) return "no";
  const isAlike = a.selectors && isKnown(a.selectors) && sameJson(a.selectors, b.selectors) && a.login === b.login;
  if (!isAlike) return "maybe";
  if (a.origin && b.origin) return byOrigin(a.origin, b.origin, agree, differences(a, b));
  return agree ? "yes" : "maybe";
}

function byOrigin(a: Origin, b: Origin, agree: true | undefined, differing: readonly string[]): Sameness {
  // A resource that gets the outputs of its former object once more has got that object.
  const isSuccessor = isAt(a.address, b.address);
  const isImport = agree && (a.isImported || b.isImported) && canonicalJson(a.destroy) === canonicalJson(b.destroy);
  if (!isSuccessor && !isImport) return "maybe";
  if (differing.length === 0) return "yes";
  // Every replace has a change of "replaceOn", so that says nothing of one that has got the same outputs again.
  const isApart = !(isSuccessor && agree) && differing.some((name) => [...a.replaceOn, ...b.replaceOn].includes(name));
  return isApart ? "maybe" : "likely";
}

/** An identity in which the login, and all that is unknown, is taken to be as in another. */
export function presumed(partial: Identity, other: Identity): Identity {
  const { selectors, origin } = partial;
  return {
    ...partial,
    login: other.login,
    selectors: selectors && withUnknownsFrom(selectors, other.selectors),
    origin: origin && {
      ...origin,
      inputs: withUnknownsFrom(origin.inputs, other.origin?.inputs),
      env: { ...other.origin?.env, ...origin.env },
    },
  };
}
