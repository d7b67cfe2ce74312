// Looking in the API for an object whose id has not reached us.
import { isLikeOurs, isVacant, likenessOf } from "../../core/contract/likeness";
import { toUserError, UserError } from "../../core/diagnostics";
import type { Sought, Subject } from "../../core/drift/subject";
import { chosenId, type Gone, type Listed } from "../../core/driver";
import { hasOurId, type Holder } from "../../core/ownership/holders";
import { identityOf } from "../../core/ownership/identity";
import { type Candidate, looksLikeOwn } from "../../core/ownership/lost";
import { LOST } from "../../core/ownership/messages";
import { hiddenOutputs } from "../../protocol/manifest";
import { withoutRepeats } from "../../state/step";
import { toJson } from "../../values/json";
import { hasIdFromReply } from "../contract/reply-id";
import { type FoundObject, readObject, readResult } from "../drift/reading";
import { discarding } from "../processes/output";
import type { ReadRequest, StepCaller } from "../steps/driver";
import { redactOutputs } from "../steps/hidden-outputs";
import { prepare } from "../steps/perform";
import type { Caller } from "./run";
import { requireWitness } from "./witness";

/** The seconds for which a create waits for a list that it can do without. */
const GLANCE = 10;

export interface FoundCandidate extends Candidate {
  /** Unless its list has shown enough to tell that it is only a near match. */
  readonly found?: FoundObject;
}

export function withId(sought: Sought, id?: string): Subject {
  return { ...sought, outputs: { values: id === undefined ? {} : { id }, notes: {} } };
}

/** What is under a name. One that has nothing in it, or that the API cannot even look for, is free. */
export async function readUnderName(caller: Caller, subject: Subject): Promise<FoundObject | Gone> {
  const result = await readResult(caller, subject, { isFresh: true });
  if (result.is === "unsure" && !result.failure.mayBeVacant)
    throw new UserError(result.failure.code, `read ${result.failure.cause}`);
  if (result.is === "gone") return result;
  // An object that has no fields is there, or is not.
  const hasFields = Object.keys({ ...subject.inputs, ...subject.entry.secrets }).length > 0;
  return result.is === "unsure" || (hasFields && isVacant(subject, result.fields)) ? { is: "gone" } : result;
}

function collectionKey({ entry, connection }: Sought): string {
  return toJson([connection, entry.readAs, entry.secrets]);
}

export async function fetchList(caller: StepCaller, sought: Sought, isGlance: boolean): Promise<Listed[]> {
  const { entry, name, connection, inputs } = sought;
  const { read: action, readAs, secrets: places } = entry;
  const { list } = caller.agent.drivers.of(entry.create, connection);
  if (!action || !list) throw new UserError("set-up", action ? LOST.why.noList : LOST.why.noRead);
  const limits = isGlance ? { timeout: GLANCE, retry: withoutRepeats(entry.retry) } : entry;
  const { timeout, retry } = limits;
  const request: ReadRequest = { step: "read", name, action, connection, inputs, readAs, places, timeout, retry };
  const items = await list(request, await prepare({ ...caller, output: discarding() }, request), !isGlance);
  for (const { id } of items) redactOutputs({ id }, hiddenOutputs(entry), caller.agent.host.redactor);
  return items;
}

/** Its collection as it was before this run made anything in it. Undefined if there is no list to be had at once. */
export function listedBefore(caller: Caller, sought: Sought): Promise<Listed[] | "partial" | undefined> {
  const { lists } = caller.run.journal;
  const key = collectionKey(sought);
  const list =
    lists.get(key) ??
    fetchList(caller, sought, true).catch((error: unknown) =>
      toUserError(error).code === "list-incomplete" ? "partial" : undefined,
    );
  lists.set(key, list);
  return list;
}

/** The ids of the items that look like its own, and that none of the holders has. */
export function lookalikesIn(
  caller: Caller,
  sought: Sought,
  items: readonly Listed[],
  holders: readonly Holder[],
): string[] {
  return items
    .filter(
      ({ id, fields }) =>
        looksLikeOwn(likenessOf(withId(sought, id), fields)) && holdersAt(caller, sought, id, holders).length === 0,
    )
    .map(({ id }) => id);
}

/** The same from a new list, for a create whose reply has not led to its object. */
export async function lookalikesNow(caller: Caller, sought: Sought): Promise<string[]> {
  const items = await fetchList(caller, sought, true).catch(() => []);
  return lookalikesIn(caller, sought, items, (await caller.run.facts.ofStack())().holders);
}

/** Those of the holders that have the object at an id. */
export function holdersAt({ run, resource }: Caller, sought: Sought, id: string, holders: readonly Holder[]): Holder[] {
  const { entry, connection: access, inputs, outputs } = withId(sought, id);
  const identity = identityOf(run.stack, { id: resource }, { access, inputs, outputs, destroy: entry.destroy });
  return holders.filter((holder) => hasOurId(holder.identity, identity));
}

/** Looks for several objects, and asks for each list and each item only once. */
export class Search {
  private readonly lists = new Map<string, Promise<Listed[]>>();
  private readonly items = new Map<string, Promise<FoundObject | Gone>>();

  constructor(
    private readonly caller: Caller,
    private readonly holders: readonly Holder[],
  ) {}

  /** Every object that may be it: under its name, at `knownId`, or in its collection. It throws if that cannot be told. */
  async candidates(sought: Sought, knownId?: string): Promise<FoundCandidate[]> {
    const { entry, connection, inputs } = sought;
    if (knownId !== undefined || !hasIdFromReply(sought))
      return this.named(withId(sought, chosenId(entry.kind, connection, inputs) ?? knownId));
    const collection = collectionKey(sought);
    const list = this.lists.get(collection) ?? fetchList(this.caller, sought, false);
    this.lists.set(collection, list);
    const candidates: FoundCandidate[] = [];
    for (const item of await list) candidates.push(...(await this.listed(withId(sought, item.id), item, collection)));
    return candidates;
  }

  private async named(subject: Subject): Promise<FoundCandidate[]> {
    const { entry, name, connection, outputs } = subject;
    const found = await readUnderName(this.caller, subject);
    if (found.is === "gone") {
      await requireWitness(this.caller, name, { access: connection, destroy: entry.destroy }, found.doubt);
      return [];
    }
    const id = typeof outputs.values.id === "string" ? outputs.values.id : "";
    return [{ id, key: name, likeness: likenessOf(subject, found.fields), isNamed: true, found }];
  }

  private async listed(subject: Subject, { id, fields }: Listed, collection: string): Promise<FoundCandidate[]> {
    const inList = likenessOf(subject, fields);
    if (!isLikeOurs(inList) || holdersAt(this.caller, subject, id, this.holders).length > 0) return [];
    const key = toJson([subject.entry.kind.address?.placeOf(subject.connection), id]);
    if (inList.differing.length > 0) return [{ id, key, likeness: inList }];
    const read = this.items.get(collection + id) ?? readObject(this.caller, subject, { round: 1 });
    this.items.set(collection + id, read);
    const found = await read;
    if (found.is === "gone") return [{ id, key, likeness: { ...inList, agreeing: [] } }];
    const likeness = likenessOf(subject, found.fields);
    return isLikeOurs(likeness) ? [{ id, key, likeness, found }] : [];
  }
}

/** Why a search could not tell, as the rest of a sentence. */
export function whyUnsearched(error: unknown): string {
  const { message } = toUserError(error).problem;
  return [LOST.why.noList, LOST.why.noRead].includes(message) ? message : LOST.why.failed(message);
}
