import { type IResolvable, propertyAccess, Token } from "cdktf";
import { type Json, mapValues } from "../../values/json";
import type { TypeSchema } from "../../values/schema";
import { expr, type Expression, type Fields, raw, type Value } from "./expression";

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

/** An expression that gives the value in the schema's type, and fails if it does not fit. */
function convert(value: Expression, schema: TypeSchema, depth: number): Expression {
  const item = raw(`v${depth}`);
  if (schema.optional) {
    const given = convert(item, { ...schema, optional: false }, depth + 1);
    return expr`concat([for ${item} in [${value}]: ${given} if ${item} != null], [${(schema.default ?? null) as Value}])[0]`;
  }
  // Terraform's conversions let null through, so each is followed by an operation that does not.
  switch (schema.kind) {
    case "string":
      return expr`join("", [tostring(${value})])`;
    case "number":
      return expr`(tonumber(${value}) + 0)`;
    case "boolean":
      return expr`(tobool(${value}) ? true : false)`;
    case "json":
      return value;
    case "list":
      return expr`[for ${item} in concat(${value}, []): ${convert(item, schema.of, depth + 1)}]`;
    case "set":
      return expr`toset(${convert(value, { ...schema, kind: "list" }, depth)})`;
    case "map":
      return expr`{for ${item} in keys(${value}): ${item} => ${convert(expr`${value}[${item}]`, schema.of, depth + 1)}}`;
    case "object": {
      const fields = mapValues(schema.fields, (field, name) =>
        convert(expr`lookup(${value}, ${name}, null)`, field, depth),
      );
      // An unknown field, which is most often a misspelt optional one, puts the index out of range.
      return expr`[${fields}][length(setsubtract(keys(${value}), ${Object.keys(schema.fields)}))]`;
    }
  }
}

/** The variable's value in its type, whether it came as such or as JSON text. Fails if it is neither. */
export function typedValue(variable: Expression, schema: TypeSchema): Expression {
  // A string is its own text: quotes around a password may be part of it.
  if (schema.kind === "string") return convert(variable, schema, 0);
  const bare = expr`trim(${variable}, ${"'\" \t\r\n\uFEFF"})`;
  const decoded = expr`try(jsondecode(${bare}), jsondecode(jsondecode(trimspace(${variable}))), ${variable})`;
  return expr`[for given in [${decoded}]: ${convert(raw("given"), schema, 0)}][0]`;
}

export function exampleOf(schema: TypeSchema): Json {
  if (schema.kind === "object") return mapValues(schema.fields, exampleOf);
  if ("of" in schema) return schema.kind === "map" ? { key: exampleOf(schema.of) } : [exampleOf(schema.of)];
  return { string: "text", number: 1, boolean: true, json: {} }[schema.kind];
}
