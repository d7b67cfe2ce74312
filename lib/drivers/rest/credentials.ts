// What a planned request gets only as it is sent: its token or its signature, and the values of its secrets.
import { createHash } from "node:crypto";
import { UserError } from "../../core/diagnostics";
import { chunksOf } from "../../runtime/http/body";
import { type HttpRequest, mergeHeaders } from "../../runtime/http/send";
import type { Login } from "../../runtime/processes/host";
import { readFields } from "../../runtime/secrets/read-secret";
import type { StepRuntime } from "../../runtime/steps/driver";
import type { Endpoint } from "../../state/endpoint";
import { isSecretRef, secretsIn } from "../../state/secret-ref";
import { mapValues, pick } from "../../values/json";
import type { PlannedRequest } from "./build-request";
import { secretsInQuery, withParameters } from "./urls";

export type Unsigned = Omit<HttpRequest, "headers"> & Pick<PlannedRequest, "headers" | "query" | "isAnonymous">;

function tokenHeader({ tokenHeader: name = "Authorization", tokenPrefix }: Endpoint, { tokens }: StepRuntime): object {
  const { credential } = tokens;
  if (!credential) return {};
  const prefix = tokenPrefix ?? (name.toLowerCase() === "authorization" ? `${credential.scheme} ` : "");
  return { [name]: prefix + credential.value };
}

async function signed(
  request: HttpRequest,
  { service, region }: NonNullable<Endpoint["signing"]>,
  variables: Readonly<Record<string, string>>,
): Promise<HttpRequest> {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = variables;
  if (!accessKeyId || !secretAccessKey)
    throw new UserError(
      "broker-conflict",
      `"signing" needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY from "auth", which gives ${Object.keys(variables).join(", ")}.`,
    );
  const hash = createHash("sha256");
  for await (const chunk of chunksOf(request.body ?? "")) hash.update(chunk);
  const { origin, host, pathname, search } = new URL(request.url);
  const given = mergeHeaders({ host }, request.headers, { "x-amz-content-sha256": hash.digest("hex") });
  const { path, headers } = (await import("aws4")).default.sign(
    {
      service,
      region,
      method: request.method,
      path: pathname + search,
      headers: Object.fromEntries(Object.entries(given).map(([name, value]) => [name.toLowerCase(), value])),
    },
    { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN },
  );
  return { ...request, url: origin + path, headers: headers as HttpRequest["headers"] };
}

/** Gives the requests of one step their credentials. */
export class Credentials {
  /** Those of the last request. */
  private logins: Login[] = [];
  /** A secret from anywhere but a broker is read once, since that may take a command. */
  private readonly fixed = new Map<unknown, Promise<string>>();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly runtime: StepRuntime,
  ) {}

  async on(request: Unsigned): Promise<HttpRequest> {
    const { endpoint, runtime } = this;
    const query = request.query ?? secretsInQuery(endpoint);
    if (request.isAnonymous) {
      const headers = pick(request.headers, (name) => !isSecretRef(request.headers[name])) as HttpRequest["headers"];
      this.logins = [];
      const none = mapValues(query, () => undefined);
      return { ...request, headers, url: withParameters(request.url, none) };
    }
    await runtime.tokens.refresh();
    const { logins, variables } = runtime.tokens;
    const token = endpoint.signing ? {} : tokenHeader(endpoint, runtime);
    const read = async (fields: Unsigned["headers"]): Promise<Record<string, string>> => {
      const values: Record<string, string> = {};
      for (const [name, value] of Object.entries(fields)) {
        const anew = async (): Promise<string> => (await readFields({ value }, runtime.agent.host, logins)).value ?? "";
        const changes = secretsIn(value).some(({ $secret }) => $secret === "broker");
        if (!changes && !this.fixed.has(value)) this.fixed.set(value, anew());
        values[name] = await (this.fixed.get(value) ?? anew());
      }
      return values;
    };
    const headers = mergeHeaders(await read(request.headers), token as HttpRequest["headers"]);
    const whole = { ...request, headers, url: withParameters(request.url, await read(query)) };
    this.logins = [...logins.values()];
    return endpoint.signing ? signed(whole, endpoint.signing, variables) : whole;
  }

  /** Whether a status may say that a login of the last request has ended. */
  mayHaveEnded(status: number): boolean {
    return this.logins.some(({ endsWith403 }) => status === 401 || (status === 403 && endsWith403));
  }

  /** In order, since a later login may be made with an earlier one. */
  async renew(): Promise<void> {
    for (const login of this.logins) await login.replace();
  }
}
