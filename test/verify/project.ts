import { App, TerraformStack } from "cdktf";
import { RestApi, TokenBroker, TokenSource } from "cdktf-scripted";
import { Api } from "../support/api";
import { scratchFolder } from "../support/clean-up";
import { cli } from "../support/cli";
import type { Answer, Seen } from "../support/http";

export const TOKEN = "planted-verify-token";

export function synthIn(
  folder: string,
  baseUrl: string,
  define: (api: RestApi, stack: TerraformStack, auth: TokenBroker) => unknown,
) {
  const app = new App({ outdir: `${folder}/cdktf.out`, context: { cdktfJsonPath: `${folder}/cdktf.json` } });
  const stack = new TerraformStack(app, "prod");
  const auth = new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("TOKEN") });
  define(new RestApi({ auth, baseUrl }), stack, auth);
  app.synth();
}

/** There is no engine to run. */
export const ENV = { TOKEN, PW: "planted-verify-password", TERRAFORM_BINARY_NAME: "no-such-engine" };

export async function verifyIn(cwd: string, create: object, update: object = {}, ...flags: string[]) {
  const words = [
    "verify",
    "prod/bug",
    "--create",
    JSON.stringify(create),
    "--update",
    JSON.stringify(update),
    ...flags,
  ];
  const result = await cli([...words, ...(flags.includes("text") ? [] : ["--format", "json"])], { cwd, env: ENV });
  expect(result.output).not.toContainSecret(TOKEN, ENV.PW);
  const verdict = result.stdout.startsWith("{") ? JSON.parse(result.stdout) : {};
  return { ...result, ...verdict, failed: verdict.checks?.filter(({ ok }) => !ok).map(({ message }) => message) };
}

/** An API of things that has a stranger's, and a resource that is not applied. Its reads lag for a second at most. */
export async function verifying(
  props: object,
  quirk: (request: Seen, api: Api) => Answer | undefined | Promise<Answer | undefined> = () => undefined,
) {
  const api = await Api.start((header) => header === `Bearer ${TOKEN}`);
  api.add({ name: "stranger", color: "ffffff" });
  const list = (): Answer => [200, { items: [...api.things.values()].map(api.present) }];
  api.intercept = async (request) =>
    (await quirk(request, api)) ?? (request.method === "GET" && request.url === "/things" ? list() : undefined);
  const folder = scratchFolder({ "cdktf.json": "{}" });
  const body = { name: "bug", color: "ee0701" };
  synthIn(folder, api.url, (rest, stack) =>
    rest.resource(stack, "bug", { path: "/things", timeout: 1, body, ...props }),
  );
  return {
    api,
    folder,
    verify: (create: object = { name: "scratch" }, ...rest: [object?, ...string[]]) =>
      verifyIn(folder, create, ...rest),
  };
}
