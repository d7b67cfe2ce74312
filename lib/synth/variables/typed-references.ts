import { type IResolvable, propertyAccess, Token } from "cdktf";
import { mapValues } from "../../values/json";
import type { TypeSchema } from "../../values/schema";
import { expr, type Expression, type Fields, raw, type Value } from "../terraform/expression";

/** CDKTF's map tokens give `undefined` for every key, although their type promises a value. */
function indexable(map: object, reference: IResolvable, of: TypeSchema): object {
  return new Proxy(map, {
    get: (target, key): unknown =>
      typeof key === "symbol" || key in target
        ? Reflect.get(target, key)
        : typedReference(propertyAccess(reference, [key]), of),
  });
}

/** Dresses a reference as the TypeScript value that `Type` promises for the schema. */
export function typedReference(reference: IResolvable, schema: TypeSchema): unknown {
  const inner = "of" in schema ? schema.of.kind : undefined;
  switch (schema.kind) {
    case "string":
      return Token.asString(reference);
    case "number":
      return Token.asNumber(reference);
    case "list":
    case "set":
      if (inner === "string") return Token.asList(reference);
      return inner === "number" ? Token.asNumberList(reference) : reference;
    case "map":
      if (inner === "string") return indexable(Token.asStringMap(reference), reference, schema.of);
      return inner === "number" ? indexable(Token.asNumberMap(reference), reference, schema.of) : reference;
    case "object":
      // An optional object may be null, and then has no fields to refer to.
      if (schema.optional) return reference;
      return mapValues(schema.fields, (field, name) => typedReference(propertyAccess(reference, [name]), field));
    default:
      return reference;
  }
}

function emptyValue(schema: TypeSchema): Value {
  if (schema.kind === "object") return mapValues(schema.fields, emptyValue);
  return { string: "", number: 0, boolean: false, json: null, list: [], set: [], map: {} }[schema.kind];
}

/**
 * The declared outputs, from their JSON. One that was declared after the object was made is null. If the JSON itself is
 * null, a condition stops the apply, and empty values keep dependants' templates from blocking a destroy.
 *
 * There is no try() here: on Terraform 1.5 it gives "unknown" whenever the record changes, and that replaces dependants.
 */
export function decodedOutputs(json: Expression, schemas: Readonly<Record<string, TypeSchema>>): Fields {
  const decoded = expr`jsondecode(coalesce(${json}, ${JSON.stringify(mapValues(schemas, emptyValue))}))`;
  return mapValues(
    schemas,
    (schema, name) => expr`lookup(${decoded}, ${name}, ${(schema.default as Value) ?? raw("null")})`,
  );
}
