import { gunzipSync } from "node:zlib";
import * as v from "valibot";
import { UserError } from "../../core/errors";
import { type Job, JOB_LIMIT, jobSchemas, type JobVerb, QUERY_VERBS, type QueryResult } from "../../protocol/jobs";
import { SIZE_ADVICE } from "../../state/record";
import { valueAt } from "../../values/field-path";
import { encoded, parseJson, toText } from "../../values/json";
import { create } from "../lifecycle/create";
import { destroy, destroyUnrecorded } from "../lifecycle/destroy";
import { review } from "../lifecycle/review";
import { type Caller, nameOf } from "../lifecycle/run";
import { sparingSiblings } from "../lifecycle/sibling-keys";
import { update } from "../lifecycle/update";
import { readData } from "../plan/data";
import { fingerprint } from "../plan/fingerprint";
import { lookUp } from "../plan/look-up";
import { checkNewObject } from "../plan/new-object";
import { cleanSecret } from "../secrets/read-secret";
import { stepError } from "../steps/failure";
import { perform } from "../steps/perform";
import type { ClientRequest } from "./request";

type Handler<Verb extends JobVerb> = (caller: Caller, job: Job<Verb>) => Promise<QueryResult | void> | void;

const HANDLERS: { readonly [Verb in JobVerb]: Handler<Verb> } = {
  create: (caller, job) => (job.isRewrite ? undefined : sparingSiblings(caller, job, () => create(caller, job))),
  "create-again": (caller, job) => (caller.run.journal.files.isVoid(job.id) ? create(caller, job) : undefined),
  update: (caller, job) => sparingSiblings(caller, job, () => update(caller, job)),
  destroy,
  review,
  provision: async (caller, { when, step: action, access: connection, ...request }) => {
    const step =
      when === "create"
        ? ({ step: "create", secrets: {} } as const)
        : ({ step: "destroy", outputs: { values: {}, notes: {} } } as const);
    const { failure } = await perform(caller, { ...request, ...step, action, connection });
    // Its object, if it has one, is not ours to import.
    if (failure) throw stepError(request.name, when, { ...failure, mayExist: false });
  },
  "look-up": lookUp,
  "import-check": checkNewObject,
  data: readData,
  fingerprint,
};

export function isQuery(verb: string): boolean {
  return QUERY_VERBS.some((query) => query === verb);
}

function parseJob<Verb extends JobVerb>(caller: Caller, verb: Verb, payload: string): Job<Verb> {
  if (!isQuery(verb) && payload.length >= JOB_LIMIT) {
    throw new UserError(
      "too-large",
      `${nameOf(caller)}: ${verb} could not start. Its record (inputs, outputs and destroy step) is too large: ${SIZE_ADVICE}`,
    );
  }
  const text = isQuery(verb)
    ? valueAt(parseJson(payload), ["job"])
    : gunzipSync(Buffer.from(payload, "base64")).toString();
  const parsed = v.safeParse(jobSchemas[verb], parseJson(toText(text ?? null)));
  if (parsed.success) return parsed.output;
  const path = v.getDotPath(parsed.issues[0]) ?? "its job";
  throw new UserError(
    "request-invalid",
    `${nameOf(caller)}: ${verb} got a value of the wrong type, or null, for ${path}. Check what it refers to.`,
  );
}

function handle<Verb extends JobVerb>(caller: Caller, verb: Verb, payload: string): ReturnType<Handler<Verb>> {
  const job = parseJob(caller, verb, payload);
  if ("workspace" in job) caller.run.facts.workspace = job.workspace;
  return HANDLERS[verb](caller, job);
}

/** Does what a client asks. Its payload is a job, a value that Terraform transfers, or a script's environment. */
export async function dispatch(
  verb: string,
  caller: Caller,
  { object, payload }: ClientRequest,
): Promise<QueryResult | void> {
  const { host } = caller.agent;
  const outdated = ["create", "create-again", "update", "destroy", "unrecorded"].includes(verb)
    ? await caller.run.facts.outdated()
    : undefined;
  if (outdated !== undefined) {
    throw new UserError(
      "plan-outdated",
      `${outdated}: the last synth has other steps for it than the plan was made with, so nothing was sent. Make a new plan.`,
    );
  }
  if (Object.hasOwn(HANDLERS, verb)) return handle(caller, verb as JobVerb, payload);
  if (verb === "unrecorded") return destroyUnrecorded(caller, object);
  if (verb === "value") return void host.transferred.set(caller.resource, host.redactor.add(cleanSecret(payload)));
  if (verb !== "renew") throw new UserError("plan-outdated", `The agent does not know "${verb}". Make a new plan.`);
  const held = v.parse(encoded(v.record(v.string(), v.string())), payload);
  const tokens = host.stepTokens.get(held.TOKEN_ENV_FILE ?? "");
  if (!tokens)
    throw new UserError(
      "set-up",
      "The token cannot be renewed, because TOKEN_ENV_FILE is not that of a running script.",
    );
  return tokens.replace(held);
}
