// Records queue behind creates, so a run that is killed leaves create blocks with none. If its folder is lost too, the plan
// looks for their objects, and writes the pending files that the run would have left.
import { isSilent } from "../../core/contract/forms";
import { placeNotes } from "../../core/contract/update";
import type { Problem } from "../../core/diagnostics";
import { hasText, type Sought } from "../../core/drift/subject";
import { placeOf, type Resource } from "../../core/driver";
import { checkOutputs, withoutSealed } from "../../core/outputs";
import { holdersIn } from "../../core/ownership/holders";
import { connectionIn, isOtherLogin, knownCode } from "../../core/ownership/logins";
import { type Match, matchUp } from "../../core/ownership/lost";
import { LOST, type Unfound } from "../../core/ownership/messages";
import { placeMadeAt, relocatedPlace } from "../../core/ownership/moves";
import { isUnfinishedImport, type Status, statusesIn } from "../../core/status";
import { hiddenOutputs, isKnown, objectName } from "../../protocol/manifest";
import { brokerIn } from "../../state/broker";
import type { Connection } from "../../state/connection";
import type { StoredObject, StoredState } from "../../state/state";
import { fromTracked } from "../../state/tracked-values";
import { type JsonObject, mapValues, pick } from "../../values/json";
import { hasIdFromReply } from "../contract/reply-id";
import { learnEchoes, notesOf } from "../drift/reading";
import { startedFile } from "../lifecycle/create";
import type { Caller } from "../lifecycle/run";
import { type FoundCandidate, Search, whyUnsearched, withId } from "../lifecycle/search";
import { discarding } from "../processes/output";
import { redactOutputs } from "../steps/hidden-outputs";

interface Lost {
  readonly status: Status;
  readonly object: StoredObject;
  readonly entry: Resource;
  readonly name: string;
}

/** `why` it could not be looked for, or else what was found. */
type Searched = Lost & ({ readonly why: string } | { readonly sought: Sought; readonly candidates: FoundCandidate[] });

/** How its create reached the API, as far as the code and state tell. */
function connectionOf(caller: Caller, state: StoredState, { entry, object }: Lost): Connection | undefined {
  const { stack, facts } = caller.run;
  const code = knownCode(stack, object.id, entry, facts.planned.variables);
  const brokers = code.brokers.map(
    (broker, at) => broker ?? brokerIn(state.blockAt({ id: entry.access.brokers[at] ?? "" }, "record")?.input),
  );
  const [inCode, place] = [connectionIn({ ...code, brokers }), placeMadeAt(object)];
  if (!inCode || (place === undefined) !== (placeOf(entry) === undefined)) return undefined;
  const connection = place ? entry.kind.address?.madeAt(inCode, relocatedPlace(stack, place)) : inCode;
  return isKnown(connection) ? connection : undefined;
}

async function searchFor(caller: Caller, state: StoredState, search: Search, lost: Lost): Promise<Searched> {
  const { entry, name, object, status } = lost;
  if (!entry.read) return { ...lost, why: LOST.why.noRead };
  const connection = connectionOf(caller, state, lost);
  if (!connection) return { ...lost, why: LOST.why.unknown };
  if (isOtherLogin(object, entry.kind, connection)) return { ...lost, why: LOST.why.otherLogin };
  const sought = { entry, name, connection, inputs: fromTracked(object.created ?? {}).inputs };
  try {
    const noted = status.file?.outputs?.values.id as string | undefined;
    const candidates = await search.candidates(sought, noted);
    // The id may be a task's, so nothing at it proves nothing.
    const isOpen = noted !== undefined && candidates.length === 0 && entry.kind.address && hasIdFromReply(sought);
    return { ...lost, sought, candidates: isOpen ? await search.candidates(sought) : candidates };
  } catch (error) {
    return { ...lost, why: whyUnsearched(error) };
  }
}

/** Writes the file of an object that is found, or says why that cannot stand for it. */
async function noteFound(
  caller: Caller,
  lost: Lost,
  sought: Sought,
  { id, found }: FoundCandidate,
): Promise<string | undefined> {
  const { entry, object, status } = lost;
  const { journal, facts, agent } = caller.run;
  const subject = withId(sought, id || undefined);
  const { outputs: read = {}, fields = {} } = found ?? {};
  // A text that cannot be searched for the object's secrets may not be saved.
  const isChecked = await learnEchoes(caller, subject, read);
  const safe = pick(withoutSealed(entry, read), (name) => isChecked || !hasText(read[name]));
  const given: JsonObject = { ...safe, ...subject.outputs.values };
  redactOutputs(given, hiddenOutputs(entry), agent.host.redactor);
  const schemas = mapValues(entry.outputs, (schema) => ({ ...schema, optional: true }));
  const { storable } = checkOutputs(given, schemas, agent.host.redactor, entry.sensitive);
  // What the API shows only once is lost with the run. A destroy needs none of that.
  const lacking = Object.keys(entry.outputs).filter(
    (name) =>
      !entry.outputs[name]?.optional &&
      (entry.sensitive.includes(name) ? isSilent(storable[name]) : storable[name] === null),
  );
  if (lacking.length > 0 && !facts.destroys) return LOST.why.lacksOutputs(id, lacking);
  const notes = { ...(await notesOf(caller, subject, fields)), ...placeNotes(entry) };
  const file = { ...startedFile(caller, object, sought.inputs, sought.connection), isSearched: true };
  journal.write(status.createId, { ...file, status: "created", outputs: { values: storable, notes } }, entry.sensitive);
  return undefined;
}

/** Says why, unless it is found or known never to have been made. */
async function noteMatch(caller: Caller, one: Searched, match: Match<FoundCandidate>): Promise<string | undefined> {
  if ("why" in one) return one.why;
  const { entry, object, status, sought } = one;
  if (match.is === "found") return noteFound(caller, one, sought, match.object).catch(whyUnsearched);
  // What is meant to be there is simply written again.
  const mayOverwrite = one.candidates[0]?.isNamed && entry.kind.address?.looksFirst(entry) === false && !status.file;
  if (match.is === "unclear" && (!mayOverwrite || caller.run.facts.destroys))
    return LOST.why.candidates(match.candidates.map(({ id }) => id));
  const file = startedFile(caller, object, sought.inputs, sought.connection);
  caller.run.journal.write(status.createId, { ...file, status: "deleted", isSearched: true });
  return undefined;
}

/** By the id of its create block, each object that could not be found. */
export async function findLostObjects(outer: Caller, state: StoredState): Promise<Map<string, Unfound>> {
  const caller = { ...outer, output: discarding() };
  const { stack, journal, facts } = caller.run;
  // What an earlier plan has found may have changed since.
  for (const [id, { isSearched }] of journal.files.list())
    if (isSearched && state.objectOf(id)?.state === "unrecorded" && journal.files.updates(id).length === 0)
      journal.drop(id);
  const lost = statusesIn(state, journal.files).flatMap((status): Lost[] => {
    const { object } = status;
    const entry = object && stack.resources[object.id];
    const isLost = status.is === "lost" && object?.state === "unrecorded" && !isUnfinishedImport(status);
    return isLost && entry?.usesLookUp && (!entry.importFrom || facts.destroys)
      ? [{ status, object, entry, name: objectName(stack, object.id, object.key) }]
      : [];
  });
  const unfound = new Map<string, Unfound>();
  if (lost.length === 0) return unfound;
  const search = new Search(caller, holdersIn(stack, state, journal.files));
  const all: Searched[] = [];
  for (const one of lost) all.push(await searchFor(caller, state, search, one));
  const matches = matchUp(all.map((one) => ("why" in one ? [] : one.candidates)));
  for (const [at, one] of all.entries()) {
    const why = await noteMatch(caller, one, matches[at] ?? { is: "none" });
    const { id, key } = one.object;
    const isTaken = "candidates" in one && one.candidates[0]?.isNamed && one.entry.kind.address?.looksFirst(one.entry);
    if (why !== undefined)
      unfound.set(one.status.createId, {
        id,
        key,
        name: one.name,
        why: caller.agent.host.redactor.redact(why),
        isTaken,
      });
  }
  facts.forgetHolders();
  return unfound;
}

/** The stop for those that the plan would record or replace, and of which the user has not said what they are. */
export function lostProblem({ run: { stack, facts } }: Caller, unfound: Iterable<Unfound>): Problem | undefined {
  const open = [...unfound].filter((one) => {
    const entry = stack.resources[one.id];
    const isInCode =
      one.key === undefined ? !entry?.repeated : (entry?.keys ?? facts.planned.keys[one.id])?.includes(one.key);
    return isInCode && entry?.importFrom === undefined && !facts.isToReplace(one, "create");
  });
  return open.length > 0 && !facts.destroys ? LOST.atPlan(open) : undefined;
}
