import { existsSync } from "node:fs";
import { join } from "node:path";
import { inflateRawSync } from "node:zlib";
import { UserError } from "../../core/errors";
import type { Redactor } from "../../runtime/redaction/redactor";
import type { Agent } from "../../runtime/steps/agent";
import { failureOf, type StepFailure } from "../../runtime/steps/failure";
import { redactOutputs } from "../../runtime/steps/hidden-outputs";
import { elapsed, idSuffix } from "../../runtime/steps/log";
import { outputsOf, rotatedIn, type StepRequest, type StepResult, type StepRuntime } from "../../runtime/steps/request";
import { withTokenFile } from "../../runtime/steps/token-file";
import type { FunctionStep, StepName } from "../../state/step";
import { isObject, type Json, type JsonObject, parseJson, pick, toJson } from "../../values/json";
import { printable } from "../../values/printable";
import { stepServices } from "./step-services";
import type { WorkerResult } from "./workers";

/** What a function gets as data, which is only what its step has. */
export function contextValues(request: StepRequest, secrets: JsonObject | undefined): object {
  const update = request.step === "update" ? { previous: request.previous, changed: request.changed } : {};
  return {
    inputs: request.inputs,
    outputs: outputsOf(request)?.values,
    secrets,
    rotated: rotatedIn(request),
    ...update,
  };
}

/** The current bundle or, once the construct has left the code, the stored copy of its destroy. */
function bundleOf({ bundle, code = "" }: FunctionStep, { host, stackFolder }: Agent): string {
  if (bundle !== undefined) {
    if (existsSync(join(stackFolder, bundle))) return join(stackFolder, bundle);
    throw new UserError("set-up", `${bundle}, which holds its steps, is missing. Run "cdktf synth".`);
  }
  const files = { "destroy.cjs": inflateRawSync(Buffer.from(code, "base64")).toString() };
  return join(
    host.scratch.unpack({ kind: "script", interpreter: [], main: "destroy.cjs", args: [], files }).folder,
    "destroy.cjs",
  );
}

function failureIn({ outcome, exit }: WorkerResult, step: StepName, redactor: Redactor): StepFailure | undefined {
  if (exit?.stopped) return failureOf(exit, step);
  if (exit) {
    const cause = `ended its process before it returned${exit.problem === undefined ? "" : ` (it ${exit.problem})`}.`;
    return { code: "function-failed", cause, reach: "unknown", mayExist: step === "create" };
  }
  if (!outcome || !("thrown" in outcome)) return undefined;
  const said = redactor.redact(outcome.thrown).slice(0, 4000).split("\n").map(printable).join("\n");
  return {
    code: "function-failed",
    cause: `threw: ${said}`.replace(/\.?$/, "."),
    reach: "ended",
    mayExist: step === "create",
  };
}

/** An empty value takes nothing back, or a rollback would miss the object and call it deleted. */
function savedAgain(saved: JsonObject, more: JsonObject): JsonObject {
  return { ...saved, ...pick(more, (name) => (more[name] ?? "") !== "" || !Object.hasOwn(saved, name)) };
}

/** Runs a step of a `FunctionResource`, in a process of its own. */
export async function runFunctionStep(
  action: FunctionStep,
  request: StepRequest,
  runtime: StepRuntime,
): Promise<StepResult> {
  const { agent, output, timeout, signal } = runtime;
  const { step, connection } = request;
  const bundle = bundleOf(action, agent);
  const ended = new AbortController();
  let saved: Json | undefined;
  const services = stepServices(connection, runtime, ended.signal, (outputs) => {
    saved = isObject(saved) ? savedAgain(saved, isObject(outputs) ? outputs : {}) : outputs;
    if (request.step === "create" && saved !== undefined) request.onClaim?.(saved);
  });
  const start = performance.now();
  const result = await withTokenFile(runtime, (variables) => {
    const call = {
      step,
      context: toJson(contextValues(request, runtime.secrets)),
      env: { ...runtime.env, ...variables, SCRIPTED_STEP: step },
    };
    return agent.workers.run(bundle, toJson([connection.brokers, connection.env]), {
      call,
      services,
      output,
      timeout,
      signal,
    });
  }).finally(() => ended.abort());

  const text = result.outcome && "returned" in result.outcome ? result.outcome.returned : undefined;
  const returned = text === undefined ? undefined : parseJson(text);
  const outputs =
    isObject(saved) && (returned === undefined || isObject(returned)) ? { ...saved, ...returned } : returned;
  redactOutputs(outputs, request.hidden ?? [], agent.host.redactor);
  const failure = failureIn(result, step, agent.host.redactor);
  const id = request.step === "create" && request.declared?.includes("id") ? idSuffix(outputs) : "";
  runtime.log.say(`${step} function ${failure ? "failed" : "returned"} ${elapsed(start)}${id}`);
  return { failure, outputs, remote: step === "read" ? returned : undefined };
}
