import { type IResolvable, Token } from "cdktf";
import type { Construct } from "constructs";

/** What CDKTF, promises and test frameworks ask any object for. */
const PROBES = /^(resolve|then|toJSON|length|node|nodeType|tagName|asymmetricMatch|_.*|[$@].*)$/;

/** References to hashes by name. Their type cannot know the names, so a misspelt one throws. */
export function hashReferences(
  owner: Construct,
  names: readonly string[],
  reference: (name: string) => IResolvable,
): Record<string, string> {
  return new Proxy(Object.fromEntries(names.map((name) => [name, Token.asString(reference(name))])), {
    get(hashes, name): unknown {
      if (typeof name === "string" && !(name in hashes) && !PROBES.test(name)) {
        throw new Error(`${owner.node.path} has no hash "${name}". There are: ${names.join(", ") || "none"}.`);
      }
      return Reflect.get(hashes, name);
    },
  });
}
