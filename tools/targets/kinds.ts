// Takes one kind of object through create, an empty plan, update, an empty plan, drift and destroy, on a real server.
import { isDeepStrictEqual } from "node:util";
import { TerraformStack } from "cdktf";
import type { RestApi } from "cdktf-scripted";
import { Deployment } from "cdktf-scripted/testing";
import type { Settings } from "../../lib/generate/settings";
import { ApiProject, classesIn } from "../../test/generate/api-project";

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
  /** Laid over the proposal if it fails as it is. Each key is one setting. */
  settings?: Partial<Settings>;
  /** Changes it without the library, which the next plan must see. */
  edit?: () => Promise<unknown>;
  /** Clears up after a failed try. */
  clear?: () => Promise<unknown>;
}

export interface Server {
  document: string;
  env: Record<string, string>;
  api: (stack: TerraformStack) => RestApi;
  defaults?: object;
}

export interface Outcome {
  asProposed: boolean;
  works: boolean;
  settings: number;
  isOrphaned: boolean;
}

/** Why it failed, if it did. An object is orphaned if the server has it when state no longer does. */
async function attempt(server: Server, kind: Kind, settings = {}): Promise<{ problem?: string; isOrphaned: boolean }> {
  const project = await new ApiProject(server.document).accept(`Thing=${kind.create}`);
  project.edit((file) => {
    file.defaults = server.defaults;
    Object.assign(file.resources.Thing, settings);
  });
  await project.mustRun();
  const { Thing } = classesIn(project.code);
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
      if (/: DELETE /.test(output) && !kind.isReplaced) throw new Error("the update replaced it");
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
    const first = await attempt(server, kind);
    const second = first.problem && kind.settings ? await attempt(server, kind, kind.settings) : first;
    const settings = Object.keys((first.problem && kind.settings) || {});
    const verdict = second.problem ? `FAILS: ${brief(second.problem)}` : `with ${settings.join(", ")}`;
    console.log(`  ${name}: ${first.problem ? `${verdict}\n    as proposed: ${brief(first.problem)}` : "as proposed"}`);
    outcomes.push({
      asProposed: !first.problem,
      works: !second.problem,
      settings: settings.length,
      isOrphaned: first.isOrphaned || second.isOrphaned,
    });
  }
  return outcomes;
}
