import { copyFileSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { type App, TerraformStack } from "cdktf";
import {
  RestResource,
  type RestResourceProps,
  Script,
  ScriptResource,
  type ScriptResourceProps,
  Secret,
  TokenBroker,
  TokenSource,
  Type,
} from "cdktf-scripted";
import { Deployment, type Plan, TokenServer, type TokenServerOptions } from "cdktf-scripted/testing";
import { Api } from "./api";
import { afterTest, scratchFolder } from "./clean-up";

/** For what depends on the engine. */
export const ENGINES = ["terraform-1.5.7", "terraform", "tofu"];
/** For what depends on it only through what those tests pin. The test file's name picks one, and ALL_ENGINES=1 all three. */
export const ONE_ENGINE = process.env.ALL_ENGINES
  ? ENGINES
  : [ENGINES[basename(globalThis.expect?.getState().testPath ?? "").length % 3]];
/** Those that have ephemeral values. */
export const NEW_ENGINES = ENGINES.slice(1);

export const CURL = `curl -fsS -H "Authorization: Bearer $ACCESS_TOKEN"`;
export const CREATE = `${CURL} --data-binary @"$INPUTS_FILE" "$INPUT_API/things" > "$OUTPUTS_FILE"`;
export const UPDATE = `${CURL} -X PUT --data-binary @"$INPUTS_FILE" "$INPUT_API/things/$OUTPUT_ID"`;
export const DESTROY = `status=$(curl -sS -o /dev/null -w '%{http_code}' -X DELETE -H "Authorization: Bearer $ACCESS_TOKEN" "$INPUT_API/things/$OUTPUT_ID")
case $status in 2* | 404) ;; *) echo "status $status"; exit 1 ;; esac`;
export const READ = `status=$(curl -sS -o "$REMOTE_FILE" -w '%{http_code}' -H "Authorization: Bearer $ACCESS_TOKEN" "$INPUT_API/things/$OUTPUT_ID")
case $status in 200) ;; 404) echo null > "$REMOTE_FILE" ;; *) echo "status $status"; exit 1 ;; esac`;
export const update = Script.sh(UPDATE);
export const read = Script.sh(READ);

export const refuseUpdates = ({ method }) => (["PUT", "PATCH"].includes(method) ? ([409] as [number]) : undefined);

export interface Scope {
  app: App;
  stack: TerraformStack;
  auth: TokenBroker;
  /** A resource whose `name` is its id, unless `inputs` say otherwise. */
  thing(id: string, props?: Partial<ScriptResourceProps>): ScriptResource<{ id: typeof Type.string }>;
  /** The same by requests. It reads only if its props ask for that. */
  rest(id: string, props?: Partial<RestResourceProps<never>> | Record<string, unknown>): RestResource;
}

/** A test's resource reads only if it says how, so that the others see just the requests that they are about. */
export function asksForRead({ compare, readAs, find, requests }: Partial<RestResourceProps<never>>) {
  return (compare ?? readAs ?? find ?? requests?.read) !== undefined;
}

export function track(deployment: Deployment) {
  afterTest(() => deployment.remove());
  return deployment;
}

/** A token server, an API, a project folder, and a deployment with one stack, "prod". */
export async function world(engine = "terraform", options: TokenServerOptions = {}) {
  const tokens = await TokenServer.start(options);
  afterTest(() => tokens.close());
  const api = await Api.start((header) => tokens.accepts(header));
  const project = scratchFolder();
  const env: Record<string, string | undefined> = { CLIENT_SECRET: tokens.clientSecret };
  const deployment = track(new Deployment({ engine, project, env }));
  const source = () =>
    TokenSource.oauth2({
      tokenUrl: tokens.tokenUrl,
      clientId: tokens.clientId,
      clientSecret: Secret.fromEnv("CLIENT_SECRET"),
    });

  const code = (define: (scope: Scope) => unknown, target = deployment) =>
    target.synth((app) => {
      const stack = new TerraformStack(app, "prod");
      let auth: TokenBroker;
      const scope: Scope = {
        app,
        stack,
        get auth() {
          return (auth ??= new TokenBroker(stack, "auth", { source: source() }));
        },
        thing: (id, props = {}) =>
          new ScriptResource(stack, id, {
            auth: "auth" in props ? undefined : scope.auth,
            outputs: { id: Type.string },
            create: Script.sh(CREATE),
            destroy: Script.sh(DESTROY),
            ...props,
            inputs: { api: api.url, name: id, ...props.inputs },
          }) as never,
        rest: (id, props = {}) =>
          new RestResource(stack, id, {
            auth: "auth" in props ? undefined : scope.auth,
            baseUrl: api.url,
            path: "/things",
            read: asksForRead(props),
            ...props,
            body: { name: id, ...(props.body as object) },
          } as never),
      };
      define(scope);
    });
  return {
    tokens,
    api,
    project,
    env,
    deployment,
    source,
    code,
    /** Changes the code, applies it, and gives the writes that the API saw. */
    async apply(define: (scope: Scope) => unknown) {
      api.takeWrites();
      await code(define).deploy();
      return api.takeWrites();
    },
    /** Another folder on the same state, which starts with this one's lock file. */
    colleague() {
      const other = track(new Deployment({ engine, project, env }));
      rmSync(join(other.folder, "states"), { recursive: true });
      symlinkSync(join(deployment.folder, "states"), join(other.folder, "states"));
      copyFileSync(join(deployment.folder, "scripted.lock.json"), join(other.folder, "scripted.lock.json"));
      return other;
    },
    pendingFiles: (target = deployment) => readdirSync(join(target.folder, "cdktf.out/stacks/prod/scripted-handoff")),
    state: (target = deployment) => readFileSync(join(target.folder, "states/prod.tfstate"), "utf8"),
    lockFile: join(deployment.folder, "scripted.lock.json"),
    credentials: () => [tokens.clientSecret, ...tokens.issued],
  };
}

/** The paths that a plan shows as changed in the API. */
export function driftIn({ diff }: Plan) {
  return diff.changes.flatMap(({ fields }) => fields.filter(({ drift }) => drift).map(({ path }) => path));
}

export const NO_DIFF = { changes: [], other: [], moves: [], drift: [], warnings: [] };

/** What a plan does to objects, as "update prod/a". */
export function actionsIn({ diff }: Plan) {
  return diff.changes.map(({ action, resource }) => `${action} ${resource}`);
}

/** Terraform wraps its messages. */
export function unwrapped(output: string) {
  return output.replace(/\s+/g, " ");
}

/** The output of a command that must fail. */
export async function failure(command: Promise<unknown>) {
  const error = await command.then(
    () => undefined,
    (caught: Error) => caught,
  );
  if (!error) throw new Error("The command should have failed.");
  return unwrapped(error.message);
}
