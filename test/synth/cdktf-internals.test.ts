// Each of these is private to CDKTF. If one fails with a new release, a guard that rests on it has gone off.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  App,
  DataResource,
  Fn,
  TerraformHclModule,
  TerraformIterator,
  TerraformLocal,
  TerraformOutput,
  TerraformStack,
  TerraformVariable,
  Testing,
} from "cdktf";
import * as internals from "../../lib/synth/terraform/cdktf-internals";
import { scratchFolder } from "../support/clean-up";
import { newStack, resource } from "../support/synth";

test("a token in a string is found, whatever its type", () => {
  const { stringValue, listValue, numberValue } = new TerraformVariable(newStack().stack, "v", {});
  for (const token of [stringValue, listValue, numberValue])
    expect(`a${token}b`.split(internals.ENCODED_TOKEN)).toEqual(["a", `${token}`, "b"]);
});

test("a reference into another stack is known by its output's name", () => {
  const { app, stack } = newStack();
  const edge = new TerraformStack(app, "edge");
  new TerraformOutput(edge, "far", { value: new DataResource(stack, "a").id });
  app.synth();
  const [name] = readFileSync(join(app.outdir, "stacks/edge/cdk.tf.json"), "utf8").match(internals.CROSS_STACK_OUTPUT);
  expect(
    stack.node.children.filter(TerraformOutput.isTerraformOutput).map((output) => output.friendlyUniqueId),
  ).toEqual([name]);
});

test("an element tells what its address starts with", () => {
  const { stack } = newStack();
  const elements = [
    new TerraformVariable(stack, "v", {}),
    new TerraformLocal(stack, "l", 1),
    new DataResource(stack, "d"),
    new TerraformHclModule(stack, "m", { source: "a/b/c" }),
  ];
  expect(elements.map(internals.elementTypeOf)).toEqual(["var", "local", "terraform_data", "module"]);
});

test("overrides can be read, of an element and of a stack", () => {
  const { stack } = newStack();
  const data = new DataResource(stack, "d");
  for (const owner of [stack, data]) owner.addOverride("a.b", 1);
  expect([stack, data].map((owner) => internals.overrideAt(owner, "a", "b"))).toEqual([1, 1]);
});

test("a variable is seen to be sensitive or ephemeral", () => {
  const { stack } = newStack();
  const variables = [{}, { sensitive: true }, {}].map((config, at) => new TerraformVariable(stack, `v${at}`, config));
  variables[2].addOverride("ephemeral", true);
  expect(variables.map(internals.isMarkedSecret)).toEqual([false, true, true]);
});

test("an iterator gives its expression", () => {
  const { stack } = newStack();
  new TerraformOutput(stack, "o", { value: internals.forEachExpression(TerraformIterator.fromList(["a"])) });
  expect(JSON.parse(Testing.synth(stack)).output.o.value).toBe('${toset(["a"])}');
});

test("a dependsOn leads back to its construct", () => {
  const { stack } = newStack();
  const [a, b] = [resource(stack, "a"), resource(stack, "b")];
  const data = new DataResource(stack, "d", { dependsOn: [a] });
  expect([a, b].map((one) => internals.dependsOnConstruct(data, one))).toEqual([true, false]);
});

test("a stack's class, and a subclass of it, tell their package", () => {
  expect([TerraformStack, class extends TerraformStack {}].map(internals.packageOf)).toEqual([
    expect.stringMatching(/^cdkt[fn]$/),
    internals.packageOf(TerraformStack),
  ]);
});

test("a construct is called at synthesis, and text can be added to a stack's HCL", () => {
  const app = new App({ outdir: scratchFolder() });
  const stack = new TerraformStack(app, "prod");
  const folders: string[] = [];
  internals.onSynthesis(new TerraformLocal(stack, "l", 1), ({ outdir }) => folders.push(outdir));
  internals.appendHcl(stack, () => "# planted");
  app.synth();
  expect([folders, stack.toHclTerraform().hcl]).toEqual([[app.outdir], expect.stringContaining("# planted")]);
});

test("an app of Testing's is known, and so is the path of cdktf.json", () => {
  const plain = new App({ outdir: scratchFolder(), context: { cdktfJsonPath: "a/cdktf.json" } });
  expect([Testing.app(), Testing.app({ outdir: scratchFolder() }), plain].map(internals.isFromTestingApp)).toEqual([
    true,
    true,
    false,
  ]);
  expect(internals.configPathOf(plain)).toBe("a/cdktf.json");
});

test("the token of an Fn has its name and arguments", () => {
  expect([internals.functionCallIn(Fn.nonsensitive('a "b"')), internals.functionCallIn("text")]).toEqual([
    { name: "nonsensitive", args: ['a "b"'] },
    undefined,
  ]);
});
