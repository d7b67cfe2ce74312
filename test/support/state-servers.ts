// Real PostgreSQL and MinIO, on loopback, with nothing that calls home. Each gives the settings of a backend.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { afterTest, scratchFolder } from "./clean-up";
import { deadUrl } from "./http";
import { pathOf } from "./programs";
import { until } from "./waiting";

async function start([program, ...args]: string[], env: Record<string, string>, ready: RegExp) {
  const server = spawn(program, args, { env: { PATH: process.env.PATH, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const closed = once(server, "close");
  afterTest(() => (server.kill("SIGQUIT"), closed));
  let log = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (chunk) => (log += chunk));
  await until(() => ready.test(log) || server.exitCode !== null, 60);
  if (server.exitCode !== null) throw new Error(log);
}

export async function startPostgres() {
  const { port } = new URL(await deadUrl());
  const data = join(scratchFolder(), "data");
  // It refuses to run as root, and another real user may not be able to reach the checkout.
  const asUser = process.getuid() === 0 ? ["unshare", "--map-user=1", "--map-group=1"] : [];
  const [program, ...args] = [...asUser, pathOf("initdb"), "-D", data, "-U", "state", "-A", "trust", "--no-sync"];
  execFileSync(program, [...args, "--no-locale"]);
  const flags = ["-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"];
  await start([...asUser, pathOf("postgres"), ...flags], {}, /ready to accept connections/);
  return { pg: { conn_str: `postgres://state@127.0.0.1:${port}/postgres?sslmode=disable` } };
}

export async function startMinio() {
  const url = await deadUrl();
  const [access_key, secret_key] = ["dummy-access-key", "dummy-secret-key"];
  const env = {
    HOME: scratchFolder(),
    MINIO_ROOT_USER: access_key,
    MINIO_ROOT_PASSWORD: secret_key,
    MINIO_UPDATE: "off",
    MINIO_BROWSER: "off",
    MINIO_CALLHOME_ENABLE: "off",
  };
  await start(["minio", "server", "--address", new URL(url).host, scratchFolder()], env, /API: /);
  const signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", `${access_key}:${secret_key}`];
  const unsignedBody = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"];
  execFileSync("curl", ["-fsS", "--noproxy", "*", "-X", "PUT", ...signed, ...unsignedBody, `${url}/states`]);
  return {
    s3: {
      bucket: "states",
      key: "prod.tfstate",
      region: "us-east-1",
      endpoints: { s3: url, sts: url, iam: url },
      access_key,
      secret_key,
      use_path_style: true,
      use_lockfile: true,
      skip_credentials_validation: true,
      skip_metadata_api_check: true,
      skip_region_validation: true,
      skip_requesting_account_id: true,
    },
  };
}

export async function startConsul() {
  const [http, server, serf_lan] = await Promise.all([0, 1, 2].map(async () => Number(new URL(await deadUrl()).port)));
  const ports = { http, server, serf_lan, serf_wan: -1, dns: -1, grpc: -1 };
  const config = { ports, disable_update_check: true, bind_addr: "127.0.0.1", connect: { enabled: false } };
  const file = join(scratchFolder({ "consul.json": JSON.stringify(config) }), "consul.json");
  await start(
    ["consul", "agent", "-dev", `-config-file=${file}`],
    { CHECKPOINT_DISABLE: "1" },
    /Synced node info[^]*member joined|member joined[^]*Synced node info/,
  );
  return { consul: { address: `127.0.0.1:${http}`, path: "states/prod" } };
}
