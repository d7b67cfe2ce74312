import { createHash } from "node:crypto";
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { Token } from "cdktf";
import { uploadText } from "../../state/upload";
import { hasReference } from "../../synth/terraform/capture";
import { joinPath } from "../../values/field-path";
import { isPlainObject, mapValues } from "../../values/json";
import { isMarked, parseProps, plainText, UPLOAD_MARK } from "./props";

export interface UploadOptions {
  /** @default "application/octet-stream" */
  readonly contentType?: string;
  /**
   * What a multipart body calls the file.
   * @default its own name
   */
  readonly filename?: string;
}

/** @internal */
export interface PackedUploads {
  /** With a text in place of each upload. */
  readonly inputs: Record<string, unknown>;
  readonly paths: string[];
  /** By its SHA-256, where each file is. */
  readonly files: Map<string, string>;
}

function digestOfFile(path: string): string {
  const [file, hash, chunk] = [openSync(path, "r"), createHash("sha256"), Buffer.alloc(1 << 20)];
  try {
    for (let size = readSync(file, chunk); size > 0; size = readSync(file, chunk)) hash.update(chunk.subarray(0, size));
    return hash.digest("hex");
  } finally {
    closeSync(file);
  }
}

/**
 * A file that a request sends, as its whole body or as a field of a multipart one. State has its name, size and SHA-256, and
 * new bytes are an update. It is copied into the stack's folder, and is never compared with a reply.
 *
 * @example
 * api.resource(stack, "logo", { path: "/images", encoding: "multipart", body: { file: Upload.fromFile("logo.png") } });
 */
export class Upload {
  /** By its path from the folder that has cdktf.json. It must be there at synth. */
  static fromFile(path: string, options: UploadOptions = {}): Upload {
    if (typeof path !== "string" || path === "" || hasReference([path, options]))
      throw new Error("Upload.fromFile takes the path of a file, which is read at synth, and no Terraform reference.");
    const where = `Upload.fromFile("${path}")`;
    const { contentType = "application/octet-stream", filename = basename(path) } = parseProps(
      options,
      { contentType: plainText, filename: plainText },
      where,
    );
    if (!/^[\w.+-]+\/[\w.+-]+[ -~]*$/.test(contentType))
      throw new Error(`${where}: "contentType" must be a media type, such as "image/png".`);
    return new Upload(path, filename, contentType);
  }

  /** @internal */
  static packAll(given: Record<string, unknown>, project: string, where: string): PackedUploads {
    const [paths, files] = [[] as string[], new Map<string, string>()];
    const pack = ({ path, name, contentType }: Upload, at: string[]): string => {
      const file = resolve(project, path);
      const stats = statSync(file, { throwIfNoEntry: false });
      if (!stats?.isFile())
        throw new Error(
          `${where} uploads "${path}", which ${stats ? "is no file" : "does not exist"}. Paths start at the project folder, ${project}.`,
        );
      const sha256 = digestOfFile(file);
      paths.push(joinPath(at));
      files.set(sha256, file);
      return uploadText({ name, size: stats.size, sha256, contentType });
    };
    const walk = (value: unknown, at: string[]): unknown => {
      if (isMarked(value, UPLOAD_MARK)) return pack(value as Upload, at);
      if (Token.isUnresolved(value)) return value;
      if (Array.isArray(value)) return value.map((item, index) => walk(item, [...at, String(index)]));
      return isPlainObject(value) ? mapValues(value, (item, key) => walk(item, [...at, key])) : value;
    };
    return { inputs: mapValues(given, (value, name) => walk(value, [name])), paths, files };
  }

  private constructor(
    private readonly path: string,
    private readonly name: string,
    private readonly contentType: string,
  ) {
    Object.defineProperty(this, UPLOAD_MARK, { value: true });
  }
}
