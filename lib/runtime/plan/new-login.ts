// An object is read with a new login, header or query before its record takes that over.
import * as v from "valibot";
import { type Problem, quotesReply, toUserError } from "../../core/diagnostics";
import type { Subject } from "../../core/drift/subject";
import { type Found, placeOf } from "../../core/driver";
import { namedObjectOf } from "../../core/look-up/from-read";
import type { Examined } from "../../core/look-up/from-state";
import { shownOutputs } from "../../core/outputs";
import {
  changesUnderLogin,
  isSameLogin,
  isVouchedFor,
  knownCode,
  plannedConnection,
  signsOfAnother,
} from "../../core/ownership/logins";
import { underNewLogin } from "../../core/ownership/messages";
import { plan } from "../../core/plan";
import { LookedUpSchema } from "../../protocol/look-up";
import { withUnknownsFrom } from "../../protocol/manifest";
import type { Connection } from "../../state/connection";
import { type JsonObject, mapValues, sameJson } from "../../values/json";
import { type FoundObject, readObject } from "../drift/reading";
import type { Caller } from "../lifecycle/run";
import { requireWitness } from "../lifecycle/witness";
import { discarding } from "../processes/output";
import { withoutUnknownSecrets } from "../redaction/redactor";

/** What the code has for a recorded object. */
interface NewLogin {
  readonly connection: Connection;
  readonly inputs: JsonObject;
  readonly importFrom?: JsonObject | null;
}

/** As the look-up knows it. Undefined if the login is the recorded one, is left to a check of its own, or is for a new object. */
export function newLoginOf(
  { run: { stack, facts } }: Caller,
  { subject, recorded, result }: Examined,
): NewLogin | undefined {
  const code = knownCode(stack, recorded.object.id, subject.entry, facts.planned.variables);
  const { entry } = code;
  const connection = plannedConnection(code, subject.connection);
  if (facts.destroys || !entry.read || !connection || isSameLogin(entry.kind, connection, recorded.record.access))
    return undefined;
  const inputs = withUnknownsFrom(entry.inputs, subject.inputs);
  const versions = mapValues(entry.secrets, ({ version, keys }, name) =>
    version === undefined ? (result.applied?.versions[name] ?? null) : { version, ...(keys && { keys }) },
  );
  const change = plan(entry, v.parse(LookedUpSchema, result), { inputs, versions, place: placeOf(entry, connection) });
  return change.action === "replace" ? undefined : { connection, inputs, importFrom: entry.importFrom };
}

/** A script or a function may have its address in any input, and a token must go only to its own. */
function underLogin(subject: Subject, { connection, inputs }: NewLogin): Subject {
  return { ...subject, connection, inputs: subject.entry.kind.address ? subject.inputs : inputs };
}

/** Where what the new login has found is not the object that we left, going by our fields or else by the others. */
async function differencesOf(
  caller: Caller,
  subject: Subject,
  login: NewLogin,
  now: FoundObject,
  former?: Found,
): Promise<string[]> {
  const ours = changesUnderLogin(subject, now, former);
  if (ours.length > 0 || !former || signsOfAnother(former, now).length === 0) return ours;
  const again = await readObject(caller, underLogin(subject, login), { isFresh: true });
  return signsOfAnother(former, now, again.is === "found" ? again : now);
}

async function problemWith(caller: Caller, examined: Examined, login: NewLogin): Promise<Problem | undefined> {
  const { subject, recorded } = examined;
  const now = await readObject(caller, underLogin(subject, login));
  if (now.is === "found" && isVouchedFor(recorded.object, subject, login.importFrom)) return undefined;
  // It may have been edited or deleted by hand, which the former login then shows too.
  const former = await readObject(caller, subject).catch(() => undefined);
  if (now.is === "gone" && former?.is === "gone") {
    const isReallyGone = await requireWitness(caller, subject.name, recorded.record, former.doubt).then(
      () => true,
      () => false,
    );
    if (isReallyGone) return undefined;
  }
  const differing =
    now.is === "found"
      ? await differencesOf(caller, subject, login, now, former?.is === "found" ? former : undefined)
      : undefined;
  if (differing?.length === 0) return undefined;
  const hasImport = recorded.object.block("lastOutputs") !== undefined;
  return underNewLogin(namedObjectOf(examined), shownOutputs(subject.outputs, subject.entry), differing, {
    hasImport,
    isFormerRefused: !former,
  });
}

/** Why the record must not take the code's login, if that is so. */
export function loginProblem(caller: Caller, examined: Examined, login: NewLogin): Promise<Problem | undefined> {
  return problemWith({ ...caller, output: discarding() }, examined, login).catch((error: unknown) => {
    const { code, message } = toUserError(error).problem;
    const said = quotesReply(code) ? withoutUnknownSecrets(message) : message;
    // A value that waits for one of our resources reaches the agent only after the plan.
    return code === "value-not-transferred"
      ? undefined
      : { code, message: `its login, headers or query have changed, and with the new ones ${said}` };
  });
}

/** The object as the rest of the look-up reads it, once its new login has passed. */
export function withNewLogin(examined: Examined, login: NewLogin): Examined {
  const { subject } = examined;
  const reached = underLogin(subject, login);
  return sameJson(reached.inputs, subject.inputs) ? { ...examined, subject: reached } : examined;
}
