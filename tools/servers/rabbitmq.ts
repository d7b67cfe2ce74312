import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { RestApi, Secret, TokenBroker, TokenSource } from "cdktf-scripted";
import { afterTest, writeFiles } from "../../test/support/clean-up";
import type { Fields, Kind, Server } from "./kind";
import { type Call, caller, freePort, start } from "./running";

const PASSWORD = "planted-rabbitmq-password";
const USER_PASSWORD = "planted-password-of-a-user";

export async function rabbitmq(): Promise<Server> {
  const [http, distribution, epmd] = await Promise.all([freePort(), freePort(), freePort()]);
  const folder = mkdtempSync(join(tmpdir(), "rabbitmq-"));
  afterTest(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const settings = {
    "listeners.tcp": "none",
    "management.tcp.ip": "127.0.0.1",
    "management.tcp.port": http,
    "distribution.listener.interface": "127.0.0.1",
    default_user: "operator",
    default_pass: PASSWORD,
  };
  writeFiles(folder, {
    "rabbitmq.conf": Object.entries(settings)
      .map(([name, value]) => `${name} = ${value}\n`)
      .join(""),
    enabled_plugins: "[rabbitmq_management,rabbitmq_federation].\n",
  });
  const erlang = { HOME: folder, LANG: "C.UTF-8", ERL_EPMD_ADDRESS: "127.0.0.1", ERL_EPMD_PORT: `${epmd}` };
  // RabbitMQ would otherwise start epmd as a daemon, which outlives it.
  await start(["epmd"], erlang, async () => {
    const socket = connect(epmd, "127.0.0.1");
    await once(socket, "connect");
    return socket.destroy();
  });
  const url = `http://127.0.0.1:${http}`;
  const call = caller(`${url}/api`, { authorization: `Basic ${btoa(`operator:${PASSWORD}`)}` });
  const env = {
    ...erlang,
    // For every Erlang node that it starts, and from before its own settings are read.
    ERL_FLAGS: "-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
    // Its syslog client opens a UDP socket although it is not used.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: "-syslog protocol {rfc3164,udp,[{ip,{127,0,0,1}}]}",
    RABBITMQ_ERLANG_COOKIE: randomUUID(),
    RABBITMQ_NODENAME: "rabbit@localhost",
    RABBITMQ_DIST_PORT: `${distribution}`,
    RABBITMQ_CONF_ENV_FILE: join(folder, "rabbitmq-env.conf"),
    RABBITMQ_CONFIG_FILE: join(folder, "rabbitmq.conf"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, "enabled_plugins"),
    RABBITMQ_MNESIA_BASE: join(folder, "data"),
    RABBITMQ_LOG_BASE: join(folder, "log"),
    ERL_CRASH_DUMP_SECONDS: "0",
  };
  await start(["rabbitmq-server"], env, () => call("GET", "/health/checks/is-in-service"));
  return {
    url,
    env: { RABBITMQ_PASSWORD: PASSWORD, USER_PASSWORD },
    api: (stack, origin) =>
      new RestApi({
        auth: new TokenBroker(stack, "auth", {
          source: TokenSource.basic({ username: "operator", password: Secret.fromEnv("RABBITMQ_PASSWORD") }),
        }),
        baseUrl: `${origin}/api`,
      }),
    moving: [],
    kinds: await kinds(call, url),
  };
}

async function kinds(call: Call, url: string): Promise<Record<string, Kind>> {
  await call("PUT", "/vhosts/shared");
  await call("PUT", "/users/shared", { password: USER_PASSWORD, tags: [] });

  /** An object that is created, read, updated and deleted at one path. */
  const named = (parent: string, id: string, fields?: Fields): Pick<Kind, "props" | "look" | "byHand"> => ({
    props: { id, path: `${parent}/{id}`, methods: { create: "PUT" } },
    look: () => call("GET", `${parent}/${id}`),
    byHand: fields && { fields, write: (whole) => call("PUT", `${parent}/${id}`, whole) },
  });
  const user = named("/users", "app");
  const queue = named("/queues/shared", "orders");

  return {
    vhost: {
      ...named("/vhosts", "shop", { default_queue_type: "quorum" }),
      body: { description: "ours", tags: ["production"] },
      change: { description: "ours, changed" },
      drop: { path: ["tags"], leaves: [] },
      // It repeats the other fields.
      moving: ["metadata"],
    },
    "traced-vhost": {
      ...named("/vhosts", "billing", { tags: ["production"] }),
      body: { default_queue_type: "quorum", tracing: true },
      change: { default_queue_type: "stream" },
      drop: { path: ["tracing"], leaves: true },
      waysOut: { drop: { ignoreChanges: ["tracing"] } },
      moving: ["metadata"],
    },
    // No read can tell a field that stands at its default from one that was kept.
    "policy-at-its-default": {
      ...named("/policies/shared", "everything", { priority: 1 }),
      body: { pattern: "^any-", "apply-to": "all", definition: { "max-length": 100 } },
      change: { pattern: "^every-" },
      drop: { path: ["apply-to"], leaves: "all" },
      waysOut: { drop: { ignoreChanges: ["apply-to"] } },
    },
    "topic-permissions": {
      props: { id: "shared", path: "/topic-permissions/shared/{id}", methods: { create: "PUT" }, replyPath: "0" },
      look: async () => (await call<Fields[]>("GET", "/topic-permissions"))?.[0],
      body: { exchange: "amq.topic", write: "^orders", read: ".*" },
      change: { read: "^orders" },
    },
    "user-limit": {
      props: {
        id: "max-connections",
        path: "/user-limits/shared/{id}",
        methods: { create: "PUT" },
        // RabbitMQ answers 406 to a write here that asks for JSON.
        headers: { Accept: "*/*" },
        requests: { read: { path: "/user-limits/shared" } },
        replyPath: "0",
        readAs: { value: "value.max-connections" },
      },
      look: async () => {
        const limits = (await call<{ limits: Fields }>("GET", "/users/shared"))?.limits;
        return limits?.["max-connections"] === undefined ? undefined : limits;
      },
      body: { value: 10 },
      change: { value: 20 },
      spelt: { body: { "max-connections": 10 }, change: { "max-connections": 20 } },
      byHand: {
        fields: { "max-channels": 5 },
        write: () => call("PUT", "/user-limits/shared/max-channels", { value: 5 }),
      },
    },
    binding: {
      props: { path: "/bindings/shared/e/amq.topic/e/amq.fanout", requests: { update: false } },
      look: async () => (await call<Fields[]>("GET", "/bindings/shared/e/amq.topic/e/amq.fanout"))?.[0],
      body: { routing_key: "orders.#", arguments: { team: "shop" } },
      change: { routing_key: "orders.*" },
      drop: { path: ["arguments", "team"] },
      moving: ["properties_key"],
    },
    user: {
      ...user,
      props: { ...user.props, secrets: { password: { value: Secret.fromEnv("USER_PASSWORD"), version: "1" } } },
      look: async () => {
        const found = await user.look();
        const whoami = await fetch(`${url}/api/whoami`, {
          headers: { authorization: `Basic ${btoa(`app:${USER_PASSWORD}`)}` },
        });
        return found && { ...found, canLogIn: whoami.ok };
      },
      body: { tags: ["management"] },
      change: { tags: ["monitoring"] },
      byHand: {
        fields: { limits: { "max-channels": 5 }, canLogIn: true },
        write: () => call("PUT", "/user-limits/app/max-channels", { value: 5 }),
      },
      // It is salted anew whenever the password is sent.
      moving: ["password_hash"],
    },
    "user-without-password": {
      ...named("/users", "person", { password_hash: Buffer.alloc(36, "by hand").toString("base64") }),
      body: { tags: ["management"] },
      change: { tags: ["monitoring"] },
    },
    permissions: {
      ...named("/permissions/shared", "shared"),
      body: { configure: "^app-", write: ".*", read: ".*" },
      change: { write: "" },
    },
    policy: {
      ...named("/policies/shared", "bounded", { priority: 7, definition: { overflow: "reject-publish" } }),
      body: { pattern: "^bounded-", "apply-to": "queues", definition: { "max-length": 100, "message-ttl": 60000 } },
      change: { definition: { "max-length": 200 } },
      drop: { path: ["definition", "message-ttl"] },
    },
    "operator-policy": {
      ...named("/operator-policies/shared", "capped", { definition: { expires: 1800000 } }),
      body: { pattern: "^capped-", "apply-to": "queues", priority: 3, definition: { "max-length": 1000 } },
      change: { pattern: "^small-" },
      drop: { path: ["priority"], leaves: 0 },
    },
    // No policy uses this upstream, so nothing connects to it.
    parameter: {
      ...named("/parameters/federation-upstream/shared", "origin", { value: { "max-hops": 2 } }),
      body: { value: { uri: `amqp://127.0.0.1:${await freePort()}`, "prefetch-count": 100, expires: 3600000 } },
      change: { value: { "prefetch-count": 200 } },
      drop: { path: ["value", "expires"] },
    },
    "global-parameter": {
      ...named("/global-parameters", "site", { value: { owner: "ops" } }),
      body: { value: { region: "north", tier: "gold" } },
      change: { value: { region: "south" } },
      drop: { path: ["value", "tier"] },
    },
    "nested-parameter": {
      ...named("/global-parameters", "quotas", { value: { shop: { owner: "ops" } } }),
      body: { value: { total: 10, shop: { queues: 5 } } },
      change: { value: { shop: { queues: 0 } } },
      // An object that leaves the code goes whole, as diff shows it.
      drop: { path: ["value", "shop"], logs: 'It was "ops"' },
    },
    "vhost-limits": {
      ...named("/parameters/vhost-limits/shared", "limits"),
      body: { value: { "max-queues": 10 } },
      change: { value: { "max-queues": 20 } },
      byHand: {
        fields: { value: { "max-connections": 5 } },
        write: () => call("PUT", "/vhost-limits/shared/max-connections", { value: 5 }),
      },
    },
    // A queue cannot change, and an update that tries is refused.
    queue: {
      props: { ...queue.props, requests: { update: false } },
      look: () => call("GET", "/queues/shared/orders?disable_stats=true"),
      body: { durable: true, arguments: { "x-max-length": 100, "x-message-ttl": 60000 } },
      change: { arguments: { "x-max-length": 200 } },
      drop: { path: ["arguments", "x-message-ttl"] },
    },
    // Nor can an exchange, but an update of arguments that RabbitMQ does not know is answered with 204.
    exchange: {
      ...named("/exchanges/shared", "events"),
      body: { type: "topic", durable: true, arguments: { team: "shop", tier: "gold" } },
      change: { arguments: { team: "billing" } },
      drop: { path: ["arguments", "tier"] },
      waysOut: { update: { replaceOn: ["arguments"] } },
    },
  };
}
