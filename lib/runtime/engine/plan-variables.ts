// A saved plan is applied without its variables being given again, and yet "show" cannot read it without its `const` ones.
// So they are taken from the file: a zip, whose entry "tfplan" is a protocol buffer, whose values are MessagePack.
import { readFileSync } from "node:fs";
import { unzipSync } from "fflate";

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

/** Those that are strings. An encrypted plan gives none, and cannot be applied without its variables either. */
export function variablesOfPlan(path: string): Record<string, string> {
  try {
    const { tfplan = [] } = unzipSync(readFileSync(path), { filter: ({ name }) => name === "tfplan" });
    return Object.fromEntries(fields(Buffer.from(tfplan), VARIABLES).flatMap(variableIn));
  } catch {
    return {};
  }
}
