import { join } from "node:path";
import { ROOT } from "../support/cli";
import { typeErrors } from "../support/compile";
import { ApiProject } from "./api-project";
import {
  ADD_HOOK,
  boolean,
  collection,
  documentOf,
  get,
  HOOKS,
  integer,
  list,
  object,
  operation,
  ref,
  remove,
  string,
} from "./documents";

const NASTY = '*/ throw 1; /* `${x}` "\\ \u2028 @ts-expect-error';
const DOCUMENT = documentOf(
  {
    ...HOOKS,
    ...collection("/nodes", ref("Node"), ref("Node")),
    ...collection(
      "/odd/{a b}",
      object({ [NASTY]: { enum: [NASTY], description: NASTY }, ["__proto__"]: ref("Value") }),
      object({ id: string }),
    ),
    "/topics": { get: get(list(string)), put: operation(list(string)) },
    "/secrets/{name}": { put: operation(object({ value: string }, "value")), delete: remove },
    "/members/{login}": { put: operation(), delete: remove },
    "/variables/{name}": {
      post: operation(object({ value: string })),
      put: operation(object({ value: string, new_name: string })),
      delete: remove,
    },
  },
  {
    Node: {
      allOf: [
        object({ id: { ...integer, readOnly: true }, size: integer, open: boolean, children: list(ref("Node")) }, "id"),
        object({
          pet: { oneOf: [ref("Cat"), ref("Dog")] },
          note: { type: ["string", "null"] },
          tags: { additionalProperties: string },
        }),
      ],
    },
    Pet: {
      ...object({ kind: string }, "kind"),
      discriminator: { propertyName: "kind" },
      oneOf: [ref("Cat"), ref("Dog")],
    },
    Cat: { allOf: [ref("Pet"), object({ lives: integer }, "lives")] },
    Dog: { allOf: [ref("Pet"), object({ tricks: list(string) }, "tricks")] },
    Value: object({ a: string }),
  },
);

/** Each line that ends in "// no" must be refused, and no other. */
const PROGRAM = `import { Fn, type IResolvable, type TerraformStack } from "cdktf";
import { Compare, Output, type RestApi, type RestResource, Secret, Type } from "cdktf-scripted";
import { Hook, Member, Outputs, Record, Topics, Variable } from "./shop";
declare const stack: TerraformStack, api: RestApi, any: IResolvable, text: string;
const [value, params, body] = [Secret.fromEnv("A"), { id: 7 }, { name: "a" }];
const hook = new Hook(stack, "a", { api, params, body });
const asResource: RestResource = hook, ids: string[] = [hook.outputs.id, hook.outputs.node_id];
hook.outputs.token; // no
new Hook(stack, "a", { api, params: { id: hook.outputs.id }, body: { name: any, kind: text, events: [text, any], signing: any } });
new Hook(stack, "a", { api, params: { id: any }, body: { name: text, kind: any, events: Fn.split(",", text) } });
new Hook(stack, "a", { api, params, body: { name: "a", knid: "push" } }); // no
new Hook(stack, "a", { api, params, body: { name: 1 } }); // no
new Hook(stack, "a", { api, params, body: {} }); // no
new Hook(stack, "a", { api, params: { team_id: 7 }, body }); // no
new Hook(stack, "a", { api, body }); // no
new Hook(stack, "a", { api, params, body: { name: "a", password: "b" } }); // no
new Hook(stack, "a", { api, params, body: { name: "a", signing: { secret: "b" } } }); // no
new Hook(stack, "a", { api, params, body, secrets: { password: { value }, secret: { value } }, replaceOn: ["kind", "secret"] });
new Hook(stack, "a", { api, params, body, secrets: { own: { value, at: "signing.own" }, kind: { value } }, replaceOn: ["own"] });
new Hook(stack, "a", { api, params, body, secrets: { pasword: { value } } }); // no
new Hook(stack, "a", { api, params, body, replaceOn: ["nmae"] }); // no
new Hook(stack, "a", { api, params, body, ignoreChanges: ["nmae"] }); // no
new Hook(stack, "a", { api, params, body, compare: { name: Compare.exact(), "signing.algorithm": Compare.ignore(), "*": Compare.exact() } });
new Hook(stack, "a", { api, params, body, compare: { nmae: Compare.exact() } }); // no
new Hook(stack, "a", { api, params, body, readAs: { nmae: "title" } }); // no
const own = new Hook(stack, "a", { api, params, body, retain: true, path: "/a", outputs: { token: Output.sealed(value), size: Type.number } });
const kept: [Secret, number, string] = [own.outputs.token, own.outputs.size, own.outputs.node_id];
new Record(stack, "a", { api, body: { size: any, open: any, note: null, tags: { a: any }, children: [{ children: [{ size: 1 }, any] }] } });
new Record(stack, "a", { api, body: { pet: { kind: "cat", lives: 9 }, children: [{ pet: { kind: "dog", tricks: any } }] } });
new Record(stack, "a", { api, body: { pet: { kind: "cat" } } }); // no
new Record(stack, "a", { api, body: { children: [{ sise: 1 }] } }); // no
new Record(stack, "a", { api, body: { size: hook.outputs.id, pet: { kind: "cat", lives: text } } });
new Record(stack, "a", { api, body: { size: true } }); // no
new Record(stack, "a", { api, body: { open: text } }); // no
new Record(stack, "a", { api, body: { id: 1 } }); // no
new Topics(stack, "a", { api, body: ["a", any], compare: { body: Compare.unordered() } });
new Outputs(stack, "a", { api, params: { name: "a" }, secrets: { value: { value } } });
new Outputs(stack, "a", { api, params: { name: "a" }, body: { value: "b" } }); // no
new Member(stack, "a", { api, params: { login: "a" } });
new Member(stack, "a", { api, params: { login: "a" }, body: { role: "b" } }); // no
new Variable(stack, "a", { api, params: { name: "a" }, body: { new_name: "b" } }); // no
`;

test("generated code compiles, takes a reference for any value, and refuses what is misspelt or secret", async () => {
  const project = await new ApiProject(DOCUMENT).accept(
    ADD_HOOK,
    "Record=POST /nodes",
    "Value=POST /odd/{a b}",
    "Topics=PUT /topics",
    "Outputs=PUT /secrets/{name}",
    "Member=PUT /members/{login}",
    "Variable=POST /variables/{name}",
  );
  project.edit((file) => (file.defaults = { encoding: "json", gone: { status: [404] } }));
  await project.mustRun();
  expect(project.code).toContain("/** What people call it. */");
  const errors = typeErrors(
    new Map([
      [join(ROOT, "shop.ts"), project.code],
      [join(ROOT, "main.ts"), PROGRAM],
    ]),
  );
  expect([...new Set(errors.map(({ line }) => line))]).toEqual(
    PROGRAM.split("\n").filter((line) => line.endsWith("// no")),
  );
});
