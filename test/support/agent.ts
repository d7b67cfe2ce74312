import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { RestResource, type RestResourceProps, TokenBroker, TokenSource } from "cdktf-scripted";
import { explain, explain } from "../../lib/core/diagnostics";
import { Engine } from "../../lib/runtime/engine/engine";
import { openDrivers } from "../../lib/drivers";
import { Run } from "../../lib/runtime/lifecycle/run";
import { Host } from "../../lib/runtime/processes/host";
import { Collector, Collector } from "../../lib/runtime/processes/output";
import { dispatch } from "../../lib/runtime/server/dispatch";
import { Agent } from "../../lib/runtime/steps/driver";
import { FORMAT } from "../../lib/state/upgrade";
import { StackSupport } from "../../lib/synth/stack/stack-support";
import { gzipSync } from "node:zlib";
import { scratchFolder, writeFiles } from "./clean-up";
import { type Answer, type Seen, serve } from "./http";
import { newStack } from "./synth";
import { asksForRead } from "./world";

export const TOKEN = "planted-access-token";

export const agentOn = (host: Host) => new Agent(host, openDrivers(host, host.project));

type Props = Partial<RestResourceProps<never>> | Record<string, unknown>;

/**
 * One RestResource and a server, with the agent in this process. It sends the jobs that Terraform would, and keeps the
 * record that Terraform would, so the lifecycle's decisions and the HTTP step are tested together without an engine.
 * The server refuses a request that has no token, unless it `isOpen`.
 */
export async function restObject(
  first: Props,
  answer: (request: Seen) => Answer | Promise<Answer>,
  options: { isOpen?: boolean } = {},
) {
  const { url, seen } = await serve((request) =>
    options.isOpen || "auth" in first || first.tokenHeader || request.headers.authorization
      ? answer(request)
      : [401, {}],
  );
  const folder = scratchFolder();
  const env: Record<string, string> = { PATH: process.env.PATH, TOKEN, SCRIPTED_STATE_FILE: join(folder, "state") };
  const stop = { controller: new AbortController() };
  writeFiles(folder, { state: '{"resources": []}' });
  let [props, log, steps] = [first, "", 0];
  let record: Record<string, unknown>;
  let lookedUp: unknown;

  const code = () => {
    const { stack } = newStack();
    const auth = new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("TOKEN") });
    const baseUrl = String(props.baseUrl ?? "@").replace("@", url);
    const { spec, entry } = new RestResource(stack, "a", {
      auth,
      path: "/things",
      read: asksForRead(props),
      ...props,
      baseUrl,
    } as never).registered;
    const secrets = Object.fromEntries(Object.entries(spec.secrets).map(([name, { ref }]) => [name, ref]));
    const versions = Object.fromEntries(
      Object.entries(spec.secrets).map(([name, { version, keys }]) => [name, { version, keys }]),
    );
    const brokers = "auth" in props && !props.auth ? [] : [auth.config];
    const access = JSON.stringify({ brokers, endpoint: spec.endpoint, secrets });
    const manifest = JSON.parse(JSON.stringify(StackSupport.of(stack).manifest));
    return {
      manifest,
      entry,
      job: { id: "c1", inputs: spec.inputs, access, secrets, versions, workspace: "default", import: spec.importFrom },
    };
  };

  /** One run of the agent, with one job. It rejects with the message that the user would see. */
  async function send(verb: string, job: object) {
    const agent = agentOn(new Host(scratchFolder(), folder, env));
    const output = agent.host.redactor.stream();
    const said = output.pipe(new Collector(1 << 20));
    const { signal } = stop.controller;
    const caller = {
      run: new Run(agent, folder, code().manifest, new Engine("false", ["apply"], {})),
      agent,
      resource: "a",
      output,
      signal,
      isGone: () => signal.aborted,
    };
    const text = JSON.stringify(job);
    const payload = verb === "look-up" ? JSON.stringify({ job: text }) : gzipSync(text).toString("base64");
    try {
      return await dispatch(verb, caller, { resource: "a", object: "c1", payload });
    } catch (error) {
      throw new Error(agent.host.redactor.redact(explain(error)), { cause: error });
    } finally {
      await new Promise((resolve) => output.end(resolve));
      await agent.close();
      log += said.text;
    }
  }

  const pendingFile = (name: string) => JSON.parse(readFileSync(join(folder, "scripted-handoff", name), "utf8"));
  const save = (outputs: string) => {
    const { job, entry } = code();
    const destroy = JSON.stringify(entry.destroy);
    record = {
      scripted_format: FORMAT,
      inputs: job.inputs,
      secrets: job.versions,
      access: job.access,
      destroy,
      outputs,
      updated_by: `u${steps}`,
    };
    saveState();
  };
  const outputs = () => ({ ...JSON.parse(String(record.outputs)), "//": undefined });

  function saveState() {
    const block = (type: string, name: string, attributes: object) => ({ type, name, instances: [{ attributes }] });
    const { endpoint } = JSON.parse(record.access);
    const place = endpoint && JSON.stringify([endpoint.baseUrl, endpoint.path, endpoint.id ?? null]);
    const triggers = { values: { format: "1" }, place };
    const resources = [
      block("terraform_data", "a_create", { id: "c1", triggers_replace: { value: triggers } }),
      block("terraform_data", "a", { id: "r1", triggers_replace: { value: "c1" }, input: { value: record } }),
      block("external", "scripted_look_up", { id: "-", result: lookedUp }),
    ];
    writeFiles(folder, { state: JSON.stringify({ resources }) });
  }

  /** What the look-up says of the object, with its warnings. */
  async function look() {
    saveState();
    const result = (lookedUp = await send("look-up", { workspace: "default" })) as Record<string, string>;
    const found = JSON.parse(result.objects).a;
    return { ...found, warnings: result.warnings, drifted: (found.drift ?? []).map(({ path }) => path.join(".")) };
  }

  return {
    url,
    folder,
    seen,
    env,
    look,
    outputs,
    interrupt: () => stop.controller.abort(),
    get log() {
      return log;
    },
    /** The requests since this was last asked, as "POST /things". */
    takeRequests: () => seen.splice(0).map(({ method, url: path }) => `${method} ${path}`),
    pendingStatuses: () =>
      (existsSync(join(folder, "scripted-handoff")) ? readdirSync(join(folder, "scripted-handoff")) : [])
        .filter((name) => name.endsWith(".json"))
        .map((name) => pendingFile(name).status),
    async create() {
      await send("create", code().job);
      save(pendingFile("c1.json").outputs);
      return outputs();
    },
    /** Changes the code, and sends the update that an apply would. */
    async update(changed: Props = {}) {
      props = { ...props, ...changed };
      const found = await look();
      const step = `u${steps + 1}`;
      await send("update", { ...code().job, step, created: { format: "1" }, found });
      steps++;
      save(pendingFile(`c1.${step}.update`).outputs);
      return outputs();
    },
    /** Stands in for the outputs that an earlier version recorded. */
    recorded: (values: object) => save(JSON.stringify(values)),
    /** The same for other props. */
    recordWith(changed: Props) {
      props = { ...props, ...changed };
      save(String(record.outputs));
    },
    destroy: () => send("destroy", { id: "c1", record, workspace: "default" }),
  };
}

/** A server's answers, by "METHOD /path" or by method. Anything else is a 404. */
export function routes(table: Record<string, Answer | ((request: Seen) => Answer | Promise<Answer>)>) {
  return (request: Seen): Answer | Promise<Answer> => {
    const answer = table[`${request.method} ${request.url}`] ?? table[request.method] ?? [404, {}];
    return typeof answer === "function" ? answer(request) : answer;
  };
}

/** Gives each answer once, and then the last for ever. */
export function inTurn(...answers: Answer[]) {
  return () => (answers.length > 1 ? answers.shift() : answers[0]);
}
