import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { RestApi, Secret, TokenBroker, TokenSource } from "cdktf-scripted";
import { scratchFolder } from "../../test/support/clean-up";
import type { Fields, Kind, Server } from "./kind";
import { type Call, caller, freePort, start } from "./running";

const TOKEN = "planted-consul-master-token";
/** Consul wants the form of a JWT, and uses it only at a login. */
const JWT = ['{"alg":"RS256"}', '{"sub":"planted"}', "unsigned"]
  .map((part) => Buffer.from(part).toString("base64url"))
  .join(".");

export async function consul(): Promise<Server> {
  const [http, server, serf_lan] = await Promise.all([freePort(), freePort(), freePort()]);
  const config = {
    ports: { http, server, serf_lan, serf_wan: -1, dns: -1, grpc: -1 },
    bind_addr: "127.0.0.1",
    client_addr: "127.0.0.1",
    disable_update_check: true,
    primary_datacenter: "dc1",
    acl: { enabled: true, default_policy: "deny", tokens: { master: TOKEN, agent: TOKEN } },
  };
  const file = join(scratchFolder({ "consul.json": JSON.stringify(config) }), "consul.json");
  const url = `http://127.0.0.1:${http}`;
  const call = caller(`${url}/v1`, { "x-consul-token": TOKEN });
  await start(
    ["consul", "agent", "-dev", `-config-file=${file}`],
    { CHECKPOINT_DISABLE: "1" },
    async () => (await call("GET", "/acl/policies")) && (await call<Fields[]>("GET", "/health/state/passing"))?.length,
  );
  return {
    url,
    env: { CONSUL_HTTP_TOKEN: TOKEN, REVIEWER_JWT: JWT },
    api: (stack, origin) =>
      new RestApi({
        auth: new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("CONSUL_HTTP_TOKEN") }),
        baseUrl: `${origin}/v1`,
      }),
    moving: ["ModifyIndex", "Hash", "RaftIndex", "UpdatedAt"],
    kinds: await kinds(call),
  };
}

async function kinds(call: Call): Promise<Record<string, Kind>> {
  const cluster = { Host: `https://127.0.0.1:${await freePort()}`, CACert: rootCertificates[0] };
  const method = { Name: "shared", Type: "kubernetes", Config: { ...cluster, ServiceAccountJWT: JWT } };
  await call("PUT", "/acl/auth-method", method);
  const policy = await call<Fields>("PUT", "/acl/policy", { Name: "shared" });
  const Policies = [{ ID: policy?.ID, Name: "shared" }];
  const other = await call<Fields>("PUT", "/acl/policy", { Name: "other" });
  const ServiceIdentities = [{ ServiceName: "web" }];

  const listed = async (list: string, field: string, start: string): Promise<Fields | undefined> => {
    const found = (await call<Fields[]>("GET", list))?.filter((one) => String(one[field]).startsWith(start)) ?? [];
    if (found.length > 1) throw new Error(`${list} has ${found.length} objects where one was made`);
    return found[0];
  };
  /** An ACL object whose description starts with `mark`. A read of one that is gone is refused, so its list is asked. */
  const acl = (
    path: string,
    list: string,
    id: string,
    fields: Fields,
    mark = "ours",
  ): Pick<Kind, "props" | "look" | "byHand"> => ({
    props: { path, idPath: id, methods: { create: "PUT" } },
    look: async () => {
      const found = await listed(list, "Description", mark);
      return found && call<Fields>("GET", `${path}/${found[id]}`);
    },
    byHand: { fields, write: (whole) => call("PUT", `${path}/${whole[id]}`, whole) },
  });
  const entry = (Kind: string, Name: string, body: Fields, fields: Fields): Omit<Kind, "change"> => ({
    props: {
      id: Name,
      path: "/config",
      objectPath: `/config/${Kind}/{id}`,
      methods: { create: "PUT" },
      requests: { update: { path: "/config" } },
    },
    body: { Kind, Name, ...body },
    look: () => listed(`/config/${Kind}`, "Name", Name),
    byHand: { fields, write: (whole) => call("PUT", "/config", whole) },
  });
  const change = { Description: "ours, changed" };
  const brief = acl("/acl/token", "/acl/tokens", "AccessorID", { Policies }, "brief");
  const authMethod = acl("/acl/auth-method", "/acl/auth-methods", "Name", { Description: "by hand" });

  return {
    "acl-policy": {
      ...acl("/acl/policy", "/acl/policies", "ID", { Datacenters: ["dc1"] }),
      body: { Name: "readers", Description: "ours", Rules: 'key_prefix "" { policy = "read" }' },
      change,
      drop: { path: ["Rules"], leaves: "" },
    },
    "acl-role": {
      ...acl("/acl/role", "/acl/roles", "ID", { Policies }),
      body: { Name: "deployers", Description: "ours", ServiceIdentities },
      change,
      drop: { path: ["ServiceIdentities"] },
    },
    "acl-token": {
      ...acl("/acl/token", "/acl/tokens", "AccessorID", { Policies }),
      body: { Description: "ours", ServiceIdentities },
      change,
      drop: { path: ["ServiceIdentities"] },
    },
    "expiring-token": {
      ...acl("/acl/token", "/acl/tokens", "AccessorID", { ServiceIdentities }, "expiring"),
      body: {
        Description: "expiring",
        ExpirationTime: new Date(Math.ceil(Date.now() / 1000 + 3600) * 1000).toISOString().replace(".000", ""),
        Policies: [{ Name: "shared" }],
      },
      change: { Policies: [{ Name: "other" }] },
      spelt: { body: { Policies }, change: { Policies: [{ ID: other?.ID, Name: "other" }] } },
      drop: { path: ["Policies"] },
    },
    "token-with-ttl": {
      ...brief,
      // Only create takes it.
      props: { ...brief.props, requests: { update: { omit: ["ExpirationTTL"] } } },
      body: { Description: "brief", ExpirationTTL: "1h" },
      change: { Description: "brief, changed" },
      spelt: { body: { Description: "brief" }, change: { Description: "brief, changed" } },
    },
    "query-with-token": {
      props: { path: "/query", idPath: "ID", replyPath: "0" },
      look: () => listed("/query", "Name", "failover"),
      body: { Name: "failover", Service: { Service: "db", Failover: { NearestN: 2 } } },
      change: { Service: { Failover: { NearestN: 3 } } },
      byHand: {
        fields: { Token: "planted-token-of-a-query", Service: { Failover: { Datacenters: ["dc2"] } } },
        write: (whole) => call("PUT", `/query/${whole.ID}`, whole),
      },
      // An object that leaves the code goes whole, as diff shows it.
      drop: { path: ["Service", "Failover"], leaves: { NearestN: 0, Datacenters: null }, logs: 'It was ["dc2"]' },
    },
    "role-in-lower-case": {
      ...acl("/acl/role", "/acl/roles", "ID", { Policies }, "lower"),
      body: { name: "lower", description: "lower", serviceIdentities: ServiceIdentities },
      readAs: { name: "Name", description: "Description", serviceIdentities: "ServiceIdentities" },
      change: { description: "lower, changed" },
      spelt: { body: { Name: "lower", ServiceIdentities }, change: { Description: "lower, changed" } },
      drop: { path: ["serviceIdentities"], spelt: ["ServiceIdentities"] },
    },
    "auth-method": {
      ...authMethod,
      props: {
        ...authMethod.props,
        secrets: { jwt: { value: Secret.fromEnv("REVIEWER_JWT"), version: "1", at: "Config.ServiceAccountJWT" } },
      },
      look: () => call("GET", "/acl/auth-method/cluster"),
      body: { Name: "cluster", Type: "kubernetes", Config: cluster },
      change: { Config: { CACert: rootCertificates[1] } },
    },
    "binding-rule": {
      ...acl("/acl/binding-rule", "/acl/binding-rules", "ID", { Selector: "serviceaccount.namespace==default" }),
      body: { AuthMethod: "shared", Description: "ours", BindType: "service", BindName: "web" },
      change: { BindName: "shop" },
    },
    "service-defaults": {
      ...entry(
        "service-defaults",
        "web",
        { Protocol: "http", ExternalSNI: "web.example.org" },
        { MeshGateway: { Mode: "local" } },
      ),
      change: { Protocol: "grpc" },
      drop: { path: ["ExternalSNI"] },
    },
    "proxy-defaults": {
      ...entry(
        "proxy-defaults",
        "global",
        { Config: { local_connect_timeout_ms: 1000, handshake_timeout_ms: 5000 } },
        { Config: { bind_address: "127.0.0.1" } },
      ),
      change: { Config: { local_connect_timeout_ms: 2000 } },
      drop: { path: ["Config", "handshake_timeout_ms"] },
    },
    "service-resolver": {
      ...entry(
        "service-resolver",
        "db",
        { ConnectTimeout: "15s", DefaultSubset: "v1", Subsets: { v1: { Filter: "Service.Meta.version == v1" } } },
        { Subsets: { v2: { OnlyPassing: true } } },
      ),
      change: { ConnectTimeout: "30s" },
      drop: { path: ["DefaultSubset"] },
    },
    "defaults-in-snake-case": {
      ...entry(
        "service-defaults",
        "shop",
        { protocol: "http", external_sni: "shop.example.org" },
        { MeshGateway: { Mode: "local" } },
      ),
      readAs: { protocol: "Protocol", external_sni: "ExternalSNI" },
      change: { protocol: "grpc" },
      spelt: { body: { Protocol: "http", ExternalSNI: "shop.example.org" }, change: { Protocol: "grpc" } },
      drop: { path: ["external_sni"], spelt: ["ExternalSNI"] },
    },
    "agent-service": {
      props: {
        id: "billing",
        path: "/agent/service/register",
        objectPath: "/agent/service/{id}",
        methods: { create: "PUT" },
        requests: {
          update: { path: "/agent/service/register" },
          destroy: { method: "PUT", path: "/agent/service/deregister/{id}" },
        },
      },
      look: async () => (await call<Record<string, Fields>>("GET", "/agent/services"))?.billing,
      body: { Name: "billing", Port: 8080, Tags: ["blue"] },
      readAs: { Name: "Service" },
      change: { Port: 8081 },
      spelt: { body: { Service: "billing", Port: 8080, Tags: ["blue"] }, change: { Port: 8081 } },
      byHand: {
        fields: { Meta: { owner: "ops" } },
        write: ({ Service, Port, Tags, Meta }) =>
          call("PUT", "/agent/service/register", { Name: Service, Port, Tags, Meta }),
      },
      drop: { path: ["Tags"], leaves: [] },
    },
    key: {
      props: {
        id: "settings",
        path: "/kv/{id}",
        methods: { create: "PUT" },
        requests: { read: { query: { raw: "true" } } },
      },
      look: () => call("GET", "/kv/settings?raw"),
      body: { region: "north", tier: "gold" },
      change: { region: "south" },
      byHand: { fields: { owner: "ops", notes: "" }, write: (whole) => call("PUT", "/kv/settings", whole) },
      drop: { path: ["tier"] },
    },
    "prepared-query": {
      props: { path: "/query", idPath: "ID", replyPath: "0" },
      look: () => listed("/query", "Name", "nearest"),
      body: { Name: "nearest", Service: { Service: "web", OnlyPassing: true } },
      change: { Service: { Service: "shop" } },
      byHand: {
        fields: { DNS: { TTL: "10s" }, Service: { Tags: ["blue"] } },
        write: (whole) => call("PUT", `/query/${whole.ID}`, whole),
      },
      drop: { path: ["Service", "OnlyPassing"], leaves: false },
    },
    intention: {
      props: { path: "/connect/intentions", idPath: "ID" },
      look: () => listed("/connect/intentions", "SourceName", "web"),
      body: { SourceName: "web", DestinationName: "db", Action: "allow", Description: "ours" },
      change: { Action: "deny" },
      byHand: {
        fields: { Meta: { owner: "ops" } },
        write: (whole) => call("PUT", `/connect/intentions/${whole.ID}`, whole),
      },
      drop: { path: ["Description"], leaves: "" },
    },
    session: {
      props: {
        path: "/session/create",
        objectPath: "/session/info/{id}",
        replyPath: "0",
        idPath: "ID",
        methods: { create: "PUT" },
        requests: { update: false, destroy: { method: "PUT", path: "/session/destroy/{id}" } },
      },
      look: () => listed("/session/list", "Name", "leader"),
      body: { Name: "leader", TTL: "3600s", Behavior: "delete" },
      change: { TTL: "7200s" },
      drop: { path: ["Behavior"], leaves: "release" },
      moving: ["ID", "CreateIndex"],
    },
  };
}
