// All that we use of CDKTF beyond its public API. test/synth/cdktf-internals.test.ts pins each, so that a guard which
// rests on one cannot go off silently with a new release of cdktf or cdktn.
import { basename } from "node:path";
import {
  type App,
  type ISynthesisSession,
  type TerraformElement,
  type TerraformIterator,
  type TerraformStack,
  Tokenization,
} from "cdktf";
import type { Construct } from "constructs";
import { valueAt } from "../../values/field-path";
import { isPlainObject, type JsonObject } from "../../values/json";

interface Internals {
  readonly _elementType?: string;
  readonly rawOverrides: JsonObject;
  readonly sensitive?: unknown;
  readonly ephemeral?: unknown;
}

function internals(element: TerraformElement | TerraformStack): Internals {
  return element as unknown as Internals;
}

/** A string, list or number token, as each looks when it has been put in a string. */
export const ENCODED_TOKEN = /([$#]\{TfToken\[[\w:.-]+\]\}|-\d\.\d+e\+\d{3})/;

/** The names of the outputs that CDKTF makes to carry a reference into another stack. */
export const CROSS_STACK_OUTPUT = /(?<=\.outputs\.)cross-stack-output-[\w-]+/g;

/** What an element's address starts with, such as "var". `instanceof` would be false across cdktf and cdktn. */
export function elementTypeOf(element: TerraformElement): string | undefined {
  return internals(element)._elementType;
}

/** What `addOverride` has put at a path. */
export function overrideAt(owner: TerraformElement | TerraformStack, ...path: string[]): unknown {
  return valueAt(internals(owner).rawOverrides, path);
}

export function isMarkedSecret(variable: TerraformElement): boolean {
  const { sensitive, ephemeral } = internals(variable);
  return [sensitive, ephemeral, overrideAt(variable, "sensitive"), overrideAt(variable, "ephemeral")].includes(true);
}

export function forEachExpression(iterator: TerraformIterator): unknown {
  return iterator._getForEachExpression();
}

/** CDKTF keeps a resource's `dependsOn` as tokens, each of which holds the construct that it was made from. */
export function dependsOnConstruct(element: TerraformElement, dependency: Construct): boolean {
  const { dependsOn = [] } = element as { dependsOn?: unknown[] };
  return dependsOn.some(
    (entry) =>
      entry === dependency || Tokenization.reverse(entry).some((token) => Object.values(token).includes(dependency)),
  );
}

/** "cdktf" or "cdktn", for TerraformStack or a subclass of it. */
export function packageOf(stackClass: object): string | undefined {
  if (!Object.hasOwn(stackClass, "isStack")) return packageOf(Object.getPrototypeOf(stackClass) as object);
  return (stackClass as Record<symbol, { fqn: string } | undefined>)[Symbol.for("jsii.rtti")]?.fqn.split(".")[0];
}

/** What CDKTF's addCustomSynthesis does; the package does not export it. */
export function onSynthesis(construct: Construct, onSynthesize: (session: ISynthesisSession) => void): void {
  Object.defineProperty(construct, Symbol.for("cdktf/customSynthesis"), { value: { onSynthesize } });
}

/** Adds text to what `cdktf synth --hcl` writes. */
export function appendHcl(stack: TerraformStack, render: () => string): void {
  const theirs = stack.toHclTerraform.bind(stack);
  stack.toHclTerraform = (): Record<string, unknown> => {
    const result: Record<string, unknown> = theirs();
    return { ...result, hcl: [result.hcl, render()].join("\n") };
  };
}

export function isFromTestingApp(app: App): boolean {
  return basename(app.outdir).startsWith("cdktf.outdir.") || app.node.tryGetContext("cdktfVersion") === "stubbed";
}

/** The path of cdktf.json, if the app was told it. */
export function configPathOf(scope: Construct): string | undefined {
  const path: unknown = scope.node.tryGetContext("cdktfJsonPath");
  return typeof path === "string" ? path : undefined;
}

/** The keys and values of an iterator over a list or a map that is written out. */
export function writtenItems(iterator: TerraformIterator): [unknown, unknown][] | undefined {
  const { list, map, mapKeyAttributeName } = iterator as {
    list?: unknown;
    map?: unknown;
    mapKeyAttributeName?: unknown;
  };
  if (mapKeyAttributeName !== undefined) return undefined;
  if (Array.isArray(list)) return list.map((item) => [item, item]);
  return isPlainObject(map) ? Object.entries(map) : undefined;
}

/** The call of an `Fn`, if this text is its token. */
export function functionCallIn(text: string): { name: string; args: unknown[] } | undefined {
  const { firstToken, length } = Tokenization.reverseString(text);
  const { name, args } = (firstToken ?? {}) as { name?: unknown; args?: unknown };
  return length === 1 && typeof name === "string" && Array.isArray(args) ? { name, args } : undefined;
}
