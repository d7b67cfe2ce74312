import * as v from "valibot";
import { valueAt } from "./field-path";
import { isNumber, isObject, type Json, JsonSchema, mapValues } from "./json";

/** A `Type`, as data. */
export type TypeSchema = {
  readonly optional?: boolean;
  readonly default?: Json;
  /** `Output.plain` has said that it is no secret, whatever its name. */
  readonly plain?: boolean;
} & (
  | { readonly kind: "string" | "number" | "boolean" | "json" }
  | { readonly kind: "list" | "set" | "map"; readonly of: TypeSchema }
  | { readonly kind: "object"; readonly fields: Readonly<Record<string, TypeSchema>> }
);

const optionality = { optional: v.optional(v.boolean()), default: v.optional(JsonSchema) };
export const TypeSchemaSchema: v.GenericSchema<TypeSchema> = v.lazy(() =>
  v.variant("kind", [
    v.object({ kind: v.picklist(["string", "number", "boolean", "json"]), ...optionality }),
    v.object({ kind: v.picklist(["list", "set", "map"]), of: TypeSchemaSchema, ...optionality }),
    v.object({ kind: v.literal("object"), fields: v.record(v.string(), TypeSchemaSchema), ...optionality }),
  ]),
);

export function describeType(schema: TypeSchema): string {
  if ("of" in schema) return `${schema.kind}(${describeType(schema.of)})`;
  if (schema.kind !== "object") return schema.kind;
  const fields = Object.entries(schema.fields).map(
    ([name, field]) => `${name}${field.optional ? "?" : ""}: ${describeType(field)}`,
  );
  return `object({ ${fields.join(", ")} })`;
}

function kindOf(value: Json): string {
  if (Array.isArray(value)) return "list";
  return isNumber(value) ? "number" : typeof value;
}

/** Undefined unless the value is the object or list that the schema wants. */
function validateWithin(value: Json, schema: TypeSchema, path: string, problems: string[]): Json | undefined {
  const below = (key: string | number): string => (path === "" ? String(key) : `${path}.${key}`);
  if (schema.kind === "object" && isObject(value))
    return mapValues(schema.fields, (field, key) => validate(valueAt(value, [key]), field, below(key), problems));
  if (schema.kind === "map" && isObject(value))
    return mapValues(value, (item, key) => validate(item, schema.of, below(key), problems));
  if ((schema.kind === "list" || schema.kind === "set") && Array.isArray(value))
    return value.map((item, index) => validate(item, schema.of, below(index), problems));
  return undefined;
}

/**
 * Keeps only what the schema declares, with defaults filled in. Each type error is added to `problems`, by path and never by
 * value.
 */
export function validate(value: Json | undefined, schema: TypeSchema, path: string, problems: string[]): Json {
  if (value === undefined || value === null) {
    if (!schema.optional) problems.push(`"${path}" is missing`);
    return schema.default ?? null;
  }
  const nested = validateWithin(value, schema, path, problems);
  if (nested) return nested;
  if (schema.kind === "json" || schema.kind === kindOf(value)) return value;
  problems.push(`"${path}" has type ${kindOf(value)}, not ${describeType(schema)}`);
  // A misplaced object or list may hold anything. A scalar is kept, since it can still name the object to roll back.
  return typeof value === "object" && !isNumber(value) ? null : value;
}
