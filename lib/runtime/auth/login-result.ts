/** What a login gave. */
export interface LoginResult {
  /** Exported under the broker's variable. */
  readonly token?: string;
  /** Exported under their own names. */
  readonly variables?: Readonly<Record<string, string>>;
  /** A second name for the token, unless the broker has named it. */
  readonly alias?: string;
  /** Seconds from the request. */
  readonly expiresIn?: number;
  /** Milliseconds since 1970. */
  readonly expiresAt?: number;
  readonly isVault?: boolean;
  /** Asks for more time for the same token. Gives its seconds from now, or nothing if the server says no. */
  readonly extend?: () => Promise<number | undefined>;
  /** Only for a broker with `revoke`. It throws if the token lives on. */
  readonly revoke?: () => Promise<void>;
  /** What may go wrong later, as that the token outlives the run in spite of `revoke`. It is told at login, while output is still seen. */
  readonly warning?: string;
}
