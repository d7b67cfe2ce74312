import * as v from "valibot";
import { explain, prefixed, toUserError, TransientError, type UserError } from "../../core/diagnostics";
import { type Broker, BrokerSchema } from "../../state/broker";
import type { Host, Login } from "../processes/host";
import { pause } from "../processes/waiting";
import type { Redactor } from "../redaction/redactor";
import { loginKey } from "../secrets/read-secret";
import type { LoginResult } from "./replies";
import { login } from "./sources";
import { extended, isReread, type Token, tokenOf } from "./token";

/** What follows a login that failed. */
interface Rest {
  /** How long it is not tried again. */
  readonly seconds: number;
  /** Whether a step that has no token sits the rest out, rather than fail. */
  readonly isWorthWaiting: boolean;
}

const REST_AFTER_FAULT = 5;
const LONGEST_REST = 30;
const RESTS_WAITED_FOR = 3;

/** `count` is the number of failures in a row, with this one. `hasWorked` tells whether a login of this run succeeded. */
function restAfter(error: UserError, broker: Broker, count: number, hasWorked: boolean): Rest {
  if (isReread(broker)) return { seconds: 0, isWorthWaiting: false };
  // Its requests have had their own retries.
  if (error instanceof TransientError) return { seconds: REST_AFTER_FAULT, isWorthWaiting: false };
  // Repeating a rejected login is how accounts get locked. A program does not say whether it was rejected, and gets the
  // benefit of the doubt once it has worked.
  const isRejected = error.code === "login-refused" || (error.code === "login-reply" && broker.source.kind === "http");
  if (isRejected || !hasWorked) return { seconds: Infinity, isWorthWaiting: false };
  return { seconds: Math.min(2 ** (count - 1), LONGEST_REST), isWorthWaiting: count <= RESTS_WAITED_FOR };
}

interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  pause(seconds: number): Promise<void>;
}

interface Held {
  token: Token;
  /** Dropped once the server gives no more time. */
  extend?: LoginResult["extend"];
  /** An API has refused it. */
  isRefused?: boolean;
}

interface Failure {
  readonly error: UserError;
  readonly count: number;
  readonly until: number;
  readonly isWorthWaiting: boolean;
}

/** Milliseconds between looks at a token that is kept alive. The longer keeps a timer from overflowing. */
const SHORTEST_WAIT = 500;
const LONGEST_WAIT = 3_600_000;

/** Keeps one broker's token for all the steps of a run. */
export class TokenCache {
  private held?: Held;
  private pending?: Promise<Token>;
  private failure?: Failure;
  private timer?: NodeJS.Timeout;
  private isOver = false;
  private readonly revocations: (() => Promise<void>)[] = [];
  /** Each warning, and whether it has been taken. */
  private readonly warnings = new Map<string, boolean>();

  constructor(
    readonly broker: Broker,
    private readonly login: () => Promise<LoginResult>,
    private readonly redactor: Redactor,
    private readonly clock: Clock = { now: Date.now, pause },
  ) {}

  /** A token with a good part of its life left or, if renewing it fails, with any. */
  async fresh(): Promise<Token> {
    const { usable } = this;
    if (usable && !this.pending && !isReread(this.broker) && this.clock.now() < usable.renewAt) return usable;
    try {
      return await (this.pending ??= this.renew().finally(() => (this.pending = undefined)));
    } catch (error) {
      if (this.usable) return this.usable;
      throw error;
    }
  }

  /** A token in place of one that an API has refused. All who hold the same one share one login. */
  async replace(refused: Token): Promise<Token> {
    if (this.held?.token.variables === refused.variables) this.held.isRefused = true;
    return this.fresh();
  }

  loginWith(token: Token): Login {
    return { variables: token.variables, endsWith403: token.endsWith403, replace: () => this.replace(token) };
  }

  takeWarnings(): string[] {
    const untold = [...this.warnings].flatMap(([warning, isTaken]) => (isTaken ? [] : [warning]));
    for (const warning of untold) this.warnings.set(warning, true);
    return untold;
  }

  /** Ends the run's use of the broker, and gives a warning for each way in which a revocation failed. */
  async revoke(): Promise<string[]> {
    this.isOver = true;
    clearTimeout(this.timer);
    // The agent ends after this, and a refresh token that is on its way would be lost with it.
    if ("refreshToken" in this.broker.source) await this.pending?.catch(() => undefined);
    const outcomes = await Promise.allSettled(this.revocations.splice(0).map((revoke) => revoke()));
    const causes = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [explain(outcome.reason)] : []));
    const lead = `${this.broker.name}: A token could not be revoked, and will last until it expires.`;
    return [...new Set(causes)].map((cause) => `${lead} ${cause}`);
  }

  private get usable(): Token | undefined {
    const { held } = this;
    return held && !held.isRefused && this.clock.now() < held.token.expiresAt ? held.token : undefined;
  }

  private async renew(): Promise<Token> {
    const { held } = this;
    if (held && !held.isRefused && (await this.extend(held)) && !held.isRefused) {
      if (this.clock.now() < held.token.renewAt) return held.token;
    }
    try {
      return await this.logInAfterRest();
    } catch (error) {
      // Vault answers alike for a dead token and a forbidden path. One that it extends is alive, and serves other steps.
      if (!held?.isRefused || !(await this.extend(held))) throw error;
      held.isRefused = false;
      return held.token;
    }
  }

  /** Whether the server has given the token a new expiry. */
  private async extend(held: Held): Promise<boolean> {
    const asked = this.clock.now();
    try {
      const seconds = await held.extend?.();
      const now = this.clock.now();
      if (seconds !== undefined) held.token = extended(held.token, asked + seconds * 1000, this.broker, now);
      if (seconds === undefined || held.token.renewAt <= now) held.extend = undefined;
      return seconds !== undefined;
    } catch {
      // A login can take its place, and will say what is wrong with the server.
      return false;
    }
  }

  /** Extends a token between steps too: the secret that it was got with may have been good for one login only. */
  private keepAlive(held: Held): void {
    const left = held.token.expiresAt - this.clock.now();
    if (this.isOver || held !== this.held || !held.extend || left <= 0) return;
    const due = held.token.renewAt - this.clock.now();
    const look = async (): Promise<void> => {
      if (this.clock.now() >= held.token.renewAt) await this.extend(held);
      this.keepAlive(held);
    };
    const wait = Math.min(LONGEST_WAIT, due > 0 ? due : Math.max(SHORTEST_WAIT, left / 4));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void look(), wait).unref();
  }

  private async logInAfterRest(): Promise<Token> {
    for (let hasTried = false; ; hasTried = true) {
      const { failure } = this;
      const rest = ((failure?.until ?? 0) - this.clock.now()) / 1000;
      if (failure && (hasTried || rest > 0)) {
        if (!failure.isWorthWaiting || this.usable) throw failure.error;
        await this.clock.pause(Math.max(0, rest));
      }
      try {
        return await this.logIn();
      } catch (error) {
        const count = (failure?.count ?? 0) + 1;
        const { seconds, isWorthWaiting } = restAfter(toUserError(error), this.broker, count, this.held !== undefined);
        const until = this.clock.now() + seconds * 1000;
        this.failure = { error: prefixed(`${this.broker.name}:`, error), count, until, isWorthWaiting };
      }
    }
  }

  private async logIn(): Promise<Token> {
    const asked = this.clock.now();
    const result = await this.login();
    if (result.revoke) this.revocations.push(result.revoke);
    const warning = result.warning && `${this.broker.name}: ${result.warning}`;
    if (warning && !this.warnings.has(warning)) this.warnings.set(warning, false);
    const token = tokenOf(result, this.broker, this.redactor, asked, this.clock.now());
    this.failure = undefined;
    this.held = { token, extend: result.extend };
    this.keepAlive(this.held);
    return token;
  }
}

/** One cache for each broker config. State may hold older configs than the code, and those get their own token. */
export class TokenCaches {
  private readonly caches = new Map<string, TokenCache>();

  constructor(private readonly host: Host) {
    host.loginOf = async (broker): Promise<Login> => {
      const cache = this.of(v.parse(BrokerSchema, broker));
      return cache.loginWith(await cache.fresh());
    };
  }

  of(broker: Broker): TokenCache {
    const { host } = this;
    const key = loginKey(broker);
    const clock: Clock = { now: Date.now, pause: (seconds) => pause(seconds, host.closing.signal) };
    const cache = this.caches.get(key) ?? new TokenCache(broker, () => login(broker, host), host.redactor, clock);
    this.caches.set(key, cache);
    return cache;
  }

  /** Revokes the tokens of the brokers that ask for it, and gives a warning for those that live on. It never throws. */
  async revoke(): Promise<string[]> {
    return (await Promise.all([...this.caches.values()].map((cache) => cache.revoke()))).flat();
  }
}
