import { gunzipSync } from "node:zlib";
import * as v from "valibot";
import { stepError, stop, UserError } from "../../core/diagnostics";
import { STATE } from "../../core/messages";
import { folderSays } from "../../core/status";
import {
  type Job,
  JOB_LIMIT,
  JOB_PREFIX,
  jobSchemas,
  type JobVerb,
  QUERY_VERBS,
  type QueryResult,
} from "../../protocol/jobs";
import { SIZE_ADVICE } from "../../state/record";
import { valueAt } from "../../values/field-path";
import { encoded, parseJson, pick, toText } from "../../values/json";
import { create } from "../lifecycle/create";
import { destroy, destroyUnrecorded } from "../lifecycle/destroy";
import { review } from "../lifecycle/review";
import { type Caller, nameOf } from "../lifecycle/run";
import { sparingSiblings } from "../lifecycle/sibling-keys";
import { update } from "../lifecycle/update";
import { checkLogin, lookUp } from "../plan/look-up";
import { checkNewObject, fingerprint, readData } from "../plan/queries";
import type { Environment } from "../processes/processes";
import { cleanSecret } from "../secrets/read-secret";
import { performWrite } from "../steps/perform";

type Handler<Verb extends JobVerb> = (caller: Caller, job: Job<Verb>) => Promise<QueryResult | void> | void;

const HANDLERS: { readonly [Verb in JobVerb]: Handler<Verb> } = {
  create: (caller, job) => (job.isRewrite ? undefined : sparingSiblings(caller, job, () => create(caller, job))),
  "create-again": (caller, job) =>
    folderSays(job.id, caller.run.journal.files).isVoid ? create(caller, job) : undefined,
  update: (caller, job) => sparingSiblings(caller, job, () => update(caller, job)),
  destroy,
  review,
  provision: async (caller, { when, step: action, access: connection, ...request }) => {
    const step =
      when === "create"
        ? ({ step: "create", secrets: {} } as const)
        : ({ step: "destroy", outputs: { values: {}, notes: {} } } as const);
    const { failure } = await performWrite(caller, { ...request, ...step, action, connection });
    // Its object, if it has one, is not ours to import.
    if (failure) throw stepError(request.name, when, { ...failure, mayExist: false });
  },
  "look-up": lookUp,
  "login-check": checkLogin,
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
  if (outdated !== undefined) throw stop(outdated, STATE.otherSteps);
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

/** What a client sends: a line with the resource, the object and its own pid, and then its job. */
export interface ClientRequest {
  readonly resource: string;
  /** The id of the create block, or "-". */
  readonly object: string;
  /** A script that asks for a renewal has none. */
  readonly client?: number;
  readonly payload: string;
}

export function parseRequest(body: string): ClientRequest {
  const end = body.indexOf("\n");
  const [resource = "", object = "", client] = body.slice(0, end).split(" ");
  return { resource, object, client: client ? Number(client) : undefined, payload: body.slice(end + 1) };
}

/** What the engine gives a provider, should a data source have started the agent. */
const PLUGIN_VARIABLE =
  /^(TF_PLUGIN_MAGIC_COOKIE|PLUGIN_(PROTOCOL_VERSIONS|MIN_PORT|MAX_PORT|CLIENT_CERT|MULTIPLEX_GRPC))$/;

/** The engine's environment, from that of the client that started the agent. */
export function engineEnvironment(env: Environment): Environment {
  const own = pick(
    env,
    (name) => !name.startsWith(JOB_PREFIX) && name !== "SCRIPTED_EXTRA_CA" && !PLUGIN_VARIABLE.test(name),
  );
  return { ...own, NODE_EXTRA_CA_CERTS: env.SCRIPTED_EXTRA_CA || undefined };
}
