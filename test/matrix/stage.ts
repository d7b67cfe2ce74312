// Two folders on one state, an API, and the oracle by which every run in them is judged.
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { TerraformStack } from "cdktf";
import { Deployment, type EngineRun } from "cdktf-scripted/testing";
import { readManifest } from "../../lib/runtime/server/read-manifest";
import { PlannedStack } from "../../lib/diff/planned-stack";
import { readDiff } from "../../lib/diff/read-diff";
import { asText } from "../../lib/diff/render";
import type { DescribedChange } from "../../lib/diff/types";
import { ShownPlan } from "../../lib/protocol/shown-plan";
import { PendingFolder } from "../../lib/state/pending-folder";
import { onHttpBackend, startBackend } from "../support/backend";
import { scratchFolder } from "../support/clean-up";
import { cliIn } from "../support/cli";
import { Collections, type Stored, type Write } from "../support/collections";
import { track, unwrapped } from "../support/world";
import { type Code, declare, locate, PASSWORD } from "./code";

export interface Play {
  command?: "apply" | "destroy";
  folder?: number;
  args?: string[];
  env?: Record<string, string>;
  /** Plans in this folder, and applies in the other, as the page on CI has it. */
  saved?: boolean;
  /** Compares the writes with what `diff` shows. */
  diff?: boolean;
  onStart?: (run: EngineRun, folder: Deployment) => void;
}

export interface Played {
  code: Code;
  ok: boolean;
  output: string;
  writes: Write[];
}

const stackFolder = ({ folder }: Deployment) => join(folder, "cdktf.out/stacks/prod");
const NEEDS_SYNC = /run_cdktf-scripted_sync|\[not-in-lock-file\]/;

/** The requests that a diff shows, each with whether it must be sent. A script's or a function's has no path. */
function shownRequests(changes: readonly DescribedChange[]) {
  const methods = { create: "POST", update: "PUT", destroy: "DELETE" };
  return changes.flatMap(({ request }) =>
    [...request.matchAll(/\b(POST|PUT|DELETE) (\/[^\s,]*)|\b(create|update|destroy) (?:script|function)/g)].map(
      ([text, method, path, step]) => ({
        text,
        pattern: new RegExp(`^${method ?? methods[step]} ${path?.replace(/\{id\}|\(known.*/, ".+") ?? ".*/things.*"}$`),
        isSure: !request.includes("if it differs"),
      }),
    ),
  );
}

export class Stage {
  static async start(engine: string, remote: boolean) {
    return new Stage(engine, await Collections.start(), remote ? await startBackend() : undefined);
  }

  /** Each broken promise, starting with its kind. */
  broken: string[] = [];
  history: Played[] = [];
  log = "";
  code: Code;
  /** As it is committed, and so reaches both folders. */
  lock: string | undefined;
  folders: Deployment[];
  stateFile: string;
  private env: Record<string, string>;

  private constructor(
    readonly engine: string,
    readonly api: Collections,
    private readonly backend?: Awaited<ReturnType<typeof startBackend>>,
  ) {
    this.env = {
      TOKEN: "a-token-for-the-matrix",
      PW: PASSWORD,
      TF_HTTP_ADDRESS: `${backend?.url}/state`,
      TERRAFORM_BINARY_NAME: engine,
    };
    const project = scratchFolder();
    this.folders = [0, 1].map(() => track(new Deployment({ engine, project, env: this.env })));
    const [states, other] = this.folders.map(({ folder }) => join(folder, "states"));
    rmSync(other, { recursive: true });
    symlinkSync(states, other);
    this.stateFile = join(states, "prod.tfstate");
  }

  /** Synthesizes in a folder, and commits the lock file. */
  checkOut(code: Code, at = 0) {
    const folder = this.folders[at];
    const lockFile = join(folder.folder, "scripted.lock.json");
    if (this.lock) writeFileSync(lockFile, this.lock);
    folder.synth((app) =>
      declare(
        new TerraformStack(app, "prod"),
        code,
        this.api.hosts.map(({ url }) => url),
      ),
    );
    [this.code, this.lock] = [code, readFileSync(lockFile, "utf8")];
    return this.backend ? onHttpBackend(folder) : folder;
  }

  get state() {
    const text = this.backend
      ? this.backend.states.get("/state")
      : existsSync(this.stateFile) && readFileSync(this.stateFile, "utf8");
    return text || "{}";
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
      .map(({ name, index_key = "", attributes: { input } }) => ({
        id: name as string,
        key: index_key as string,
        tier: input.value.inputs.tier as number,
        url: `/${input.value.inputs.collection}/${JSON.parse(input.value.outputs).id}`,
      }));
  }

  /** Runs the code. If a reverted lock file stops that, it does what the stop says, and runs it again. */
  async play(code: Code, play: Play = {}): Promise<Played> {
    const played = await this.playOnce(code, play);
    if (played.ok || !NEEDS_SYNC.test(played.output)) return played;
    const folder = this.folders[play.folder ?? 0];
    await cliIn(folder, ["sync", "--no-prune"], { env: this.env });
    this.lock = readFileSync(join(folder.folder, "scripted.lock.json"), "utf8");
    return this.playOnce(code, play);
  }

  private async playOnce(
    code: Code,
    { command = "apply", folder: at = 0, args = [], env, saved, diff, onStart }: Play,
  ) {
    let folder = this.checkOut(code, at);
    const flags = [...args, ...(command === "destroy" ? ["-destroy"] : [])];
    const file = join(stackFolder(folder), "plan");
    const plan = saved || diff ? await folder.run(["plan", "-no-color", `-out=${file}`, ...flags], { env }) : undefined;
    const shown = diff && plan.exitCode === 0 ? await this.diffOf(folder, file) : undefined;
    if (saved && plan.exitCode === 0) {
      const other = this.checkOut(code, 1 - at);
      cpSync(stackFolder(folder), stackFolder(other), {
        recursive: true,
        // The configuration names its own folder's way to the state.
        filter: (path) => !/^(\.terraform|cdk\.tf\.json)/.test(basename(path)),
      });
      folder = other;
    }
    this.api.writes = [];
    const existing = [...this.api.objects.keys()];
    const run =
      saved && plan.exitCode !== 0
        ? undefined
        : await folder.start(["apply", "-auto-approve", "-no-color", ...(saved ? ["plan"] : flags)], { env });
    if (run) onStart?.(run, folder);
    const { exitCode, output } = (await run?.result) ?? plan;
    const text = shown ? asText(shown, false) : "";
    const played = {
      code,
      ok: exitCode === 0,
      output: unwrapped((saved && run ? plan.output : "") + output),
      writes: this.api.writes,
    };
    this.history.push(played);
    const said = output
      .split("\n")
      .filter((line) => /prod\/|Error|Warning|\[[a-z-]+\]$/.test(line) && !/^\s+[-+~]/.test(line));
    this.log += `\n===== ${JSON.stringify({ command, at, args, saved, ok: played.ok, code })}\n${text}${process.env.WHOLE_LOG ? output : said.join("\n")}\n`;
    this.log += `${played.writes.map(({ request }) => request).join(", ")}\n`;
    if (diff) this.compare(played, shown?.changes ?? [], existing);
    return played;
  }

  private async diffOf(folder: Deployment, file: string) {
    const plan = ShownPlan.parse((await folder.run(["show", "-json", file])).output);
    const here = stackFolder(folder);
    return readDiff(new PlannedStack(plan, readManifest(here), new PendingFolder(here), undefined));
  }

  /** The writes are those that diff showed, but for a rollback and one update of a new object. A failed run may send fewer. */
  private compare({ ok, writes }: Played, changes: readonly DescribedChange[], existing: string[]) {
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
    // The API carries out nothing for an object that was gone already.
    const isInVain = (text: string) =>
      text.startsWith("destroy") || (text.startsWith("DELETE") && !existing.includes(text.slice(7)));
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
  checkOrphans(theirs: string[], mayExist: (object: Stored, message: string) => boolean = () => false) {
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
    for (const [url] of outside.filter((one) => !isNamed(one))) this.broken.push(`unannounced orphan: ${url}`);
    return outside.filter(isNamed).map(([url]) => url);
  }

  /** Each object of the code is recorded, and as the code says. */
  checkConverged(excused: (url: string) => boolean = () => false) {
    const records = this.records();
    const urlOf = (id: string, key: string) => records.find((record) => record.id === id && record.key === key)?.url;
    let count = 0;
    for (const { id, items, parent } of this.code.resources) {
      for (const [key, { name, tier, size }] of Object.entries(items)) {
        const object = this.api.objects.get(urlOf(id, key));
        const above =
          parent && locate(this.code, parent).map(({ resource, key: its }) => urlOf(resource.id, its)?.split("/")[2]);
        const fits =
          object?.name === name &&
          object.tier === tier &&
          object.size === size &&
          (!above?.length || above.includes(object.parent as string));
        if (!fits && !excused(urlOf(id, key))) this.broken.push(`differs from the code: ${id} ${key}`);
        count++;
      }
    }
    if (records.length !== count) this.broken.push("differs from the code: the number of records");
  }

  /** Every name that messages have had for an object. */
  private namesOf(name: string) {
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
