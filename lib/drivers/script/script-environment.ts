import { UserError } from "../../core/errors";
import { type JsonObject, toText } from "../../values/json";
import { type Prefix, variableName } from "../../values/variables";

/** Linux takes 128 KiB for one variable, with its name. */
const LARGEST = 128 * 1024 - 256;

/**
 * Each value as a variable. One that the environment cannot hold, or an output that is null, is unset rather than left to
 * be inherited.
 */
export function valueVariables(prefix: Prefix, values: JsonObject = {}): Record<string, string | undefined> {
  const entries = Object.entries(values).map(([name, value]) => {
    const text = toText(value);
    const fits = Buffer.byteLength(text) <= LARGEST && !text.includes("\0");
    if (!fits && prefix === "SECRET")
      throw new UserError("too-large", `The secret "${name}" is over 127 KB, too large for the environment.`);
    return [variableName(prefix, name), fits && !(prefix === "OUTPUT" && value === null) ? text : undefined] as const;
  });
  return Object.fromEntries(entries);
}
