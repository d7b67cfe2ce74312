import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { failureOf } from "../../runtime/steps/failure";
import { elapsed, idSuffix } from "../../runtime/steps/log";
import { outputsOf, rotatedIn, type StepRequest, type StepResult, type StepRuntime } from "../../runtime/steps/request";
import { PRIVATE, withTokenFile } from "../../runtime/steps/token-file";
import type { ScriptStep } from "../../state/step";
import { decodeText, type Json, type JsonObject, parseJson, toJson } from "../../values/json";
import { valueVariables } from "./script-environment";

/** A whole API reply may be written, though only the declared outputs are kept. */
const LARGEST_RESULT = 16 * 1024 * 1024;

function readResult(path: string): Json | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats?.isFile() && stats.size <= LARGEST_RESULT ? parseJson(decodeText(readFileSync(path))) : undefined;
}

/** Runs a script under the script contract. */
export async function runScriptStep(
  script: ScriptStep,
  request: StepRequest,
  runtime: StepRuntime,
): Promise<StepResult> {
  const {
    agent: { host },
    timeout,
    signal,
    output,
  } = runtime;
  const { step, inputs } = request;
  const outputs = outputsOf(request)?.values;
  const update = request.step === "update" ? request : undefined;
  const { command, folder: scriptFolder } = host.scratch.unpack(script);
  return withTokenFile(runtime, async (tokenVariables, folder) => {
    const file = (name: string, content?: JsonObject): string => {
      writeFileSync(join(folder, name), content ? toJson(content) : "", PRIVATE);
      return join(folder, name);
    };
    const files = {
      INPUTS_FILE: file("inputs.json", inputs),
      OUTPUTS_FILE: file("outputs.json", outputs),
      PREVIOUS_INPUTS_FILE: update?.previous && file("previous.json", update.previous),
      REMOTE_FILE: step === "read" ? join(folder, "remote.json") : undefined,
    };
    const env = {
      ...runtime.env,
      ...valueVariables("INPUT", inputs),
      ...valueVariables("OUTPUT", outputs),
      ...valueVariables("SECRET", runtime.secrets),
      ...tokenVariables,
      ...files,
      SCRIPTED_STEP: step,
      CHANGED_INPUTS: update?.changed.join(" "),
      ROTATED_SECRETS: rotatedIn(request)?.join(" "),
      SCRIPT_DIR: scriptFolder,
    };
    const start = performance.now();
    const onOpenLine = (): void => runtime.log.endLine();
    const exit = await host.processes.run({ command, env, cwd: host.project, timeout, signal, output, onOpenLine });
    const written = outputs && !update ? undefined : readResult(files.OUTPUTS_FILE);
    const remote = files.REMOTE_FILE === undefined ? undefined : readResult(files.REMOTE_FILE);
    const id = request.step === "create" && request.declared?.includes("id") ? idSuffix(written) : "";
    runtime.log.say(
      `${step} script ${exit.code === undefined ? "stopped" : `exit ${exit.code}`} ${elapsed(start)}${id}`,
    );
    return {
      failure: failureOf(exit, step),
      exitCode: exit.code,
      outputs: outputs && step === "read" ? remote : written,
      remote,
    };
  });
}
