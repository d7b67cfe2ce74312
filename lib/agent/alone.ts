// Logins and single steps outside any Terraform run, for the command line and the test kit.
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { toUserError, UserError } from "../core/diagnostics";
import { openDrivers } from "../drivers";
import { callStep } from "../drivers/function/call-step";
import { contextValues } from "../drivers/function/driver";
import { stepServices } from "../drivers/function/step-services";
import { type ProgramResult, withTokenFile } from "../drivers/program";
import { objectsBeside, type Survey, type SurveyedObject } from "../drivers/rest/adopt/survey";
import { runScriptStep } from "../drivers/script/driver";
import type { LoginResult } from "../runtime/auth/replies";
import { StepTokens } from "../runtime/auth/step-tokens";
import { TokenCache } from "../runtime/auth/token-cache";
import { Host } from "../runtime/processes/host";
import { Collector, discarding } from "../runtime/processes/output";
import type { Environment } from "../runtime/processes/processes";
import { Agent, type Drivers, type StepRequest, type StepRuntime } from "../runtime/steps/driver";
import { redactOutputs } from "../runtime/steps/hidden-outputs";
import { StepLog } from "../runtime/steps/log";
import { inheritedBy } from "../runtime/steps/perform";
import type { Broker } from "../state/broker";
import type { Connection } from "../state/connection";
import type { WriteOnly } from "../state/secret-ref";
import type { ScriptStep, Step, StepName } from "../state/step";
import { differingNames } from "../state/tracked-values";
import { type JsonObject, mapValues, toJson } from "../values/json";

function notify(line: string): void {
  process.stderr.write(line);
}

/** Lends an agent outside any Terraform run. */
export async function withAgent<T>(
  project: string,
  env: Environment,
  work: (agent: Agent) => Promise<T>,
  drivers = (host: Host): Drivers => openDrivers(host, project),
): Promise<T> {
  const host = new Host(mkdtempSync(join(tmpdir(), "cdktf-scripted.")), project, env);
  const agent = new Agent(host, drivers(host));
  try {
    return await work(agent);
  } finally {
    await agent.close();
  }
}

/** The objects beside one that is applied. What it throws is redacted. */
export function survey(setting: Survey): Promise<SurveyedObject[]> {
  const { project, manifest, entry } = setting;
  return withAgent(project, process.env, async (agent) => {
    agent.redactVariables(manifest.secretVariables);
    return objectsBeside({ agent, output: discarding(), notify }, setting).catch((error: unknown) => {
      const { code, message } = toUserError(error).problem;
      throw new UserError(code, agent.host.redactor.redact(message), entry.name);
    });
  });
}

/** Where a broker is tried. */
export interface BrokerTrial {
  readonly broker: Broker;
  readonly project: string;
  readonly secretVariables: readonly string[];
  readonly warn: (warning: string) => void;
}

/** Lends a broker's tokens. What it throws is redacted. */
function withTokens<T>(
  { broker, project, secretVariables, warn }: BrokerTrial,
  work: (tokens: StepTokens, agent: Agent) => Promise<T>,
): Promise<T> {
  return withAgent(project, process.env, async (agent) => {
    const { redactor } = agent.host;
    agent.redactVariables(secretVariables);
    try {
      const log = new StepLog(broker.name, discarding(), redactor, notify);
      const tokens = await log.waitingFor("its login", () => StepTokens.open([agent.caches.of(broker)]));
      for (const warning of tokens.takeWarnings()) warn(redactor.redact(warning));
      return await work(tokens, agent);
    } catch (error) {
      const { code, message } = toUserError(error);
      throw new UserError(code, redactor.redact(message));
    } finally {
      for (const warning of await agent.caches.revoke()) warn(redactor.redact(warning));
    }
  });
}

/** Logs in, and gives the names of the variables and their expiry in milliseconds. */
export function checkBroker(trial: BrokerTrial): Promise<{ variables: string[]; expiresAt: number }> {
  return withTokens(trial, async (tokens, { caches }) => ({
    variables: Object.keys(tokens.variables),
    expiresAt: (await caches.of(trial.broker).fresh()).expiresAt,
  }));
}

/** Runs a program in this terminal with a broker's variables, and gives its exit status. */
export function execWithBroker(trial: BrokerTrial, command: readonly string[]): Promise<number> {
  return withTokens(trial, async (tokens, agent) => {
    const { redactor, processes, closing } = agent.host;
    const [stdout, output] = [redactor.stream(), redactor.stream()];
    stdout.pipe(process.stdout);
    output.pipe(process.stderr);
    const stop = new AbortController();
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
    const { code, problem } = await withTokenFile({ agent, tokens, output }, (variables) => {
      const env = { ...inheritedBy(process.env, [trial.broker], tokens), ...variables };
      const signal = AbortSignal.any([stop.signal, closing.signal]);
      return processes.run({ command, env, cwd: process.cwd(), signal, stdout, output, inheritStdin: true });
    }).finally(() => [stdout, output].forEach((stream) => stream.end()));
    if (code === undefined) throw new UserError("stopped", `"${command[0]}" ${problem}.`);
    return code;
  });
}

/** A step as a test describes it, with values in place of refs and logins. */
export interface StepTrial {
  readonly step: StepName;
  readonly inputs: JsonObject;
  readonly outputs: JsonObject;
  readonly previous?: JsonObject;
  readonly changed?: readonly string[];
  readonly secrets: JsonObject;
  readonly rotated?: readonly string[];
}

/** The request of a trial. `refs` say where its secrets go in a body. */
export function trialRequest(
  trial: StepTrial,
  action: Step,
  connection: Connection,
  refs?: Readonly<Record<string, WriteOnly>>,
): StepRequest {
  const { step, inputs, previous } = trial;
  const common = { name: "step", action, connection, inputs };
  const outputs = { values: trial.outputs, notes: {} };
  const secrets = refs ?? mapValues(trial.secrets, () => ({ value: {} }));
  if (step === "create") return { ...common, step, secrets };
  if (step !== "update") return { ...common, step, outputs };
  const changed = trial.changed ?? (previous ? differingNames(previous, inputs) : Object.keys(inputs));
  return { ...common, step, outputs, secrets, previous, changed, rotated: trial.rotated ?? Object.keys(secrets) };
}

export interface TrialSetting {
  readonly project: string;
  readonly token: string | Readonly<Record<string, string>>;
  readonly env?: Readonly<Record<string, string>>;
  readonly timeout: number;
}

/** Lends all that a step runs with, with a token that needs no login, and gives what it printed too. */
function withRuntime<T>(
  trial: StepTrial,
  setting: TrialSetting,
  work: (runtime: StepRuntime) => Promise<T>,
): Promise<{ result: T; output: string }> {
  const { project, token, timeout } = setting;
  return withAgent(project, process.env, async (agent) => {
    const { redactor } = agent.host;
    const login = (): Promise<LoginResult> =>
      Promise.resolve(typeof token === "string" ? { token } : { variables: token });
    const tokens = await StepTokens.open([
      new TokenCache({ name: "step", source: { kind: "program", program: [] } }, login, redactor),
    ]);
    redactOutputs(trial.secrets, Object.keys(trial.secrets), redactor);
    const output: Writable = redactor.stream();
    const collected = output.pipe(new Collector(1024 * 1024));
    const secrets = trial.step === "create" || trial.step === "update" ? trial.secrets : undefined;
    const log = new StepLog("step", discarding(), redactor);
    const result = await work({
      agent,
      tokens,
      output,
      secrets,
      log,
      timeout,
      env: { ...process.env, ...setting.env },
    });
    output.end();
    await finished(collected);
    return { result, output: collected.text };
  });
}

export function tryScript(
  script: ScriptStep,
  trial: StepTrial,
  setting: TrialSetting,
): Promise<{ result: ProgramResult; output: string }> {
  return withRuntime(trial, setting, (runtime) =>
    runScriptStep(script, trialRequest(trial, script, { brokers: [] }), runtime),
  );
}

/** Calls a module's step in this process. It rejects as the step does. */
export async function tryFunction(
  module: Readonly<Record<string, unknown>>,
  trial: StepTrial,
  setting: TrialSetting & { readonly origins: readonly string[]; readonly onSave: (outputs: unknown) => void },
): Promise<unknown> {
  const connection = { brokers: [], origins: [...setting.origins] };
  const { result } = await withRuntime(trial, setting, (runtime) => {
    const signal = AbortSignal.timeout(setting.timeout * 1000);
    const request = trialRequest(trial, { kind: "function" }, connection);
    const values = contextValues(request, runtime.secrets);
    // As at deploy time, a step can still tidy up by `fetch` once its signal has fired.
    const ended = new AbortController();
    return callStep(
      module,
      trial.step,
      JSON.parse(toJson(values)) as object,
      stepServices(request, runtime, ended.signal, setting.onSave),
      signal,
    ).finally(() => ended.abort());
  });
  return result;
}
