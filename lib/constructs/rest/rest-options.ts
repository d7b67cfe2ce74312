import type { IResolvable } from "cdktf";
import type { TokenBroker } from "../auth/token-broker";
import type { ConnectionOptions } from "../auth/token-source-options";
import type { ResourceOptions, RetryOptions, WriteOnlySecret } from "../resources/resource-options";
import type { Duration } from "../values/duration";
import type { OutputTypes } from "../values/output";
import type { Secret } from "../values/secret";
import type { Types } from "../values/type";
import type { Upload } from "../values/upload";
import type { Signing } from "./signing";

/** By path in a reply, the value that it must have, or a list of values of which it must have one. */
export type RestMatch = Readonly<Record<string, unknown>>;

export interface RestWait {
  /**
   * What to poll: a path from `baseUrl`, or a placeholder for a URL in the write's reply.
   * @default a task in `Operation-Location` or `Azure-AsyncOperation` that has the fields of `until`, a 202's `Location`, or else the object
   */
  readonly url?: string;
  /**
   * When the work is done. After a destroy, it is also done when the polled object is gone.
   * @default any success other than a 202
   */
  readonly until?: RestMatch;
  /** When it has failed. The error gives the reply's reason. */
  readonly failOn?: RestMatch;
}

export interface RestFind {
  /**
   * Where the list is in the reply. `replyPath` unwraps neither that reply nor its items.
   * @default it is the whole reply
   */
  readonly in?: string;
  /**
   * Which item. Two that match are an error.
   * @default the one with the object's id
   */
  readonly where?: RestMatch;
  /**
   * Where the next page's URL is in the reply, or that page's path with a `{reply.x}` for a cursor, a `{page}` or an `{offset}`.
   * @default the `Link` header
   */
  readonly next?: string;
}

/** One way in which an API says that an object is gone. Only an entry of a list may have both parts, and then both must fit. */
export interface RestGone {
  /**
   * Naming 404 or 410 vouches that the API never gives it to a login that may not look.
   * @default 404 and 410, with a witness that the login works
   */
  readonly status?: number | readonly number[];
  /** What the reply has, such as an error's code, or the mark of an object that is deleted softly. */
  readonly when?: RestMatch;
}

export interface RestOk {
  /** The statuses that succeed whatever their reply says, besides a 2xx that is no refusal. */
  readonly status?: number | readonly number[];
  /**
   * What the reply to a successful write has. A 204 needs none.
   * @default it has no `false` in `ok` or `success`, and nothing in `error` or `errors`
   */
  readonly when?: RestMatch;
}

/** The values of `{name}` in paths, each encoded as one segment. `{+name}` keeps slashes. */
export type RestParams = Readonly<Record<string, string | number | IResolvable>>;

export interface RestRetry extends Partial<RetryOptions> {
  /**
   * The statuses by which the API says that it is busy and has done nothing, such as 409 or 423. A request of any method is
   * then sent again until `timeout`, as soon as `Retry-After` allows.
   */
  readonly status?: number | readonly number[];
}

export type RestQuery = Readonly<Record<string, string | number | boolean | Secret>>;
export type RestHeaders = Readonly<Record<string, string | Secret>>;

/** How a body is made of the resource's fields. */
export interface RestBodyOptions {
  /**
   * Where the fields go in create and update, such as `"data.attributes"`. It wraps a `body` that their request has of its
   * own too, and not that of destroy or read.
   * @default they are the whole body
   */
  readonly bodyPath?: string;
  /**
   * With `"text"`, `body` is a string that is sent as it is, as `text/plain` unless a header says otherwise. With
   * `"multipart"`, a field may be an `Upload`.
   * @default "json"
   */
  readonly encoding?: "json" | "form" | "multipart" | "text";
  /**
   * What update sends. With `"merged"`, it reads the object, lays the body over that, and sends the whole. With `"all"`, it
   * sends just the body. With `"changes"`, it sends a JSON merge patch, and its method is PATCH.
   * @default "merged" for a PUT or a POST of the whole JSON body, if the resource reads, and else "all"
   */
  readonly send?: "all" | "changes" | "merged";
}

/**
 * One step's request. Its strings may hold `{id}`, `{+id}`, `{outputs.x}` and `{body.x}`. In update and destroy, `{etag}` and
 * `{current.x}` come from a read just before it.
 */
export interface RestRequest extends RestBodyOptions {
  readonly method?: string;
  readonly path?: string;
  readonly query?: RestQuery;
  readonly headers?: RestHeaders;
  /** Sent in place of the resource's `body`. With null, no body is sent. */
  readonly body?: unknown;
  /** More fields for the body. */
  readonly add?: Readonly<Record<string, unknown>>;
  /** The paths of fields to leave out of the body. */
  readonly omit?: readonly string[];
  /**
   * For a merged update: the only fields of the object that are sent back with your own.
   * @default all of them but its id
   */
  readonly carry?: readonly string[];
  /** In place of the resource's `wait`. */
  readonly wait?: RestWait | false;
  /** For read: picks the object from a list. */
  readonly find?: RestFind;
  /** Over the resource's `ok`. */
  readonly ok?: RestOk;
  /** For a write: requests that are sent first, in order. Each is a POST to the object unless it says otherwise, and must be safe to repeat. */
  readonly before?: readonly Omit<RestRequest, "before" | "find" | "send" | "omit" | "carry">[];
}

export interface RestRequests {
  readonly create?: RestRequest;
  readonly read?: RestRequest;
  /** With `false`, a change destroys the object and creates it again. */
  readonly update?: RestRequest | false;
  /** With `false`, nothing is sent and the object stays. */
  readonly destroy?: RestRequest | false;
}

/** What all requests to one API share. */
export interface RestApiProps extends ConnectionOptions {
  /**
   * Whose token is sent.
   * @default none
   */
  readonly auth?: TokenBroker | readonly TokenBroker[];
  /** The token goes only to its origin. */
  readonly baseUrl: string;
  /** On every request. A change replaces nothing, if the object is still found. */
  readonly query?: RestQuery;
  /** On every request. Plain values are saved in state. */
  readonly headers?: RestHeaders;
  /**
   * The header that carries the token.
   * @default "Authorization"
   */
  readonly tokenHeader?: string;
  /**
   * What comes before the token in it.
   * @default "Bearer " or "Basic " in `Authorization`, and nothing in another header
   */
  readonly tokenPrefix?: string;
  /**
   * Signs each request with the keys of `auth`.
   * @default requests carry the token
   */
  readonly signing?: Signing;
  /**
   * Where the object is in replies, such as `"data"`. Outputs and drift are read from there.
   * @default it is the whole reply
   */
  readonly replyPath?: string;
  /** For an API that has its own way to say whether a write has succeeded. */
  readonly ok?: RestOk;
  /**
   * Polls a task after each write until the work is done.
   * @default a write is done when a read shows it or, without read, when it is answered
   */
  readonly wait?: RestWait | false;
  /**
   * How often a request is sent when it meets a 5xx or a network fault, if it is safe to repeat; a number is `attempts`.
   * A rate limit is waited out until `timeout`.
   * @default 4 attempts
   */
  readonly retry?: number | RestRetry;
  /**
   * The longest that a step may take, with its retries and waits.
   * @default 20 minutes
   */
  readonly timeout?: Duration;
}

export interface RestSecret extends WriteOnlySecret {
  /**
   * Where the value goes in the body, such as `"credentials.password"`. It wins over a field of `body` there.
   * @default at the top, under the secret's name
   */
  readonly at?: string;
}

export interface RestMethods {
  /** @default "POST" */
  readonly create?: string;
  /**
   * With `false`, a change destroys the object and creates it again.
   * @default "PUT"
   */
  readonly update?: string | false;
  /** @default "GET" */
  readonly read?: string;
  /** @default "DELETE" */
  readonly destroy?: string;
}

export interface RestResourceProps<Outputs extends OutputTypes = Types>
  extends ResourceOptions<Outputs>, RestApiProps, RestBodyOptions {
  /** Where create is sent. With `id`, it may hold `{id}`. A change of this, of `baseUrl` or of `id` replaces the object. */
  readonly path: string;
  /**
   * Where the other requests are sent. `{id}` stands for the URL-encoded id, and `{+id}` for the id with its slashes.
   * @default `path` if that holds `{id}`, or else `path` and then `/{id}`
   */
  readonly objectPath?: string;
  /** The values of `{name}` in paths. Give outputs this way, so that they are encoded. */
  readonly params?: RestParams;
  /**
   * What create and update send. It is data, never a template, and is saved in state. Its fields are the resource's inputs;
   * a list, an `Upload`, or a string with `encoding: "text"`, is the one input `body`. A field that is undefined is not sent, and
   * `replaceOn`, `compare` and `readAs` may name it.
   * @default no body
   */
  readonly body?: Readonly<Record<string, unknown>> | readonly unknown[] | string | Upload;
  /** By field or secret, where the object that read finds has it, such as `"site.id"`, or `"users.*.login"` for a list. */
  readonly readAs?: Readonly<Record<string, string>>;
  /**
   * For an API that lets the caller name the object.
   * @default it is in create's reply
   */
  readonly id?: string;
  /**
   * Where the id is in create's whole reply, such as `"result.uuid"`. With `""`, the reply is the id.
   * @default the object's `id` field, or else the `Location` header
   */
  readonly idPath?: string;
  /** The header that has the id. If that is a URL, the id is its last segment. */
  readonly idHeader?: string;
  /** Short for the `method` of each of `requests`. */
  readonly methods?: RestMethods;
  /** What each step's request has of its own. */
  readonly requests?: RestRequests;
  /** Short for `requests.read.find`. */
  readonly find?: RestFind;
  /** How the API says that the object is gone, or a list of ways. A reply of `null` always does. */
  readonly gone?: RestGone | readonly RestGone[];
  /**
   * With `false`, a changed `baseUrl` or `path` is the same object at a new address. For a new host, prefer `formerBaseUrls`.
   * @default true
   */
  readonly replaceOnMove?: boolean;
  /**
   * What create does if the object that you name, by `id` or by a field of `body`, is there already. `"fail"` needs `read`.
   * @default with `read`, it stops, unless that object is empty, is as the code says, or is never deleted
   */
  readonly ifExists?: "fail" | "overwrite";
  /** Write-only values, which create and update add to the body. */
  readonly secrets?: Readonly<Record<string, RestSecret>>;
  /**
   * Reads the object at plan, repairs drift, and creates it again if it is gone. Needs the hashicorp/external provider.
   * @default true
   */
  readonly read?: boolean;
}

/** What only a `RestApi` takes. */
export interface RestApiOptions {
  /**
   * Where the same API was before `baseUrl`. Nothing is replaced, and removed resources are deleted at the new address. Take
   * it out once every workspace has applied it. Needs the hashicorp/external provider.
   */
  readonly formerBaseUrls?: readonly string[];
  /**
   * The most writes that one stack has under way at `baseUrl`, each with its `wait`.
   * @default as many as Terraform's `-parallelism`
   */
  readonly concurrency?: number;
}
