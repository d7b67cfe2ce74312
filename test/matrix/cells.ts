// Every starting state, by one edit, by each way of running it.
import { createHash } from "node:crypto";
import { ENGINES } from "../support/world";
import { type Code, EDITS, type Item, locate, moved, PASSWORD, type Resource } from "./code";
import type { StartStage } from "./stage";

export const AXES = {
  /** With update and read, with update alone, and with only create and destroy. */
  shape: ["read", "update", "bare"],
  start: ["absent", "recorded", "refused", "unrecorded", "lost", "update-failed", "import-unfinished", "gone"],
  edit: [
    "none",
    "change",
    "hide",
    "replace",
    "remove",
    "rename",
    "regroup",
    "move",
    "import",
    "forget",
    "host",
    "revert",
    "destroy",
  ],
  way: ["plain", "target", "saved"],
  form: ["single", "for-each"],
} as const;

export type Cell = { [Axis in keyof typeof AXES]: (typeof AXES)[Axis][number] };

const COMBINATIONS = Object.entries(AXES).reduce(
  (cells, [axis, values]) => cells.flatMap((cell) => values.map((value) => ({ ...cell, [axis]: value }))),
  [{}],
) as Cell[];

/** With no update step, none can fail, and a change is a replace. With keys too it has the look-up, so one way is enough. Only read can find what is lost. */
export const CELLS = COMBINATIONS.filter(
  ({ shape, start, edit, way, form }) =>
    (start !== "lost" || shape === "read") &&
    (shape !== "bare" || (start !== "update-failed" && edit !== "change" && (form === "single" || way === "plain"))),
);

export const titleOf = (cell: Cell) => Object.values(cell).join(" ");

/** Few cells that have every pair of values between them, or every pair of those axes that `counts` picks. */
export function pairwise(counts: (...axes: string[]) => boolean = () => true): Cell[] {
  const pairsOf = (cell: Cell) =>
    Object.entries(cell).flatMap((a, at, all) =>
      all.slice(at + 1).flatMap((b) => (counts(a[0], b[0]) ? [`${a} ${b}`] : [])),
    );
  const open = new Set(CELLS.flatMap(pairsOf));
  const shuffled = CELLS.toSorted((a, b) => diceOf(a).compare(diceOf(b))).map((cell) => ({
    cell,
    pairs: pairsOf(cell),
  }));
  const chosen: Cell[] = [];
  while (open.size > 0) {
    const gain = ({ pairs }: (typeof shuffled)[0]) => pairs.filter((pair) => open.has(pair)).length;
    const { cell, pairs } = shuffled.reduce((best, other) => (gain(other) > gain(best) ? other : best));
    for (const pair of pairs) open.delete(pair);
    chosen.push(cell);
  }
  return chosen;
}

function diceOf(cell: Cell) {
  return createHash("sha256").update(titleOf(cell)).digest();
}

/** The entry of "What remains unsafe" that lets a cell fail to converge. It excuses no loss. */
export function excuseOf({ shape, start, edit }: Cell) {
  const keepsIt = ["none", "change", "hide", "rename", "regroup", "import", "host"].includes(edit);
  const importsOther =
    start === "import-unfinished" ? edit === "replace" : start === "update-failed" && edit === "move";
  return shape !== "read" && ((start === "gone" && keepsIt) || importsOther) ? "A resource without read" : undefined;
}

/** The engine, the backend and the kind of steps vary from cell to cell. */
export async function playCell(cell: Cell, start: StartStage) {
  const dice = diceOf(cell);
  const [read, bare] = [cell.shape === "read", cell.shape === "bare"];
  const password = cell.edit === "hide" ? "plain" : undefined;
  const kind = (["rest", "named", "script"] as const)[dice[2] % (cell.start === "lost" ? 2 : 3)];
  const stage = await start(ENGINES[dice[0] % 3], dice[1] % 2 === 0);
  const { api } = stage;
  const item = (name: string): Item => ({ name, tier: 1, size: 1 });
  const collection = kind === "named" ? "named" : "hooks";
  const items = cell.form === "single" ? { "": item("it") } : { a: item("sibling"), b: item("it") };
  const bystander: Resource = {
    id: "other",
    kind: "rest",
    read,
    bare,
    collection: "labels",
    items: { "": item("other") },
  };
  const child: Resource = {
    id: "child",
    kind: "rest",
    read,
    bare,
    collection: "kids",
    items: { "": item("child") },
    parent: "it",
  };
  let before: Code = { resources: [bystander] };
  const subject = { id: "subject", kind, read, bare, password, collection, items, upload: dice[3] % 3 === 0 } as const;
  let code: Code = { resources: [bystander, subject, child] };

  const theirs: string[] = [];
  const byHand = () => {
    const { id } = api.add(
      collection,
      { ...item("it"), collection, parent: "", api: `${api.url}/${collection}`, size: read ? 7 : 1 },
      kind === "named" ? "it" : undefined,
    );
    theirs.push(`/${collection}/${id}`);
    return id;
  };
  const existing = () => [...api.objects.values()].find(({ name }) => name === "it")?.id;
  const refusing = async (refused: Code) => {
    api.intercept = ({ method, body }) =>
      method !== "GET" && body.includes('"name":"it"') ? [400, { error: "refused" }] : undefined;
    await stage.play(refused);
    api.intercept = undefined;
  };
  const onlyCreate = { args: ["-target=terraform_data.subject_create", "-target=terraform_data.other"] };

  stage.checkOut(before);
  let lockBefore = stage.lock;
  if (cell.start === "absent") await stage.play(before);
  else if (cell.start === "refused") await refusing(code);
  else if (cell.start === "unrecorded" || cell.start === "lost") await stage.play(code, onlyCreate);
  else if (cell.start === "import-unfinished") {
    code = EDITS.import(code, "it", byHand());
    await (read ? refusing(code) : stage.play(code, onlyCreate));
  } else {
    await stage.play(code);
    if (cell.start === "gone") api.objects.delete(`/${collection}/${existing()}`);
    if (cell.start === "update-failed") {
      [before, lockBefore] = [code, stage.lock];
      await refusing((code = EDITS.change(code, "it")));
    }
  }

  if (cell.start === "lost") stage.loseFolder(0);

  // The code before the edit is committed, whether or not it was applied.
  stage.checkOut(code);
  if (cell.edit === "revert") stage.lock = lockBefore;
  const edited = {
    none: () => code,
    destroy: () => code,
    revert: () => before,
    host: () => ({ ...code, moved: true }),
    change: () => EDITS.change(code, "it"),
    hide: () => EDITS.hide(code, "it"),
    replace: () => EDITS.replace(code, "it"),
    remove: () => EDITS.remove(code, "it"),
    forget: () => EDITS.forget(code, "it"),
    rename: () => EDITS.rename(code, "it", "renamed"),
    regroup: () => EDITS.regroup(code, "it", "regrouped"),
    move: () => moved(code, "it", "importer", existing()),
    import: () => EDITS.import(code, "it", existing() ?? (cell.start === "gone" ? undefined : byHand())),
  }[cell.edit]();
  const id = locate(edited, "it")[0]?.resource.id ?? "subject";
  const isOfCreate = ["replace", "remove", "forget", "revert", "destroy"].includes(cell.edit);
  const command = cell.edit === "destroy" ? "destroy" : "apply";
  const args = cell.way === "target" ? [`-target=terraform_data.${id}${isOfCreate ? "_create" : ""}`] : [];
  const saved = cell.way === "saved";
  const ours = existing();
  const played = await stage.play(edited, { command, args, saved, diff: true });
  stage.checkRecords(played);
  // A script's id may be that of the child, whose replace then stops. The message says to deploy the removal first.
  if (!played.ok && bare && kind === "script" && stage.log.includes("[imported-elsewhere]"))
    await stage.play(EDITS.remove(code, "child"));
  // What has left the code cannot be looked for. The message says to put it back first.
  if (!played.ok && cell.start === "lost" && played.output.includes("must be put back")) await stage.play(code);
  let last =
    played.ok && cell.way !== "target"
      ? played
      : await stage.play(edited, { command, folder: Number(saved), diff: true });
  stage.checkRecords(last);
  // Neither host has the object. The message says how to make it anew, if it is really gone.
  const [, address, forgets] =
    /-replace='([^']*)' and SCRIPTED_FORGET='([^']*)'\. \[url-in-doubt\]/.exec(last.output) ?? [];
  if (address && cell.start === "gone" && cell.edit === "host") {
    last = await stage.play(edited, { args: [`-replace=${address}`], env: { SCRIPTED_FORGET: forgets }, diff: true });
    stage.checkRecords(last);
  }

  let excused = false;
  const excuse = () => (excused = excuseOf(cell) !== undefined);
  if (!last.ok && !excuse()) stage.broken.push("stuck");
  if (last.ok && command === "apply") {
    stage.checkConverged((url) => (api.objects.get(url)?.name ?? "it") === "it" && excuse());
    const changes = await stage.nextChanges(Number(saved));
    if (changes.length > 0) stage.broken.push(`differs from the code: the next plan has ${JSON.stringify(changes)}`);
  }
  if (last.ok && cell.edit === "hide") {
    // The run that records an object cannot also write its create block anew.
    if (!["absent", "recorded", "update-failed", "gone"].includes(cell.start)) await stage.play(edited, { diff: true });
    if (stage.state.includes(PASSWORD)) stage.broken.push("differs from the code: state has the password");
  }
  if (last.ok && command === "destroy" && stage.records().length > 0)
    stage.broken.push("differs from the code: records remain");
  const outside = stage.checkOrphans(theirs.filter(() => cell.start !== "import-unfinished"));
  const isKept = !["replace", "remove", "revert", "destroy"].includes(cell.edit) && ours !== undefined;
  if (isKept && !api.objects.has(`/${collection}/${ours}`))
    stage.broken.push("surprise deletion: the edit should keep the object");
  if (isKept && cell.edit !== "forget" && outside.length > 0)
    stage.broken.push(`differs from the code: ${outside} should be in state`);
  return {
    title: `${titleOf(cell)} (${stage.engine}, ${kind})`,
    broken: stage.broken,
    excused,
    log: stage.log,
  };
}
