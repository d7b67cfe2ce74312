// A create block keeps only the place that its request went to. With the code, that gives the rest of the endpoint.
import type { Place } from "../../core/driver";
import { isKnown, mayComeTo, UNKNOWN } from "../../protocol/manifest";
import { type Endpoint, mapPaths, replaceParams } from "../../state/endpoint";
import { toText } from "../../values/json";
import { withoutLastSlash } from "../../values/url-policy";

/** Cuts a text at the written parts, and gives what stands between them. Undefined if it does not have those parts. */
function gapsIn(text: string, [first = "", ...parts]: readonly string[]): string[] | undefined {
  if (!text.startsWith(first)) return undefined;
  const gaps: string[] = [];
  let rest = text.slice(first.length);
  for (const [at, part] of parts.entries()) {
    const end = at === parts.length - 1 ? rest.length - part.length : rest.indexOf(part, 1);
    if (end < 1 || !rest.startsWith(part, end) || (part === "" && at < parts.length - 1)) return undefined;
    gaps.push(rest.slice(0, end));
    rest = rest.slice(end + part.length);
  }
  return rest === "" ? gaps : undefined;
}

/** Undefined unless the code may come to that place. A token must not go to another API than the code's. */
export function endpointAt(code: Endpoint, { base, path, id }: Place): Endpoint | undefined {
  if (!mayComeTo(withoutLastSlash(code.baseUrl), withoutLastSlash(base))) return undefined;
  const open = Object.keys(code.params ?? {}).filter((name) => !isKnown(code.params?.[name]));
  // A NUL is in no path, and so can mark the place of a param.
  const pieces = replaceParams(code.path, code.params, (value, name) =>
    open.includes(name) ? `\0${name}\0` : toText(value),
  )
    .replaceAll(UNKNOWN, "\0\0")
    .normalize()
    .split("\0");
  const [written, names] = [0, 1].map((rest) => pieces.filter((_, at) => at % 2 === rest));
  const gaps = gapsIn(path, written ?? []);
  if (!gaps || !names) return undefined;
  const params = Object.fromEntries(names.flatMap((name, at) => (name === "" ? [] : [[name, gaps[at] ?? ""]])));
  const inline = gaps.filter((_, at) => names[at] === "");
  const starts = code.path.split(UNKNOWN);
  // Another path has the same values for as long as it has the same text before them.
  const fill = (other: string): string => {
    const parts = other.split(UNKNOWN);
    const isShared = (at: number): boolean =>
      at < inline.length && parts.slice(0, at + 1).every((part, i) => part === starts[i]);
    return parts.reduce((whole, part, at) => whole + (isShared(at - 1) ? inline[at - 1] : UNKNOWN) + part);
  };
  return { ...mapPaths(code, fill), baseUrl: base, id, params: code.params && { ...code.params, ...params } };
}
