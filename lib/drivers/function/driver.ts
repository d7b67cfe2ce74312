import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inflateRawSync } from "node:zlib";
import { type StepFailure, UserError } from "../../core/diagnostics";
import { STORED_COPY_EXTENSION } from "../../protocol/surroundings";
import type { Host } from "../../runtime/processes/host";
import type { Redactor } from "../../runtime/redaction/redactor";
import type { Driver, StepRequest, StepRuntime } from "../../runtime/steps/driver";
import { redactOutputs } from "../../runtime/steps/hidden-outputs";
import { elapsed, idSuffix } from "../../runtime/steps/log";
import type { FunctionStep, Step, StepName } from "../../state/step";
import { fieldsOf, isObject, type Json, type JsonObject, parseJson, pick, printable, toJson } from "../../values/json";
import { failureOf, programDriver, type ProgramResult, rotatedIn, withTokenFile } from "../program";
import { stepServices } from "./step-services";
import type { WorkerResult, Workers } from "./workers";

/** What a function gets as data, which is only what its step has. */
export function contextValues(request: StepRequest, secrets: JsonObject | undefined): object {
  const update = request.step === "update" ? { previous: request.previous, changed: request.changed } : {};
  return {
    inputs: request.inputs,
    outputs: request.outputs?.values,
    secrets,
    rotated: rotatedIn(request),
    ...update,
  };
}

/** The current bundle or, once the construct has left the code, the stored copy of its destroy. */
function bundleOf({ bundle, code = "" }: FunctionStep, host: Host, stackFolder: string): string {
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
async function runFunction(
  workers: Workers,
  bundle: string,
  request: StepRequest,
  runtime: StepRuntime,
): Promise<ProgramResult> {
  const { agent, output, timeout, signal } = runtime;
  const { step, connection } = request;
  const ended = new AbortController();
  let saved: Json | undefined;
  let isInDoubt = false;
  const save = (outputs: Json | undefined): void => {
    saved = isObject(saved) ? savedAgain(saved, fieldsOf(outputs)) : outputs;
    if (request.step === "create" && saved !== undefined) request.onClaim?.(saved);
  };
  const services = stepServices(request, runtime, ended.signal, save, () => (isInDoubt = step === "create"));
  const start = performance.now();
  const result = await withTokenFile(runtime, (variables) => {
    const call = {
      step,
      context: toJson(contextValues(request, runtime.secrets)),
      env: { ...runtime.env, ...variables, SCRIPTED_STEP: step },
    };
    return workers.run(bundle, toJson([connection.brokers, connection.env]), {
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
  const id = request.step === "create" && request.declared?.includes("id") ? idSuffix(outputs, request) : "";
  runtime.log.say(`${step} function ${failure ? "failed" : "returned"} ${elapsed(start)}${id}`);
  return {
    failure: failure && isInDoubt ? { ...failure, reach: "unknown" } : failure,
    outputs,
    remote: step === "read" ? returned : undefined,
  };
}

export function functionDriver(workers: Workers, stackFolder: string): Driver {
  const run = async (request: StepRequest, runtime: StepRuntime): Promise<ProgramResult> =>
    runFunction(workers, bundleOf(request.action as FunctionStep, runtime.agent.host, stackFolder), request, runtime);
  return {
    ...programDriver(run, "returned neither an object nor null"),
    standalone(step): Step {
      const { bundle } = step as FunctionStep;
      if (bundle === undefined) return step;
      return { kind: "function", code: readFileSync(join(stackFolder, bundle + STORED_COPY_EXTENSION), "utf8") };
    },
  };
}
