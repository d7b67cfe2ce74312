// Where today's document says something else than a resource's settings. The settings stay as they are.
import { joinPath, splitPath } from "../values/field-path";
import { JSON_SYNTAX, literal } from "./code-text";
import { comparesNothing, type Described, type DescribedRequest, propNamedBy } from "./described";
import { quoted } from "./names";
import { objectIn } from "./proposal/envelopes";
import { unreadableIn } from "./proposal/typing";
import type { Settings } from "./settings";
import { shapeAt, takenFields, writableFields } from "./shapes";

/** Each subject is accepted by itself, as `topic: subject`, so that the next one of that topic is still reported. */
interface Disagreement {
  readonly topic: string;
  readonly subjects: readonly string[];
  /** Given the subjects, in quotes. */
  readonly words: (subjects: string) => string;
}

function about(topic: string, subjects: readonly string[], words: Disagreement["words"]): Disagreement {
  return { topic, subjects, words };
}

function ofRequests({ requests }: Described): Disagreement[] {
  return Object.entries(requests).flatMap(([step, request]) => {
    if (!request || (step === "update" && request.operation === requests.create.operation && request.operation))
      return [];
    const { method, path, operation } = request;
    const that = (topic: string, rest: string): Disagreement[] => [
      about(topic, [`${method} ${path}`], () => `${step} sends ${method} ${path}, ${rest}.`),
    ];
    if (!operation) return that("unknown request", "which the document does not have");
    if (operation.problem) return that("unreadable request", `whose types are unknown: ${operation.problem}`);
    if (operation.body && !request.body && step !== "destroy")
      return that("bodyPath", "whose body has nothing at bodyPath");
    return operation.isDeprecated ? that("deprecated", "which is deprecated") : [];
  });
}

function ofFields({ requests: { create, update }, settings, secrets }: Described): Disagreement[] {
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
    about("unknown field", lacking, (all) => `its settings name ${all}, which the document's requests do not have.`),
    about(
      "not omitted",
      fixed,
      (all) => `only create takes ${all}, which update sends too. Add it to requests.update.omit or replaceOn.`,
    ),
    about("omitted", freed, (all) => `update takes ${all}, which requests.update.omit keeps out of it.`),
  ];
}

function ofTypes({ requests: { create, update }, settings, possibleSecrets }: Described): Disagreement[] {
  const { numbers = [] } = settings;
  const bodies = [create.body, update?.body];
  const { paths, problem } = unreadableIn(bodies);
  const others = numbers.filter((path) =>
    bodies.some((body) => {
      const kinds = shapeAt(body, splitPath(path))?.kinds ?? [];
      return kinds.length > 0 && !kinds.includes("number");
    }),
  );
  return [
    about("number", others, (all) => `numbers has ${all}, which is no number in the document.`),
    about("unreadable field", paths, (all) => `${all} takes any value, since ${problem}.`),
    about(
      "secret",
      possibleSecrets.map(joinPath),
      (all) => `${all} looks secret, so it is not in body's type. Add it to secrets, as false if it is not.`,
    ),
  ];
}

function isMerged({ method, own }: DescribedRequest, settings: Settings): boolean {
  const { body, send = settings.send, encoding = settings.encoding ?? "json" } = own;
  return send ? send === "merged" : ["PUT", "POST"].includes(method) && encoding === "json" && body === undefined;
}

/** The fields that a merged update takes. It may erase one that it does not carry, and be refused for any other that it does. */
function toCarry({ requests: { read, update }, settings }: Described): string[] {
  return (read && update && isMerged(update, settings) && takenFields(update.body)) || [];
}

function ofCarried(resource: Described): Disagreement[] {
  const { carry, omit = [] } = resource.requests.update?.own ?? {};
  const lacking = toCarry(resource).filter(
    (name) => carry?.includes(name) === false && !omit.includes(joinPath([name])),
  );
  return [
    about("not carried", lacking, (all) => `update takes ${all}, and may erase it. Add it to requests.update.carry.`),
  ];
}

function ofId({ requests: { create }, settings }: Described): Disagreement[] {
  const { id, idHeader, idPath, replyPath = "" } = settings;
  const reply = create.operation?.reply;
  if (id !== undefined || idHeader !== undefined || !reply?.fields.size) return [];
  const envelope = splitPath(replyPath);
  const path = idPath === undefined ? [...envelope, "id"] : splitPath(idPath);
  // A document may leave out the envelope that all of an API's replies have.
  const isWrapped = envelope.every((step, at) => path[at] === step);
  if (shapeAt(reply, path) ?? (isWrapped && shapeAt(reply, path.slice(envelope.length)))) return [];
  return [
    about(
      "id",
      [joinPath(path)],
      (at) => `its id is read at ${at}, which the document's reply to create does not have.`,
    ),
  ];
}

function ofReply({ requests: { create, read }, settings, own }: Described): Disagreement[] {
  const { replyPath = "", find = read?.own.find, readAs = {} } = settings;
  const [reply, sent] = [read?.operation?.reply, writableFields(create.body)];
  if (!reply || !create.operation || find) return [];
  const places = [...[...sent.keys()].map((name) => [name]), ...Object.values(readAs).map(splitPath)];
  const hasOurs = (path: readonly string[]): boolean => places.some((place) => shapeAt(reply, [...path, ...place]));
  const { path } = objectIn(reply, create.operation, sent);
  const isLeftOut = path.length === 0 && own.replyPath === undefined;
  if (isLeftOut || !hasOurs(path) || hasOurs(splitPath(replyPath))) return [];
  const place = joinPath(path) || "the top";
  return [
    about(
      "fields at",
      [place],
      () => `the document's reply to read has its fields at ${place}, and replyPath says otherwise.`,
    ),
  ];
}

function allOf(resource: Described): Disagreement[] {
  return [ofRequests, ofId, ofReply, ofFields, ofCarried, ofTypes].flatMap((check) => check(resource));
}

/** What `accepted` must hold for none to be reported. */
export function toAccept(resource: Described): string[] {
  return [...new Set(allOf(resource).flatMap(({ topic, subjects }) => subjects.map((one) => `${topic}: ${one}`)))];
}

/** Those that the settings have not accepted. */
export function disagreementsOf(resource: Described): string[] {
  const accepted = new Set(resource.own.accepted);
  return allOf(resource).flatMap(({ topic, subjects, words }) => {
    const open = subjects.filter((one) => !accepted.has(`${topic}: ${one}`));
    return open.length > 0 ? [words(quoted(open))] : [];
  });
}

/** What is worth knowing of settings that agree with the document. */
export function remarksOn(resource: Described): string[] {
  const { carry, send = resource.settings.send } = resource.requests.update?.own ?? {};
  const taken = toCarry(resource);
  // Settings that ask for a merged update by name mean to carry everything.
  const carriesAll = taken.length > 0 && !carry && !send;
  return [
    carriesAll &&
      `update sends back all that read gives. Set requests.update.carry to ${literal(taken, JSON_SYNTAX, "", 0, -Infinity)}.`,
    comparesNothing(resource) && "it compares none of its fields, so a change that someone else makes is never seen.",
  ].filter((line) => line !== false);
}
