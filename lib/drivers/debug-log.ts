// The debug log shows the shape of a body. No list of secret names can be whole, so it shows only values known to be plain.
import type { StepRequest, StepRuntime } from "../runtime/steps/driver";
import { credentialsIn } from "../values/credentials";
import { fieldsIn, splitPath, valueAt } from "../values/field-path";
import { isNumber, isObject, type Json, parseJson, pick, toJson, toText } from "../values/json";
import { isFieldName } from "../values/names";

const DEEPEST = 20;
const MOST_ITEMS = 50;
const LONGEST_BODY = 4000;

function isScalar(value: Json | undefined): value is string | number | boolean {
  return typeof value === "string" || typeof value === "boolean" || isNumber(value);
}

/** The keys and values in the step's code, and its plain outputs, which for a request may be in this very reply. */
function plainTexts(request: StepRequest, body: Json | undefined): Set<string> {
  const { inputs, connection, hidden = [] } = request;
  const { requests = {}, replyPath = "", id = null } = connection.endpoint ?? {};
  const recorded = request.outputs?.values ?? {};
  const names = (request.step === "create" ? (request.declared ?? []) : Object.keys(recorded)).filter(
    (name) => !hidden.includes(name),
  );
  const object = connection.endpoint && valueAt(body, splitPath(replyPath));
  const templates = Object.values(requests).map((one) => [one?.body ?? null, one?.add ?? null]);
  const code = [inputs, id, templates];
  const outputs = [
    pick(recorded, (name) => names.includes(name)),
    names.map((name) => valueAt(object, [name])).filter(isScalar),
  ];
  const texts = fieldsIn([code, outputs], DEEPEST, true).flatMap(([path, value]) => [
    ...(/^\d+$/.test(path.at(-1) ?? "") ? [] : path.slice(-1)),
    ...(isScalar(value) ? [toText(value)] : []),
  ]);
  // The record of an earlier release may have one as plain text.
  const credentials = credentialsIn(code).map(({ text }) => text);
  return new Set(texts.filter((text) => !credentials.includes(text)));
}

export function shapeOf(text: string, request: StepRequest): string {
  const body = parseJson(text);
  const plain = plainTexts(request, body);
  const shape = (value: Json, depth: number): string => {
    if (isScalar(value))
      return plain.has(toText(value)) ? toJson(value) : `<${isNumber(value) ? "number" : typeof value}>`;
    if (value === null) return "null";
    if (depth > DEEPEST) return "…";
    const entries = Object.entries(value as Record<string, Json>);
    const label = (key: string): string => (isFieldName(key) || plain.has(key) ? `${toJson(key)}:` : "<key>:");
    const parts = entries
      .slice(0, MOST_ITEMS)
      .map(([key, item]) => (isObject(value) ? label(key) : "") + shape(item, depth + 1));
    const inner = [...parts, ...(entries.length > MOST_ITEMS ? ["…"] : [])].join();
    return isObject(value) ? `{${inner}}` : `[${inner}]`;
  };
  if (body !== undefined) return shape(body, 0);
  return plain.has(text) ? text : `<${Buffer.byteLength(text)} bytes that are not JSON>`;
}

export interface Bodies {
  readonly sent?: string;
  readonly got?: string;
}

export function logBodies({ agent: { host }, log }: StepRuntime, request: StepRequest, bodies: Bodies): void {
  for (const label of host.env.SCRIPTED_LOG === "debug" ? (["sent", "got"] as const) : []) {
    const text = bodies[label];
    // Redacted before it is cut, since that could hide a secret from the search.
    const shown = text && host.redactor.redact(shapeOf(text, request));
    if (shown) log.say(`${label} ${shown.slice(0, LONGEST_BODY)}${shown.length > LONGEST_BODY ? "…" : ""}`);
  }
}
