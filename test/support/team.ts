import { copyFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type App, TerraformStack } from "cdktf";
import { RestApi, type RestResource, TokenBroker, TokenSource } from "cdktf-scripted";
import { Deployment, type RunOptions } from "cdktf-scripted/testing";
import { onHttpBackend, startBackend } from "./backend";
import { scratchFolder } from "./clean-up";
import { Collections } from "./collections";
import { track } from "./world";

export interface Team {
  app: App;
  stack: TerraformStack;
  api: RestApi;
  /** An object in "/hooks" whose `name` is its id, unless its props say otherwise. */
  rest(id: string, props?: Record<string, unknown>, scope?: TerraformStack): RestResource;
}

/** An API of collections, and two folders that share a state and a lock file. */
export async function team(engine = "terraform", { read = true, remote = false } = {}) {
  const api = await Collections.start();
  const backend = remote ? await startBackend() : undefined;
  const env: Record<string, string> = {
    TOKEN: "planted-team-token",
    TERRAFORM_BINARY_NAME: engine,
    TF_HTTP_ADDRESS: `${backend?.url}/prod`,
  };
  const project = scratchFolder();
  const [here, other] = [0, 1].map(() => track(new Deployment({ engine, project, env })));
  const lockFile = join(here.folder, "scripted.lock.json");
  rmSync(join(other.folder, "states"), { recursive: true });
  symlinkSync(join(here.folder, "states"), join(other.folder, "states"));
  const settings: Record<string, unknown> = {};
  let last = here;

  function code(define: (scope: Team) => unknown, folder = here) {
    if (folder !== last)
      copyFileSync(join(last.folder, "scripted.lock.json"), join(folder.folder, "scripted.lock.json"));
    last = folder.synth((app) => {
      const stack = new TerraformStack(app, "prod");
      const auth = new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("TOKEN") });
      const client = new RestApi({ auth, baseUrl: api.url, read, retry: 1, ...settings });
      const rest: Team["rest"] = (id, props = {}, scope = stack) =>
        client.resource(scope, id, {
          path: "/hooks",
          ...props,
          body: { name: id, ...(props.body as object) },
        } as never);
      define({ app, stack, api: client, rest });
    });
    return remote ? onHttpBackend(folder) : folder;
  }

  return {
    api,
    backend,
    env,
    project,
    here,
    other,
    lockFile,
    /** More props for the `RestApi`. */
    settings,
    code,
    /** Changes the code, applies it, and gives the requests that wrote. */
    async apply(define: (scope: Team) => unknown, options: RunOptions & { in?: Deployment } = {}) {
      api.takeRequests();
      await code(define, options.in).deploy(options);
      return api.takeRequests();
    },
    /** As on a fresh runner. */
    loseFolder: ({ folder }: Deployment) =>
      rmSync(join(folder, "cdktf.out/stacks/prod/scripted-handoff"), { recursive: true }),
    /** Has the API refuse each create and update of these names. */
    refuse(...names: string[]) {
      api.intercept = ({ body }) =>
        names.some((name) => body.includes(`"name":"${name}"`)) ? [400, { error: "refused" }] : undefined;
    },
  };
}
