// Two folders on one state, an API, and the oracle by which every run in them is judged.
import { PlannedObject } from "../../lib/diff/planned-object";
import type { PlannedStack } from "../../lib/diff/planned-stack";
import { readDiff } from "../../lib/diff/read-diff";
import { asText } from "../../lib/diff/render";
import type { DescribedChange, DescribedDiff, ObjectChange } from "../../lib/diff/types";
import type { Collections, Stored, Write } from "../support/collections";
import { unwrapped } from "../support/world";
import { type Code, locate, type Resource, UPLOADED_BYTES } from "./code";

export type Signal = "SIGINT" | "kill engine" | "kill agent";

/** Of one run. `shown` is the diff of its plan, if that was asked for. */
export interface Outcome {
  ok: boolean;
  output: string;
  shown?: DescribedDiff;
}

export type StartStage = (engine: string, remote: boolean) => Promise<Stage>;

export interface Play {
  command?: "apply" | "destroy";
  folder?: number;
  args?: string[];
  env?: Record<string, string>;
  /** Plans in this folder, and applies in the other, as the page on CI has it. */
  saved?: boolean;
  /** Compares the writes with what `diff` shows. */
  diff?: boolean;
}

export interface Played {
  code: Code;
  ok: boolean;
  output: string;
  writes: Write[];
}

const TAKEN_AS_IT_IS = "exists already, and is as the code says, so it is recorded as it is";
const NEEDS_SYNC = /run_cdktf-scripted_sync|\[not-in-lock-file\]/;

/** The requests that a diff shows, each with whether it must be sent. A script's or a function's has no path. */
function shownRequests(changes: readonly DescribedChange[]) {
  const methods = { create: "POST", update: "PUT", destroy: "DELETE" };
  return changes.flatMap(({ request }) =>
    [...request.matchAll(/\b(POST|PUT|PATCH|DELETE) (\/[^\s,]*)|\b(create|update|destroy) (?:script|function)/g)].map(
      ([text, method, path, step]) => ({
        text,
        pattern: new RegExp(`^${method ?? methods[step]} ${path?.replace(/\{id\}|\(known.*/, ".+") ?? ".*/things.*"}$`),
        isSure: !request.includes("if it differs"),
      }),
    ),
  );
}

export abstract class Stage {
  /** Each broken promise, starting with its kind. */
  broken: string[] = [];
  history: Played[] = [];
  log = "";
  code: Code;
  /** As it is committed, and so reaches both folders. */
  lock: string | undefined;
  constructor(
    readonly engine: string,
    readonly api: Collections,
  ) {}

  /** Synthesizes in a folder, and commits the lock file. */
  abstract checkOut(code: Code, at?: number): unknown;
  abstract get state(): string;
  /** What a plan in that folder would change. */
  abstract nextChanges(at: number): Promise<readonly ObjectChange[]>;
  /** Strikes the run that is under way, some milliseconds after a write that is answered after 60. */
  abstract signal(signal: Signal, delay: number): Promise<void>;
  /** As when a runner is killed, and its disk goes with it. */
  abstract loseFolder(at: number): void;
  protected abstract sync(at: number): Promise<void>;
  protected abstract run(code: Code, play: Play): Promise<Outcome>;

  restoreIfEmptied() {
    return false;
  }

  /** The URL of the object that each record in state stands for, less those that await their destroy. */
  records() {
    const instances = (JSON.parse(this.state).resources ?? []).flatMap(({ name, instances: all }) =>
      all.map((one) => ({ name, ...one })),
    );
    const createIds = instances
      .filter(({ name }) => name.endsWith("_create"))
      .map(({ attributes }) => attributes.input?.value?.same_object_as ?? attributes.id);
    return instances
      .filter(
        ({ attributes: { input, triggers_replace } }) =>
          input?.value?.outputs && createIds.includes(triggers_replace?.value),
      )
      .map(({ name, index_key = "", attributes: { input, triggers_replace } }) => ({
        id: name as string,
        key: index_key as string,
        createId: triggers_replace.value as string,
        tier: input.value.inputs.tier as number,
        url: `/${input.value.inputs.collection}/${JSON.parse(input.value.outputs).id}`,
      }));
  }

  /** The names of the objects that have a whole create block, and no record of it. */
  unrecorded() {
    const recorded = this.records().map(({ createId }) => createId);
    const having = (suffix: string) =>
      (JSON.parse(this.state).resources ?? []).flatMap(({ name, instances }) =>
        name.endsWith(suffix) ? instances : [],
      );
    const refused = having("_key_outcome").flatMap(({ attributes: { input, triggers_replace } }) =>
      input?.value === "create" ? [triggers_replace.value.create] : [],
    );
    return having("_create")
      .filter(({ status, attributes }) => status !== "tainted" && ![...recorded, ...refused].includes(attributes.id))
      .map(({ attributes }) => JSON.parse(attributes.triggers_replace.value.values["input.name"]) as string);
  }

  /** Runs the code. If a reverted lock file stops that, it does what the stop says, and runs it again. */
  async play(code: Code, play: Play = {}): Promise<Played> {
    const played = await this.playOnce(code, play);
    if (played.ok || !NEEDS_SYNC.test(played.output)) return played;
    await this.sync(play.folder ?? 0);
    return this.playOnce(code, play);
  }

  private async playOnce(code: Code, play: Play) {
    const { command = "apply", folder: at = 0, args = [], saved, diff } = play;
    this.api.writes = [];
    const existing = [...this.api.objects.keys()];
    const [marked, recorded] = [this.markByHand(code), this.records()];
    const { ok, output, shown } = await this.run(code, play);
    const text = shown ? asText(shown, false) : "";
    const played = { code, ok, output: unwrapped(output), writes: this.api.writes };
    this.history.push(played);
    const said = output
      .split("\n")
      .filter((line) => /prod\/|Error|Warning|\[[a-z-]+\]$/.test(line) && !/^\s+[-+~]/.test(line));
    this.log += `\n===== ${JSON.stringify({ command, at, args, saved, ok: played.ok, code })}\n${text}${process.env.WHOLE_LOG ? output : said.join("\n")}\n`;
    this.log += `${played.writes.map(({ request }) => request).join(", ")}\n`;
    if (diff) this.compare(played, shown?.changes ?? [], existing);
    // The create of a named object is a PUT too, and is planned as a new object, with nothing of an old one.
    const createIds = this.records().map(({ createId }) => createId);
    const isUpdated = (url: string) =>
      !url.startsWith("/named") ||
      recorded.filter((one) => one.url === url && createIds.includes(one.createId)).length ===
        locate(code, url.split("/")[2]).length;
    const isRemade = (url: string) =>
      !isUpdated(url) || played.writes.some((one) => one.url === url && one.kind !== "update");
    for (const url of marked.filter((one) => !isRemade(one) && this.api.objects.get(one)?.note !== one))
      this.broken.push(`erased: the note of ${url}`);
    return played;
  }

  /** Sets a field that no code names, in each object whose update is ours to build from a read. Gives their URLs. */
  private markByHand(code: Code) {
    const isMerged = ({ resource: { kind, read } }) => read && !["script", "function"].includes(kind);
    const marked = [...this.api.objects].filter(([, { name }]) => locate(code, name).some(isMerged));
    for (const [url] of marked) this.api.setByHand(url, { note: url });
    return marked.map(([url]) => url);
  }

  /** Also holds the core's answer to "is it replaced?" to that of the expressions which synth writes. */
  protected diffOf(planned: PlannedStack) {
    for (const { id, key } of planned.state.objects) {
      const object = new PlannedObject(planned, id, key);
      const { found, change } = object;
      const block = planned.plan.changeOf(id, "create", key);
      // Only its record shows what the code's references come to.
      if (
        !found?.recorded ||
        !object.after.value ||
        !block?.change.after ||
        block.action_reason === "replace_by_request"
      )
        continue;
      const isMadeAgain = change.action === "replace" || change.action === "create";
      if (isMadeAgain !== (object.action("create") !== "no-op"))
        this.broken.push(
          `differs from diff: the core plans "${change.action}" for ${object.resource}, and the engine does not`,
        );
    }
    return readDiff(planned);
  }

  /** The writes are those that diff showed, but for a rollback and one update of a new object. A failed run may send fewer. */
  private compare({ ok, writes, output }: Played, changes: readonly DescribedChange[], existing: string[]) {
    const shown = shownRequests(changes).sort(
      (a, b) => Number(a.text.includes("{id}")) - Number(b.text.includes("{id}")),
    );
    const made = writes.filter(({ kind }) => kind === "create").map(({ url }) => url);
    for (const { request, kind, url } of writes) {
      const at = shown.findIndex(({ pattern }) => pattern.test(request));
      if (at !== -1) shown.splice(at, 1);
      else if (kind !== "create" && made.includes(url)) made.splice(made.indexOf(url), 1);
      else this.broken.push(`differs from diff: ${request} was not shown`);
    }
    // Nothing is carried out for an object that was gone already, or that was there as the code says.
    const isInVain = (text: string) =>
      text.startsWith("destroy") ||
      (text.startsWith("DELETE") && !existing.includes(text.slice(7))) ||
      output.includes(`"${text.split("/").at(-1)}"} ${TAKEN_AS_IT_IS}`);
    for (const { text } of ok ? shown.filter(({ isSure, text }) => isSure && !isInVain(text)) : [])
      this.broken.push(`differs from diff: ${text} was not sent`);
  }

  /** No object that a remaining record holds is deleted. The record of a destroy that failed half-way does not count. */
  checkRecords({ writes }: Played, spared: string[] = []) {
    const deleted = writes
      .filter(({ kind, url }) => kind === "delete" && !this.api.objects.has(url))
      .map(({ url }) => url);
    for (const { id, url } of this.records())
      if (deleted.includes(url) && !spared.includes(url))
        this.broken.push(`surprise deletion: ${url}, which ${id} holds`);
  }

  /** Gives the URLs of the objects outside state that a message has named. `theirs` have never been ours. */
  checkOrphans(
    theirs: string[],
    mayExist: (object: Stored, message: string) => boolean = () => false,
    isUntraced: (url: string) => boolean = () => false,
  ) {
    const held = this.records().map(({ url }) => url);
    const outside = [...this.api.objects].filter(([url]) => !held.includes(url) && !theirs.includes(url));
    const isNamed = ([url, object]: [string, Stored]) => {
      const since = this.history.slice(
        Math.max(
          0,
          this.history.findLastIndex(({ writes }) => writes.some((one) => one.url === url && one.kind === "create")),
        ),
      );
      const messages = since
        .flatMap(({ output }) => output.split(/(?=prod\/\w+(?:\[\w*\])?: )/))
        .map((message) => message.slice(0, 900));
      const isIts = (message: string) => this.namesOf(object.name).some((name) => message.startsWith(`${name}: `));
      const leaves = /may (still )?exist|Its outputs were|cannot record it|no longer has it/;
      return messages
        .filter(isIts)
        .some(
          (message) => (message.includes(`"id":"${object.id}"`) && leaves.test(message)) || mayExist(object, message),
        );
    };
    for (const [url] of outside.filter((one) => !isNamed(one) && !isUntraced(one[0])))
      this.broken.push(`unannounced orphan: ${url}`);
    return outside.filter(isNamed).map(([url]) => url);
  }

  /** Each object of the code is recorded, and as the code says. */
  checkConverged(excused: (url: string, resource: Resource) => boolean = () => false) {
    const records = this.records();
    const urlOf = (id: string, key: string) => records.find((record) => record.id === id && record.key === key)?.url;
    let count = 0;
    for (const resource of this.code.resources) {
      const { id, items, parent, label } = resource;
      for (const [key, { name, tier, size, importId }] of Object.entries(items)) {
        const object = this.api.objects.get(urlOf(id, key));
        const above =
          parent && locate(this.code, parent).map(({ resource, key: its }) => urlOf(resource.id, its)?.split("/")[2]);
        const fits =
          object?.name === name &&
          object.tier === tier &&
          object.size === size &&
          (object.bytes ?? UPLOADED_BYTES) === UPLOADED_BYTES &&
          // What is taken over keeps what its code has never named, and two holders may disagree.
          ((object.label ?? undefined) === label ||
            (!label && (importId !== undefined || this.wasTakenAsItWas(name))) ||
            locate(this.code, name).some((one) => one.resource.label === (object.label ?? undefined))) &&
          (!above?.length || above.includes(object.parent as string));
        if (!fits && !excused(urlOf(id, key), resource)) this.broken.push(`differs from the code: ${id} ${key}`);
        count++;
      }
    }
    if (records.length !== count) this.broken.push("differs from the code: the number of records");
  }

  private wasTakenAsItWas(name: string) {
    return this.history.some(({ output }) => output.includes(`{"id":"${name}"} ${TAKEN_AS_IT_IS}`));
  }

  /** Every name that messages have had for an object. */
  namesOf(name: string) {
    const codes = this.history.map(({ code }) => code);
    const held = codes.flatMap((code) => locate(code, name)).map(({ resource: { id }, key }) => ({ id, key }));
    // A key may be forgotten in the commit that renames its resource.
    const heirs = codes
      .flatMap(({ resources }) => resources)
      .flatMap(({ id, renamedFrom }) =>
        held.filter((one) => renamedFrom?.includes(one.id)).map(({ key }) => ({ id, key })),
      );
    return [...held, ...heirs].flatMap(({ id, key }) =>
      key === "" ? [`prod/${id}`] : [`prod/${id}[${key}]`, `prod/${id}`],
    );
  }
}
