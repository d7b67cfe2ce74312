import type { Writable } from "node:stream";
import { type Problem, worded } from "../../core/diagnostics";
import { valueAt } from "../../values/field-path";
import { isNumber, type Json, printable, toText } from "../../values/json";
import type { Redactor } from "../redaction/redactor";

/** The lines that an apply shows of one object. Its output redacts them. */
export class StepLog {
  constructor(
    private readonly name: string,
    private readonly output: Writable,
    private readonly redactor: Redactor,
  ) {}

  say(text: string): void {
    // Redacted before it is escaped, since that could hide a secret from the search.
    this.output.write(`${this.name}: ${printable(this.redactor.redact(text))}\n`);
  }

  endLine(): void {
    this.output.write("\n");
  }

  warn(warning: string | Problem): void {
    this.say(
      `warning: ${typeof warning === "string" ? warning : worded({ code: warning.code, message: warning.message })}`,
    );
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
