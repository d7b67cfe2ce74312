import { isObject, type Json, toJson, unicodeEscape } from "../values/json";
import { exportLines } from "../values/variables";

/** Plain JSON values, by variable name. */
export type VariableValues = Readonly<Record<string, unknown>>;

export interface HcpVariableOptions {
  /**
   * With `"env"`, each key is `TF_VAR_<name>`.
   * @default "terraform"
   */
  readonly category?: "terraform" | "env";
  /** The names of the variables to mark sensitive. */
  readonly sensitive?: readonly string[];
}

/** The attributes of a variable in HCP Terraform's API, which are also the arguments of `tfe_variable`. */
export interface HcpVariable {
  readonly key: string;
  readonly value: string;
  readonly category: "terraform" | "env";
  readonly hcl: boolean;
  readonly sensitive: boolean;
}

/** Text that means the same as JSON and as HCL, which lacks `\b` and `\f` and reads `${` and `%{` as templates. */
function literal(value: Json): string {
  return toJson(value).replace(/\\.|[$%](?=\{)/g, (found) => {
    if (found === "\\b" || found === "\\f") return unicodeEscape(found === "\\b" ? "\b" : "\f");
    return found.length === 1 ? unicodeEscape(found) : found;
  });
}

function entriesOf(values: VariableValues): [string, Json][] {
  if (!isObject(values)) throw new Error("The variables must be an object, with a value for each name.");
  const entries = Object.entries<Json | undefined>(values).filter(
    (entry): entry is [string, Json] => entry[1] !== undefined,
  );
  const invalid = entries.find(([name]) => !/^[A-Za-z_][\w-]*$/.test(name));
  if (invalid) throw new Error(`"${invalid[0]}" is not a valid name for a Terraform variable.`);
  return entries;
}

/** The text of a `.tfvars` file. */
export function toTfvars(values: VariableValues): string {
  return entriesOf(values)
    .map(([name, value]) => `${name} = ${literal(value)}\n`)
    .join("");
}

/** `TF_VAR_` variables for a process's environment. A null is left out, which gives the variable's default. */
export function toTfVarEnv(values: VariableValues): Record<string, string> {
  const given = entriesOf(values).filter(([, value]) => value !== null);
  const unfit = given.find(([, value]) => typeof value === "string" && value.includes("\0"));
  if (unfit) throw new Error(`"${unfit[0]}" holds a NUL character, which the environment cannot. Use a tfvars file.`);
  return Object.fromEntries(
    given.map(([name, value]) => [`TF_VAR_${name}`, typeof value === "string" ? value : literal(value)]),
  );
}

/** The same, as `export` lines for a POSIX shell. */
export function toTfVarExports(values: VariableValues): string {
  const variables = toTfVarEnv(values);
  const unfit = Object.keys(variables).find((name) => name.includes("-"));
  if (unfit) throw new Error(`A shell cannot export ${unfit}, because of its "-". Use a tfvars file.`);
  return exportLines(variables);
}

/** Variables for an HCP Terraform workspace, with `hcl` set for all but plain strings. */
export function toHcpVariables(values: VariableValues, options: HcpVariableOptions = {}): HcpVariable[] {
  const { category = "terraform", sensitive = [] } = options;
  const stranger = sensitive.find((name) => !Object.hasOwn(values, name));
  if (stranger !== undefined) throw new Error(`"${stranger}" is to be sensitive, but is not one of the variables.`);
  if (category === "env") {
    return Object.entries(toTfVarEnv(values)).map(([key, value]) => {
      if (value.includes("\n")) throw new Error(`${key} has a line break, which category "env" does not allow.`);
      return { key, value, category, hcl: false, sensitive: sensitive.includes(key.slice("TF_VAR_".length)) };
    });
  }
  return entriesOf(values).map(([key, given]) => {
    // As HCL, a string with a template in it also survives being a property of a CDKTF resource.
    const isPlain = typeof given === "string" && !/[$%]\{/.test(given);
    return {
      key,
      value: isPlain ? given : literal(given),
      category,
      hcl: !isPlain,
      sensitive: sensitive.includes(key),
    };
  });
}
