import type { Writable } from "node:stream";
import { valueAt } from "../../values/field-path";
import { isNumber, type Json, toText } from "../../values/json";
import { printable } from "../../values/printable";
import type { Redactor } from "../redaction/redactor";
import { shapeOf } from "./plain-values";
import type { StepCaller, StepRequest } from "./request";

const LONGEST_BODY = 4000;

/** The lines that an apply shows of one object. Its output redacts them. */
export class StepLog {
  constructor(
    private readonly name: string,
    private readonly output: Writable,
    private readonly redactor: Redactor,
    /** With it, the bodies of this step are shown. */
    private readonly debug?: StepRequest,
  ) {}

  say(text: string): void {
    // Redacted before it is escaped, and before it is cut, since either could hide a secret from the search.
    this.output.write(`${this.name}: ${printable(this.redactor.redact(text))}\n`);
  }

  endLine(): void {
    this.output.write("\n");
  }

  warn(text: string): void {
    this.say(`warning: ${text}`);
  }

  body(label: "sent" | "got", text: string | undefined): void {
    const { debug } = this;
    if (!debug || !text) return;
    const shown = this.redactor.redact(shapeOf(text, debug));
    this.say(`${label} ${shown.slice(0, LONGEST_BODY)}${shown.length > LONGEST_BODY ? "…" : ""}`);
  }
}

export function elapsed(start: number): string {
  return `(${Math.round(performance.now() - start)} ms)`;
}

/** The end of a create's line. */
export function idSuffix(outputs: Json | undefined): string {
  const id = valueAt(outputs, ["id"]);
  return typeof id === "string" || isNumber(id) ? `, id ${toText(id)}` : "";
}

export function logOf({ agent: { host }, output }: StepCaller, name: string, request?: StepRequest): StepLog {
  return new StepLog(name, output, host.redactor, host.env.SCRIPTED_LOG === "debug" ? request : undefined);
}
