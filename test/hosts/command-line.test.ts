import { join } from "node:path";
import { fromArgv, fromLine } from "../../lib/runtime/engine/command-line";
import { Engine } from "../../lib/runtime/engine/engine";
import { UserError } from "../../lib/core/diagnostics";
import { scratchFolder, writeFiles } from "../support/clean-up";

const STACK = "cdktf.out/stacks/prod";

function machine(files: string[] = [], variables = {}) {
  const project = scratchFolder({ terraform: "", "bin/tofu": "", "my plan b/terraform": "", [`${STACK}/.keep`]: "" });
  const stackFolder = join(project, STACK);
  writeFiles(stackFolder, Object.fromEntries(files.map((name) => [name, ""])));
  return { project, stackFolder, env: { PATH: join(project, "bin"), ...variables } };
}

function fromPs(line: string, { files = [] as string[], hasLookUp = true, env = {} } = {}) {
  const around = machine(files, env);
  const { program, args, isCut } = fromLine(line, around);
  const engine = new Engine(program, args, around.env, { ...around, hasLookUp, isCut });
  const { savedPlan } = engine;
  return { engine, plan: savedPlan instanceof UserError ? "unknown" : savedPlan?.slice(around.stackFolder.length + 1) };
}

describe("from ps", () => {
  test("the engine's file and command are found among paths with spaces, and from before -chdir", () => {
    const around = machine();
    const { project, stackFolder } = around;
    for (const [head, program] of [
      ["tofu", "bin/tofu"],
      [`${project}/my plan b/terraform -chdir=${stackFolder}`, "my plan b/terraform"],
      [`my plan b/terraform -chdir=${STACK}`, "my plan b/terraform"],
      [`./terraform -chdir=${STACK}`, "terraform"],
      [`./terraform -chdir=${stackFolder}`, "terraform"],
      ["../../../terraform", "terraform"],
    ]) {
      expect(fromLine(`${head} apply plan`, around)).toMatchObject({
        program: join(project, program),
        args: ["apply", "plan"],
      });
    }
    expect(fromLine("./elsewhere destroy", around)).toMatchObject({ program: undefined, args: ["destroy"] });
  });

  test.each([
    ["apply -auto-approve", ["plan"], undefined],
    ["apply -var a=b -parallelism 2", ["2"], undefined],
    ["destroy -var note=my plan", ["plan"], undefined],
    ['apply -target=terraform_data.a["my plan -x"]', ["plan"], undefined],
    ["apply my plan", ["my plan", "plan"], "my plan"],
    ["apply -input=false my  plan -no-color", ["my  plan"], "my  plan"],
    ["apply my -destroy", ["my -destroy"], "my -destroy"],
    ["apply -var-file=my vars my plan", ["my vars", "my plan", "plan"], "my plan"],
    ["apply -var a=b c my plan", ["my plan"], "my plan"],
    ["apply -var a=b my plan", ["my plan", "plan"], "unknown"],
    ["apply pl??n", ["plän"], "unknown"],
    ["apply -var a=b pl??n", ["plän"], "unknown"],
    ["-chdir=/m??ngled apply plan", ["plan"], "unknown"],
  ])("the saved plan of %j, beside %j, is %s", (args, files, expected) => {
    const { engine, plan } = fromPs(`tofu ${args}`, { files });
    expect(plan).toBe(expected);
    if (expected) expect([engine.isWhole, engine.destroys]).toEqual([false, false]);
  });

  test("a file that a value ends with is no saved plan once the run plans, and is in doubt where nothing would tell", () => {
    const line = "tofu apply -var note=see the - plan -state=my state";
    const { engine } = fromPs(line, { files: ["state"] });
    engine.notePlanning();
    expect([engine.savedPlan, engine.isWhole]).toEqual([undefined, true]);
    expect([engine.values("-var"), engine.values("-state")]).toEqual([["note=see the - plan"], ["my state"]]);
    expect(fromPs(line, { files: ["state"], hasLookUp: false }).plan).toBe("unknown");
    expect(fromPs(line, { hasLookUp: false }).plan).toBeUndefined();
  });

  test("a flag that may be part of a variable counts only where it deletes less", () => {
    const flags = "-destroy -replace=a -target=b";
    const after = fromPs(`tofu apply -var note=try ${flags}`).engine;
    expect([after.destroys, after.sureValues("-replace"), after.isWhole]).toEqual([false, [], false]);
    for (const { engine } of [
      fromPs(`tofu apply ${flags} -var a=b`),
      fromPs("tofu apply -var a=b", { env: { TF_CLI_ARGS: `-var 'c=d e' ${flags}` } }),
    ])
      expect([engine.destroys, engine.sureValues("-replace")]).toEqual([true, ["a"]]);
  });
});

describe("from /proc", () => {
  test("an emulator is not taken for the engine, nor a file that has been replaced", () => {
    const around = machine(["qemu-x86_64"]);
    const [tofu, qemu] = [join(around.project, "bin/tofu"), join(around.stackFolder, "qemu-x86_64")];
    for (const [executable, ...head] of [
      [qemu, qemu, tofu, "tofu"],
      [qemu, "tofu"],
      ["/run/rosetta/rosetta", "/run/rosetta/rosetta", tofu, "tofu"],
      [`${tofu} (deleted)`, "tofu"],
    ])
      expect(fromArgv(executable, [...head, "apply", "a b"], around)).toEqual({
        program: tofu,
        args: ["apply", "a b"],
      });
  });

  test("flags are read as the engine reads them", () => {
    const place = { ...machine(["p"]), hasLookUp: true };
    const of = (args: string[], env = {}) => new Engine("tofu", ["apply", ...args], env, place);
    expect(of(["p", "-no-color"]).savedPlan).toBe(join(place.stackFolder, "p"));
    expect(of([], { TF_CLI_ARGS_apply: "p" }).savedPlan).toBe(join(place.stackFolder, "p"));
    expect(of(["/dev/stdin"]).savedPlan).toBeInstanceOf(UserError);
    expect([of(["-var", "p"]).savedPlan, of([""]).savedPlan]).toEqual([undefined, undefined]);
    expect([of(["--destroy=1"]).destroys, of(["-destroy", "-destroy=F"]).destroys]).toEqual([true, false]);
    expect([of(["-refresh=0"]).refreshes, of(["-refresh=false", "-refresh"]).refreshes]).toEqual([false, true]);
    expect([of(["-target-file", "p"]).isWhole, of(["-exclude-file=p"]).isWhole]).toEqual([false, false]);
    const env = { TF_CLI_ARGS_apply: "-state=first", TF_CLI_ARGS: "-state 'the second'" };
    expect(of(["-state=last"], env).values("-state")).toEqual(["first", "the second", "last"]);
  });
});
