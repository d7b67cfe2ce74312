import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { TerraformStack } from "cdktf";
import { Deployment, TokenServer } from "cdktf-scripted/testing";
import { Api } from "../../test/support/api";
import { onHttpBackend, startBackend } from "../../test/support/backend";
import { afterTest, cleanUp, writeFiles } from "../../test/support/clean-up";
import { AS_HCL, type Contender, CONTENDERS } from "./contenders";
import { type Peaks, watchMemory } from "./memory";

export interface Setting {
  readonly remote: boolean;
  readonly size: number;
}

export interface Cycle {
  readonly apply: number;
  readonly plan: number;
  readonly destroy: number;
  readonly logins: number;
  readonly requests: number;
  readonly stateBytes: number;
  readonly peaks: Peaks;
}

/** Seconds, after which a command is given up. Its time, and that of those after it, is then Infinity. */
export const LIMIT = 300;

const LOGIN = 0.15;
const SLOW_API = 200;
const PAGE = 20;
/** For the contenders that never log in. */
const FIXED_TOKEN = "a-fixed-token";

function pageOf({ things, url: base }: Api, url: string): object {
  const from = Number(new URL(url, base).searchParams.get("from"));
  const next = from + PAGE < things.size ? `${base}/things?from=${from + PAGE}` : undefined;
  return { items: [...things.values()].slice(from, from + PAGE), next };
}

/** Puts the stack in `cdk.tf`, as `cdktf synth --hcl` does. The test kit looks for `cdk.tf.json`, so that stays, empty. */
function switchToHcl(deployment: Deployment, stack: TerraformStack): void {
  const { hcl } = stack.toHclTerraform();
  writeFiles(join(deployment.folder, "cdktf.out/stacks/prod"), { "cdk.tf": hcl, "cdk.tf.json": "{}" });
}

/** Starts the servers, and synthesizes a stack against them. `cleanUp` ends it all. */
export async function setUp(contender: Contender, { remote, size }: Setting) {
  const tokens = await TokenServer.start({ delay: LOGIN });
  afterTest(() => tokens.close());
  const api = await Api.start((header) => header === `Bearer ${FIXED_TOKEN}` || tokens.accepts(header));
  api.intercept = async ({ method, url }) => {
    if (remote) await setTimeout(SLOW_API);
    return method === "GET" && !url.startsWith("/things/") ? [200, pageOf(api, url)] : undefined;
  };
  const backend = await startBackend();
  const env = { CLIENT_SECRET: tokens.clientSecret, ACCESS_TOKEN: FIXED_TOKEN, TF_HTTP_ADDRESS: `${backend.url}/` };
  const deployment = new Deployment({ env });
  afterTest(() => deployment.remove());
  const names = Array.from({ length: size }, (_, index) => `thing${index}`);
  const start = performance.now();
  let stack: TerraformStack;
  deployment.synth((app) =>
    contender({ stack: (stack = new TerraformStack(app, "prod")), names, api: api.url, tokens }),
  );
  const synth = (performance.now() - start) / 1000;
  if (contender === CONTENDERS[AS_HCL]) switchToHcl(deployment, stack);
  if (remote) onHttpBackend(deployment);
  const state = (): string =>
    remote ? backend.states.get("/") : readFileSync(join(deployment.folder, "states/prod.tfstate"), "utf8");
  return { tokens, api, deployment, synth, state };
}

/** The engine's own time, without init. */
async function seconds(deployment: Deployment, peaks: Peaks, ...command: string[]): Promise<number> {
  const run = await deployment.start([...command, "-no-color"]);
  const start = performance.now();
  const stopWatching = watchMemory(run.process.pid, peaks);
  const limit = globalThis.setTimeout(() => run.process.kill("SIGKILL"), LIMIT * 1000);
  await once(run.process, "exit");
  const taken = (performance.now() - start) / 1000;
  clearTimeout(limit);
  stopWatching();
  const { exitCode, output } = await run.result;
  if (taken >= LIMIT) return Infinity;
  if (exitCode !== 0) throw new Error(output);
  return taken;
}

/** Times apply, an empty plan, and destroy, and checks each against the API. */
export async function cycle(contender: Contender, setting: Setting): Promise<Cycle> {
  const { tokens, api, deployment, state } = await setUp(contender, setting);
  const peaks = { engine: 0, agent: 0 };
  const time = async (before: number, objects: number, ...command: string[]): Promise<number> => {
    const taken = before === Infinity ? before : await seconds(deployment, peaks, ...command);
    if (taken !== Infinity && api.things.size !== objects) throw new Error(`${command[0]} left ${api.things.size}.`);
    return taken;
  };
  const apply = await time(0, setting.size, "apply", "-auto-approve");
  const stateBytes = state().length;
  const plan = await time(apply, setting.size, "plan", "-detailed-exitcode");
  const destroy = await time(plan, 0, "destroy", "-auto-approve");
  await cleanUp();
  return { apply, plan, destroy, logins: tokens.attempts, requests: api.seen.length, stateBytes, peaks };
}
