import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterTest } from "./clean-up";
import { until } from "./waiting";

/** Starts oidc-provider. Its client "my-app" has a secret with characters that Basic authentication must encode. */
export async function startOidc(lifetime: number, clients: object[] = [], revocation = true) {
  const secret = `p+s/w:rd %${randomBytes(12).toString("hex")}`;
  const password = `p&ss wörd=${randomBytes(12).toString("hex")}`;
  const config = {
    password,
    lifetime,
    revocation,
    clients: [{ client_id: "my-app", client_secret: secret }, { client_id: "api", client_secret: "api" }, ...clients],
  };
  const server = spawn(process.execPath, [join(__dirname, "oidc-server.mjs"), JSON.stringify(config)], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  afterTest(() => server.kill());
  let issuer: string;
  const [issued, refreshTokens] = [[] as string[], [] as string[]];
  createInterface(server.stdout).on("line", (line) => {
    const [kind, value] = line.split(" ");
    if (kind === "issuer") issuer = value;
    if (kind === "token") issued.push(value);
    if (kind === "refresh") refreshTokens.push(value);
  });
  await until(() => issuer);

  const introspect = async (token: string) => {
    const headers = { authorization: `Basic ${btoa("api:api")}` };
    const reply = await fetch(`${issuer}/token/introspection`, {
      method: "POST",
      headers,
      body: new URLSearchParams({ token }),
    });
    return (await reply.json()) as { active: boolean; scope?: string; client_id?: string; sub?: string };
  };
  const accepts = async (header = "") => (await introspect(header.replace(/^Bearer /, ""))).active === true;
  const expiry = () => until(async () => !(await Promise.all(issued.map(accepts))).includes(true), 30, 200);
  return { issuer, tokenUrl: `${issuer}/token`, secret, password, issued, refreshTokens, introspect, accepts, expiry };
}
