// A model of how an engine applies a plan of our blocks, one block at a time.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { NOT_READ_BACK } from "../../lib/protocol/look-up";
import { type Address, type BlockRole, COMMIT, isAt, PENDING_FOLDER } from "../../lib/state/addresses";
import { FORMAT } from "../../lib/state/upgrade";
import { sameJson } from "../../lib/values/json";
import type { LocalAgent } from "./agent";
import type { Block, Blocks } from "./blocks";
import { objectId, type Plan, ROLES, triggersOf, updateTriggers } from "./plan";
import type { Instance } from "./synth";

/** How a signal leaves the block whose step is running: tainted, not in state, or there as if its step had ended. */
export type Cut = "tainted" | "absent" | "whole";

export class Apply {
  ok = true;
  /** Set by a signal, after which no other block starts. */
  cut?: Cut;
  private readonly blocks: Blocks;
  private readonly failed = new Set<string>();

  constructor(
    private readonly plan: Plan,
    private readonly agent: LocalAgent,
    private readonly folder: string,
    /** Called whenever the engine would save its state. */
    private readonly save: (blocks: Blocks) => void,
  ) {
    this.blocks = plan.blocks.copy();
    this.blocks.lookUpResult = plan.queries[0]?.result;
  }

  async run() {
    const { instances } = this.plan.configuration;
    const isChild = ({ id }: Address) => Number(instances.some((one) => one.id === id && one.parent));
    const going = this.plan.changes.filter(({ action }) => action === "delete" || action === "replace");
    going.sort((a, b) => isChild(b) - isChild(a) || ROLES.indexOf(a.role) - ROLES.indexOf(b.role));
    for (const change of going) if (!this.cut && !this.failed.has(change.id)) await this.destroy(change, change.role);
    // The gate holds every create back until the destroys have succeeded.
    for (const id of this.ok && !this.plan.destroys ? new Set(instances.map((one) => one.id)) : []) {
      const keys = instances.filter((one) => one.id === id);
      for (const step of [this.create, this.update, this.noteOutcome, this.record]) {
        const isHeldBack = this.failed.has(id) || this.failed.has(this.plan.parentOf(keys[0])?.id);
        for (const instance of isHeldBack ? [] : keys) if (!this.cut) await step.call(this, instance);
      }
    }
    const isWhole = this.ok && !this.cut && !this.plan.args.some((arg) => arg.startsWith("-target"));
    const recorded = instances.flatMap((one) => this.blocks.get(one, "record")?.triggers ?? []).join(" ");
    if (isWhole && (this.plan.destroys || !this.plan.hasLookUp)) await this.agent.ask("review", COMMIT, { recorded });
    this.save(this.blocks);
    return this.ok && !this.cut;
  }

  private fail({ id }: Address, message = "") {
    this.ok = false;
    this.failed.add(id);
    this.agent.output += `${message}\n`;
  }

  private file(name: string) {
    const path = join(this.folder, PENDING_FOLDER, name);
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
  }

  private async destroy(address: Address, role: BlockRole) {
    const { id } = address;
    const { instances, known, manifest } = this.plan.configuration;
    const block = this.blocks.get(address, role);
    let result: Record<string, string> = {};
    if (!block.tainted && known.includes(id)) {
      const declared = manifest.resources[id] && { retain: manifest.resources[id].destroy.retain };
      if (role === "record")
        result = await this.agent.ask("destroy", id, {
          id: block.triggers,
          record: block.input,
          workspace: "default",
          declared,
        });
      if (role === "create") result = await this.agent.ask("unrecorded", id, {}, objectId(block));
    }
    if (result.error || (this.cut && this.cut !== "whole")) {
      const instance = instances.find((one) => isAt(one, address));
      for (const one of [address, instance && this.plan.parentOf(instance)]) if (one) this.fail(one);
    } else this.blocks.delete(address, role);
    this.save(this.blocks);
  }

  private isMade(instance: Instance, role: BlockRole) {
    return ["create", "replace"].includes(this.plan.changeOf(instance, role)?.action);
  }

  private inputsOf(instance: Instance) {
    const parent = this.plan.parentOf(instance);
    return { ...instance.inputs, parent: parent ? JSON.parse(this.blocks.get(parent, "record").input.outputs).id : "" };
  }

  private jobOf(instance: Instance, id: string) {
    const { key, access, secrets, importFrom } = instance;
    return { id, key, access, secrets, inputs: this.inputsOf(instance), import: importFrom, workspace: "default" };
  }

  /** Makes a block whose provisioner runs a job. */
  private async provision(
    instance: Instance,
    role: BlockRole,
    block: Partial<Block>,
    job: Promise<Record<string, string>>,
  ) {
    const { error } = await job;
    if (error) this.fail(instance);
    const tainted = this.cut ? this.cut === "tainted" : error !== undefined;
    if (this.cut !== "absent") this.blocks.set(instance, role, { ...block, tainted });
    this.save(this.blocks);
  }

  private async create(instance: Instance) {
    if (this.isMade(instance, "create")) {
      const { input } = this.plan.changeOf(instance, "create").after as Block;
      const job = { ...this.jobOf(instance, randomUUID()), isRewrite: input?.same_object_as !== undefined };
      if (this.plan.found(instance).gone) job.import = undefined;
      const block = { id: job.id, input, triggers: triggersOf(instance, job.inputs) };
      await this.provision(instance, "create", block, this.agent.ask("create", instance.id, job));
    } else if (
      !instance.entry.usesLookUp &&
      this.plan.changeOf(instance, "record") &&
      this.file(`${instance.id}.again`)
    ) {
      const { error } = await this.agent.ask(
        "create-again",
        instance.id,
        this.jobOf(instance, this.blocks.get(instance, "create").id),
      );
      if (error) this.fail(instance);
    }
  }

  private async update(instance: Instance) {
    if (!this.isMade(instance, "updateStep")) return;
    const create = this.blocks.get(instance, "create");
    const found = this.plan.found(instance);
    const job = {
      ...this.jobOf(instance, objectId(create)),
      step: randomUUID(),
      versions: instance.versions,
      created: create.triggers.values,
      found,
    };
    const block = { id: job.step, triggers: updateTriggers(instance, job.id, job.inputs, found.repair) };
    await this.provision(instance, "updateStep", block, this.agent.ask("update", instance.id, job, job.id));
  }

  private noteOutcome(instance: Instance) {
    if (!this.plan.changeOf(instance, "outcome")) return;
    const step = this.blocks.get(instance, "updateStep");
    const triggers = { create: objectId(this.blocks.get(instance, "create")), ...(step && { updateStep: step.id }) };
    if (sameJson(triggers, this.blocks.get(instance, "outcome")?.triggers)) return;
    const [input = ""] = Object.entries(triggers).find(([, id]) => this.file(`${id}.failed`)) ?? [];
    this.blocks.set(instance, "outcome", { triggers, input });
  }

  private outputsOf(instance: Instance, createId: string, step: string | undefined) {
    const { entry, importFrom } = instance;
    const found = this.plan.found(instance);
    const created = this.file(`${createId}.json`)?.outputs;
    const imported = importFrom?.id ? JSON.stringify(importFrom) : null;
    if (!entry.usesLookUp) return this.blocks.get(instance, "record")?.input.outputs ?? created ?? imported;
    if (entry.update ? found.step === step : found.recorded === createId) return found.outputs;
    return (
      this.file(`${createId}.${step}.update`)?.outputs ?? created ?? (found.unrecorded === createId ? imported : null)
    );
  }

  private record(instance: Instance) {
    if (!this.plan.changeOf(instance, "record")) return;
    const { id, key, entry, access, versions } = instance;
    if (this.blocks.get(instance, "outcome")?.input) return this.fail(instance);
    const [createId, step] = [
      objectId(this.blocks.get(instance, "create")),
      this.blocks.get(instance, "updateStep")?.id,
    ];
    const outputs = this.outputsOf(instance, createId, step);
    const lost = this.plan.found(instance).lost;
    if (!outputs)
      return this.fail(
        instance,
        `prod/${id}: ${entry.usesLookUp ? lost : `apply with -replace='terraform_data.${id}_create'. [outputs-lost]`}`,
      );
    const stored = { key, outputs, inputs: this.inputsOf(instance), secrets: versions, updated_by: step };
    const input = {
      scripted_format: FORMAT,
      ...stored,
      access: JSON.stringify(access),
      destroy: JSON.stringify(entry.destroy),
    };
    this.blocks.set(instance, "record", { triggers: createId, input });
    if (entry.read && this.plan.found(instance).recorded !== createId && outputs.includes('"neverFound"'))
      this.fail(instance, `prod/${id}: ${NOT_READ_BACK}`);
    if (this.plan.changeOf(instance, "lastOutputs")?.action === "update")
      this.blocks.set(instance, "lastOutputs", { input: outputs });
    this.save(this.blocks);
  }
}
