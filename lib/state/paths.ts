// The paths of an endpoint, and the values that `params` puts in them.
import { type Json, type JsonObject, mapValues, toText } from "../values/json";
import { asSegments } from "../values/placeholders";
import type { Endpoint, RequestConfig } from "./endpoint";

/** The endpoint with each of its paths changed. */
export function mapPaths(endpoint: Endpoint, change: (path: string) => string): Endpoint {
  const ifGiven = (path: string | undefined): string | undefined => (typeof path === "string" ? change(path) : path);
  const request = ({ wait, find, before, ...config }: RequestConfig): RequestConfig => ({
    ...config,
    path: ifGiven(config.path),
    wait: wait && { ...wait, url: ifGiven(wait.url) },
    find: find && { ...find, next: ifGiven(find.next) },
    before: before?.map(request),
  });
  const requests = endpoint.requests && mapValues(endpoint.requests, (config) => config && request(config));
  return { ...endpoint, path: change(endpoint.path), objectPath: ifGiven(endpoint.objectPath), requests };
}

export function pathsOf(endpoint: Endpoint): string[] {
  const paths: string[] = [];
  mapPaths(endpoint, (path) => (paths.push(path), path));
  return paths;
}

/** Replaces each `{name}` and `{+name}` that `params` has, in one pass. */
export function replaceParams(
  path: string,
  params: JsonObject = {},
  replace: (value: Json, name: string, keepsSlashes: boolean) => string,
): string {
  return path.replace(/(?<![$#])\{(\+?)([^{}]+)\}/g, (whole, plus: string, name: string) =>
    Object.hasOwn(params, name) ? replace(params[name] ?? null, name, plus !== "") : whole,
  );
}

/**
 * The endpoint with its params in its paths, encoded. A "#" is encoded wherever it came from, since all after it would
 * otherwise be cut off. It throws for a value that would name another object.
 */
export function withParams(endpoint: Endpoint): Endpoint {
  return mapPaths(endpoint, (path) => replaceParams(path, endpoint.params, asSegments).replaceAll("#", "%23"));
}

/** The path that create goes to, as it would be with its params written into it. So a change to `params` replaces nothing. */
export function placePath({ path, params }: Endpoint): string {
  return replaceParams(path, params, toText);
}
