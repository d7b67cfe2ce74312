import { TerraformStack } from "cdktf";
import { buildRequest, trialRequest } from "../agent";
import type { ManagedResource } from "../constructs/resources/managed-resource";
import type { OutputTypes } from "../constructs/values/output";
import { mapPaths, replaceParams, requestOf } from "../state/endpoint";
import type { StepName } from "../state/step";
import { type Json, mapValues, toText } from "../values/json";
import { uploadText } from "../state/upload";
import { asSegments } from "../values/placeholders";
import { withReferencesResolved } from "./snapshot";
import { type StepOptions, trialOf } from "./trials";

/** A request as it would be sent, less its token. A Terraform reference in it stands as `${...}`. */
export interface SentRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  /** Parsed, if it is JSON. An upload stands as its name, size and SHA-256. */
  readonly body?: unknown;
}

/** The first request of each step that a resource has. */
export type SentRequests = Partial<Record<"create" | "update" | "read" | "destroy", SentRequest>>;

/** That of a multipart body is new in each run. */
function withoutBoundary(text: string): string {
  return text.replace(/cdktf-scripted-[\da-f-]{36}/g, "boundary");
}

/**
 * What a `RestResource` or a call would send, without Terraform or a server. `outputs` default to the id "1", or the one that
 * the resource names, and each secret to its name in angle brackets.
 */
export function requestsOf(
  resource: ManagedResource<OutputTypes>,
  options: Omit<StepOptions, "inputs"> = {},
): SentRequests {
  const { spec, entry } = resource.registered;
  const resolved = <T>(value: T): T => withReferencesResolved(TerraformStack.of(resource), value) as T;
  const declared = resolved(spec.endpoint);
  const endpoint =
    declared &&
    mapPaths(declared, (path) =>
      replaceParams(path, declared.params, (value, ...rest) =>
        toText(value).includes("${") ? toText(value) : asSegments(value, ...rest),
      ),
    );
  if (!endpoint) throw new Error(`${resource.node.path} sends no requests. Use runScript or runStep.`);
  const standIn = (name: string, keys?: readonly string[]): Json =>
    keys ? Object.fromEntries(keys.map((key) => [key, `<${name}.${key}>`])) : `<${name}>`;
  const secrets = { ...mapValues(spec.secrets, ({ keys }, name) => standIn(name, keys)), ...options.secrets };
  const given = { ...options, inputs: resolved(spec.inputs), outputs: { id: endpoint.id ?? "1", ...options.outputs } };
  const refs = mapValues(spec.secrets, ({ ref }) => ref);
  const steps = { create: entry.create, update: entry.update, read: entry.read, destroy: entry.destroy.step };
  const entries = (Object.keys(steps) as StepName[]).flatMap((name) => {
    const step = steps[name];
    if (step?.kind !== "http" || step.method === undefined) return [];
    const request = trialRequest(trialOf(name, given), step, { brokers: [], endpoint }, refs);
    const planned = buildRequest(step.method, endpoint, request, secrets);
    if (!planned) return [];
    const headers = mapValues(planned.headers, (value, header) => (typeof value === "string" ? value : `<${header}>`));
    const text = [planned.body ?? []].flat().map((part) => (typeof part === "string" ? part : uploadText(part)));
    const isJson = typeof planned.body === "string" && (requestOf(endpoint, name).encoding ?? "json") === "json";
    const body = isJson ? (JSON.parse(text.join("")) as unknown) : withoutBoundary(text.join(""));
    const secretPairs = Object.keys(planned.query ?? {}).map((key) => `${key}=<${key}>`);
    const url = secretPairs.reduce((whole, pair) => whole + (whole.includes("?") ? "&" : "?") + pair, planned.url);
    const sent = { method: planned.method, url, headers: mapValues(headers, withoutBoundary) };
    return [[name, { ...sent, ...(planned.body !== undefined && { body }) }] as const];
  });
  return Object.fromEntries(entries);
}
