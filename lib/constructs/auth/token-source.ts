import type { Source } from "../../state/broker";
import { hasReference } from "../../synth/terraform/capture";
import { isMarked, parseProps, type PropSchemas } from "../values/props";
import { Script } from "../values/script";
import { commandWords, Secret } from "../values/secret";
import {
  APP_ROLE_PROPS,
  BASIC_PROPS,
  COMMAND_PROPS,
  EXCHANGE_PROPS,
  grantSettings,
  HTTP_PROPS,
  httpSettings,
  JWT_BEARER_PROPS,
  jwtBearerSettings,
  LOGIN_PROPS,
  OAUTH2_PROPS,
  oauth2Settings,
  type Settings,
  sourceOf,
  VAULT_JWT_PROPS,
  vaultSettings,
} from "./token-source-checks";
import type {
  BasicOptions,
  CommandSourceOptions,
  HttpLoginOptions,
  JwtBearerOptions,
  LifetimeOptions,
  OAuth2Options,
  TokenExchangeOptions,
  VaultAppRoleOptions,
  VaultJwtOptions,
} from "./token-source-options";

const MARK = Symbol.for("cdktf-scripted/TokenSource");

/**
 * How a `TokenBroker` gets a token. Its settings may be Terraform references, and are saved in state.
 * @example
 * TokenSource.oauth2({ issuer: "https://auth.example.com", clientId: "ci", clientSecret: Secret.fromEnv("CLIENT_SECRET") });
 */
export class TokenSource {
  /** OAuth 2, by client credentials, by a user's password or by a refresh token. */
  static oauth2(options: OAuth2Options): TokenSource {
    return TokenSource.of(options, OAUTH2_PROPS, grantSettings);
  }

  /** Signs a JWT and exchanges it for an access token, by RFC 7523, as Google's service accounts and Salesforce want. */
  static jwtBearer(options: JwtBearerOptions): TokenSource {
    return TokenSource.of(options, JWT_BEARER_PROPS, jwtBearerSettings);
  }

  /** Exchanges a workload's identity token for an access token, by RFC 8693. */
  static tokenExchange(options: TokenExchangeOptions): TokenSource {
    return TokenSource.of(options, EXCHANGE_PROPS, (props, where) => {
      const params = {
        subject_token: Secret.refOf(props.subjectToken, `${where}.subjectToken`),
        subject_token_type: props.subjectTokenType ?? "urn:ietf:params:oauth:token-type:jwt",
      };
      return oauth2Settings(props, "urn:ietf:params:oauth:grant-type:token-exchange", params, where);
    });
  }

  /** Vault's AppRole login. Exports `VAULT_TOKEN`. A token that a step creates with it ends with it, unless that is an orphan. */
  static vaultAppRole(options: VaultAppRoleOptions): TokenSource {
    return TokenSource.of(options, APP_ROLE_PROPS, (props, where) => {
      const login = {
        role_id: Secret.refOf(props.roleId, `${where}.roleId`),
        secret_id: Secret.refOf(props.secretId, `${where}.secretId`),
      };
      return vaultSettings(props, "approle", login, where);
    });
  }

  /** Vault's JWT login, which is otherwise as `vaultAppRole`. */
  static vaultJwt(options: VaultJwtOptions): TokenSource {
    return TokenSource.of(options, VAULT_JWT_PROPS, (props, where) => {
      const login = { role: props.role, jwt: Secret.refOf(props.jwt, `${where}.jwt`) };
      return vaultSettings(props, "jwt", login, where);
    });
  }

  /** HTTP Basic. The token is the base64 of `username:password`, which requests send after "Basic". */
  static basic(options: BasicOptions): TokenSource {
    return TokenSource.of(options, BASIC_PROPS, ({ username, password }, where) => {
      if (typeof username === "string" && !hasReference(username) && username.includes(":"))
        throw new Error(`${where}.username holds a colon, which HTTP Basic cannot carry.`);
      return { kind: "basic", username, password: Secret.refOf(password, `${where}.password`) };
    });
  }

  /** One HTTP request, for an API with a login of its own. */
  static http(options: HttpLoginOptions): TokenSource {
    return TokenSource.of(options, HTTP_PROPS, httpSettings);
  }

  /** A program that prints a bare token or a JSON reply. It runs in the project folder, without a shell or a terminal. */
  static command(command: readonly string[], options: CommandSourceOptions = {}): TokenSource {
    return TokenSource.of(options, COMMAND_PROPS, (props, where) => ({
      ...props,
      kind: "program",
      program: commandWords(command, where),
    }));
  }

  /** As `command`, with a script. Its text is saved in state. */
  static script(script: Script, options: CommandSourceOptions = {}): TokenSource {
    return TokenSource.of(options, COMMAND_PROPS, (props, where, project) => ({
      ...props,
      kind: "program",
      program: Script.pack(script, project, where),
    }));
  }

  /** A token that is already in the environment that runs Terraform. It may have several lines if the broker has a `variable`. */
  static fromEnv(name: string, options: LifetimeOptions = {}): TokenSource {
    return TokenSource.fromSecret(Secret.fromEnv(name), options);
  }

  /** A token in a file that something else keeps fresh. It is read again when it changes. */
  static fromFile(path: string, options: LifetimeOptions = {}): TokenSource {
    return TokenSource.fromSecret(Secret.fromFile(path), options);
  }

  /** A token that Terraform makes. See `Secret.fromTerraform` for its limits. */
  static fromTerraform(reference: string, options: LifetimeOptions = {}): TokenSource {
    return TokenSource.fromSecret(Secret.fromTerraform(reference), options);
  }

  /** A token that any `Secret` holds, such as another resource's sealed output. */
  static fromSecret(secret: Secret, options: LifetimeOptions = {}): TokenSource {
    return TokenSource.of(options, LOGIN_PROPS, (props, where) => ({
      ...props,
      kind: "secret",
      secret: Secret.refOf(secret, where),
    }));
  }

  /** @internal */
  static pack(source: TokenSource, project: string, where: string): Source {
    if (!isMarked(source, MARK))
      throw new Error(`${where} must be a TokenSource, such as TokenSource.oauth2({ ... }).`);
    return sourceOf(source.settings(where, project), where);
  }

  /** The options are checked when a broker takes the source, since only then can an error say where it is. */
  private static of<Options extends object>(
    options: Options,
    schemas: PropSchemas<NoInfer<Options>>,
    settings: (props: Options, where: string, project: string) => Settings,
  ): TokenSource {
    return new TokenSource((where, project) => settings(parseProps(options ?? {}, schemas, where), where, project));
  }

  private constructor(private readonly settings: (where: string, project: string) => Settings) {
    Object.defineProperty(this, MARK, { value: true });
  }
}
