import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  type TerraformElement,
  TerraformOutput,
  TerraformProvider,
  type TerraformStack,
  TerraformVariable,
  TerraformIterator,
  TerraformLocal,
} from "cdktf";
import {
  Compare,
  FunctionResource,
  RestResource,
  RestApi,
  Type,
  TypedVariable,
  Script,
  ScriptData,
  Secret,
  Steps,
  TokenBroker,
  TokenSource,
} from "cdktf-scripted";
import { afterTest } from "../support/clean-up";
import { newStack, resource } from "../support/synth";

function warningsOf(define: (stack: TerraformStack) => unknown, files = {}) {
  const { app, stack } = newStack(files);
  define(stack);
  app.synth();
  const { annotations } = JSON.parse(readFileSync(join(app.outdir, "manifest.json"), "utf8")).stacks.prod;
  return { app, warnings: annotations.map(({ constructPath, message }) => `${constructPath}: ${message}`) };
}

const script = Script.sh("true");
const hashed = {
  read: script,
  secrets: { pw: { value: Secret.fromEnv("PW"), version: "1" } },
  compare: { pw: Compare.opaqueHash() },
};
const blocksOf = (stack: TerraformStack) => resource(stack, "a").node.defaultChild as TerraformElement;
const rest = (stack: TerraformStack, props: object) =>
  new RestResource(stack, "a", { baseUrl: "https://api.example", path: "/things", ...props });

const team = (stack: TerraformStack) => resource(stack, "team").outputs.id;
const keyed = (stack: TerraformStack, keys: string[]) => {
  const forEach = TerraformIterator.fromList(keys);
  return rest(stack, { forEach, path: `/teams/${forEach.key}/members` });
};
const IN_PATH = /Write "\/teams\/\{parent\}\/members" with params/;

test.each<[string, (stack: TerraformStack) => unknown, RegExp]>([
  ["addOverride", (stack) => blocksOf(stack).addOverride("count", 2), /^prod\/a\/Default: addOverride cannot work/],
  ["overrideLogicalId", (stack) => blocksOf(stack).overrideLogicalId("b"), /overrideLogicalId cannot work/],
  [
    "a misspelt hash",
    (stack) => resource(stack, "a", hashed).hashes.typo,
    /^prod\/a has no hash "typo". There are: pw/,
  ],
  [
    "the same of a data source",
    (stack) => new ScriptData(stack, "d", { read: script }).hashes["typo"],
    /no hash "typo"/,
  ],
  [
    "an empty script",
    (stack) => resource(stack, "a", { destroy: Script.bash(" \n# later\n") }),
    /destroy script is empty/,
  ],
  ["a name of the script contract", (stack) => resource(stack, "a", { env: { CHANGED_INPUTS: "a" } }), /is reserved/],
  [
    "a misspelt placeholder",
    (stack) => rest(stack, { path: "/things/{nmae}" }),
    /\{nmae\} in its path is no placeholder/,
  ],
  ["a whole URL as a path", (stack) => rest(stack, { path: "https://api.example/things" }), /path is a whole URL/],
  ["a wait with no end", (stack) => rest(stack, { wait: { failOn: { state: "failed" } } }), /"failOn" and no "until"/],
  ["an output in a path", (stack) => rest(stack, { path: `/teams/${team(stack)}/members` }), IN_PATH],
  [
    "the same through a local",
    (stack) => rest(stack, { path: `/teams/${new TerraformLocal(stack, "l", team(stack)).asString}/members` }),
    IN_PATH,
  ],
  ["the same through a key", (stack) => keyed(stack, [team(stack)]), IN_PATH],
  [
    "the same in a data source",
    (stack) =>
      new RestApi({ baseUrl: "https://api.example" }).data(stack, "d", { path: `/teams/${team(stack)}/members` }),
    IN_PATH,
  ],
])("%s is refused", (_, define, message) => {
  expect(() => warningsOf(define)).toThrow(message);
});

test("a variable, and a key that the code has, may be written into a path", () => {
  const typed = (stack: TerraformStack) =>
    rest(stack, { path: `/teams/${new TypedVariable(stack, "team", { type: Type.string })}` });
  expect([warningsOf(typed).warnings, warningsOf((stack) => keyed(stack, ["red"])).warnings]).toEqual([[], []]);
});

test.each([
  ["Update", 1],
  ["updat", 1],
  ["raed", 1],
  ["readAll", 0],
])("a module that exports %s gets %d warning of a misspelt step", (name, count) => {
  const files = { "a.ts": ["create", "destroy", name].map((step) => `export const ${step} = () => ({});`).join("\n") };
  const { warnings } = warningsOf(
    (stack) => new FunctionResource(stack, "a", { steps: Steps.fromFile("a.ts") }),
    files,
  );
  expect(warnings).toEqual(Array(count).fill(expect.stringContaining(`exports "${name}", which is no step`)));
});

test("a plain program, which outputs all its hashes, has no warning", () => {
  expect(
    warningsOf((stack) => new TerraformOutput(stack, "o", { value: resource(stack, "a", hashed).hashes })).warnings,
  ).toEqual([]);
});

test("on Windows it warns, names WSL, and writes no backslash in a path", () => {
  const platform = Object.getOwnPropertyDescriptor(process, "platform");
  Object.defineProperty(process, "platform", { value: "win32" });
  afterTest(() => Object.defineProperty(process, "platform", platform));
  const files = { "s/a.sh": "true", "s/lib/b.sh": "true" };
  const { app, warnings } = warningsOf(
    (stack) => resource(stack, "a", { create: Script.file("s/a.sh", { include: ["s/lib"] }) }),
    files,
  );
  expect(warnings).toEqual([expect.stringContaining("WSL")]);
  const manifest = JSON.parse(readFileSync(join(app.outdir, "stacks/prod/scripted/stack.json"), "utf8"));
  expect([Object.keys(manifest.resources.a.create.files), readdirSync(join(app.outdir, "stacks/prod"))]).toEqual([
    ["a.sh", "lib/b.sh"],
    ["cdk.tf.json", "scripted", "scripted.tf.json"],
  ]);
});

describe("a pin of hashicorp/local", () => {
  const withPin = (pin: (stack: TerraformStack) => unknown) => () =>
    warningsOf((stack) => {
      pin(stack);
      new TokenBroker(stack, "auth", {
        source: TokenSource.fromTerraform(new TerraformVariable(stack, "token", {}).stringValue),
      });
    });
  const declared = (providerVersion: string) => (stack: TerraformStack) =>
    new (class extends TerraformProvider {})(stack, "local", {
      terraformResourceType: "local",
      terraformProviderSource: "hashicorp/local",
      terraformGeneratorMetadata: { providerName: "local", providerVersion },
    });

  test.each(["2.6.1", "= 2.6.1", "~> 2.6.1", "~> 1.4", ">= 2.0, < 2.7.0", "<= 2.6"])(
    "to %s is refused with fromTerraform",
    (version) => {
      expect(withPin(declared(version))).toThrow(
        `fromTerraform needs hashicorp/local 2.7.0 or later, and the stack pins it to "${version}"`,
      );
    },
  );

  test.each(["2.7.0", "~> 2.6", "~> 2.7.1", ">= 2.1", "< 3", "!= 2.6.1"])("to %s is not", (version) => {
    expect(withPin(declared(version))).not.toThrow();
  });

  test("is seen in an override too", () => {
    expect(withPin((stack) => stack.addOverride("terraform.required_providers.local.version", "2.6.1"))).toThrow(
      "2.7.0 or later",
    );
  });
});
