// Another login, header or query may lead to another tenant, whose objects have the same ids.
import { digestOf } from "../../protocol/look-up";
import { isKnown } from "../../protocol/manifest";
import type { Broker } from "../../state/broker";
import { type Connection, withAddressOf } from "../../state/connection";
import type { StoredObject } from "../../state/state";
import { LOGIN_KEY } from "../../state/tracked-values";
import { isWithin, joinPath, splitPath, topField, valueAt, withValueAt } from "../../values/field-path";
import { canonicalJson, type Json, type JsonObject, pick, sameJson } from "../../values/json";
import { isFormOf, isSilent, leavesOf } from "../contract/forms";
import { isLikeOurs, likenessOf } from "../contract/likeness";
import { changedFixedOutputs } from "../contract/outputs";
import type { Subject } from "../drift/subject";
import type { Found, Kind, Resource, Stack } from "../driver";
import { outputsAgree } from "./identity";

/** All that says whose objects are meant. */
export function loginOf(kind: Kind, connection: Connection): unknown[] {
  return [connection.brokers.map(({ source }) => source), connection.env ?? {}, kind.address?.tenancy(connection)];
}

/** The same with the API that it is for. */
export function loginAt(kind: Kind, connection: Connection): unknown[] {
  return [kind.address?.placeOf(connection)?.base, ...loginOf(kind, connection)];
}

export function isSameLogin(kind: Kind, a: Connection, b: Connection): boolean {
  return canonicalJson(loginOf(kind, a)).normalize() === canonicalJson(loginOf(kind, b)).normalize();
}

/** What a create block says of its login. login-check.ts has Terraform work out the same. */
export function loginMark(login: unknown[]): string {
  return digestOf(JSON.parse(JSON.stringify(login)) as Json);
}

/** Whether its create block says that it was made with another login. */
export function isOtherLogin(object: StoredObject, kind: Kind, connection: Connection): boolean {
  const mark = object.created?.[LOGIN_KEY];
  return mark !== undefined && mark !== loginMark(loginOf(kind, connection));
}

/** A resource as far as synth and the stack's variables tell it. A broker that they do not tell is undefined. */
interface KnownCode {
  readonly entry: Resource;
  readonly brokers: (Broker | undefined)[];
}

/** `variables` are the values that the look-up was given. */
export function knownCode(stack: Stack, id: string, entry: Resource, variables: readonly Json[]): KnownCode {
  const filled = <T>(owner: string, value: T): T =>
    Object.entries(stack.fromVariables[owner] ?? {}).reduce<Json>(
      (tree, [path, at]) => (at < variables.length ? withValueAt(tree, splitPath(path), variables[at] ?? null) : tree),
      value as Json,
    ) as T;
  return {
    entry: filled(id, entry),
    brokers: entry.access.brokers.map((name) => filled(name, stack.brokers[name]) ?? undefined),
  };
}

/** The code's connection, with UNKNOWN for what only Terraform knows. */
export function connectionIn({ entry, brokers }: KnownCode): Connection | undefined {
  return brokers.every((broker) => broker !== undefined)
    ? withAddressOf({ ...entry.access, brokers }, entry)
    : undefined;
}

/** The code's connection to a recorded object, unless its login is one that only Terraform knows. */
export function plannedConnection(code: KnownCode, recorded: Connection): Connection | undefined {
  const { entry } = code;
  const connection = connectionIn(code);
  if (!connection || !isKnown(loginAt(entry.kind, connection)) || entry.importFrom === null) return undefined;
  const known = pick({ ...connection }, (part) => isKnown(connection[part as keyof Connection]));
  const planned = withAddressOf({ ...recorded, env: undefined, ...known }, recorded);
  return entry.kind.address?.planned(entry, planned) ?? planned;
}

/** Whether `importFrom` has just been given, and names it. One that was left in the code says nothing of a new login. */
export function isVouchedFor(object: StoredObject, { outputs }: Subject, importFrom?: JsonObject | null): boolean {
  return !object.block("lastOutputs") && outputsAgree(importFrom, outputs.values) === true;
}

/** The fields and outputs in which what a new login finds is not as we left it, nor as the former one finds it. */
export function changesUnderLogin(subject: Subject, found: Found & { outputs: JsonObject }, former?: Found): string[] {
  const likeness = likenessOf(subject, found.fields);
  const isAsBefore = (path: string): boolean =>
    former !== undefined && sameJson(valueAt(former.fields, splitPath(path)), valueAt(found.fields, splitPath(path)));
  const { rewritten = [], unreturned = [] } = subject.outputs.notes;
  // What the API has never given back as it was sent counts only if nothing else speaks for the object.
  const isRespelt = (path: string): boolean =>
    !former && isLikeOurs(likeness, false) && rewritten.includes(topField(path));
  const lost = [...likeness.emptied, ...(likeness.agreeing.length === 0 ? likeness.unseen : [])].filter(
    (path) => subject.entry.kind.document && !unreturned.some((other) => isWithin(path, other)),
  );
  const outputs = changedFixedOutputs(subject, found.outputs);
  return [...likeness.differing, ...lost, ...outputs].filter((path) => !isAsBefore(path) && !isRespelt(path));
}

/**
 * Where two logins find different objects that both have our fields. `now` are the new login's reads, before and after the former
 * one's. One object may show each login its own flags and links, and one value such as a role, so those prove nothing.
 */
export function signsOfAnother(former: Found, ...now: Found[]): string[] {
  const isTelling = (value: Json | undefined): boolean =>
    !isSilent(value) && typeof value !== "boolean" && !(typeof value === "string" && /^(https?:\/)?\//.test(value));
  const differing = leavesOf(former.fields).filter(([path, was]) => {
    const [is, again = is] = now.map(({ fields }) => valueAt(fields, path));
    return isTelling(was) && isTelling(is) && !Array.isArray(was) && !isFormOf(was, is) && sameJson(is, again);
  });
  return differing.length > 1 ? differing.map(([path]) => joinPath(path)) : [];
}
