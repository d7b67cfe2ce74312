// Plays a story, ends it with a clean apply in each folder, and compares the server with the code.
import { locate } from "../matrix/code";
import type { Play, Played, StartStage } from "../matrix/stage";
import type { Stored } from "../support/collections";
import { arm } from "./faults";
import { canTell, HONEST, lieAbout } from "./lies";
import { remedyFor } from "./remedies";
import { storyOf, Team } from "./story";
import { isRequest, Strangers, TROUBLE } from "./troubles";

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
  lostFolders: number;
  /** Objects that a run made just before it was cut short, and of which only its lost folder knew. */
  untraced: number;
  /** The times that the engine left a local state empty, and its backup was put back. */
  restored: number;
  /** Each broken promise, starting with its kind. */
  broken: string[];
  log: string;
}

/** The steps' timeout in seconds, which work that never ends uses up. */
const TIMEOUT = 10;

export async function runSequence(seed: number, start: StartStage): Promise<Report> {
  const { engine, remote, rounds, hasCousins } = storyOf(seed);
  const stage = await start(engine, remote);
  const strangers = new Strangers(stage, hasCousins);
  const team = new Team(stage);
  const counts = {
    faults: 0,
    lies: 0,
    freed: 0,
    goneUnseen: 0,
    takenOnTrust: 0,
    restored: 0,
    lostFolders: 0,
    untraced: 0,
  };
  /** By URL, the folder that has the only trace of an object, or "lost". */
  const traces = new Map<string, number | "lost">();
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

  /** The first objects of those that a failed run has doubled. A signal may cut off its output, so a later run may name them. */
  const cutShort: [string, Stored][] = [];

  function requireNamed(url: string, { id, name }: Stored) {
    const messages = stage.history.flatMap(({ output }) => output.split(/(?=prod\/\w+(?:\[\w*\])?: )/));
    const its = messages.filter((text) => stage.namesOf(name).some((one) => text.startsWith(`${one}: `)));
    if (!its.some((text) => text.includes(`"id":"${id}"`))) stage.broken.push(`unnamed double: ${url}`);
  }

  /** Where the API has a whole list to look in, a second object of a name is made only once a message has given the id of the first. */
  function checkDoubles(
    { writes, output, ok }: Played,
    existing: [string, Stored][],
    before: ReturnType<typeof stage.records>,
  ) {
    // One that a killed run has rolled back is no second object.
    for (const { object, url: made } of writes.filter(
      ({ kind, url }) => kind === "create" && stage.api.objects.has(url),
    )) {
      const isWithheld = stage
        .namesOf(object.name)
        .some((name) => output.includes(`${name}: warning: an earlier create has failed, and there is no whole list`));
      const isListed =
        !isWithheld && locate(team.code, object.name).every(({ resource }) => resource.read && isRequest(resource));
      const firsts = existing.filter(
        ([url, { name }]) =>
          name === object.name && url !== made && stage.api.objects.has(url) && !before.some((one) => one.url === url),
      );
      for (const [url, first] of isListed ? firsts : [])
        if (ok) requireNamed(url, first);
        else cutShort.push([url, first]);
    }
  }

  async function run(play: Play) {
    const existing = [...stage.api.objects];
    for (const { retain, items } of team.code.resources)
      for (const { name } of retain ? Object.values(items) : []) retained.add(name);
    const [before, unrecorded] = [stage.records(), stage.unrecorded()];
    stage.api.asked = [];
    const played = await stage.play({ ...team.code, timeout: TIMEOUT }, play);
    const isHeldAs = (id: string, key: string, isIt: (url: string) => boolean) =>
      before.some((one) => one.id === id && one.key === key && isIt(one.url));
    // A create whose reply was lost leaves a second object of that name, and a failed destroy may let one of two holders go.
    const hasNoClaim = (id: string, key: string, url: string, { name, id: objectId }: Stored, importId?: string) =>
      before.some((one) => one.url === url) &&
      (isHeldAs(id, key, () => true)
        ? isHeldAs(id, key, (its) => its !== url)
        : importId !== objectId &&
          (!unrecorded.includes(name) || existing.some(([its, other]) => its !== url && other.name === name)));
    const made = played.writes.filter(({ kind }) => kind === "create").map(({ url }) => url);
    for (const { url, object } of played.writes.filter(({ kind }) => kind === "delete")) {
      const isWanted =
        play.command !== "destroy" &&
        locate(team.code, object.name).some(
          ({ resource, key, item }) =>
            item.tier === object.tier && !hasNoClaim(resource.id, key, url, object, item.importId),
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
    strangers.check(played);
    checkDoubles(played, existing, before);
    for (const { url } of stage.records()) traces.delete(url);
    for (const { url, object } of played.writes.filter(({ kind }) => kind === "create"))
      if (!played.ok && !stage.records().some((one) => one.url === url) && !stage.unrecorded().includes(object.name))
        traces.set(url, play.saved ? 1 - play.folder : play.folder);
    stage.checkRecords(played, deletedInFailure);
    if (played.ok && play.command) checkSuccess(play, before);
    return played;
  }

  async function playRound(round: (typeof rounds)[0], at: number) {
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
    if (output.includes("was answered with status 423")) stage.broken.push("false stop: busy");

    if (round.fault === "SIGINT") counts.restored += Number(stage.restoreIfEmptied());
  }

  for (const [at, round] of rounds.entries()) {
    if (round.trouble) stage.log += `\n##### ${round.trouble}`;
    await (round.trouble ? TROUBLE[round.trouble]({ stage, team, strangers, round, run }) : playRound(round, at));
    // Such a stop would hold up all that follows, so the team imports at once.
    const { output } = stage.history.at(-1);
    if (output.includes("[outputs-lost]")) remedyFor(output, team);
    if (!round.losesFolder) continue;
    // A saved plan is applied in the other folder.
    for (const folder of round.way === "saved" ? [0, 1] : [round.folder]) {
      stage.loseFolder(folder);
      for (const [url, where] of traces) if (where === folder) traces.set(url, "lost");
    }
    counts.lostFolders++;
    stage.log += "\n##### the folder is lost";
  }

  let isStuck = false;
  for (const folder of [0, 1]) {
    let played = await run({ folder });
    for (let tries = 0, last: Play = {}; !played.ok && tries < 5; tries++) {
      const remedy = remedyFor(played.output, team);
      // A run that has written nothing is repeated with its own flags too.
      const args = played.writes.length === 0 ? [...new Set([...(last.args ?? []), ...remedy.args])] : remedy.args;
      last = { ...remedy, args };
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
  for (const [url, first] of cutShort) requireNamed(url, first);
  if (isStuck) stage.broken.push("stuck");
  else stage.checkConverged((url) => isGoneUnseen(url) || isTakenOnTrust(url));
  // A create that was cut short has given no id to name its object by.
  const announced = isStuck
    ? []
    : stage.checkOrphans(
        [...team.theirs, ...strangers.urls],
        (_, message) => /may (still )?exist/.test(message) && !message.includes('{"id"'),
        (url) => traces.get(url) === "lost" && ++counts.untraced > 0,
      );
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
