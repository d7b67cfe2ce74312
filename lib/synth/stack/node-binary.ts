import { spawnSync } from "node:child_process";
import { basename, dirname } from "node:path";
import { OLDEST_NODE } from "../../protocol/oldest-node";

const ADVICE = "Give it the Linux archive from nodejs.org, such as node-v22-linux-x64.tar.gz, or the bin/node in that.";

/** What a file is, by how it starts. */
const KINDS: readonly (readonly [kind: string, ...starts: string[]])[] = [
  ["elf", "\x7fELF"],
  ["archive", "\x1f\x8b", "\xfd7zXZ"],
  ["is a program for macOS", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"],
  ["is a program for Windows", "MZ"],
  ["is a zip file, as only those for Windows are", "PK"],
  ['is only a pointer of Git LFS, which "git lfs pull" replaces', "version https://git-lfs"],
];

function kindOf(bytes: Buffer): string {
  const start = bytes.toString("latin1", 0, 32);
  return KINDS.find(([, ...starts]) => starts.some((one) => start.startsWith(one)))?.[0] ?? "is not a program";
}

/** Node itself cannot read xz. The archive is named from its folder, as GNU tar takes "C:" for a host. */
function tar(flags: string, path: string, members: string[], where: string): Buffer {
  const { status, stdout } = spawnSync("tar", [flags, `./${basename(path)}`, ...members], {
    cwd: dirname(path),
    maxBuffer: Infinity,
  });
  if (status === 0) return stdout;
  throw new Error(`${where} could not be read by tar. Check that it is whole, and that tar can read such an archive.`);
}

function extract(path: string, where: string): Buffer {
  const names = tar("-tf", path, [], where).toString().split(/\r?\n/);
  const member = names.find((name) => /(^|\/)bin\/node$/.test(name));
  if (member === undefined) throw new Error(`${where} has no bin/node. ${ADVICE}`);
  return tar("-xOf", path, [member], where);
}

/** Whether the section headers, which come last, are there. */
function isWhole(elf: Buffer): boolean {
  const isUsual = elf[4] === 2 && elf[5] === 1 && elf.length > 64;
  return !isUsual || Number(elf.readBigUInt64LE(0x28)) + elf.readUInt16LE(0x3a) * elf.readUInt16LE(0x3c) <= elf.length;
}

/** By the name that it gives a debugger. It cannot be run and asked, since synth may be on another system. */
function versionOf(elf: Buffer): number | undefined {
  const mark = "node.js/v";
  for (let at = elf.indexOf(mark); at !== -1; at = elf.indexOf(mark, at + 1)) {
    const [, major] = /^(\d+)\.\d+\.\d+/.exec(elf.toString("latin1", at + mark.length, at + mark.length + 16)) ?? [];
    if (major !== undefined) return Number(major);
  }
  return undefined;
}

/** The Linux Node that a file is, or holds. `where` starts each error. */
export function nodeBinaryIn(path: string, bytes: Buffer, where: string): Buffer {
  const binary = kindOf(bytes) === "archive" ? extract(path, where) : bytes;
  const refusal = (cause: string): Error => new Error(`${where} ${cause}. ${ADVICE}`);
  const kind = kindOf(binary);
  if (kind !== "elf") throw refusal(`is no Linux Node: ${binary === bytes ? "it" : "its bin/node"} ${kind}`);
  // The system that it is for. Linux has two numbers.
  if (binary[7] !== 0 && binary[7] !== 3) throw refusal("is no Linux Node: it is a program for another system");
  if (!isWhole(binary)) throw refusal("is cut short");
  const version = versionOf(binary);
  if (version === undefined) throw refusal("is not Node, or is one that needs a libnode beside it");
  if (version < OLDEST_NODE) throw refusal(`is Node ${version}, and steps need Node ${OLDEST_NODE} or later`);
  return binary;
}
