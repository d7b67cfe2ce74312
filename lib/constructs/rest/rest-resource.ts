import type { Construct } from "constructs";
import { ManagedResource } from "../resources/managed-resource";
import type { OutputTypes } from "../resources/output";
import type { ResourceOptions } from "../resources/resource-options";
import type { WriteOnlySecret } from "../secrets/write-only-secret";
import { Type, type Types } from "../variables/type";
import type { RestApiProps, RestBodyOptions, RestFind, RestGone, RestParams, RestRequests } from "./request-options";
import { defineRestResource } from "./rest-definition";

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
   * a list, or a string with `encoding: "text"`, is the one input `body`. A field that is undefined is not sent, and
   * `replaceOn`, `compare` and `readAs` may name it.
   * @default no body
   */
  readonly body?: Readonly<Record<string, unknown>> | readonly unknown[] | string;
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
  /** How the API says that the object is gone. A reply of `null` always does. */
  readonly gone?: RestGone;
  /**
   * With `false`, a changed `baseUrl` or `path` is the same object at a new address. For a new host, prefer `formerBaseUrls`.
   * @default true
   */
  readonly replaceOnMove?: boolean;
  /**
   * What create does if the object that `id` names is there already. `"fail"` needs `read`.
   * @default it overwrites the object and, with `read`, warns of that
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

/**
 * An object in a JSON API, managed without scripts. `outputs.id` is always there.
 *
 * @example
 * new RestResource(stack, "webhook", { auth, baseUrl: "https://api.example.com", path: "/hooks", body: { name: "orders" } });
 */
export class RestResource<Outputs extends OutputTypes = Record<never, Type>> extends ManagedResource<
  Omit<Outputs, "id"> & { readonly id: typeof Type.string }
> {
  constructor(scope: Construct, id: string, props: RestResourceProps<Outputs>) {
    super(scope, id, (context) => defineRestResource(props, context));
  }
}
