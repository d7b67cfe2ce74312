import { explain, UserError } from "../../core/diagnostics";
import { exportLines } from "../../values/variables";
import type { Environment } from "../processes/processes";
import { pause } from "../processes/waiting";
import { loginKey, type Logins } from "../secrets/read-secret";
import type { Credential, Token } from "./token";
import type { TokenCache } from "./token-cache";

/** Seconds between looks at a token. The shorter bounds a source that keeps giving one which is about to expire. */
const SHORTEST_WAIT = 0.2;
const LONGEST_WAIT = 60;

/** AWS's tools would take these with a broker's keys, though they belong to the keys that were there before. */
const AWS_COMPANIONS = ["AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_CREDENTIAL_EXPIRATION"];

/** The tokens that one step holds. */
export class StepTokens {
  static async open(caches: readonly TokenCache[]): Promise<StepTokens> {
    return new StepTokens(caches, await Promise.all(caches.map((cache) => cache.fresh())));
  }

  /** The tokens that the holder is known to have seen. */
  private seen: readonly Token[];
  private onChange?: () => void;

  private constructor(
    private readonly caches: readonly TokenCache[],
    private tokens: readonly Token[],
  ) {
    this.seen = tokens;
  }

  get variables(): Record<string, string> {
    const entries = this.tokens.flatMap((token) => Object.entries(token.variables));
    const twice = entries.find(([name], index) => entries.findIndex(([other]) => other === name) !== index);
    if (!twice) return Object.fromEntries(entries);
    const names = this.caches.map(({ broker }) => broker.name).join(" and ");
    throw new UserError(
      "broker-conflict",
      `More than one of ${names} sets ${twice[0]}. Give a broker its own "variable" or "variables".`,
    );
  }

  /** The variables that a script must not inherit. */
  get hidden(): string[] {
    const { variables } = this;
    return "AWS_ACCESS_KEY_ID" in variables ? AWS_COMPANIONS.filter((name) => !(name in variables)) : [];
  }

  /** The text of TOKEN_ENV_FILE. */
  get envFile(): string {
    return this.hidden.map((name) => `unset ${name}\n`).join("") + exportLines(this.variables);
  }

  /** The first broker's token, for a request's header. */
  get credential(): Credential | undefined {
    const [token] = this.tokens;
    if (!token || !("AWS_SECRET_ACCESS_KEY" in token.variables)) return token?.credential;
    throw new UserError(
      "broker-conflict",
      'AWS keys sign requests, and cannot be sent as a token. Give a RestApi "signing", or use a script.',
    );
  }

  /** As they are now. */
  get logins(): Logins {
    return new Map(this.caches.map((cache, at) => [loginKey(cache.broker), cache.loginWith(this.tokens[at] as Token)]));
  }

  /** Whether that token is Vault's. */
  get isVault(): boolean {
    return this.tokens[0]?.isVault ?? false;
  }

  /** What the logins have to say, each once in a run. So take them only where the user will see them. */
  takeWarnings(): string[] {
    return this.caches.flatMap((cache) => cache.takeWarnings());
  }

  async refresh(): Promise<void> {
    this.hold(await Promise.all(this.caches.map((cache) => cache.fresh())));
  }

  /** After an API has refused them. `held` is the holder's environment, which shows whether it has picked up a renewal by itself. */
  async replace(held: Environment): Promise<void> {
    const replaced = this.caches.map((cache, index) => {
      const latest = this.tokens[index] as Token;
      const hasLatest = Object.entries(latest.variables).every(([name, value]) => held[name] === value);
      return cache.replace(hasLatest ? latest : (this.seen[index] as Token));
    });
    this.seen = await Promise.all(replaced);
    this.hold(this.seen);
  }

  /** Renews the tokens in time until the result is called. A renewal that fails is told once and tried again. */
  keepFresh(onChange: () => void, warn: (message: string) => void): () => void {
    const done = new AbortController();
    const told = new Set<string>();
    const watch = async (): Promise<void> => {
      for (;;) {
        const due = (Math.min(...this.tokens.map(({ renewAt }) => renewAt)) - Date.now()) / 1000;
        await pause(Math.min(LONGEST_WAIT, Math.max(SHORTEST_WAIT, due)), done.signal);
        if (done.signal.aborted) return;
        await this.refresh().catch((error: unknown) => {
          if (!done.signal.aborted && !told.has(explain(error)))
            warn(`The token could not be renewed. ${explain(error)}`);
          told.add(explain(error));
        });
      }
    };
    this.onChange = onChange;
    void watch();
    return () => {
      this.onChange = undefined;
      done.abort();
    };
  }

  private hold(tokens: readonly Token[]): void {
    const changed = tokens.some((token, index) => token !== this.tokens[index]);
    this.tokens = tokens;
    if (changed) this.onChange?.();
  }
}
