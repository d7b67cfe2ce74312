import type { Writable } from "node:stream";
import { type Problem, worded } from "../../core/diagnostics";
import { valueAt } from "../../values/field-path";
import { isNumber, type Json, printable, toText } from "../../values/json";
import type { Redactor } from "../redaction/redactor";

/** Seconds until a wait is first told of, and from then to each next time. */
const NOTICE = { first: 10, next: 30 };

/** What is waited for. A function is asked each time, and may have nothing to say. */
type Awaited = string | (() => string | undefined);

/** The lines that an apply shows of one object. Its output redacts them. */
export class StepLog {
  private readonly waits = new Set<{ readonly what: Awaited }>();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly name: string,
    private readonly output: Writable,
    private readonly redactor: Redactor,
    private readonly notify?: (line: string) => void,
  ) {}

  say(text: string): void {
    this.output.write(this.line(text));
  }

  /** Says what the work waits for, if it takes long. Of waits within each other, only the innermost is told of. */
  async waitingFor<T>(what: Awaited, work: () => Promise<T>): Promise<T> {
    const wait = { what };
    if (this.waits.size === 0) this.tellAfter(NOTICE.first, 0);
    this.waits.add(wait);
    try {
      return await work();
    } finally {
      this.waits.delete(wait);
      if (this.waits.size === 0) clearTimeout(this.timer);
    }
  }

  endLine(): void {
    this.output.write("\n");
  }

  warn(warning: string | Problem): void {
    this.say(
      `warning: ${typeof warning === "string" ? warning : worded({ code: warning.code, message: warning.message })}`,
    );
  }

  private tellAfter(seconds: number, waited: number): void {
    this.timer = setTimeout(() => {
      const what = [...this.waits].at(-1)?.what;
      const text = typeof what === "function" ? what() : what;
      if (text) this.notify?.(this.line(`after ${waited + seconds}s, still waiting for ${text}`));
      this.tellAfter(NOTICE.next, waited + seconds);
    }, seconds * 1000).unref();
  }

  private line(text: string): string {
    // Redacted before it is escaped, since that could hide a secret from the search.
    return `${printable(this.redactor.redact(`${this.name}: ${text}`))}\n`;
  }
}

export function elapsed(start: number): string {
  return `(${Math.round(performance.now() - start)} ms)`;
}

/** The end of a create's line. */
export function idSuffix(outputs: Json | undefined, { hidden }: { readonly hidden?: readonly string[] }): string {
  const id = hidden?.includes("id") ? undefined : valueAt(outputs, ["id"]);
  return typeof id === "string" || isNumber(id) ? `, id ${toText(id)}` : "";
}
