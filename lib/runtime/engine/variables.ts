import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserError } from "../../core/diagnostics";
import { quoteForShell } from "../../values/variables";
import { writeFile } from "../processes/files";
import { Redactor } from "../redaction/redactor";
import { type Flag, valuesOf } from "./flags";

type Strings = Readonly<Record<string, string>>;

// A plan's file is a zip, whose entry "tfplan" is a protocol buffer, whose values are MessagePack. Libraries for those two
// would add a fifth to the agent, and save no lines.
const [VARIABLES, NAME, VALUE, PACKED] = [2, 1, 2, 1];
/** A list of two, with the type as 8 bytes of JSON. The text follows. */
const STRING_TYPE = Buffer.from('\x92\xc4\x08"string"', "latin1");
/** By the first byte of a longer text, how many bytes give its length. */
const LENGTH_BYTES: Readonly<Record<number, number>> = { 0xd9: 1, 0xda: 2, 0xdb: 4 };
const NULL = 0xc0;

/** The fields with this number, in a message that has only integers and byte strings. */
function fields(message: Buffer | undefined, number: number): Buffer[] {
  const found: Buffer[] = [];
  let at = 0;
  const integer = (bytes: Buffer): number => {
    const byte = bytes.readUInt8(at++);
    return byte < 0x80 ? byte : byte - 0x80 + 0x80 * integer(bytes);
  };
  while (message && at < message.length) {
    const [tag, size] = [integer(message), integer(message)];
    if (tag % 8 !== 2) continue;
    if (tag >> 3 === number) found.push(message.subarray(at, at + size));
    at += size;
  }
  return found;
}

function variableIn(entry: Buffer): [string, string][] {
  const [packed] = fields(fields(entry, VALUE)[0], PACKED);
  const kind = packed?.[STRING_TYPE.length];
  if (kind === undefined || kind === NULL || !packed?.subarray(0, STRING_TYPE.length).equals(STRING_TYPE)) return [];
  return [
    [String(fields(entry, NAME)[0]), String(packed.subarray(STRING_TYPE.length + 1 + (LENGTH_BYTES[kind] ?? 0)))],
  ];
}

/**
 * A saved plan is applied without its variables being given again, and yet "show" cannot read it without its `const` ones.
 * So those that are strings are taken from the file. An encrypted plan gives none, and cannot be applied without them either.
 */
async function variablesOfPlan(path: string): Promise<Strings> {
  // Few runs need it, and it builds its tables as it loads.
  const { unzipSync } = await import("fflate");
  try {
    const { tfplan = [] } = unzipSync(readFileSync(path), { filter: ({ name }) => name === "tfplan" });
    return Object.fromEntries(fields(Buffer.from(tfplan), VARIABLES).flatMap(variableIn));
  } catch {
    return {};
  }
}

/** A shorter value turns up in the engine's own words by chance. */
const DISTINCTIVE = 8;

/** Runs a command with this in TF_CLI_ARGS. Any user can list a process's arguments, but not its environment. */
type Command = (added: string) => Promise<string>;

/** The variables of a run, for the engine's other commands. Encryption, a backend or a module's source may need them. */
export class Variables {
  private readonly given: readonly Flag[];
  private read?: Promise<Strings>;

  constructor(
    flags: readonly Flag[],
    private readonly savedPlan?: string,
  ) {
    this.given = flags.filter(({ name }) => name === "-var" || name === "-var-file");
  }

  async always(run: Command): Promise<string> {
    const given = this.given.map(({ name, value }) => quoteForShell(`${name}=${value}`)).join(" ");
    const saved = await this.saved();
    if (Object.keys(saved).length === 0) return run(given);
    // Only a file keeps a string a string, whatever the variable's type. The plan's own file has them in clear too.
    const folder = mkdtempSync(join(tmpdir(), "cdktf-scripted."));
    try {
      const file = join(folder, "saved.tfvars.json");
      writeFile(file, JSON.stringify(saved));
      return await run(`${given} ${quoteForShell(`-var-file=${file}`)}`);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /**
   * For a command that only reads: with them if it fails without. Terraform before 1.15 refuses them, and a file such as
   * /dev/stdin cannot be read twice. An engine that needs one fails, and never reads another state for want of it.
   */
  async ifNeeded(run: Command): Promise<string> {
    return run("").catch(async (first: unknown) => {
      const isRefusal = first instanceof UserError && first.code === "engine-failed";
      if (!isRefusal || this.given.length + Object.keys(await this.saved()).length === 0) throw first;
      return this.always(run).catch((second: Error) => {
        throw /flag provided but not defined/.test(second.message) ? first : second;
      });
    });
  }

  async redact(text: string): Promise<string> {
    const redactor = new Redactor();
    const given = valuesOf(this.given, "-var").map((one) => one.slice(one.indexOf("=") + 1));
    for (const value of [...given, ...Object.values(await this.saved())])
      if (value.length >= DISTINCTIVE) redactor.hide(value);
    return redactor.redact(text);
  }

  private async saved(): Promise<Strings> {
    return this.savedPlan === undefined ? {} : (this.read ??= variablesOfPlan(this.savedPlan));
  }
}
