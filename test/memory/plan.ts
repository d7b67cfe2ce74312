// A model of the plan that an engine makes of our blocks. The core's `plan` stands in for the create block's triggers.
import * as v from "valibot";
import { placeOf } from "../../lib/core/driver";
import { loginMark, loginOf } from "../../lib/core/ownership/logins";
import { plan } from "../../lib/core/plan";
import { digestOf, foundKey, LookedUpSchema, NOT_FOUND } from "../../lib/protocol/look-up";
import { isKnown, UNKNOWN } from "../../lib/protocol/manifest";
import {
  type Address,
  type BlockRole,
  IMPORT_REASON,
  instanceAddress,
  isAt,
  LOOK_UP,
  queryName,
} from "../../lib/state/addresses";
import { StoredState } from "../../lib/state/state";
import { canonicalJson, sameJson } from "../../lib/values/json";
import type { LocalAgent } from "./agent";
import type { Block, Blocks, Change } from "./blocks";
import type { Configuration, Instance } from "./synth";

export const ROLES: BlockRole[] = ["lastOutputs", "record", "outcome", "updateStep", "create"];

/** The id that stands for a create block's object. */
export const objectId = (create: Block): string => create.input?.same_object_as ?? create.id;

export function triggersOf({ entry, access, versions }: Instance, inputs: object) {
  const place = placeOf(entry, access);
  const tracked = (prefix: string, values: object) =>
    Object.entries(values).map(([name, value]) => [prefix + name, canonicalJson(value)]);
  const login = entry.read ? [["login", loginMark(loginOf(entry.kind, access))]] : [];
  return {
    place: place && JSON.stringify([place.base, place.path, place.id ?? null]),
    values: Object.fromEntries([
      ["format", "1"],
      ...login,
      ...tracked("input.", inputs),
      ...tracked("secret.", versions),
    ]),
  };
}

export function updateTriggers({ versions }: Instance, createId: string, inputs: object, repair: string) {
  const values = canonicalJson([createId, inputs, versions]);
  return repair ? { values, repair } : values;
}

export class Plan {
  changes: Change[] = [];
  queries: Parameters<Blocks["asPlan"]>[1] = [];
  /** Why it has failed. */
  error?: string;
  private lookedUp: Record<string, object> = {};
  /** By an object's name, its id as its dependants see it at plan. */
  private ids = new Map<string, string>();

  constructor(
    readonly configuration: Configuration,
    readonly blocks: Blocks,
    readonly args: string[],
  ) {}

  get destroys() {
    return this.args.includes("-destroy");
  }

  get hasLookUp() {
    return this.configuration.instances.some(({ entry }) => entry.usesLookUp);
  }

  found({ id, key }: Address) {
    return v.parse(LookedUpSchema, { ...NOT_FOUND, ...this.lookedUp[foundKey(id, key)] });
  }

  changeOf(address: Address, role: BlockRole) {
    return this.changes.find((change) => change.role === role && isAt(change, address));
  }

  /** Of several resources that hold the parent, the code names the last. */
  parentOf({ parent }: Instance) {
    return this.configuration.instances.findLast(({ name }) => name === parent);
  }

  async make(agent: LocalAgent) {
    const { manifest, instances, known } = this.configuration;
    this.blocks.move(manifest.moves);
    const stored = new StoredState(this.blocks.list).objects;
    if (stored.some(({ id, record }) => record && !known.includes(id)))
      this.error = "Provider configuration not present: run_cdktf-scripted_sync";
    else if (this.hasLookUp) {
      const result = await agent.ask("look-up", LOOK_UP, { workspace: "default", relocations: manifest.relocations });
      this.queries.push({ name: LOOK_UP, result });
      // A failed condition is only a warning at destroy.
      if (!this.destroys) this.error = result.error;
      this.lookedUp = JSON.parse(result.objects ?? "{}");
    }
    if (this.error) return;
    const kept = this.destroys ? [] : instances;
    for (const instance of kept) await this.planInstance(instance, agent);
    for (const object of stored.filter((one) => !kept.some((instance) => isAt(instance, one))))
      for (const role of ROLES) this.add(object, role, this.blocks.get(object, role) && "delete");
  }

  /** Whether -target leaves a block in the run. */
  private isTargeted({ id }: Address, role: BlockRole) {
    const targets = this.args.flatMap((arg) => /^-target=terraform_data\.(.*)/.exec(arg)?.[1] ?? []);
    const { instances } = this.configuration;
    const isNamed = (one: string) => targets.includes(one) || targets.includes(`${one}_create`);
    if (targets.length === 0) return true;
    if (this.destroys) {
      const isChild = instances.some((one) => one.id === id && isNamed(this.parentOf(one)?.id));
      return (
        isChild ||
        targets.includes(`${id}_create`) ||
        (targets.includes(id) && ["record", "lastOutputs"].includes(role))
      );
    }
    const isParent = instances.some((one) => isNamed(one.id) && this.parentOf(one)?.id === id);
    const isLive = instances.some((one) => one.id === id);
    if (isParent || (targets.includes(id) && isLive)) return role !== "lastOutputs";
    return targets.includes(role === "create" ? `${id}_create` : role === "record" && id);
  }

  private add({ id, key }: Address, role: BlockRole, action: Change["action"] | undefined, more: Partial<Change> = {}) {
    if (action && this.isTargeted({ id }, role)) this.changes.push({ id, key, role, action, ...more });
  }

  private actionOn(address: Address, role: BlockRole, isOther: boolean): Change["action"] {
    const block = this.blocks.get(address, role);
    if (!block) return "create";
    return block.tainted || isOther ? "replace" : "no-op";
  }

  private isMadeAgain(instance: Instance, inputs: Instance["inputs"]) {
    const { entry, access, versions } = instance;
    if (!entry.usesLookUp)
      return !sameJson(
        JSON.parse(JSON.stringify(triggersOf(instance, inputs))),
        this.blocks.get(instance, "create")?.triggers,
      );
    const found = this.found(instance);
    const gone = found.gone && found.reached === digestOf(JSON.parse(JSON.stringify(access)));
    const { action } = plan(entry, { ...found, gone }, { inputs, versions, place: placeOf(entry, access) });
    return action === "replace" || action === "create";
  }

  /** Gives what the check has read, if anything. */
  private async check(instance: Instance, inputs: object, agent: LocalAgent) {
    const { id, key, entry, access, importFrom } = instance;
    const found = this.found(instance);
    const reached = digestOf(JSON.parse(JSON.stringify({ access, inputs: entry.kind.address ? undefined : inputs })));
    if (found.error && ["", reached].includes(found.reached)) this.error = found.error;
    const isChecked = (importFrom && entry.read) || entry.kind.address?.looksFirst(entry);
    if (!isChecked || found.recorded !== "" || !isKnown(inputs)) return undefined;
    const result = await agent.ask("import-check", id, {
      key,
      inputs,
      access,
      import: importFrom,
      workspace: "default",
    });
    this.queries.push({ name: queryName(id, "importCheck"), index: key ?? "", result });
    if (importFrom && result.error) this.error = result.error;
    return found.unrecorded === "" ? result.outputs : undefined;
  }

  private async planInstance(instance: Instance, agent: LocalAgent) {
    if (!this.isTargeted(instance, "create")) return;
    const { id, key, entry, access, versions, importFrom } = instance;
    const parent = this.parentOf(instance);
    const inputs = { ...instance.inputs, parent: parent ? this.ids.get(parent.name) : "" };
    const checked = await this.check(instance, inputs, agent);
    const found = this.found(instance);
    const [create, record] = [this.blocks.get(instance, "create"), this.blocks.get(instance, "record")];

    const isAsked = this.args.includes(`-replace=${instanceAddress(id, "create", key)}`);
    const isMadeAgain = this.isMadeAgain(instance, inputs);
    const isRewrite = found.rewrite && !isMadeAgain;
    const action = this.actionOn(instance, "create", isAsked || isMadeAgain || isRewrite);
    const imports = importFrom?.id ? IMPORT_REASON + JSON.stringify(importFrom) : null;
    const reason = entry.read && found.recorded !== "" ? (found.reason ?? null) : imports;
    const input = action === "no-op" ? create.input : isRewrite ? { same_object_as: found.recorded } : reason;
    this.add(instance, "create", action, {
      isAsked,
      after: { input },
      unknown: { triggers_replace: entry.usesLookUp && isMadeAgain },
    });
    if (
      importFrom &&
      action === "no-op" &&
      found.unrecorded === create.id &&
      String(input).startsWith(IMPORT_REASON) &&
      input !== imports
    )
      this.error = `prod/${id}: apply with -replace='${instanceAddress(id, "create", key)}'. [import-unfinished]`;

    if (entry.read && entry.importFrom === null && found.recorded !== "" && isKnown(inputs)) {
      const job = { key, inputs, access, import: importFrom, workspace: "default" };
      const { error } = await agent.ask("login-check", id, job);
      if (error && (action === "no-op" || isRewrite)) this.error = error;
    }

    const createId = action === "no-op" ? objectId(create) : isRewrite ? found.recorded : UNKNOWN;
    const triggers = updateTriggers(instance, createId, inputs, found.repair);
    const isDue = !isKnown(triggers) || !sameJson(triggers, this.blocks.get(instance, "updateStep")?.triggers);
    if (entry.update) this.add(instance, "updateStep", this.actionOn(instance, "updateStep", isDue));
    this.add(
      instance,
      "outcome",
      key ? this.actionOn(instance, "outcome", false) : this.blocks.get(instance, "outcome") && "delete",
    );
    const recordAction = this.actionOn(instance, "record", record?.triggers !== createId);
    const after = {
      inputs: { ...inputs, parent: isKnown(inputs) ? inputs.parent : undefined },
      secrets: versions,
      access: JSON.stringify(access),
    };
    this.add(instance, "record", recordAction, {
      after: { input: after },
      unknown: { input: { inputs: { parent: !isKnown(inputs) } } },
    });
    this.add(instance, "lastOutputs", importFrom ? "update" : this.blocks.get(instance, "lastOutputs") && "delete");

    const outputs =
      checked ?? (found.recorded === createId ? found.outputs : recordAction === "no-op" && record.input.outputs);
    this.ids.set(instance.name, outputs ? JSON.parse(outputs).id : UNKNOWN);
  }
}
