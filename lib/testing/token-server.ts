import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

export interface TokenServerOptions {
  /**
   * How long a token lasts, in seconds.
   * @default 3600
   */
  readonly lifetime?: number;
  /**
   * How long a login takes, in seconds.
   * @default 0
   */
  readonly delay?: number;
}

/** An OAuth 2 client-credentials endpoint on loopback, whose tokens can be counted and expired. */
export class TokenServer {
  static async start(options: TokenServerOptions = {}): Promise<TokenServer> {
    const tokens = new TokenServer(options.lifetime ?? 3600, options.delay ?? 0);
    await once(tokens.server.listen(0, "127.0.0.1"), "listening");
    return tokens;
  }

  readonly clientId: string = "test-client";
  /** Assign to it to rotate the secret. */
  clientSecret = `client-secret-${randomBytes(12).toString("hex")}`;
  /** The number of logins that were tried, refused ones included. */
  attempts = 0;
  private readonly expiries = new Map<string, number>();
  private readonly server = createServer((request, response) => {
    this.login(request).then(
      ([status, body]) => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body)),
      () => response.writeHead(400).end(),
    );
  });

  private constructor(
    private readonly lifetime: number,
    private readonly delay: number,
  ) {}

  get tokenUrl(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/token`;
  }

  /** Every token that has been given out, oldest first. */
  get issued(): string[] {
    return [...this.expiries.keys()];
  }

  /** Gives out a token without a login, as for `runScript`. */
  issue(): string {
    const token = `token-${randomBytes(16).toString("hex")}`;
    this.expiries.set(token, Date.now() + this.lifetime * 1000);
    return token;
  }

  /** For your fake API. Takes a token, or an `Authorization` header with one. */
  accepts(token: string | undefined): boolean {
    return Date.now() < (this.expiries.get(token?.replace(/^Bearer /, "") ?? "") ?? 0);
  }

  /** Ends every token that has been given out. */
  expireAll(): void {
    for (const token of this.issued) this.expiries.set(token, 0);
  }

  async close(): Promise<void> {
    this.server.closeAllConnections();
    await once(this.server.close(), "close");
  }

  private async login(request: IncomingMessage): Promise<[number, object]> {
    this.attempts++;
    const form = new URLSearchParams(await text(request));
    await setTimeout(this.delay * 1000);
    const basic = Buffer.from(request.headers.authorization?.replace(/^Basic /, "") ?? "", "base64").toString();
    const given = basic === "" ? `${form.get("client_id")}:${form.get("client_secret")}` : decodeURIComponent(basic);
    if (given !== `${this.clientId}:${this.clientSecret}`) return [401, { error: "invalid_client" }];
    if (form.get("grant_type") !== "client_credentials") return [400, { error: "unsupported_grant_type" }];
    return [200, { access_token: this.issue(), token_type: "Bearer", expires_in: this.lifetime }];
  }
}
