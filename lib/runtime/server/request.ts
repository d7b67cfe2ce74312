import { JOB_PREFIX } from "../../protocol/jobs";
import { pick } from "../../values/json";
import type { Environment } from "../processes/processes";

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
