// For each mention of a repeated block, Terraform decodes all of its instances. In a repeated block, that is a square.
import { TerraformIterator, Testing } from "cdktf";
import { RestResource, Secret } from "cdktf-scripted";
import { broker, newStack } from "../support/synth";

const forEach = TerraformIterator.fromList(["a", "b"]);

test.each([
  { read: false, requests: { update: false } },
  { read: true },
  { read: true, importFrom: { id: forEach.key }, secrets: { key: { value: Secret.fromEnv("KEY"), version: "1" } } },
] as const)("a repeated block reads the values of the others through locals: %j", (props) => {
  const { stack } = newStack();
  const place = { auth: broker(stack), baseUrl: "https://api.example", path: "/things" };
  new RestResource(stack, "thing", { ...place, forEach, body: { name: forEach.key }, ...props });
  const blocks = Object.entries<object>(JSON.parse(Testing.synth(stack)).resource.terraform_data);
  const repeated = blocks.filter(([, block]) => "for_each" in block);
  expect(repeated.length).toBeGreaterThanOrEqual(3);
  const mentions = repeated.flatMap(([name, block]) =>
    (JSON.stringify(block).match(/(?<!-replace=')terraform_data\.thing\w*\[/g) ?? []).map(
      (mention) => `${name}: ${mention}`,
    ),
  );
  expect(mentions).toEqual([]);
});
