import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { codeOf, UserError } from "../core/diagnostics";
import { toHcpVariables, toTfVarExports, toTfvars } from "../tfvars/encoders";
import { decodeText, isObject, type JsonObject, parseJson } from "../values/json";
import { UsageError } from "./usage";

/** The file "-" is standard input. */
async function readValues(file: string): Promise<JsonObject> {
  const source = file === "-" ? "Standard input" : file;
  const bytes = await buffer(file === "-" ? process.stdin : createReadStream(file)).catch((error: unknown) => {
    throw new UserError("set-up", `${source} could not be read (${codeOf(error)}).`);
  });
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new UserError("set-up", `${source} is not UTF-8 text. Save it as UTF-8.`);
  const values = parseJson(decodeText(bytes));
  if (isObject(values)) return values;
  throw new UserError(
    "set-up",
    `${source} is not one JSON object, such as {"keys": ["a", "b"]}. JSON has no comments or trailing commas.`,
  );
}

export async function vars(args: string[]): Promise<number> {
  const { values: flags, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      format: { type: "string" },
      category: { type: "string" },
      sensitive: { type: "string", multiple: true },
    },
  });
  const { format = "tfvars", category, sensitive } = flags;
  const [file = "-", extra] = positionals;
  if (extra !== undefined) throw new UsageError("vars takes one file.");
  if (!["tfvars", "env", "hcp"].includes(format)) throw new UsageError("--format takes tfvars, env or hcp.");
  if (format !== "hcp" && (category ?? sensitive))
    throw new UsageError("--category and --sensitive need --format hcp.");
  if (category !== undefined && category !== "terraform" && category !== "env")
    throw new UsageError("--category takes terraform or env.");

  const values = await readValues(file);
  if (format === "hcp") console.log(JSON.stringify(toHcpVariables(values, { category, sensitive }), null, 2));
  else process.stdout.write(format === "env" ? toTfVarExports(values) : toTfvars(values));
  return 0;
}
