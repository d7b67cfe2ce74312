import * as v from "valibot";
import { isKnown, UNKNOWN, withKnownParams } from "../protocol/manifest";
import { ConnectionSchema } from "../state/connection";
import { type Endpoint, pathOf, requestOf, WHOLE_BODY } from "../state/endpoint";
import type { Step, StepName } from "../state/step";
import { splitPath, valueAt } from "../values/field-path";
import { encoded, type Json, type JsonObject, toText } from "../values/json";
import { replacePlaceholders } from "../values/placeholders";

/** What is known at plan of the object that a step is for. */
export interface Target {
  /** The text of its record's `access`, unless that is unknown. */
  readonly access: Json | undefined;
  readonly inputs: Json | undefined;
  readonly outputs?: JsonObject;
}

/** What a step sends where, or what it runs. The endpoint in the code stands in while only Terraform knows the real one. */
export function describeStep(
  name: StepName,
  step: Step,
  { access, inputs, outputs }: Target,
  inCode?: Endpoint,
): string {
  if (step.kind !== "http") return `${name} ${step.kind}`;
  if (step.method === undefined) return "nothing is sent";
  const connection = v.safeParse(encoded(ConnectionSchema), access);
  const endpoint = connection.success ? connection.output.endpoint : inCode;
  const named = {
    id: outputs?.id ?? (name === "create" ? endpoint?.id : undefined),
    outputs,
    body: endpoint?.body ? valueAt(inputs, [WHOLE_BODY]) : inputs,
  };
  const path = replacePlaceholders(
    endpoint ? pathOf(withKnownParams(endpoint), name).pattern : UNKNOWN,
    (placeholder, keepsSlashes) => {
      const value = valueAt(named as JsonObject, splitPath(placeholder)) ?? null;
      if (value === null || !isKnown(value)) return `{${placeholder}}`;
      return toText(value)
        .split(keepsSlashes ? "/" : /(?!)/)
        .map(encodeURIComponent)
        .join("/");
    },
  );
  const first = endpoint ? (requestOf(endpoint, name).before?.length ?? 0) : 0;
  const before = first > 0 ? ` after ${first === 1 ? "another request" : `${first} other requests`}` : "";
  return `${step.method} ${path.startsWith(UNKNOWN) ? path : path.replace(/^\/*/, "/")}${before}`;
}
