// Plays a story, ends it with a clean apply in each folder, and compares the server with the code.
import { EDITS, locate } from "../matrix/code";
import type { Play, StartStage } from "../matrix/stage";
import type { Stored } from "../support/collections";
import { arm } from "./faults";
import { canTell, HONEST, lieAbout } from "./lies";
import { storyOf, Team } from "./story";

export interface Report {
  seed: number;
  runs: number;
  faults: number;
  lies: number;
  operations: string[];
  /** The times that an apply stopped, and was freed by doing what its message said. */
  freed: number;
  announcedOrphans: number;
  /** Objects without read that a failed destroy had deleted, and that state therefore still has. */
  goneUnseen: number;
  /** Objects that differed from the code when they were imported, without read or in a `replaceOn` field, and still do. */
  takenOnTrust: number;

  /** The times that the engine left a local state empty, and its backup was put back. */
  restored: number;
  /** Each broken promise, starting with its kind. */
  broken: string[];
  log: string;
}

/** The steps' timeout in seconds, which work that never ends uses up. */
const TIMEOUT = 10;

/** Does what the errors say. Where one offers an import or a new object, it imports an object that is there. */
function remedyFor(output: string, team: Team): Play {
  const args: string[] = [];
  const forgotten = [...output.matchAll(/SCRIPTED_FORGET='([^']*)'[^[]*\[(?:imported-elsewhere|url-in-doubt)\]/g)].map(
    ([, name]) => name,
  );
  const errors = output.matchAll(
    /(is (?:really )?gone, )?apply with (-replace=)'(terraform_data\.(o\d+)_(\w+)(?:\["(\w+)"\])?)'(?:[^[]|\[")*?\[([\w-]+)\]/g,
  );
  for (const [, ifGone, flag, address, id, role, key = "", code] of errors) {
    const name = team.code.resources.find((resource) => resource.id === id)?.items[key]?.name;
    const existing = name && team.idOf(name);
    if (!existing || role !== "create" || code === "import-unfinished") args.push(flag + address);
    else if (!ifGone) team.code = EDITS.import(team.code, name, existing);
  }
  // An import of an object that is gone gives way to a create.
  for (const [, id, key = ""] of output.matchAll(
    /prod\/(o\d+)(?:\[(\w+)\])?: (?:read finds no object for "importFrom"|warning: this run has deleted)/g,
  )) {
    team.code = structuredClone(team.code);
    team.code.resources.find((resource) => resource.id === id).items[key].importId = undefined;
  }
  return { args, env: { SCRIPTED_FORGET: forgotten.join() } };
}

export async function runSequence(seed: number, start: StartStage): Promise<Report> {
  const { engine, remote, rounds } = storyOf(seed);
  const stage = await start(engine, remote);
  const team = new Team(stage);
  const counts = { faults: 0, lies: 0, freed: 0, goneUnseen: 0, takenOnTrust: 0, restored: 0 };
  const deletedInFailure: string[] = [];
  const retained = new Set<string>();
  const importedUnlike = new Map<string, "tier" | "size">();

  /** Whenever a run exits with 0, the server holds what was planned, wherever a read can show that. */
  function checkSuccess({ command, args }: Play, before: ReturnType<typeof stage.records>) {
    const held = stage.records().map(({ url }) => url);
    for (const { url, tier } of before.filter((one) => !held.includes(one.url))) {
      const isAsked = stage.api.asked.includes(`DELETE ${url}`);
      if (isAsked && stage.api.objects.get(url)?.tier === tier) stage.broken.push(`not deleted: ${url}`);
    }
    if (command === "apply" && args.length === 0)
      stage.checkConverged((url, { read }) => !read || importedUnlike.has(url));
  }

  async function run(play: Play) {
    for (const { retain, items } of team.code.resources)
      for (const { name } of retain ? Object.values(items) : []) retained.add(name);
    const before = stage.records();
    stage.api.asked = [];
    const played = await stage.play({ ...team.code, timeout: TIMEOUT }, play);
    const isHeldAs = (id: string, key: string, isIt: (url: string) => boolean) =>
      before.some((one) => one.id === id && one.key === key && isIt(one.url));
    const made = played.writes.filter(({ kind }) => kind === "create").map(({ url }) => url);
    for (const { url, object } of played.writes.filter(({ kind }) => kind === "delete")) {
      const isWanted =
        play.command !== "destroy" &&
        locate(team.code, object.name).some(
          ({ resource, key, item }) =>
            item.tier === object.tier &&
            // A create whose reply was lost leaves a second object of that name, which another resource may have imported.
            !(isHeldAs(resource.id, key, (its) => its !== url) && before.some((one) => one.url === url)),
        );
      const isForgotten = team.forgotten.has(object.name);
      const isRolledBack = made.includes(url) && !played.ok;
      const isExpected = isRolledBack || team.reverted.has(object.name);
      if (retained.has(object.name) || ((isWanted || isForgotten) && !isExpected))
        stage.broken.push(`surprise deletion: ${url} (${object.name}) in run ${stage.history.length}`);
      if (!played.ok) deletedInFailure.push(url);
    }
    for (const { url, kind } of played.writes)
      if (kind !== "update" || importedUnlike.get(url) === "size") importedUnlike.delete(url);
    for (const [, id, key = "", objectId] of played.output.matchAll(
      /prod\/(o\d+)(?:\[(\w+)\])?: imported \{"id":"(\w+)"/g,
    )) {
      const { read, collection, items } = team.code.resources.find((resource) => resource.id === id);
      const url = `/${collection}/${objectId}`;
      const { tier, size } = stage.api.objects.get(url) ?? items[key];
      if (tier !== items[key].tier) importedUnlike.set(url, "tier");
      else if (!read && size !== items[key].size) importedUnlike.set(url, "size");
    }
    stage.checkRecords(played, deletedInFailure);
    if (played.ok && play.command) checkSuccess(play, before);
    return played;
  }

  for (const [at, round] of rounds.entries()) {
    const name = team.commit(round.edits);
    const way = at === 0 ? "plain" : round.way;
    const { lie } = round;
    const codes = [...stage.history.map(({ code }) => code), team.code];
    const recorded = stage.records().map(({ url }) => url);
    const isIt = (url: string, { name }: Stored) => recorded.includes(url) && canTell(lie, codes, name);
    const disarm = lie ? lieAbout(stage.api, lie, isIt) : arm(stage, round, name);

    const target = way === "target" && locate(team.code, name)[0]?.resource.id;
    const args = target ? [`-target=terraform_data.${target}${round.delay % 2 ? "_create" : ""}`] : [];
    stage.log += `\n##### ${lie ?? round.fault} at ${name}`;
    const command = way === "destroy" ? "destroy" : "apply";
    const { output } = await run({ command, folder: round.folder, args, saved: way === "saved" });
    counts[lie ? "lies" : "faults"] += Number(await disarm());
    if (HONEST.includes(lie) && /\[not-(written|deleted)\]/.test(output)) stage.broken.push(`false stop: ${lie}`);

    if (round.fault === "SIGINT") counts.restored += Number(stage.restoreIfEmptied());
  }

  let isStuck = false;
  for (const folder of [0, 1]) {
    let played = await run({ folder });
    for (let tries = 0, last: Play = {}; !played.ok && tries < 4; tries++) {
      const remedy = remedyFor(played.output, team);
      // "Run again with SCRIPTED_FORGET" means the same command.
      const isAgain = played.output.includes("running again with SCRIPTED_FORGET") && played.writes.length === 0;
      last = isAgain && remedy.args.length === 0 ? { ...remedy, args: last.args } : remedy;
      played = await run({ folder, ...last });
      counts.freed += Number(played.ok);
    }
    if ((isStuck = !played.ok)) break;
  }
  const isGoneUnseen = (url: string) => {
    const [record] = stage.records().filter((one) => one.url === url);
    const isBlind = team.code.resources.some(({ id, read }) => id === record?.id && !read);
    const isExcused =
      isBlind &&
      !stage.api.objects.has(url) &&
      stage.history.some(({ writes }) => writes.some((one) => one.kind === "delete" && one.url === url));
    counts.goneUnseen += Number(isExcused);
    return isExcused;
  };
  const isTakenOnTrust = (url: string) => {
    counts.takenOnTrust += Number(importedUnlike.has(url));
    return importedUnlike.has(url);
  };
  if (isStuck) stage.broken.push("stuck");
  else stage.checkConverged((url) => isGoneUnseen(url) || isTakenOnTrust(url));
  // A create that was cut short has given no id to name its object by.
  const announced = isStuck
    ? []
    : stage.checkOrphans(team.theirs, (_, message) => /may (still )?exist/.test(message) && !message.includes('{"id"'));
  const { history, broken, log } = stage;
  return {
    seed,
    ...counts,
    runs: history.length,
    operations: team.operations,
    announcedOrphans: announced.length,
    broken,
    log: `${engine}${log}`,
  };
}
