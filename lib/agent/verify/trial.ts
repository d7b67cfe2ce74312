// Plays the contract on scratch objects, and tries each remedy before it is advised.
import { type Problem, toUserError } from "../../core/diagnostics";
import { renamedFields } from "../../core/drift/advice";
import { comparedInputs } from "../../core/drift/subject";
import { createRemedies, goneRemedies, updateRemedies } from "../../drivers/rest/verify/remedies";
import type { Tape } from "../../drivers/rest/verify/tape";
import { readNow } from "../../runtime/contract/reads";
import { logOf, type StepCaller } from "../../runtime/steps/driver";
import type { StepName } from "../../state/step";
import { joinPath, withFieldsOf } from "../../values/field-path";
import { isEmpty, type Json, type JsonObject, pick, sameJson, toJson, toText } from "../../values/json";
import { asAdvice, type Definition, withSettings } from "./definition";
import { type Remaining, Scratch, type Trouble } from "./scratch";
import { isNaming } from "./vacancy";

export interface Check {
  readonly step: StepName;
  readonly field?: string;
  readonly ok: boolean;
  readonly message: string;
}

export interface Verdict {
  readonly checks: Check[];
  /** In the words of apis/*.api.json. */
  readonly settings: JsonObject;
  /** The ids of the scratch objects that may remain. */
  readonly left: string[];
}

export interface Changes {
  /** By field, its new value. */
  readonly values: JsonObject;
  /** What else the API's document offers for the update of a field or, without one, for destroy. */
  readonly otherWays: (field?: string) => JsonObject[];
}

/** An update that has failed, and what may mend it. */
interface Failed {
  readonly trouble: Trouble;
  readonly remedies: JsonObject[];
  /** The value may be another object's name, so no object is made with it. */
  readonly mayBeTaken: boolean;
}

/** One remedy may only bring the next fault to light. */
const MOST_AT_CREATE = 3;
/** These say nothing of the definition. */
const NOT_MENDABLE = [
  "network",
  "server-busy",
  "timed-out",
  "stopped",
  "secret-missing",
  "login-refused",
  "already-exists",
];

export class Trial {
  private readonly checks: Check[] = [];
  private settings: JsonObject = {};
  private readonly left = new Set<string>();
  /** A scratch object may remain, so no other is made. */
  private isStuck = false;
  /** The fields whose update is known to work. */
  private readonly working: string[] = [];

  constructor(
    private readonly caller: StepCaller,
    private readonly tape: Tape,
    private readonly given: Definition,
    private readonly changes: Changes,
  ) {}

  async verdict(): Promise<Verdict> {
    const failed = new Map<string, Failed>();
    const scratch = new Scratch(this.caller, this.tape, this.given.inputs);
    await this.guarded("create", async () => {
      await scratch.lookFirst(this.given);
      if (await this.create(scratch)) await this.updateEach(scratch, failed);
    });
    await this.guarded("destroy", () => this.destroy(scratch, true));
    for (const [field, first] of failed) await this.guarded("update", () => this.mendUpdate(field, first));
    const order = ({ step }: Check): number => ["create", "read", "update", "destroy"].indexOf(step);
    const checks = this.checks.toSorted((a, b) => order(a) - order(b));
    return { checks, settings: this.settings, left: [...this.left] };
  }

  private async guarded(step: StepName, work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => this.fail(step, undefined, toUserError(error).problem));
  }

  private get isOver(): boolean {
    return this.caller.signal?.aborted === true;
  }

  private with(remedy: JsonObject = {}): Definition {
    return withSettings(this.given, withFieldsOf(this.settings, remedy));
  }

  private trying(remedy: JsonObject, how = ""): Definition {
    logOf(this.caller, this.given.entry.name).say(`trying ${isEmpty(remedy) ? "again" : toJson(remedy)}${how}`);
    return this.with(remedy);
  }

  private fail(
    step: StepName,
    field: string | undefined,
    { message }: Pick<Problem, "message">,
    remedy: JsonObject = {},
  ): void {
    this.settings = withFieldsOf(this.settings, remedy);
    // The contract's own words end in advice that is not tried yet.
    const cause = isEmpty(remedy) ? message : `${message.replace(/(?<=\.) [A-Z].*/s, "")} ${asAdvice(remedy)}`;
    this.checks.push({ step, field, ok: false, message: cause });
  }

  private pass(scratch: Scratch, name: "create" | "destroy"): void {
    const { entry, connection: settings, inputs, outputs } = scratch.subject(this.with());
    const step = name === "create" ? entry.create : entry.destroy.step;
    const message = entry.kind.describe({
      name,
      step,
      settings,
      inputs,
      outputs: name === "create" ? undefined : outputs.values,
    });
    this.checks.push({ step: name, ok: true, message });
  }

  private createRemedies(scratch: Scratch, tried: JsonObject, { fields, code }: Trouble): JsonObject[] {
    const subject = scratch.claimed(this.with(tried));
    const own = createRemedies(subject, this.tape, this.given.given, fields !== undefined);
    if (!fields || code !== "reply-invalid" || !subject.entry.kind.document) return own;
    const paths = Object.keys(comparedInputs(subject)).map((name) => joinPath([name]));
    const renamed = renamedFields(subject, fields, paths).reduce(
      (all, one) => withFieldsOf(all, one.settings ?? {}),
      {},
    );
    const last = isEmpty(renamed) ? { compare: Object.fromEntries(paths.map((path) => [path, "ignore"])) } : renamed;
    // What is only wrapped can be compared.
    return own.length > 0 ? own : [last];
  }

  /** The settings under which the create holds. */
  private async mendCreate(scratch: Scratch, tried: JsonObject, trouble: Trouble): Promise<JsonObject | undefined> {
    if (Object.keys(tried).length >= MOST_AT_CREATE || NOT_MENDABLE.includes(trouble.code)) return undefined;
    // A list would find our object by any field that is taken for its id, and destroy would then go to a stranger's.
    const settled = tried.idPath !== undefined || tried.find !== undefined ? { ...tried, idPath: "", find: {} } : tried;
    const isNew = (remedy: JsonObject): boolean => Object.keys(remedy).every((name) => !Object.hasOwn(settled, name));
    const next: [JsonObject, Trouble, Tape["heard"]][] = [];
    for (const remedy of this.createRemedies(scratch, tried, trouble).filter(isNew)) {
      const all = withFieldsOf(tried, remedy);
      const still = await scratch.create(
        this.trying(all, this.tape.hasCreated ? ", with the same reply to create" : ""),
        true,
      );
      if (!still) return all;
      next.push([all, still, this.tape.heard]);
    }
    for (const [all, still, heard] of next) {
      this.tape.heard = heard;
      const mended = await this.mendCreate(scratch, all, still);
      if (mended) return mended;
    }
    return undefined;
  }

  /** Whether it is there to be updated. */
  private async create(scratch: Scratch): Promise<boolean> {
    const trouble = await scratch.create(this.given, false);
    const claimed = scratch.claimed(this.given).outputs.values.id;
    const remedy = trouble && (await this.mendCreate(scratch, {}, trouble));
    if (trouble?.step !== "create") this.pass(scratch, "create");
    if (trouble) this.fail(trouble.step, undefined, trouble, remedy);
    if (remedy?.compare && !remedy.readAs)
      this.fail("read", undefined, {
        message: "The API gives none of its fields back. No change by hand is then seen.",
      });
    if (trouble && !scratch.own && scratch.mayExist) this.strand(trouble.code === "not-ours" ? undefined : claimed);
    if (trouble && !remedy) return false;
    await this.compare(scratch, true);
    return true;
  }

  private strand(id: Json | undefined): void {
    this.isStuck = true;
    if (id !== undefined) this.left.add(toText(id));
    const which = id === undefined ? "Its id is unknown, so look for it" : `Its id is ${toText(id)}, so delete it`;
    this.fail("destroy", undefined, { message: `the scratch object may remain. ${which} by hand.` });
  }

  /** Has each field that comes back in another form compared in that form. */
  private async compare(scratch: Scratch, isNew = false): Promise<void> {
    for (const { field, text, settings, isOfForm } of await scratch.differences(this.with())) {
      const remains = async (remedy?: JsonObject): Promise<boolean> =>
        (await scratch.differences(this.with(remedy))).some(
          (one) => one.field === field && (!remedy || one.text === text || !one.settings),
        );
      const value = this.given.inputs[field];
      // As an apply does for a field that create ignores.
      const isUpdated = isNew && !isOfForm && value !== undefined && !scratch.whyNoUpdate(this.with(), field);
      if (isUpdated && !(await scratch.update(this.with(), field, value)) && !(await remains())) continue;
      if (this.checks.some((one) => one.step === "read" && one.field === field)) continue;
      const works = settings !== undefined && !(await remains(settings));
      if (works) this.settings = withFieldsOf(this.settings, settings);
      this.checks.push({
        step: "read",
        field,
        ok: false,
        message: settings && !works ? text.replace(/ Set .*/, "") : text,
      });
    }
  }

  private async updateOne(scratch: Scratch, definition: Definition, field: string): Promise<Failed | undefined> {
    const trouble = await scratch.update(definition, field, this.changes.values[field] ?? null);
    const own = trouble ? updateRemedies(scratch.subject(definition), this.tape, field, trouble.code) : [];
    const isRefusal = trouble?.code !== "not-written";
    const mayBeClash = !definition.entry.kind.document || this.tape.heard.some(({ status }) => status === 409);
    const mayBeTaken = isRefusal && mayBeClash && isNaming(field) && !scratch.listed;
    return trouble && { trouble, remedies: [...own, ...this.changes.otherWays(field)], mayBeTaken };
  }

  private async updateEach(scratch: Scratch, failed: Map<string, Failed>): Promise<void> {
    for (const field of Object.keys(this.changes.values)) {
      if (this.isOver) return this.fail("update", field, { message: "the run was stopped." });
      const skipped = scratch.whyNoUpdate(this.with(), field);
      const failure = skipped ? undefined : await this.updateOne(scratch, this.with(), field);
      const isUnseen = scratch.own?.outputs.notes.unreturned?.includes(joinPath([field]));
      const unseen = isUnseen ? "taken on the reply's word, since read does not show it." : "";
      if (failure) failed.set(field, failure);
      else
        this.checks.push({ step: "update", field, ok: true, message: skipped ? `skipped, since ${skipped}.` : unseen });
      if (failure ?? skipped) continue;
      this.working.push(field);
      await this.compare(scratch);
    }
  }

  /** For a destroy that is refused. Gives what is still wrong. */
  private async mendDestroy(scratch: Scratch, refused: Remaining): Promise<Remaining | undefined> {
    for (const remedy of refused.code === "request-refused" ? this.changes.otherWays() : []) {
      const still = await scratch.remove(scratch.subject(this.trying(remedy)));
      if (still && !still.isDeleted) continue;
      this.fail("destroy", undefined, refused, remedy);
      return still;
    }
    this.fail("destroy", undefined, refused);
    this.strand(scratch.own?.outputs.values.id ?? toJson(scratch.own?.outputs.values));
    return undefined;
  }

  /** Only the first scratch object's destroy is a check of its own. */
  private async destroy(scratch: Scratch, isFirst: boolean): Promise<void> {
    const { own } = scratch;
    for (const id of scratch.left) this.strand(id);
    const first = own && (await scratch.remove(own));
    const isRefused = first && !first.isDeleted;
    const trouble = isRefused ? await this.mendDestroy(scratch, first) : first;
    if (!own || !isFirst) return;
    if (!isRefused) this.pass(scratch, "destroy");
    if (!trouble) return;
    for (const remedy of goneRemedies(own, this.tape, trouble.changed ?? {})) {
      const { is } = await readNow(this.caller, scratch.subject(this.trying(remedy)));
      if (is === "gone")
        return this.fail("destroy", undefined, { message: "read does not tell that it is gone." }, remedy);
    }
    if (!trouble.changed) this.fail("destroy", undefined, trouble);
  }

  /** Lends another scratch object. Undefined if there can be none. */
  private async anew<T>(
    definition: Definition,
    inputs: JsonObject,
    work: (scratch: Scratch) => Promise<T>,
  ): Promise<T | undefined> {
    if (this.isStuck || this.isOver) return undefined;
    const scratch = new Scratch(this.caller, this.tape, inputs);
    try {
      await scratch.lookFirst(definition);
      const trouble = await scratch.create(definition, false);
      if (trouble && !scratch.own && scratch.mayExist) this.strand(scratch.claimed(definition).outputs.values.id);
      return trouble ? undefined : await work(scratch);
    } finally {
      await this.destroy(scratch, false);
    }
  }

  /** With a remedy, updates the fields that have worked so far and then this one. */
  private replay(field: string, remedy: JsonObject): Promise<Failed | "works" | undefined> {
    const definition = this.trying(remedy);
    return this.anew(definition, this.given.inputs, async (scratch) => {
      for (const earlier of this.working) if (await this.updateOne(scratch, definition, earlier)) return undefined;
      return (await this.updateOne(scratch, definition, field)) ?? "works";
    });
  }

  /** The fewest settings come first. A remedy that only changes the failure gets one more. */
  private async updateRemedy(field: string, { trouble, remedies }: Failed): Promise<JsonObject | undefined> {
    const queue = [...remedies];
    for (const [at, remedy] of queue.entries()) {
      const outcome = await this.replay(field, remedy);
      if (outcome === "works") return remedy;
      if (at >= remedies.length || !outcome || outcome.trouble.message === trouble.message) continue;
      const pairs = outcome.remedies.map((other) => withFieldsOf(remedy, other));
      queue.push(...pairs.filter((pair) => !queue.some((known) => sameJson(known, pair))));
    }
    return undefined;
  }

  /** Whether a new object takes the value. If an update then takes the first value, it has only refused this one. */
  private async needsReplace(field: string, { trouble, mayBeTaken }: Failed): Promise<boolean> {
    if (mayBeTaken || trouble.code === "field-erased") return false;
    const first = trouble.code === "not-written" ? undefined : this.given.inputs[field];
    const inputs = { ...this.given.inputs, ...pick(this.changes.values, (name) => name === field) };
    const definition = this.with();
    logOf(this.caller, definition.entry.name).say(`trying whether a new object takes that "${field}"`);
    const isTaken = async (scratch: Scratch): Promise<boolean> =>
      (await scratch.differences(definition)).every((one) => one.field !== field || one.isOfForm) &&
      (first === undefined || (await scratch.update(definition, field, first)) !== undefined);
    return (await this.anew(definition, inputs, isTaken)) === true;
  }

  private async mendUpdate(field: string, first: Failed): Promise<void> {
    const { trouble } = first;
    if (NOT_MENDABLE.includes(trouble.code)) return this.fail("update", field, trouble);
    const isChanged = ["methods", "send", "requests"].some((name) => Object.hasOwn(this.settings, name));
    const now = isChanged ? await this.replay(field, {}) : first;
    const remedy = now === "works" ? {} : now && (await this.updateRemedy(field, now));
    if (remedy) this.working.push(field);
    if (now === "works") return this.fail("update", field, { message: "it works once the other settings are set." });
    const mayReplace = !remedy && (await this.needsReplace(field, first).catch(() => false));
    const replaceOn = [...this.with().entry.replaceOn, field];
    this.fail("update", field, trouble, mayReplace ? { replaceOn } : remedy);
  }
}
