// Takes one kind of object through create, an empty plan, update, an empty plan, drift and destroy, on a real server: as the
// generator proposes it, and as `verify --write` corrects it.
import { isDeepStrictEqual } from "node:util";
import { App, TerraformStack } from "cdktf";
import type { RestApi } from "cdktf-scripted";
import { Deployment } from "cdktf-scripted/testing";
import { ApiProject, classesIn } from "../../test/generate/api-project";
import { cli } from "../../test/support/cli";

export interface Kind {
  create: string;
  params?: object;
  /** Its props at create, and those that the update changes. */
  first: { body?: object; secrets?: object };
  then: { body?: object; secrets?: object; params?: object };
  /** What the server has of it, asked without the library. Undefined if it has nothing. */
  look: () => Promise<unknown>;
  /** What that gives after create and after the update. */
  holds: [unknown, unknown];
  /** The API cannot make that change in place. */
  isReplaced?: boolean;

  /** Changes it without the library, which the next plan must see. */
  edit?: () => Promise<unknown>;
  /** Clears up after a failed try. */
  clear?: () => Promise<unknown>;
}

export interface Server {
  document: string;
  env: Record<string, string>;
  api: (stack: TerraformStack) => RestApi;
}

export interface Outcome {
  asProposed: boolean;
  asVerified: boolean;
  /** `verify` has left a scratch object. */
  isLeft: boolean;
  /** The corrected class has left its object, and no record of it. */
  isOrphaned: boolean;
}

/** Runs `verify --write` on the resource, which is not applied. */
async function verified(server: Server, kind: Kind, project: ApiProject) {
  const context = { cdktfJsonPath: `${project.folder}/cdktf.json` };
  const app = new App({ outdir: `${project.folder}/cdktf.out`, context });
  const stack = new TerraformStack(app, "prod");
  const thing = new (classesIn(project.code).Thing)(stack, "thing", {
    api: server.api(stack),
    params: kind.params,
    ...kind.first,
  });
  app.synth();
  const { id } = thing.registered.entry.endpoint;
  const flags = ["--create", JSON.stringify(kind.first.body ?? {}), "--update", JSON.stringify(kind.then.body ?? {})];
  const words = ["verify", "prod/thing", ...flags, ...(id ? ["--id", id] : []), "--write", "--format", "json"];
  const { stdout, output } = await cli(words, { cwd: project.folder, env: server.env });
  if (process.env.VERBOSE || !stdout) console.log(output);
  const isLeft = (await kind.look()) !== undefined;
  if (isLeft) await kind.clear?.();
  return { settings: stdout ? JSON.parse(stdout).settings : {}, isLeft };
}

/** Why it failed, if it did. An object is orphaned if the server has it when state no longer does. */
async function attempt(
  server: Server,
  kind: Kind,
  project: ApiProject,
): Promise<{ problem?: string; isOrphaned: boolean }> {
  const { Thing } = classesIn(project.code);
  const isReplaced = kind.isReplaced || project.settings.resources.Thing.replaceOn;
  const deployment = new Deployment({ project: project.folder, env: server.env });
  let problem: string | undefined;
  try {
    const changed = { ...kind.first, ...kind.then, body: kind.first.body && { ...kind.first.body, ...kind.then.body } };
    for (const [at, props] of [kind.first, changed].entries()) {
      deployment.synth((app) => {
        const stack = new TerraformStack(app, "prod");
        new Thing(stack, "thing", { api: server.api(stack), params: kind.params, ...props });
      });
      const output = await deployment.deploy();
      const held = await kind.look();
      if (!isDeepStrictEqual(held, kind.holds[at])) throw new Error(`the server has ${JSON.stringify(held)}`);
      if (/: DELETE /.test(output) && !isReplaced) throw new Error("the update replaced it");
      const plan = await deployment.run(["plan", "-no-color", "-detailed-exitcode"]);
      if (plan.exitCode !== 0)
        throw new Error(`the plan is not empty. ${/warning: .*/.exec(output)?.[0] ?? plan.output}`);
    }
    if (kind.edit) {
      await kind.edit();
      if (isDeepStrictEqual(await kind.look(), kind.holds[1])) throw new Error("the edit by hand did not take");
      const plan = await deployment.run(["plan", "-no-color", "-detailed-exitcode"]);
      if (plan.exitCode !== 2) throw new Error(`the plan does not show an edit by hand. ${plan.output}`);
    }
  } catch (error) {
    problem = (error as Error).message;
  }
  const destroyed = await deployment.run(["destroy", "-auto-approve", "-no-color"]);
  const isLeft = (await kind.look()) !== undefined;
  deployment.remove();
  if (isLeft) await kind.clear?.();
  return {
    problem: problem ?? (destroyed.exitCode !== 0 ? destroyed.output : isLeft ? "destroy left it" : undefined),
    isOrphaned: isLeft && destroyed.exitCode === 0,
  };
}

export async function tryKinds(server: Server, kinds: Record<string, Kind>, only: RegExp): Promise<Outcome[]> {
  // Without the log of requests, what the library says comes first.
  const brief = (problem: string) => {
    const said = problem.replace(/prod\/thing: [A-Z]+ http.*?ms\)/gs, "");
    return (/prod\/thing: .*/s.exec(said)?.[0] ?? said).replace(/\s+/g, " ").slice(0, 300);
  };
  const outcomes: Outcome[] = [];
  for (const [name, kind] of Object.entries(kinds).filter(([one]) => only.test(one))) {
    const project = await new ApiProject(server.document).accept(`Thing=${kind.create}`);
    const first = await attempt(server, kind, project);
    const { settings, isLeft } = await verified(server, kind, project);
    const isCorrected = Object.keys(settings).length > 0;
    const second = isCorrected ? await attempt(server, kind, project) : first;
    const lines = [
      first.problem ? `as proposed: ${brief(first.problem)}` : "holds as proposed",
      isCorrected &&
        `verify sets ${JSON.stringify(settings)}, and it ${second.problem ? `FAILS: ${brief(second.problem)}` : "holds"}`,
      isLeft && "verify has LEFT its scratch object",
    ];
    console.log(`  ${name}: ${lines.filter(Boolean).join("\n    ")}`);
    outcomes.push({ asProposed: !first.problem, asVerified: !second.problem, isLeft, isOrphaned: second.isOrphaned });
  }
  return outcomes;
}
