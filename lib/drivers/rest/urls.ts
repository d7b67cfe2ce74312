import { UserError } from "../../core/diagnostics";
import type { Endpoint } from "../../state/endpoint";
import type { SavedOutputs } from "../../state/saved-outputs";
import { isSecretRef, type SecretRef } from "../../state/secret-ref";
import { type Json, pick } from "../../values/json";
import { isSegment } from "../../values/placeholders";

function splitQuery(text: string): [string, string] {
  const at = text.indexOf("?");
  return at === -1 ? [text, ""] : [text.slice(0, at), text.slice(at + 1)];
}

type Query = NonNullable<Endpoint["query"]>;

/** They are in no URL but the one that is sent. */
export function secretsInQuery(endpoint: Endpoint, own: Query = {}): Record<string, SecretRef> {
  const all = { ...endpoint.query, ...own };
  return pick(all, (name) => isSecretRef(all[name])) as Record<string, SecretRef>;
}

function pairsOf(query: Readonly<Record<string, unknown>>): string[] {
  return Object.entries(query).flatMap(([name, value]) =>
    value === undefined || isSecretRef(value) ? [] : [name, value as string].map(encodeURIComponent).join("="),
  );
}

/** A URL with these in place of any that it has, as one from a reply may. One that is undefined is only taken out. */
export function withParameters(url: string, values: Readonly<Record<string, string | undefined>>): string {
  if (Object.keys(values).length === 0) return url;
  const [place, present] = splitQuery(url);
  const isOther = (part: string): boolean =>
    part !== "" && !Object.hasOwn(values, decodeSegments(part.split("=")[0] ?? ""));
  return [place, [...present.split("&").filter(isOther), ...pairsOf(values)].join("&")].filter(Boolean).join("?");
}

/** Adds the queries of `baseUrl` and of the props, less what the URL has already. */
function withQuery(url: string, endpoint: Endpoint, own: Query = {}): string {
  const [place, present] = splitQuery(url);
  const pairs = pairsOf({ ...endpoint.query, ...own });
  const parts = present.split("&");
  for (const group of [pairs, splitQuery(endpoint.baseUrl.trim())[1].split("&")]) {
    const taken = parts.map((part) => part.split("=")[0]);
    parts.push(...group.filter((part) => !taken.includes(part.split("=")[0])));
  }
  const query = parts.filter(Boolean).join("&");
  return query === "" ? place : `${place}?${query}`;
}

/** The URL of a path whose placeholders are filled. */
export function urlOf(endpoint: Endpoint, path: string, query?: Query): string {
  const [base] = splitQuery(endpoint.baseUrl.trim());
  return withQuery(`${base.replace(/\/+$/, "")}/${path.replace(/^\/+/, "")}`, endpoint, query);
}

/** A URL that a reply gave, if it is on the API's origin. */
export function ownUrl(endpoint: Endpoint, given: string, from: string): string | undefined {
  if (!URL.canParse(given, from)) return undefined;
  const { origin, pathname, search } = new URL(given, from);
  return origin === new URL(endpoint.baseUrl).origin ? withQuery(origin + pathname + search, endpoint) : undefined;
}

/** The same, where there is no going on without it. `what` names it. */
export function urlToFollow(endpoint: Endpoint, given: string, from: string, what: string): string {
  const url = ownUrl(endpoint, given, from);
  if (url !== undefined) return url;
  const there = URL.canParse(given, from) ? `is on ${new URL(given, from).origin}` : "is no URL";
  throw new UserError("redirect", `${what} ${there}, and the token goes only to the origin of "baseUrl".`);
}

export function isAbsoluteUrl(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}

/** A URL's path without a slash at the end, to compare with another. */
export function placeOfUrl(url: string): string {
  return new URL(url).pathname.replace(/\/+$/, "");
}

export function decodeSegments(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function lastSegment(url: string): string {
  return decodeSegments(placeOfUrl(url).replace(/.*\//, ""));
}

/** Whether an id may not fit the URL that we guess from it, so that a 404 there proves nothing. */
export function isDoubtful(id: Json | undefined): boolean {
  return typeof id === "string" && id.includes("/") && !isAbsoluteUrl(id);
}

/**
 * Where else an object may be whose guessed URL is `guess`: behind a slash like its collection's, or at a URL that the API
 * gave for it. It is gone only if it is at none of them.
 */
export function otherUrls(
  endpoint: Endpoint,
  guess: string,
  { values: { id }, notes }: SavedOutputs,
  query?: Query,
): string[] {
  if (typeof id !== "string") return [];
  const [place, rest] = splitQuery(guess);
  const slashed = /\/(\?|$)/.test(endpoint.path) ? [`${place}/${rest && `?${rest}`}`] : [];
  const given = isAbsoluteUrl(id)
    ? id
    : notes.url !== undefined && lastSegment(notes.url) === id
      ? notes.url
      : undefined;
  const own = given && ownUrl(endpoint, given, guess);
  // An id may be a whole URL, as "importFrom" can give it.
  const bySegment = isAbsoluteUrl(id)
    ? [guess.replace(encodeURIComponent(id), () => encodeURIComponent(lastSegment(id)))]
    : [];
  const usable =
    isAbsoluteUrl(id) && !isSegment(lastSegment(id))
      ? []
      : [...(own ? [withQuery(own, endpoint, query)] : []), ...bySegment];
  return [...new Set([...slashed, ...usable])].filter((url) => url !== guess);
}
