import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../core/diagnostics";
import { RESULT_ADVICE } from "../../core/outputs";
import { writeFile } from "../../runtime/processes/files";
import type { StepRequest, StepRuntime } from "../../runtime/steps/driver";
import { elapsed, idSuffix } from "../../runtime/steps/log";
import type { ScriptStep } from "../../state/step";
import { decodeText, type Json, type JsonObject, parseJson, toJson, toText } from "../../values/json";
import { type Prefix, variableName } from "../../values/variables";
import { failureOf, PRIVATE, programDriver, type ProgramResult, rotatedIn, withTokenFile } from "../program";

/** Linux takes 128 KiB for one variable, with its name. */
const LARGEST = 128 * 1024 - 256;

/**
 * Each value as a variable. One that the environment cannot hold, or an output that is null, is unset rather than left to
 * be inherited.
 */
function valueVariables(prefix: Prefix, values: JsonObject = {}): Record<string, string | undefined> {
  const entries = Object.entries(values).map(([name, value]) => {
    const text = toText(value);
    const fits = Buffer.byteLength(text) <= LARGEST && !text.includes("\0");
    if (!fits && prefix === "SECRET")
      throw new UserError("too-large", `The secret "${name}" is over 127 KB, too large for the environment.`);
    return [variableName(prefix, name), fits && !(prefix === "OUTPUT" && value === null) ? text : undefined] as const;
  });
  return Object.fromEntries(entries);
}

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
): Promise<ProgramResult> {
  const { timeout, signal, output } = runtime;
  const { host } = runtime.agent;
  const { step, inputs } = request;
  const outputs = request.outputs?.values;
  const update = request.step === "update" ? request : undefined;
  const { command, folder: scriptFolder } = host.scratch.unpack(script);
  return withTokenFile(runtime, async (tokenVariables, folder) => {
    const file = (name: string, content?: JsonObject): string => {
      writeFile(join(folder, name), content ? toJson(content) : "", PRIVATE);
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
    const onLeftRunning = (): void =>
      runtime.log.say(`stopping what the ${step} script has left in the background. To keep it, start it with setsid.`);
    const launch = { command, env, cwd: host.project, timeout, signal, output, onOpenLine, onLeftRunning };
    const exit = await host.processes.run(launch);
    const written = outputs && !update ? undefined : readResult(files.OUTPUTS_FILE);
    const remote = files.REMOTE_FILE === undefined ? undefined : readResult(files.REMOTE_FILE);
    const id = request.step === "create" && request.declared?.includes("id") ? idSuffix(written, request) : "";
    runtime.log.say(
      `${step} script ${exit.code === undefined ? "stopped" : `exit ${exit.code}`} ${elapsed(start)}${id}`,
    );
    return { failure: failureOf(exit, step), outputs: outputs && step === "read" ? remote : written, remote };
  });
}

export const SCRIPT_DRIVER = programDriver(
  (request, runtime) => runScriptStep(request.action as ScriptStep, request, runtime),
  `wrote neither an object nor null to $REMOTE_FILE, which should hold ${RESULT_ADVICE}`,
);
