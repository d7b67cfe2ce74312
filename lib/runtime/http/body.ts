import { createReadStream } from "node:fs";

/** A file is read only as it is sent, and so is never in memory. */
type BodyPart = string | { readonly path: string; readonly size: number };
export type Body = string | Uint8Array | readonly BodyPart[];

function partsOf(body: Body): readonly (BodyPart | Uint8Array)[] {
  return typeof body === "string" || ArrayBuffer.isView(body) ? [body] : body;
}

function isFilePart(part: BodyPart | Uint8Array): part is Exclude<BodyPart, string> {
  return typeof part === "object" && "path" in part;
}

export function lengthOf(body: Body): number {
  return partsOf(body).reduce((sum, part) => sum + (isFilePart(part) ? part.size : Buffer.byteLength(part)), 0);
}

export async function* chunksOf(body: Body): AsyncGenerator<string | Uint8Array> {
  for (const part of partsOf(body)) {
    if (isFilePart(part)) yield* createReadStream(part.path);
    else yield part;
  }
}
