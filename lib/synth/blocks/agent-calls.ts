import { JOB_LIMIT, JOB_PART, JOB_PREFIX, type ProvisionerVerb, type QueryVerb } from "../../protocol/jobs";
import { SHIPPED_FOLDER } from "../../protocol/surroundings";
import { QUERY_TYPE, REWRITTEN_FROM } from "../../state/addresses";
import type { BrokerBlock } from "../resources/resource-spec";
import { Bare, type Block, condition } from "../terraform/block";
import { expr, type Expression, type Fields, raw, template, type Value } from "../terraform/expression";

const CLIENT = `${SHIPPED_FOLDER}/hook.sh`;
const MISSING = "scripted/ is missing. Run cdktf synth. [set-up]";

/** The program that reaches the agent. Its arguments are the logical id, the create block's id or "-", and the verb. */
export const CLIENT_COMMAND = ["sh", CLIENT];

/** A saved plan may be applied where there was no synth, and there the shell's own message would not say what to do. */
export const PROVISIONER_COMMAND = ["sh", "-c", `[ -e ${CLIENT} ] || echo '${MISSING}'; . ./${CLIENT}`, "hook.sh"];

/**
 * The job as environment variables, each named by its offset. It is compressed to leave room for an update, which carries
 * the inputs twice, and in base64 because Terraform counts a string in graphemes, which have no bound in bytes.
 */
export function jobEnvironment(job: Value): Expression {
  const text = expr`substr(base64gzip(jsonencode(${job})), 0, ${JOB_LIMIT})`;
  const parts = expr`{for i in range(0, length(s), ${JOB_PART}): ${template(JOB_PREFIX, raw("i"))} => substr(s, i, ${JOB_PART})}`;
  return expr`[for s in [${text}]: ${parts}][0]`;
}

interface AgentCall {
  /** The logical id that it is for. */
  readonly id: string;
  readonly verb: ProvisionerVerb;
  readonly when?: "destroy";
  /** The create block's id, if the agent may have said that it has nothing left to do for that object. */
  readonly object?: Expression;
  readonly job?: Fields | Expression;
}

export function provisioner({ id, verb, when, object, job }: AgentCall): Block {
  return {
    type: "provisioner",
    labels: ["local-exec"],
    attributes: {
      when: when && new Bare(when),
      interpreter: [...PROVISIONER_COMMAND, id, object ?? "-"],
      command: verb,
      quiet: true,
      environment: job && jobEnvironment(job),
    },
  };
}

/** A value in which `b` is the block itself. For each mention of `self`, Terraform decodes all instances of the block. */
function ofSelf(value: Value): Expression {
  return expr`[for b in [self]: ${value}][0]`;
}

export function destroyProvisioner(id: string, declared?: Fields): Block {
  // The input goes whole: a key that old state lacks would pass plan and fail only at destroy.
  const job = {
    id: raw("b.triggers_replace"),
    record: raw("b.input"),
    workspace: raw("terraform.workspace"),
    declared,
  };
  return provisioner({ id, verb: "destroy", when: "destroy", job: ofSelf(job) });
}

/** The id that stands for a create block's object. */
export function objectIdOf(block: Expression): Expression {
  return expr`try(${block}.input.${raw(REWRITTEN_FROM)}, ${block}.id)`;
}

export function unrecordedProvisioner(id: string): Block {
  return provisioner({ id, verb: "unrecorded", when: "destroy", object: ofSelf(objectIdOf(raw("b"))) });
}

/** A data source that asks the agent at plan time. */
export function queryBlock(
  name: string,
  id: string,
  verb: QueryVerb,
  job: Value,
  meta?: Block["attributes"],
  more?: Fields,
): Block {
  const attributes = {
    ...meta,
    program: [...CLIENT_COMMAND, id, "-", verb],
    query: { ...more, job: expr`jsonencode(${job})` },
  };
  return { type: "data", labels: [QUERY_TYPE, name], attributes };
}

/** One JSON-encoded field of a query's result. A failed query has none of them. */
export function resultField(result: Expression, field: string): Expression {
  return expr`jsondecode(lookup(${result}, ${field}, "{}"))`;
}

/**
 * Raises a query's error. Queries never fail themselves, since that would block destroy, where a failed condition is
 * only a warning.
 */
export function querySucceeded(result: Expression, type: "precondition" | "postcondition" = "precondition"): Block {
  return condition(type, expr`lookup(${result}, "error", "") == ""`, expr`lookup(${result}, "error", "")`);
}

export function brokerConfigIn({ address }: BrokerBlock): Expression {
  return expr`jsondecode(${raw(address)}.input)`;
}
