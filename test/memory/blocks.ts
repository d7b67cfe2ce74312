// Our blocks in a state, and the JSON in which an engine gives a state and a plan.
import { afterMoves } from "../../lib/core/ownership/moves";
import type { Move } from "../../lib/protocol/manifest";
import { type Address, type BlockRole, blockName, instanceAddress, LOOK_UP } from "../../lib/state/addresses";
import { StoredState } from "../../lib/state/state";

export interface Block {
  name: string;
  key?: string;
  id: string;
  tainted: boolean;
  // Whatever was stored.
  input;
  triggers;
}

export interface Change extends Address {
  role: BlockRole;
  action: "create" | "replace" | "delete" | "update" | "no-op";
  after?: object;
  unknown?: object;
  isAsked?: boolean;
}

const addressOf = ({ name, key }: Block) => instanceAddress(name, "record", key);

export class Blocks {
  private all = new Map<string, Block>();
  lookUpResult?: object;

  copy() {
    return Object.assign(new Blocks(), { all: new Map(this.all), lookUpResult: this.lookUpResult });
  }

  get list() {
    return [...this.all.values()];
  }

  get({ id, key }: Address, role: BlockRole) {
    return this.all.get(instanceAddress(id, role, key));
  }

  set({ id, key }: Address, role: BlockRole, block: Partial<Block>) {
    const whole = { id: "-", tainted: false, input: null, triggers: null, ...block, name: blockName(id, role), key };
    this.all.set(addressOf(whole), JSON.parse(JSON.stringify(whole)));
  }

  delete({ id, key }: Address, role: BlockRole) {
    this.all.delete(instanceAddress(id, role, key));
  }

  /** Follows the `moved` blocks. Each block stands in with its address for its id, and so is found again as it was. */
  move(moves: readonly Move[]) {
    const standIns = this.list.map((block) => ({
      ...block,
      id: addressOf(block),
      input: block.input?.scripted_format ? block.input : null,
    }));
    const moved = afterMoves(new StoredState(standIns), moves).blocks.map(({ id, name, key }) => ({
      ...this.all.get(id),
      name,
      key,
    }));
    this.all = new Map(moved.map((block) => [addressOf(block), block]));
  }

  asState() {
    const resources = this.list.map(({ name, key, id, tainted, input, triggers }) => ({
      type: "terraform_data",
      name,
      instances: [
        {
          index_key: key,
          status: tainted ? "tainted" : undefined,
          attributes: { id, input: { value: input }, triggers_replace: { value: triggers } },
        },
      ],
    }));
    const lookUp = {
      type: "external",
      name: LOOK_UP,
      instances: [{ attributes: { id: "-", result: this.lookUpResult } }],
    };
    return JSON.stringify({ resources: [...resources, lookUp] });
  }

  /** `queries` are the results of data sources. */
  asPlan(changes: Change[], queries: { name: string; index?: string; result: object }[]) {
    const valuesOf = (block?: Block) => block && { id: block.id, input: block.input, triggers_replace: block.triggers };
    const managed = { mode: "managed", type: "terraform_data" };
    const resources = [
      ...this.list.map((block) => ({
        ...managed,
        name: block.name,
        index: block.key,
        tainted: block.tainted,
        values: valuesOf(block),
      })),
      ...queries.map(({ result, ...query }) => ({ mode: "data", type: "external", ...query, values: { result } })),
    ];
    const resource_changes = changes.map(({ id, key, role, action, after, unknown, isAsked }) => ({
      ...managed,
      name: blockName(id, role),
      index: key,
      address: instanceAddress(id, role, key),
      action_reason: isAsked ? "replace_by_request" : undefined,
      change: {
        actions: action === "replace" ? ["delete", "create"] : [action],
        before: valuesOf(this.get({ id, key }, role)),
        after: action === "delete" ? null : (after ?? {}),
        after_unknown: unknown,
      },
    }));
    return JSON.stringify({
      format_version: "1.2",
      resource_changes,
      prior_state: { values: { root_module: { resources } } },
    });
  }
}
