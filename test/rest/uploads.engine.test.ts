import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { RestApi, Secret, Signing, TokenBroker, TokenSource, trackRemovals, Upload } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { startGitea } from "../support/servers";
import { startMinio } from "../support/state-servers";
import { actionsIn, failure, ONE_ENGINE, type Scope, world } from "../support/world";

const sha256 = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex");

test("Gitea holds the bytes of an attachment, new bytes replace it, and a destroy needs no file", async () => {
  const { url, call, password } = await startGitea();
  await call("POST", "/user/repos", { name: "shop" });
  await call("POST", "/repos/operator/shop/issues", { title: "Logo" });
  const path = "/repos/operator/shop/issues/1/assets";
  const { code, deployment, env, project } = await world(ONE_ENGINE[0]);
  env.PW = password;
  const attach = (bytes: Buffer) => {
    writeFiles(project, { "my logo.png": bytes });
    return code(({ stack }) => {
      const source = TokenSource.basic({ username: "operator", password: Secret.fromEnv("PW") });
      new RestApi({ auth: new TokenBroker(stack, "auth", { source }), baseUrl: `${url}/api/v1` }).resource(
        stack,
        "logo",
        {
          path,
          encoding: "multipart",
          body: { attachment: Upload.fromFile("my logo.png", { contentType: "image/png" }) },
          requests: { update: false },
        },
      );
    });
  };
  const held = async () => {
    const bytesAt = async (at: string) => sha256(Buffer.from(await (await fetch(at)).arrayBuffer()));
    return Promise.all(
      (await call("GET", path)).body.map(async (one) => [one.name, await bytesAt(one.browser_download_url)]),
    );
  };
  const [first, second] = [randomBytes(3000), randomBytes(3000)];
  await attach(first).deploy();
  expect(await held()).toEqual([["my logo.png", sha256(first)]]);
  expect((await attach(first).plan()).changes).toEqual({});
  const plan = await attach(second).plan();
  expect(actionsIn(plan)).toEqual(["replace prod/logo"]);
  expect(JSON.stringify(plan.diff)).toContain(`my logo.png (3000 bytes, SHA-256 ${sha256(second)}`);
  await deployment.deploy();
  expect(await held()).toEqual([["my logo.png", sha256(second)]]);
  rmSync(join(project, "my logo.png"));
  await code(({ stack }) => trackRemovals(stack)).deploy();
  expect(await held()).toEqual([]);
  expect(deployment).not.toContainSecret(password);
});

test("MinIO takes signed requests with a session token, and a file of 50 MB, and keeps a stranger's object", async () => {
  const { endpoints, access_key, secret_key } = (await startMinio()).s3;
  const curl = (service: string, path: string, ...args: string[]) => {
    const signed = ["--aws-sigv4", `aws:amz:us-east-1:${service}`, "--user", `${access_key}:${secret_key}`];
    return execFileSync("curl", ["-sS", "--noproxy", "*", ...signed, ...args, endpoints.s3 + path], { maxBuffer: 1e8 });
  };
  const s3 = (path: string, ...args: string[]) =>
    curl("s3", path, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", ...args);
  const assumed = curl("sts", "/", "-d", "Action=AssumeRole&Version=2011-06-15").toString();
  const [AccessKeyId, SecretAccessKey, SessionToken] = ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(
    (name) => new RegExp(`<${name}>(.*?)<`).exec(assumed)[1],
  );
  const { code, deployment, project } = await world(ONE_ENGINE[0]);
  const keys = (more = {}) =>
    writeFiles(project, {
      "keys.json": JSON.stringify({ Version: 1, AccessKeyId, SecretAccessKey, SessionToken, ...more }),
    });
  let imported = {};
  const files =
    (...names: string[]) =>
    ({ stack }: Scope) => {
      const auth = new TokenBroker(stack, "aws", { source: TokenSource.command(["cat", "keys.json"]) });
      const api = new RestApi({
        auth,
        baseUrl: endpoints.s3,
        signing: Signing.awsV4({ service: "s3", region: "us-east-1" }),
      });
      const bucket = api.resource(stack, "bucket", { id: "assets", path: "/{id}", methods: { create: "PUT" } });
      for (const name of names)
        api.resource(stack, name, {
          id: `a b+é/${name}`,
          path: "/assets/{+id}",
          methods: { create: "PUT", read: "HEAD" },
          body: Upload.fromFile(name),
          dependsOn: [bucket],
          importFrom: imported[name],
        });
    };
  const at = (name: string) => `/assets/a%20b%2B%C3%A9/${name}`;
  const [big, next] = [randomBytes(50e6), randomBytes(10)];
  writeFiles(project, { big, theirs: "ours" });
  keys({ SessionToken: undefined });
  expect(await failure(code(files("big")).deploy())).toContain("status 403");
  keys();
  await deployment.deploy();
  expect(sha256(s3(at("big")))).toBe(sha256(big));
  expect((await deployment.plan()).changes).toEqual({});

  writeFiles(project, { big: next });
  s3(at("theirs"), "-X", "PUT", "-d", "theirs");
  expect(await failure(code(files("big", "theirs")).deploy())).toContain("importFrom");
  await code(files("big")).deploy();
  expect([s3(at("big")), s3(at("theirs")).toString()]).toEqual([next, "theirs"]);

  // An import sends our bytes, as its plan shows.
  imported = { theirs: { id: "a b+é/theirs" } };
  const plan = await code(files("big", "theirs")).plan();
  expect(plan.diff.changes).toMatchObject([{ action: "import", fields: [{ path: "body" }] }]);
  await deployment.deploy();
  expect(s3(at("theirs")).toString()).toBe("ours");

  // A saved plan whose bytes a later synth has taken away deletes nothing.
  const saved = await deployment.plan({ args: ["-replace=terraform_data.big_create"] });
  writeFiles(project, { big: "later" });
  expect((await code(files("big", "theirs")).run(["apply", saved.file])).output).toContain("[plan-outdated]");
  expect(s3(at("big"))).toEqual(next);

  await code(({ stack }) => trackRemovals(stack)).deploy();
  expect(s3("/").toString()).not.toContain("assets");
  expect(deployment).not.toContainSecret(SecretAccessKey, SessionToken);
});
