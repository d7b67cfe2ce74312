import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { Redactor, wholeForms } from "../agent";
import { codeOf } from "../core/diagnostics";
import { unzip } from "./unzip";

type Place = [name: string, content: Buffer];

function filesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return path.endsWith(join(".terraform", "providers")) ? [] : filesIn(path);
    // Our own programs are the same in every stack.
    return entry.isFile() && !/\/scripted\/\w+\.cjs$/.test(path) ? [path] : [];
  });
}

/** The agent tidies its files for a moment after the engine has ended. */
function contentOf(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return Buffer.alloc(0);
    throw error;
  }
}

function placesIn(subject: unknown): Place[] {
  if (typeof subject === "string") return [["the text", Buffer.from(subject)]];
  const { folder, transcript = "" } = (subject ?? {}) as { folder?: string; transcript?: string };
  if (folder === undefined) throw new Error("toContainSecret takes a Deployment, a { folder } or a text.");
  const files = filesIn(folder).flatMap((path): Place[] => {
    const [name, content] = [relative(folder, path), contentOf(path)];
    // A saved plan is a zip file.
    if (content.subarray(0, 4).toString("latin1") !== "PK\x03\x04") return [[name, content]];
    return Object.entries(unzip(content)).map(([entry, bytes]) => [`${name} (${entry})`, Buffer.from(bytes)]);
  });
  return [["the engine's output", Buffer.from(transcript)], ...files];
}

/** For jest's `expect.extend`. */
export const matchers = {
  /** Searches a deployment's output, state, backups, unzipped plans and other files, also escaped or in base64. */
  toContainSecret(subject: unknown, ...secrets: string[]): { pass: boolean; message: () => string } {
    if (secrets.length === 0 || !secrets.every(Boolean))
      throw new Error("toContainSecret needs at least one secret, and no empty one.");
    const forms = secrets.flatMap(wholeForms);
    const redactor = new Redactor();
    for (const secret of secrets) redactor.add(secret);
    const found = placesIn(subject).filter(
      ([, content]) => forms.some((form) => content.includes(form)) || redactor.holds(content.toString()),
    );
    const names = found.map(([name]) => name).join(", ");
    return {
      pass: found.length > 0,
      message: () => (found.length > 0 ? `A secret is in: ${names}` : "No secret was found."),
    };
  },
};

declare global {
  // eslint-disable-next-line @typescript-eslint/no-namespace -- where jest's types look for matchers
  namespace jest {
    interface Matchers<R> {
      toContainSecret(...secrets: string[]): R;
    }
  }
}
