import * as v from "valibot";
import { TransientError, UserError } from "../../core/diagnostics";
import type { SourceOf } from "../../state/broker";
import { valueAt } from "../../values/field-path";
import { type Json, parseJson, toJson } from "../../values/json";
import { fieldNames } from "../../values/names";
import type { Reply } from "../http/reply";
import { succeeded } from "../http/retries";
import type { HttpRequest } from "../http/send";
import type { Host } from "../processes/host";
import { readFields } from "../secrets/read-secret";
import { CANNOT_REVOKE, JSON_BODY, LoginRequests } from "./login-request";
import { type LoginResult, notJson } from "./replies";

type Source = SourceOf<"vault">;

const AuthSchema = v.object({
  client_token: v.pipe(v.string(), v.nonEmpty()),
  /** 0 for a token that does not expire. */
  lease_duration: v.fallback(v.number(), 0),
  renewable: v.fallback(v.boolean(), false),
  token_type: v.fallback(v.string(), "service"),
  policies: v.fallback(v.array(v.string()), ["default"]),
  /** 0 for no limit. */
  num_uses: v.fallback(v.number(), 0),
});
type Auth = v.InferOutput<typeof AuthSchema>;

const REVOKE_SELF = "auth/token/revoke-self";
const POLICY_ADVICE = `Give the role the default policy, or "update" on ${REVOKE_SELF} and sys/capabilities-self`;
const LOGIN_ADVICE = "Check the credentials and the URL. A secret ID may have expired, or be used up.";

function post({ address, namespace }: Source, path: string, body: object, token?: string): HttpRequest {
  return {
    url: `${address.replace(/\/+$/, "")}/v1/${path}`,
    method: "POST",
    headers: {
      ...JSON_BODY,
      ...(namespace && { "x-vault-namespace": namespace }),
      ...(token && { "x-vault-token": token }),
    },
    body: toJson(body),
  };
}

function authIn({ text }: Reply): Auth {
  const body = parseJson(text);
  if (body === undefined) throw notJson(text, "Vault's reply");
  const auth = v.safeParse(AuthSchema, valueAt(body, ["auth"]));
  if (auth.success) return auth.output;
  throw new UserError(
    "login-reply",
    `Vault's reply has no token (its fields: ${fieldNames(body)}). Check "address", and that the login needs no second factor.`,
  );
}

async function extend(source: Source, token: string, host: Host): Promise<number | undefined> {
  const requests = new LoginRequests(source, host);
  // Not repeated after a 500, which is how Vault says that a token is past its maximum life.
  const reply = await requests.send(() => post(source, "auth/token/renew-self", {}, token), false);
  if (succeeded(reply)) return authIn(reply).lease_duration || undefined;
  const error = requests.refusal(reply);
  if (error instanceof TransientError) throw error;
  return undefined;
}

async function revoke(source: Source, token: string, host: Host): Promise<void> {
  const requests = LoginRequests.forRevocation(source, host);
  const reply = await requests.send(() => post(source, REVOKE_SELF, {}, token));
  const isDead = succeeded(reply) || (reply.status === 403 && reply.text.includes("invalid token"));
  if (!isDead) throw requests.refusal(reply, "the revocation", `${POLICY_ADVICE}.`);
}

/** Without the default policy, a token usually may not even ask what it may do. Then there is no answer. */
async function mayRevokeItself(auth: Auth, source: Source, requests: LoginRequests): Promise<boolean | undefined> {
  if (auth.policies.includes("default")) return true;
  // The question would cost a use.
  if (auth.num_uses > 0) return undefined;
  const question = post(source, "sys/capabilities-self", { paths: [REVOKE_SELF] }, auth.client_token);
  const reply = await requests.send(() => question).catch(() => undefined);
  const allowed = valueAt(parseJson(reply?.text ?? ""), ["data", REVOKE_SELF]);
  return Array.isArray(allowed) ? allowed.includes("update") || allowed.includes("root") : undefined;
}

async function revocationOf(
  auth: Auth,
  source: Source,
  requests: LoginRequests,
  host: Host,
): Promise<Pick<LoginResult, "revoke" | "warning">> {
  if (auth.token_type === "batch")
    return { warning: `${CANNOT_REVOKE} it is a batch token. Set the role's token_type to service, or drop "revoke".` };
  const mayRevoke = await mayRevokeItself(auth, source, requests);
  if (mayRevoke === false) return { warning: `${CANNOT_REVOKE} its policies do not allow it. ${POLICY_ADVICE}.` };
  const doubt =
    "The token lacks the default policy, so it may not be allowed to revoke itself, and would then last until it " +
    `expires. ${POLICY_ADVICE}.`;
  return {
    revoke: (): Promise<void> => revoke(source, auth.client_token, host),
    warning: mayRevoke ? undefined : doubt,
  };
}

export async function vaultLogin(source: Source, revokes: boolean, host: Host): Promise<LoginResult> {
  const mount = source.mount.split("/").filter(Boolean).map(encodeURIComponent).join("/");
  const login = post(source, `auth/${mount}/login`, await readFields(source.login, host));
  const requests = new LoginRequests(source, host);
  const reply = await requests.send(() => login);
  if (!succeeded(reply))
    throw requests.refusal(reply, "the login", "secret_id" in source.login ? LOGIN_ADVICE : undefined);
  const auth = authIn(reply);
  const token = host.redactor.add(auth.client_token);
  const expiresIn = auth.lease_duration > 0 ? auth.lease_duration : undefined;
  const { revoke, warning } = revokes ? await revocationOf(auth, source, requests, host) : {};
  const fewUses =
    auth.num_uses > 0 &&
    `Vault allows this token only ${auth.num_uses} ${auth.num_uses === 1 ? "use" : "uses"}, which parallel steps, reads and renewals share. If a step gets ` +
      "a 403, raise the role's token_num_uses, or run with -parallelism=1.";
  return {
    token,
    expiresIn,
    isVault: true,
    extend: auth.renewable && expiresIn ? (): Promise<number | undefined> => extend(source, token, host) : undefined,
    revoke,
    warning: [warning, fewUses].filter(Boolean).join(" "),
  };
}

/** For the reply to a write. Vault revokes a token's children and its leases along with it. */
export function treeWarning(reply: Json | undefined): string | undefined {
  const ends = "so Vault revokes it as soon as that expires or is revoked.";
  if (valueAt(reply, ["auth", "orphan"]) === false)
    return `this token is a child of the broker's, ${ends} Create it at auth/token/create-orphan, or by a token role with orphan = true.`;
  return valueAt(reply, ["lease_id"])
    ? `this secret is leased to the broker's token, ${ends} Use a static role, or let what needs the secret ask Vault itself.`
    : undefined;
}
