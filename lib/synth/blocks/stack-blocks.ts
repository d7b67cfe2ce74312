import { foundKey, NOT_FOUND, NOT_READ_BACK } from "../../protocol/look-up";
import {
  aliasOf,
  blockAddress,
  blockName,
  CHECK,
  COMMIT,
  GATE,
  LOOK_UP,
  PENDING_FOLDER,
  queryAddress,
} from "../../state/addresses";
import { PENDING_EXTENSION } from "../../state/pending";
import { localAddress, type RegisteredResource, type Transfer } from "../resources/resource-spec";
import {
  addresses,
  after,
  Bare,
  type Block,
  condition,
  dataBlock,
  lifecycle,
  locals,
  shortDigest,
} from "../terraform/block";
import { forEachExpression } from "../terraform/cdktf-internals";
import { refersOnlyToVariables } from "../terraform/elements";
import { expr, type Expression, fieldOf, raw, template, type Value } from "../terraform/expression";
import {
  destroyProvisioner,
  provisioner,
  queryBlock,
  querySucceeded,
  resultField,
  unrecordedProvisioner,
} from "./agent-calls";
import { afterTransfers } from "./transfers";

const FOUND = "scripted_found";
const NONE = "scripted_not_found";
const UNREAD = "scripted_unread";

/** It stands once, since Terraform parses each text of a block some twenty times. */
export const NOT_READ_BACK_TEXT = raw(`local.${UNREAD}`);

interface LookUpNeeds {
  /** The ephemeral blocks that give it credentials. */
  readonly transfers: readonly Transfer[];
  readonly relocations?: Value;
  /** The parts of connections that variables alone decide. */
  readonly variables: readonly Value[];
}

/** Whether its `forEach` refers to nothing but variables, so that the gate can wait for it with no cycle. */
function hasFixedKeys({ stack, spec: { forEach } }: RegisteredResource): boolean {
  return forEach !== undefined && refersOnlyToVariables(stack, forEachExpression(forEach));
}

function keysOf(id: string): Expression {
  return expr`[for key, value in ${raw(localAddress(id, "instances"))}: key]`;
}

function warningCheck(warnings: Expression): Block {
  return { type: "check", labels: [CHECK], blocks: [condition("assert", expr`${warnings} == ""`, warnings)] };
}

/** What the look-up says of an object. */
export function foundFor(id: string, key: Expression | undefined): Expression {
  const all = raw(`local.${FOUND}`);
  return key ? expr`try(${all}[${template(foundKey(id, ""), key)}], ${raw(`local.${NONE}`)})` : fieldOf(all, id);
}

/**
 * The one data source that reads the stack's state and then its objects. It refers to no managed resource, so it is read
 * at plan and may feed any block.
 */
function lookUpBlocks(
  resources: readonly RegisteredResource[],
  { transfers, relocations, variables }: LookUpNeeds,
): Block[] {
  const result = raw(`${queryAddress(LOOK_UP)}.result`);
  const none = raw(`local.${NONE}`);
  const single = resources.filter(({ repeated }) => !repeated).map(({ id }) => id);
  // The ids pass through the query, because a plan parses this local again for every block that refers to it.
  const query = queryBlock(LOOK_UP, LOOK_UP, "look-up", raw(`local.${LOOK_UP}`), {}, { ids: single.join(" ") });
  const ids = raw(`split(" ", ${queryAddress(LOOK_UP)}.query.ids)`);
  const found = expr`merge({for id in ${ids}: id => ${none}}, {for id, one in ${resultField(result, "objects")}: id => merge(${none}, one)})`;
  const keys = resources
    .filter((resource) => hasFixedKeys(resource) && !resource.keys)
    .map(({ id }) => [id, keysOf(id)] as const);
  const job = {
    workspace: raw("terraform.workspace"),
    relocations,
    variables: variables.length > 0 ? variables : undefined,
    keys: keys.length > 0 ? Object.fromEntries(keys) : undefined,
  };
  return [
    // A condition of its own gives one error for the stack. But then it would wait for all that its transfers depend on,
    // so with those the error is raised by each resource.
    {
      ...query,
      blocks: lifecycle([], transfers.length > 0 ? [] : [querySucceeded(raw("self.result"), "postcondition")]),
    },
    // If the look-up were ever put off until apply, every trigger would be unknown. An unknown count stops the plan.
    dataBlock(LOOK_UP, { count: expr`length(${result}) < 0 ? 1 : 0` }),
    locals({
      [LOOK_UP]: afterTransfers(transfers, job),
      [NONE]: { ...NOT_FOUND, error: expr`lookup(${result}, "error", "")` },
      [UNREAD]: NOT_READ_BACK,
      [FOUND]: after(blockAddress(LOOK_UP), found),
    }),
    warningCheck(expr`lookup(${result}, "warnings", "")`),
  ];
}

/**
 * Without the look-up, this tells the agent which objects are recorded, so that it can warn of any other that a run made.
 * A failed or interrupted create leaves it out of state, so it runs in the next apply.
 */
function commitBlocks(live: readonly RegisteredResource[]): Block[] {
  const recorded = live.map(({ id }) => raw(`${blockAddress(id)}.triggers_replace`));
  const ids = raw(`local.${COMMIT}`);
  return [
    dataBlock(
      COMMIT,
      {
        // Digested, so that a plan that adds one resource does not list them all.
        triggers_replace: expr`sha256(${template(raw(`${blockAddress(GATE)}.input`), " ", ids)})`,
      },
      [
        provisioner({ id: COMMIT, verb: "review", job: { recorded: ids } }),
        // After a failed apply and a revert, the digest is the old one again.
        { type: "lifecycle", attributes: { replace_triggered_by: addresses([blockAddress(GATE)]) } },
      ],
    ),
    locals({ [COMMIT]: expr`join(" ", sort(${recorded}))` }),
  ];
}

/** Without the look-up, a run that changes nothing starts no agent. This shows the warnings that an earlier one left. */
function pendingCheck(): Block {
  const folder = template(raw("path.root"), `/${PENDING_FOLDER}`);
  // Not the record's spelling of the path: Terraform fails a call of file() that gave something else at plan.
  const warningIn = expr`try(jsondecode(file(${template(raw("path.root"), `/${PENDING_FOLDER}/`, raw("name"))})).warning, "")`;
  const warnings = expr`try(join("\\n", compact([for name in fileset(${folder}, ${`*${PENDING_EXTENSION}`}): ${warningIn}])), "")`;
  return warningCheck(warnings);
}

/**
 * What stands in for a resource that has left the code: Terraform runs a destroy provisioner only while its block is there.
 * `count = 0` would block -target.
 */
function tombstones(id: string): Block[] {
  const none = { for_each: raw("{}") };
  return [
    dataBlock(id, { ...none, provider: new Bare(`terraform.${aliasOf(id)}`) }, [destroyProvisioner(id)]),
    dataBlock(blockName(id, "create"), none, [unrecordedProvisioner(id)]),
  ];
}

/** The live ids, each with a digest of its keys where it can have one. So a key that moves to another resource goes first. */
function gateInput(live: readonly RegisteredResource[]): Value {
  const parts = [...live]
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .flatMap((resource, at) => [
      at === 0 ? resource.id : ` ${resource.id}`,
      ...(hasFixedKeys(resource) ? ["[", shortDigest(keysOf(resource.id)), "]"] : []),
    ]);
  return parts.every((part) => typeof part === "string") ? parts.join("") : template(...parts);
}

/** The blocks that a stack has once, whatever the number of its resources. */
export function stackBlocks(
  live: readonly RegisteredResource[],
  removed: readonly string[],
  needs: LookUpNeeds,
): Block[] {
  if (live.length + removed.length === 0) return [];
  const ids = live.map(({ id }) => id).sort();
  const lookedUp = live.filter(({ usesLookUp }) => usesLookUp);

  return [
    // Every create waits for the gate, and Terraform changes it only after removed resources are destroyed.
    // It is also the last block to be destroyed, when any pending object is one that state never knew.
    dataBlock(GATE, { input: gateInput(live) }, [
      provisioner({ id: GATE, verb: "review", when: "destroy", job: { recorded: "" } }),
    ]),
    ...(lookedUp.length > 0 ? lookUpBlocks(lookedUp, needs) : [...commitBlocks(live), pendingCheck()]),
    ...removed.flatMap(tombstones),
    ...[...ids, ...removed].map((id) => ({
      type: "provider",
      labels: ["terraform"],
      attributes: { alias: aliasOf(id) },
    })),
  ];
}
