import { finished } from "node:stream/promises";
import { explain, SAID_LIMIT, toUserError, UserError, withOutput } from "../../core/errors";
import { outputsAgree } from "../../core/identity";
import { holdsMovedSecret } from "../../core/moved-secrets";
import { asSettled } from "../../core/relocation";
import { urlOf } from "../../drivers/rest/urls";
import { forgetSetting } from "../../protocol/forget";
import { digestOf, LOCATING_PARTS } from "../../protocol/look-up";
import { objectName } from "../../protocol/manifest";
import { instanceAddress, REPLACE_RISK, replaceFlag } from "../../state/addresses";
import { placePath } from "../../state/paths";
import { wasEverRead } from "../../state/saved-outputs";
import { valueAt } from "../../values/field-path";
import { type JsonObject, parseJson, pick, toJson, toText } from "../../values/json";
import { withoutLastSlash } from "../../values/url-policy";
import { agreeingReads } from "../drift/agreeing-reads";
import { learnEchoes } from "../drift/echoes";
import { readObject, type ReadOptions } from "../drift/observe";
import type { Subject } from "../drift/subject";
import { shownUrl } from "../http/send";
import { inheritedFlagAdvice } from "../lifecycle/orphan-guard";
import type { Caller } from "../lifecycle/run";
import { Collector } from "../processes/output";
import { withoutUnknownSecrets } from "../redaction/redactor";
import { shownOutputs } from "../steps/outputs";
import type { StepCaller } from "../steps/request";
import { addSight, type Sight, sightOf, workAfter } from "./from-api";
import { type Finding, fromState, type Known, type Recorded } from "./from-state";
import { holdsPlainCredential } from "./replacing";
import { withLaterSeals } from "./sealing-later";

/** Whether `importFrom` has been given or changed since the object entered state, and is not that object. */
function namesAnother({ entry: { importFrom }, outputs: { values, notes } }: Subject): boolean {
  return outputsAgree(importFrom, values) === false && outputsAgree(importFrom, notes.importFrom) !== true;
}

function flagOf({ recorded: { object } }: Known): string {
  return replaceFlag(object.id, object.key);
}

/** How to get past an object that cannot be shown to be gone. */
function ifReallyGone(known: Known): string {
  return `${REPLACE_RISK} If it is really gone, apply with ${flagOf(known)} and ${forgetSetting(known.subject.name)}.`;
}

/** How it was read, in the form that create-block.ts builds from the code. */
function accessOf({ recorded: { object, record, isLate }, subject: { connection } }: Known): JsonObject {
  const stored =
    connection === record.access && !isLate ? valueAt(object.block("record")?.input, ["access"]) : undefined;
  return parseJson(toText(stored ?? toJson(asSettled(connection)))) as JsonObject;
}

/** Its record has moved without the object being seen at the new address. So nothing there proves nothing. */
async function refuseIfElsewhere(caller: StepCaller, { subject, found: { seenAt } }: Known): Promise<void> {
  const { connection, entry, name, outputs } = subject;
  const [base, path] = [
    withoutLastSlash(connection.endpoint?.baseUrl ?? ""),
    connection.endpoint && placePath(connection.endpoint),
  ];
  if (!seenAt || (withoutLastSlash(seenAt.baseUrl) === base && placePath(seenAt) === path)) return;
  // A former host may no longer be the API's, so no token goes there.
  const mayBeThere =
    withoutLastSlash(seenAt.baseUrl) !== base ||
    (await readObject(caller, {
      ...subject,
      connection: {
        ...connection,
        endpoint: { ...seenAt, headers: connection.endpoint?.headers, query: connection.endpoint?.query },
      },
    }));
  if (!mayBeThere) return;
  throw new UserError(
    "url-in-doubt",
    `${name}: read finds nothing at its new address, and ${shownOutputs(outputs, entry)} may still exist at ${shownUrl(urlOf(seenAt, placePath(seenAt)))}. ` +
      'Put that address back, and apply. To replace the object, change it again without "replaceOnMove" or "formerBaseUrls".',
  );
}

const OR_READ_FALSE = "If the API cannot read it, set read: false.";

/** Whether no request has ever found it, so that its address may be wrong. */
function isUnread({ subject: { connection, outputs } }: Known): boolean {
  return connection.endpoint !== undefined && (outputs.notes.neverFound === true || !wasEverRead(outputs.notes));
}

async function addGone(caller: Caller, known: Known): Promise<void> {
  const isSeenDeleted = caller.run.journal.files.isUnsavedDeletion(known.recorded.createId);
  const { entry, name } = known.subject;
  await refuseIfElsewhere(caller, known);
  if (known.isInDoubt && entry.changing.length > 0) {
    throw new UserError(
      "update-in-doubt",
      `${name}: read finds no object, and an update that did not finish may have renamed it. ${REPLACE_RISK} If it is really gone, apply with ` +
        `${flagOf(known)}. If it has another name, also put that in "importFrom" and set ${forgetSetting(name)}.`,
    );
  }
  if (isUnread(known) && !isSeenDeleted)
    throw new UserError(
      "url-in-doubt",
      `${name}: read finds no object, and never has since create. Correct how it is read, and apply. ${ifReallyGone(known)}`,
    );
  if (entry.destroy.preventDestroy)
    throw new UserError(
      "prevent-destroy",
      `${name}: the object is gone from the API, and it has "preventDestroy". Restore it, or apply without that to create it again.`,
    );
  Object.assign(known.found, {
    gone: true,
    reason: "deleted outside Terraform, so it is created again",
    reached: digestOf(pick(accessOf(known), (part) => LOCATING_PARTS.includes(part))),
  });
}

async function read(caller: Caller, known: Known): Promise<void> {
  const { subject } = known;
  let doubt: string | undefined;
  const look = async (options: ReadOptions): Promise<Sight | null> => {
    const seen = await readObject(caller, subject, { ...options, onDoubt: (text) => (doubt = text) });
    return seen && sightOf(caller, known, seen);
  };
  const sight = await agreeingReads(caller, subject.name, look, (one) => workAfter(known, one));
  if (sight) return addSight(caller, known, sight);
  await addGone(caller, known);
  if (doubt)
    known.warnings.push(
      `${subject.name}: read does not find ${shownOutputs(subject.outputs, subject.entry)}. ${doubt} [list-incomplete]`,
    );
}

/** The plan stops with the error, unless it changes how the object is reached. `said` is what the step has printed. */
async function addFailure(caller: StepCaller, known: Known, error: UserError, said: string): Promise<void> {
  const { subject } = known;
  const { name, entry, connection, inputs } = subject;
  const isChecked = await learnEchoes(caller, subject, undefined);
  const safe = (text: string): string =>
    caller.agent.host.redactor.redact(isChecked ? text : withoutUnknownSecrets(text));
  const isLostInMove = error.code === "url-in-doubt" && connection.endpoint?.formerBaseUrl !== undefined;
  const advice =
    isLostInMove || ["login-in-doubt", "list-incomplete"].includes(error.code)
      ? ` ${ifReallyGone(known)}`
      : isUnread(known) && ["request-refused", "reply-invalid", "url-in-doubt"].includes(error.code)
        ? ` ${OR_READ_FALSE}`
        : "";
  const message =
    error.code === "request-refused" || error.code === "function-failed" ? safe(error.message) : error.message;
  const access = accessOf(known);
  const was: JsonObject = connection.endpoint
    ? { access }
    : { access, inputs: pick(inputs, (input) => !entry.ignoreChanges.includes(input)) };
  // A value that waits for one of our resources reaches the agent only after the look-up.
  if (error.code !== "value-not-transferred") {
    const whole = withOutput(`${message}${advice} [${error.code}]`, safe(said));
    Object.assign(known.found, {
      error: caller.agent.host.redactor.redact(whole),
      reached: isLostInMove ? "" : digestOf(was),
    });
  }
  known.warnings.push(
    `${name}: it could not be read, so this plan shows no drift of it: ${message.replace(`${name}: `, "").replace(/\s+/g, " ")} ` +
      `If this plan corrects how it is reached, that counts from the next one. [${error.code}]`,
  );
}

/** One recorded object, as the look-up finds it. */
export async function findObject(caller: Caller, recorded: Recorded): Promise<Finding> {
  const { facts, agent, journal } = caller.run;
  const { object, entry } = recorded;
  const saved = await withLaterSeals(recorded, agent.host).catch(toUserError);
  if (saved instanceof UserError) {
    const { found } = fromState(caller.run, recorded);
    return {
      found: { ...found, error: `${objectName(caller.run.manifest, object.id, object.key)}: ${explain(saved)}` },
      warnings: [],
    };
  }
  const known = fromState(caller.run, { ...recorded, saved });
  const { found, warnings, subject } = known;
  const [name, shown] = [subject.name, shownOutputs(subject.outputs, entry)];
  const isAsked = facts.isToReplace(object, "record");
  found.replace ||= isAsked;
  if (object.block("record")?.createsBeforeDestroy)
    warnings.push(`${name}: it ${inheritedFlagAdvice(object)} [would-orphan]`);
  if (object.block("record")?.tainted) {
    const untaint = `terraform untaint '${instanceAddress(object.id, "record", object.key)}'`;
    found.error = `${name}: its record is tainted, so Terraform would drop ${shown} without its destroy step. Run ${untaint}. [would-orphan]`;
  }
  if (found.error || isAsked || facts.isToReplace(object, "create")) return known;
  if (!recorded.isLate && entry.mayRewrite && !journal.files.read(recorded.createId))
    found.rewrite = !object.block("create") || holdsPlainCredential(entry, object);
  if (found.accepted?.length || (!entry.update && !entry.endpoint && holdsMovedSecret(entry, recorded.record.inputs)))
    warnings.push(
      `${name}: no update can send its secret, so the object is taken to have it already. If its value has changed, or has been in ` +
        'state, give it a new "version" after this apply, which replaces the object. [secret-moved]',
    );
  if (namesAnother(subject)) {
    warnings.push(
      `${name}: "importFrom" names another object than state has, ${shown}, and counts only on entering state. ${REPLACE_RISK} ` +
        `Remove it or, to change over, apply with ${flagOf(known)} and ${forgetSetting(name)}. [import-ignored]`,
    );
  }
  if (!entry.read || !facts.refreshes) return known;
  // A run here has seen it deleted at its new address, and was killed before state heard of that.
  if (journal.files.isVoid(recorded.createId) && subject.connection.endpoint) {
    found.seenAt = undefined;
    subject.connection.endpoint.formerBaseUrl = undefined;
  }
  const output = agent.host.redactor.stream();
  const said = output.pipe(new Collector(SAID_LIMIT));
  await read({ ...caller, output }, known).catch(async (error: unknown) => {
    output.end();
    await finished(said);
    await addFailure(caller, known, toUserError(error), said.text);
  });
  return known;
}
