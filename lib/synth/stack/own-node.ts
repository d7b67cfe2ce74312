import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { Annotations, TerraformBackend, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { valueAt } from "../../values/field-path";
import type { Json } from "../../values/json";
import { overrideAt } from "../terraform/cdktf-internals";
import { elementsOf } from "../terraform/element-index";
import { nodeBinaryIn } from "./node-binary";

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
