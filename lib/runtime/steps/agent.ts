import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Workers } from "../../drivers/function/workers";
import { TokenCaches } from "../auth/token-cache";
import { RateLimits } from "../http/rate-limits";
import type { Answer } from "../http/reply";
import { WriteTurns } from "../http/rate-limits";
import { Host } from "../processes/host";
import type { Environment } from "../processes/processes";
import { cleanSecret } from "../secrets/read-secret";

/** What running steps takes. A Terraform run has one; the command line and the test kit borrow theirs. */
export class Agent {
  readonly caches: TokenCaches;
  readonly workers: Workers;
  readonly rateLimits = new RateLimits();
  readonly writeTurns = new WriteTurns();
  /** The pages of lists that a plan has fetched, by request. Any write empties it. */
  readonly pages = new Map<string, Promise<Answer>>();
  /** What replies have shown of an API, each as a word and the settings that it holds for. */
  readonly learnt = new Set<string>();

  constructor(
    readonly host: Host,
    /** Where the bundles of steps are. */
    readonly stackFolder = host.project,
  ) {
    this.caches = new TokenCaches(host);
    this.workers = new Workers(host, stackFolder);
  }

  /** Has these variables redacted from the start, since every step inherits those of the brokers that it does not use. */
  redactVariables(names: readonly string[]): void {
    const { env, redactor } = this.host;
    const fallbacks = Object.keys(env).filter((name) => name.startsWith("SCRIPTED_VALUE_"));
    for (const name of [...names, ...fallbacks]) redactor.add(cleanSecret(env[name] ?? ""));
  }

  async close(): Promise<void> {
    await this.workers.stop();
    await this.caches.revoke();
    await this.host.close();
  }
}

/** Lends an agent outside any Terraform run. */
export async function withAgent<T>(project: string, env: Environment, work: (agent: Agent) => Promise<T>): Promise<T> {
  const agent = new Agent(new Host(mkdtempSync(join(tmpdir(), "cdktf-scripted.")), project, env));
  try {
    return await work(agent);
  } finally {
    await agent.close();
  }
}
