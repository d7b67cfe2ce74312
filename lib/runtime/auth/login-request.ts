import { TransientError, type UserError } from "../../core/diagnostics";
import type { SourceOf } from "../../state/broker";
import { refusal } from "../http/refusals";
import type { Patience, Reply } from "../http/reply";
import { withRetries } from "../http/retries";
import { type HttpRequest, send, shownUrl } from "../http/send";
import type { Host } from "../processes/host";
import { LOGIN_TIMEOUT } from "../secrets/read-secret";

export const JSON_BODY = { "content-type": "application/json" };
export const FORM_BODY = { "content-type": "application/x-www-form-urlencoded" };
export const CANNOT_REVOKE = "The token cannot be revoked, and will last until it expires:";

/** Revocation holds up the agent's exit, so it gets few seconds. */
const REVOCATION_TIMEOUT = 5;
/** A Vault standby answers so until it has caught up with the leader. */
const VAULT_BEHIND = 412;

type ServerSource = SourceOf<"oauth2" | "vault" | "http">;
type Build = () => HttpRequest | Promise<HttpRequest>;

/** The requests of one login, which share its time limit. */
export class LoginRequests {
  /** A run that was interrupted still revokes its tokens, so these requests do not end with it. */
  static forRevocation(source: ServerSource, host: Host): LoginRequests {
    return new LoginRequests({ ...source, timeout: REVOCATION_TIMEOUT }, host, new AbortController().signal);
  }

  readonly deadline: number;
  private readonly notYet: readonly number[];
  private lastUrl = "";

  constructor(
    private readonly source: ServerSource,
    private readonly host: Host,
    private readonly signal: AbortSignal = host.closing.signal,
  ) {
    this.deadline = Date.now() + (source.timeout ?? LOGIN_TIMEOUT) * 1000;
    this.notYet = source.kind === "vault" ? [VAULT_BEHIND] : [];
  }

  /** The request is built for each try, since a signed assertion may be used only once. */
  async send(build: Build, repeatable = true): Promise<Reply> {
    const { source, host, deadline, notYet, signal } = this;
    const attempt = async (patience: Patience): Promise<Reply> => {
      const request = await build();
      this.lastUrl = request.url;
      return send(request, source, host, deadline, signal, patience);
    };
    return withRetries(attempt, { deadline, repeatable, notYet, signal });
  }

  refusal(reply: Reply, what = "the login", advice = "Check the credentials and the URL."): UserError {
    const isBehind = this.notYet.includes(reply.status);
    const subject = `${shownUrl(this.lastUrl)} refused ${what}`;
    const error = refusal("login-refused", subject, reply, this.host.redactor, isBehind ? "Try again later." : advice);
    return isBehind ? new TransientError("server-busy", error.message) : error;
  }
}

/** What follows "Basic" in an Authorization header. */
export function basicToken(user: string, password: string, host: Host): string {
  return host.redactor.add(Buffer.from(`${user}:${password}`).toString("base64"));
}
