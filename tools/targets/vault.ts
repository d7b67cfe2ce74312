import { RestApi, Secret, TokenBroker, TokenSource } from "cdktf-scripted";
import { startVault } from "../../test/support/vault";
import type { Kind, Server } from "./kinds";

export type Vault = Awaited<ReturnType<typeof startVault>> & Server;

/** Its document has the paths of what is mounted: AppRole, userpass, PKI and transit besides the defaults. */
export async function vault(): Promise<Vault> {
  const server = await startVault(60);
  for (const type of ["pki", "transit"]) await server.call("POST", `sys/mounts/${type}`, { type });
  return {
    ...server,
    document: JSON.stringify((await server.call("GET", "sys/internal/specs/openapi")).body),
    env: { ...server.env, ROOT_TOKEN: "root", VALUE: "a-long-enough-value" },

    api: (stack) =>
      new RestApi({
        auth: new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("ROOT_TOKEN") }),
        baseUrl: `${server.address}/v1`,
      }),
  };
}

export function vaultKinds({ call }: Vault): Record<string, Kind> {
  const at = (path: string, field: string) => async () => {
    const { status, body } = await call("GET", path);
    return status === 200 ? body.data[field] : undefined;
  };
  /** A kind that is named "thing", and whose update changes one field. */
  const named = (path: string, body: object, field: string, holds: [unknown, unknown]): Kind => ({
    create: `POST /${path}`,
    params: { [/\{(\w+)\}/.exec(path)[1]]: "thing" },
    first: { body: { ...body, [field]: holds[0] } },
    then: { body: { [field]: holds[1] } },
    look: at(path.replace(/\{\w+\}/, "thing"), field),
    holds,
  });
  const policy = (capability: string) => `path "secret/*" { capabilities = ["${capability}"] }`;
  const user = named("auth/userpass/users/{username}", {}, "token_policies", [["one"], ["two"]]);

  return {
    "ACL policy": named("sys/policies/acl/{name}", {}, "policy", [policy("read"), policy("list")]),
    "AppRole role": named("auth/approle/role/{role_name}", { token_policies: ["b", "a"] }, "token_num_uses", [1, 2]),
    "userpass user": {
      ...user,
      first: { ...user.first, secrets: { password: { value: Secret.fromEnv("VALUE"), version: "1" } } },
    },
    "identity group": {
      ...named("identity/group/name/{name}", { name: "thing" }, "policies", [["one"], ["two"]]),
      create: "POST /identity/group",
      params: {},
      clear: () => call("DELETE", "identity/group/name/thing"),
    },
    "PKI role": named("pki/roles/{name}", { allowed_domains: ["example.org"] }, "allow_subdomains", [true, false]),
    mount: named("sys/mounts/{path}", { type: "kv" }, "description", ["one", "two"]),
    "token role": named("auth/token/roles/{role_name}", { orphan: true }, "allowed_policies", [["one"], ["two"]]),
    "OIDC scope": named("identity/oidc/scope/{name}", {}, "description", ["one", "two"]),
    "rate-limit quota": named("sys/quotas/rate-limit/{name}", { path: "secret/" }, "rate", [500, 600]),
    "transit key": {
      ...named("transit/keys/{name}", { type: "aes256-gcm96" }, "exportable", [false, true]),

      clear: async () => {
        await call("POST", "transit/keys/thing/config", { deletion_allowed: true });
        await call("DELETE", "transit/keys/thing");
      },
    },
  };
}
