import { type Json, mapValues } from "../../values/json";
import type { TypeSchema } from "../../values/schema";
import { expr, type Expression, raw, type Value } from "../terraform/expression";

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
