import { writeFileSync, type WriteFileOptions } from "node:fs";

/** Node's error names the path if a file cannot be opened, but not if the disk is full. This one always does. */
export function writeFile(path: string, content: string | Uint8Array, options?: WriteFileOptions): void {
  try {
    writeFileSync(path, content, options);
  } catch (error) {
    throw Object.assign(error as Error, { path });
  }
}
