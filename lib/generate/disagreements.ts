// Where today's document says something else than a resource's settings. The settings stay as they are.
import { joinPath, splitPath } from "../values/field-path";
import { type Described, propNamedBy } from "./described";
import { shapeAt, writableFields } from "./document/shapes";
import { quoted } from "./proposal/guesses";

function ofRequests({ requests }: Described): string[] {
  return Object.entries(requests).flatMap(([step, request]) => {
    if (!request || (step === "update" && request.operation === requests.create.operation && request.operation))
      return [];
    const { method, path, operation } = request;
    const sent = `${step} sends ${method} ${path}`;
    if (!operation) return [`${sent}, which the document does not have.`];
    if (operation.problem) return [`${sent}, whose types are unknown: ${operation.problem}.`];
    if (operation.body && !request.body && step !== "destroy") return [`${sent}, whose body has nothing at bodyPath.`];
    return operation.isDeprecated ? [`${sent}, which is deprecated.`] : [];
  });
}

function ofFields({ requests: { create, update }, settings, secrets }: Described): string[] {
  const [atCreate, atUpdate] = [writableFields(create.body), writableFields(update?.body)];
  if (atCreate.size === 0) return [];
  const { replaceOn = [], ignoreChanges = [], compare = {}, readAs = {}, id } = settings;
  const omitted = (update?.own.omit ?? []).map((path) => splitPath(path)[0] ?? "");
  const named = [
    ...[...Object.keys(compare), ...Object.keys(readAs)].map((path) => splitPath(path)[0] ?? "*"),
    ...replaceOn,
    ...ignoreChanges,
    ...omitted,
    propNamedBy(id, "body") ?? "*",
  ].filter((name) => name !== "*" && !secrets.has(name));
  const lacking = [...new Set([...named, ...[...secrets.values()].map(([first = ""]) => first)])].filter(
    (name) => !atCreate.has(name) && !atUpdate.has(name),
  );
  const decided = new Set([...omitted, ...replaceOn, ...ignoreChanges]);
  const fixed = [...atCreate.keys()].filter((name) => atUpdate.size > 0 && !atUpdate.has(name) && !decided.has(name));
  const freed = omitted.filter((name) => atUpdate.has(name) && update?.operation !== create.operation);
  return [
    lacking.length > 0 && `its settings name ${quoted(lacking)}, which the document's requests do not have.`,
    fixed.length > 0 &&
      `only create takes ${quoted(fixed)}, which update sends too. Add it to requests.update.omit or replaceOn.`,
    freed.length > 0 && `update takes ${quoted(freed)}, which requests.update.omit keeps out of it.`,
  ].filter((line) => line !== false);
}

function ofSecrets({ possibleSecrets }: Described): string[] {
  return possibleSecrets.length > 0
    ? [
        `${quoted(possibleSecrets.map(joinPath))} looks secret, so it is not in body's type. Add it to secrets, as false if it is not.`,
      ]
    : [];
}

function ofId({ requests: { create }, settings }: Described): string[] {
  const { id, idHeader, idPath, replyPath = "" } = settings;
  const reply = create.operation?.reply;
  if (id !== undefined || idHeader !== undefined || !reply?.fields.size) return [];
  const envelope = splitPath(replyPath);
  const path = idPath === undefined ? [...envelope, "id"] : splitPath(idPath);
  // A document may leave out the envelope that all of an API's replies have.
  const isThere = shapeAt(reply, path) ?? shapeAt(reply, path.slice(envelope.length));
  return isThere ? [] : [`its id is read at '${joinPath(path)}', which the document's reply to create does not have.`];
}

export function disagreementsOf(resource: Described): string[] {
  return [ofRequests, ofId, ofFields, ofSecrets].flatMap((check) => check(resource));
}
