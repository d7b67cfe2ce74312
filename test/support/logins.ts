import { PassThrough } from "node:stream";
import { TerraformStack } from "cdktf";
import { TokenBroker, type TokenBrokerProps, TokenSource } from "cdktf-scripted";
import { Deployment } from "cdktf-scripted/testing";
import * as v from "valibot";
import { explain } from "../../lib/core/diagnostics";
import { StepTokens } from "../../lib/runtime/auth/step-tokens";
import { Host } from "../../lib/runtime/processes/host";
import { agentOn } from "./agent";
import { performWrite } from "../../lib/runtime/steps/perform";
import { type Broker, BrokerSchema } from "../../lib/state/broker";
import type { Endpoint } from "../../lib/state/endpoint";
import { isObject, type JsonObject } from "../../lib/values/json";
import { afterTest, scratchFolder, writeFiles } from "./clean-up";
import { cliIn } from "./cli";
import { track } from "./world";

export interface HostOptions {
  env?: Record<string, string | undefined>;
  files?: Record<string, string>;
}
export type LoginOptions = HostOptions & Omit<TokenBrokerProps, "source">;

/** A host in this process, with none of this machine's proxies, CAs or credentials in its environment. */
export function newHost({ env, files }: HostOptions = {}) {
  const host = new Host(scratchFolder(), scratchFolder(files), { PATH: process.env.PATH, ...env });
  afterTest(() => host.close());
  return host;
}

/** A broker config as it comes back from Terraform, which sorts keys. */
export function fromState(broker: unknown): Broker {
  const sorted = (_: string, value: unknown) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return v.parse(BrokerSchema, JSON.parse(JSON.stringify(broker, sorted)));
}

/** One run of the agent in this process, with one broker. */
export function brokerRun(source: TokenSource, { env, files, ...props }: LoginOptions = {}) {
  const host = newHost({ env, files });
  const broker = fromState({ name: "prod/auth", source: TokenSource.pack(source, host.project, "source"), ...props });
  const agent = agentOn(host);
  const { caches } = agent;
  const cache = caches.of(broker);
  afterTest(() => caches.revoke());
  /** The tokens of a new step. */
  const open = () => StepTokens.open([cache]);
  let log = "";
  /** The create step of a RestResource. */
  const create = (endpoint: Endpoint, inputs: JsonObject = {}) =>
    performWrite(
      { agent, output: new PassThrough().on("data", (chunk) => (log += chunk)) },
      {
        name: "prod/a",
        step: "create",
        action: { kind: "http", method: "POST" },
        connection: { brokers: [broker], endpoint },
        inputs,
        secrets: {},
      },
    );
  return { host, broker, caches, cache, open, create, log: () => log };
}

/** A whole run that only logs in. Rejects with the message that the user would see. */
async function tokenOf(source: TokenSource, options?: LoginOptions) {
  const { host, caches, cache } = brokerRun(source, options);
  try {
    return await cache.fresh();
  } catch (error) {
    throw new Error(host.redactor.redact(explain(error)), { cause: error });
  } finally {
    await caches.revoke();
  }
}

/** The variables that a login exports. */
export async function logIn(source: TokenSource, options?: LoginOptions): Promise<Record<string, string>> {
  return (await tokenOf(source, options)).variables;
}

/** The seconds for which a login's token is taken to last. */
export async function lifeOf(source: TokenSource, options?: LoginOptions) {
  return ((await tokenOf(source, options)).expiresAt - Date.now()) / 1000;
}

export function aboutSeconds(actual: number, expected: number) {
  expect(actual).toBeLessThanOrEqual(expected);
  expect(actual).toBeGreaterThan(expected - 60);
}

/** A project whose one stack has one broker, for what only the command line shows. Each command takes a process. */
export function brokerProject(source: TokenSource, { env, files = {}, ...props }: LoginOptions = {}) {
  const deployment = track(new Deployment());
  writeFiles(deployment.folder, files);
  deployment.synth((app) => new TokenBroker(new TerraformStack(app, "prod"), "auth", { source, ...props }));
  return { deployment, run: (...args: string[]) => cliIn(deployment, args, { env }) };
}
