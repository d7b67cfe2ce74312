import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, resolve } from "node:path";
import type { Environment } from "../processes/processes";

/** The engine's commands that run a provisioner or a data source. */
const COMMANDS = ["plan", "apply", "destroy", "refresh", "import", "console", "test", "query"];
const EMULATOR = /^(qemu-|rosetta)/;

/** How the engine was called, as far as the system tells. */
export interface CommandLine {
  /** Undefined if its file cannot be found. */
  readonly program?: string;
  /** Its command, and all that follows. Empty if that cannot be told from the paths before it. */
  readonly args: readonly string[];
  /** The arguments have been cut at every space. */
  readonly isCut?: boolean;
}

export interface Surroundings {
  readonly stackFolder: string;
  readonly project: string;
  readonly env: Environment;
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

function withAncestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withAncestors(dirname(folder))];
}

/** Where the engine may have been started. By now it has moved to the stack's folder. */
function startingFolders(chdir: string | undefined, { stackFolder, project }: Surroundings): string[] {
  if (chdir === undefined) return [stackFolder];
  return [...withAncestors(stackFolder), project].filter((folder) => {
    const target = resolve(folder, chdir);
    return existsSync(target) && realpathSync(target) === realpathSync(stackFolder);
  });
}

function locate(name: string, folders: readonly string[], { PATH = "" }: Environment): string | undefined {
  if (isAbsolute(name)) return isFile(name) ? name : undefined;
  if (!name.includes("/")) {
    return PATH.split(delimiter)
      .map((folder) => resolve(folder, name))
      .find(isFile);
  }
  // These folders are guesses, and another user may be able to write to one, such as /tmp.
  return folders
    .map((folder) => resolve(folder, name))
    .find((path) => isFile(path) && [0, process.getuid?.()].includes(statSync(path).uid));
}

function commandPlaces(words: readonly string[]): number[] {
  return [...words.keys()].filter((at) => at > 0 && COMMANDS.includes(words[at] as string));
}

/** From /proc. Under emulation `executable` is the emulator, which may also stand before the engine in `argv`. */
export function fromArgv(executable: string, argv: readonly string[], around: Surroundings): CommandLine {
  const [at = argv.length] = commandPlaces(argv);
  const [head, args] = [argv.slice(0, at), argv.slice(at)];
  const names = head.filter((word) => !word.startsWith("-"));
  const isWrapped = names.length > 1 && args.length > 0;
  if (!isWrapped && !EMULATOR.test(basename(executable)) && isFile(executable)) return { program: executable, args };
  const chdir = head.find((word) => word.startsWith("-chdir="))?.slice("-chdir=".length);
  const folders = startingFolders(chdir, around);
  const found = names.slice(isWrapped ? 1 : 0).map((name) => locate(name, folders, around.env));
  return { program: found.find(Boolean), args };
}

/** From `ps`. A path may have a word such as "plan" in it, so the command is the one that the right paths stand before. */
export function fromLine(line: string, around: Surroundings): CommandLine {
  const words = line.split(" ");
  const ways = commandPlaces(words).map((at) => {
    const [name = "", chdir] = words.slice(0, at).join(" ").split(" -chdir=");
    const folders = startingFolders(chdir, around);
    return { program: locate(name, folders, around.env), args: words.slice(at), leadsHere: folders.length > 0 };
  });
  const way = ways.length === 1 ? ways[0] : ways.find(({ program, leadsHere }) => program && leadsHere);
  return { program: way?.program, args: way?.args ?? [], isCut: true };
}

export function commandLineOf(pid: number, around: Surroundings): CommandLine {
  if (existsSync(`/proc/${pid}/cmdline`)) {
    const argv = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(0, -1);
    return fromArgv(readlinkSync(`/proc/${pid}/exe`), argv, around);
  }
  // In another locale, it would escape every letter beyond ASCII.
  const env = { PATH: around.env.PATH, LC_ALL: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8" };
  const line = execFileSync("ps", ["-ww", "-o", "args=", "-p", String(pid)], { encoding: "utf8", env });
  return fromLine(line.replace(/\n$/, ""), around);
}
