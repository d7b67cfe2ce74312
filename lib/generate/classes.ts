// apis/<name>.ts. Only its types and comments come from the document, so what it compiles to depends on the settings alone.
import { joinPath, splitPath } from "../values/field-path";
import { mapValues } from "../values/json";
import { Code, docComment, literal, propertyName, stringLiteral, TYPESCRIPT } from "./code-text";
import { comparesNothing, type Described } from "./described";
import { quoted, UniqueNames } from "./names";
import { looksSecret } from "./proposal/secrets";
import { type ApiFile, OUTPUT, type Settings } from "./settings";
import { ANYTHING, fieldsOf, isOnly, type Shape, shapeAt } from "./shapes";
import { bodyTypeOf, TypeWriter } from "./types";

export const MARK = "// Written by cdktf-scripted generate";

const REFERENCES: Readonly<Record<string, string>> = { string: "string", number: "number" };

function outputOf(word: string, name: string): { code: Code; type: string } {
  const [, mode, plain, kind = "json"] = OUTPUT.exec(word) ?? [];
  // A document may promise a field that the API leaves out.
  const type = name === "id" ? `scripted.Type.${kind}` : `scripted.Type.optional(scripted.Type.${kind})`;
  const wrapped = plain ? `scripted.Output.plain(${type})` : type;
  return {
    code: new Code(mode ? `scripted.Output.${mode}(${wrapped})` : wrapped),
    type: `scripted.${mode ? "Output" : "Type"}<${REFERENCES[kind] ?? "cdktf.IResolvable"}>`,
  };
}

function ruleOf(words: string): Code {
  const [kind, mask] = words.split(" ");
  return new Code(`scripted.Compare.${kind}(${mask === undefined ? "" : stringLiteral(mask)})`);
}

function definitionOf({ compare, outputs, secrets = {}, ...rest }: Settings): object {
  return {
    ...rest,
    confirm: undefined,
    accepted: undefined,
    compare: compare && mapValues(compare, ruleOf),
    secrets: Object.keys(secrets).length > 0 ? secrets : undefined,
    outputs: outputs && mapValues(outputs, (word, name) => outputOf(word, name).code),
  };
}

function replyOf({ requests: { create }, settings }: Described): Shape | undefined {
  return shapeAt(create.operation?.reply, splitPath(settings.replyPath ?? "")) ?? create.operation?.reply;
}

function outputsType(resource: Described, name: string): string[] {
  const outputs = Object.entries({ ...resource.own.outputs, id: "string" });
  const lines = outputs.flatMap(([output, word]) => [
    ...docComment([output !== "id" && shapeAt(replyOf(resource), [output])?.description], "  "),
    `  readonly ${propertyName(output)}: ${outputOf(word, output).type};`,
  ]);
  return lines.length > 1
    ? [`export type ${name} = {`, ...lines, "};"]
    : [`export type ${name} = { ${lines.join().trim().slice(0, -1)} };`];
}

function commentOn(resource: Described): string[] {
  const { requests, secrets, own } = resource;
  const { create, read, update, destroy } = requests;
  const issued = [...fieldsOf(replyOf(resource))]
    .filter(
      ([name, shape]) => looksSecret(name, shape) && !secrets.has(name) && !Object.hasOwn(own.outputs ?? {}, name),
    )
    .map(([name]) => name);
  const facts = [
    `Made by \`${create.method} ${create.operation?.path ?? create.path}\`.`,
    !update && create.body && "Any change replaces it.",
    !read && "It is never read, so drift is not seen.",
    read && comparesNothing(resource) && "None of its fields is compared, so drift in them is not seen.",
    !destroy && "Destroy sends nothing.",
  ];
  return docComment([
    create.operation?.summary,
    facts.filter(Boolean).join(" "),
    ...[...secrets].map(([name, path]) => {
      const description = (shapeAt(create.body, path) ?? shapeAt(update?.body, path))?.description;
      return `\`secrets.${name}\` goes to \`${joinPath(path)}\`. ${description ?? ""}`;
    }),
    issued.length > 0 && `The reply's ${quoted(issued)} is not kept. To keep it, declare it in \`outputs\` as sealed.`,
  ]);
}

function declarationsOf(resource: Described, names: UniqueNames, types: TypeWriter, defaults: string): string[][] {
  const { name, params, secrets, own } = resource;
  const [paramsName = "", bodyName = "", outputsName = "", propsName] = ["Params", "Body", "Outputs", "Props"].map(
    (part) => names.take(name + part),
  );
  // An id is always a string for us, so a number in a path may be given as one.
  const members = [...params].map(([param, { shape = ANYTHING, description } = {}]) => ({
    name: param,
    isRequired: true,
    shape: {
      ...ANYTHING,
      kinds: isOnly(shape, "string") ? shape.kinds : (["string", "number"] as const),
      values: shape.values,
      description,
    },
  }));
  const paramsType = params.size > 0 ? [types.interfaceOf(paramsName, name, members)] : [];
  const body = bodyTypeOf(resource, bodyName, types);
  const secretNames = [...secrets.keys()].map(stringLiteral).join(" | ") || "never";
  const generics = [`  Outputs extends scripted.OutputTypes = ${outputsName},`, "  Secrets extends string = never,"];
  const props = [
    `export interface ${propsName}<`,
    ...generics,
    `> extends scripted.GeneratedProps<${body?.fields ?? "never"}, ${secretNames}, Outputs, Secrets> {`,
    params.size > 0 ? `  readonly params: ${paramsName};` : "  readonly params?: { readonly [none: string]: never };",
    body
      ? `  readonly body${body.isRequired ? "" : "?"}: ${bodyName};`
      : "  readonly body?: { readonly [none: string]: never };",
    "}",
  ];
  const construct = [
    ...commentOn(resource),
    `export class ${name}<`,
    ...generics,
    `> extends scripted.GeneratedResource<${outputsName}, Outputs> {`,
    `  constructor(scope: constructs.Construct, id: string, props: ${propsName}<Outputs, Secrets>) {`,
    `    super(scope, id, props, ${defaults}${literal(definitionOf(own), TYPESCRIPT, "    ")});`,
    "  }",
    "}",
  ];
  return [
    construct,
    props,
    ...paramsType,
    ...(body ? [body.declaration] : []),
    ...types.takeDeclarations(),
    outputsType(resource, outputsName),
  ];
}

/** `source` names the file that has the settings. A resource that has guesses to confirm gets no class. */
export function codeOf(source: string, { defaults = {} }: ApiFile, resources: readonly Described[]): string {
  const confirmed = resources.filter(({ own }) => !own.confirm?.length);
  const header = `${MARK} from ${source}. Change that file, and not this one.`;
  if (confirmed.length === 0) return `${header}\nexport {};\n`;
  const names = new UniqueNames([...resources.map(({ name }) => name), "Outputs", "Secrets"]);
  const types = new TypeWriter(names);
  const hasDefaults = Object.keys(defaults).length > 0;
  const all = confirmed.flatMap((resource) => declarationsOf(resource, names, types, hasDefaults ? "defaults, " : ""));
  const hasReferences =
    types.preamble.length > 0 ||
    confirmed.some(({ own }) =>
      Object.entries(own.outputs ?? {}).some(([name, word]) => name !== "id" && /(boolean|json)$/.test(word)),
    );
  const imports = [
    header,
    ...(hasReferences ? ['import type * as cdktf from "cdktf";'] : []),
    'import * as scripted from "cdktf-scripted";',
    'import type * as constructs from "constructs";',
  ];
  const shared = hasDefaults ? [`const defaults = ${literal(defaults, TYPESCRIPT)} as const;`] : [];
  const blocks = [imports, types.preamble, shared, ...all].filter(({ length }) => length > 0);
  return `${blocks.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}
