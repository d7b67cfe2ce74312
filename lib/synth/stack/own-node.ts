import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { Annotations, TerraformBackend, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { OLDEST_NODE } from "../../protocol/surroundings";
import { valueAt } from "../../values/field-path";
import type { Json } from "../../values/json";
import { overrideAt } from "../terraform/cdktf-internals";
import { elementsOf } from "../terraform/elements";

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

/** The Linux Node that a file is, or holds. `where` starts each error. */
function nodeBinaryIn(path: string, bytes: Buffer, where: string): Buffer {
  const binary = kindOf(bytes) === "archive" ? extract(path, where) : bytes;
  const refusal = (cause: string): Error => new Error(`${where} ${cause}. ${ADVICE}`);
  const kind = kindOf(binary);
  if (kind !== "elf") throw refusal(`is no Linux Node: ${binary === bytes ? "it" : "its bin/node"} ${kind}`);
  // The system that it is for. Linux has two numbers.
  if (binary[7] !== 0 && binary[7] !== 3) throw refusal("is no Linux Node: it is a program for another system");
  if (!isWhole(binary)) throw refusal("is cut short");
  // By the name that it gives a debugger. It cannot be run and asked, since synth may be on another system.
  const [, version] = /node\.js\/v(\d+)\.\d+\.\d+/.exec(binary.toString("latin1")) ?? [];
  if (version === undefined) throw refusal("is not Node, or is one that needs a libnode beside it");
  if (Number(version) < OLDEST_NODE) throw refusal(`is Node ${version}, and steps need Node ${OLDEST_NODE} or later`);
  return binary;
}

/** The context key that names a Node to ship. False says that none is needed. */
const SETTING = "cdktf-scripted:node";
/** In the output folder, beside the stacks, so that it is neither uploaded nor committed. */
const CACHE = ".scripted-cache";

/** A Node that has been checked and compressed. */
export interface OwnNode {
  readonly file: string;
  readonly digest: string;
}

function mayRunRemotely(stack: TerraformStack): boolean {
  const settings = elementsOf(stack)
    .filter((element) => TerraformBackend.isBackend(element))
    .map((backend) => valueAt(backend.toTerraform() as Json, ["terraform"]));
  return [...settings, overrideAt(stack, "terraform") as Json].some(
    (one) => valueAt(one, ["cloud"]) ?? valueAt(one, ["backend", "remote"]),
  );
}

/** Compressing takes seconds, so it is done once for what a file holds. */
function compressed(path: string, outdir: string, where: string): OwnNode {
  const bytes = readFileSync(path);
  const digest = createHash("sha256").update(bytes).digest("hex").slice(0, 16);
  const file = join(outdir, CACHE, `node-${digest}.gz`);
  if (!existsSync(file)) {
    const packed = gzipSync(nodeBinaryIn(path, bytes, where));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.${process.pid}`, packed);
    renameSync(`${file}.${process.pid}`, file);
  }
  return { file, digest };
}

/** The Node that the scope's stack is to ship, if any. It warns where the stack's steps may have nothing to run on. */
export function ownNodeOf(scope: Construct, project: string, outdir: string): OwnNode | undefined {
  const stack = TerraformStack.of(scope);
  const setting: unknown = stack.node.tryGetContext(SETTING);
  const isRemote = mayRunRemotely(stack);
  if (process.platform === "win32" && !(isRemote && setting))
    Annotations.of(scope).addWarning("Steps run through sh, which Windows lacks. Run Terraform under WSL.");
  if (setting === undefined && isRemote) {
    Annotations.of(scope).addWarning(
      `This stack may run on HCP Terraform's hosted workers, which promise no Node. Name a Linux Node in "${SETTING}", ` +
        "in the context of cdktf.json. Set it to false if Terraform runs where Node is installed.",
    );
  }
  if (setting === undefined || setting === false) return undefined;
  const where = `${stack.node.path}: "${SETTING}"`;
  if (typeof setting !== "string") throw new Error(`${where} must be the path of a Linux Node, or false.`);
  const path = resolve(project, setting);
  if (!existsSync(path) || !statSync(path).isFile())
    throw new Error(`${where} names "${setting}", which is no file. Paths start at the project folder, ${project}.`);
  return compressed(path, outdir, `${where} names "${setting}", which`);
}
