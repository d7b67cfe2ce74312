import { fieldsOf, isObject, type Json, type JsonObject, mapValues, pick } from "./json";

export type Path = readonly string[];

/** Splits `a.b[0].c` into its steps. A backslash makes the next character part of a key. */
export function splitPath(path: string): string[] {
  return (path.match(/(?:\\.|[^.[\]\\])+/gs) ?? []).map((step) => step.replace(/\\(.)/gs, "$1"));
}

/** The first step of a path, which is the input or secret that it leads into. */
export function topField(path: string): string {
  return splitPath(path)[0] ?? "";
}

export function startsWith(path: Path, start: Path): boolean {
  return start.every((step, at) => path[at] === step);
}

/** The same for two joined paths. */
export function isWithin(path: string, start: string): boolean {
  return path === start || path.startsWith(`${start}.`);
}

/** Whether a path is one of these, or leads to one or through one. */
export function touches(paths: readonly Path[], path: Path): boolean {
  return paths.some((other) => startsWith(path, other) || startsWith(other, path));
}

export function valueAt(value: Json | undefined, steps: readonly string[]): Json | undefined {
  return steps.reduce<Json | undefined>((current, step) => {
    if (Array.isArray(current)) return current[Number(step)];
    return isObject(current) && Object.hasOwn(current, step) ? current[step] : undefined;
  }, value);
}

export function joinPath(steps: readonly string[]): string {
  return steps.map((step) => step.replace(/[.[\]\\]/g, "\\$&")).join(".");
}

/** A copy with a value at a path. An object joins one that is there already. */
export function withValueAt(tree: Json | undefined, [step, ...rest]: readonly string[], value: Json): Json {
  if (step === undefined) return isObject(tree) && isObject(value) ? { ...tree, ...value } : value;
  const inner = withValueAt(valueAt(tree, [step]), rest, value);
  if (Array.isArray(tree)) return Object.assign([...tree], { [step]: inner });
  return { ...fieldsOf(tree), [step]: inner };
}

/** A copy without what is at a path. An item of a list becomes null, so that the others keep their places. */
export function withoutPath<T extends Json>(tree: T, [step, ...rest]: readonly string[]): T {
  const inner = step === undefined ? undefined : valueAt(tree, [step]);
  if (step === undefined || inner === undefined) return tree;
  const remains = rest.length > 0 ? withoutPath(inner, rest) : undefined;
  if (Array.isArray(tree)) return Object.assign([...tree], { [step]: remains ?? null }) as Json as T;
  const fields = tree as JsonObject;
  return (remains === undefined ? pick(fields, (key) => key !== step) : { ...fields, [step]: remains }) as T;
}

/** An object that has every field of both, at any depth. The second one's values win. */
export function withFieldsOf(first: JsonObject, second: JsonObject): JsonObject {
  return mapValues({ ...first, ...second }, (value, name) => {
    const under = valueAt(first, [name]);
    return isObject(under) && isObject(value) ? withFieldsOf(under, value) : value;
  });
}

/** The value at a path that a user wrote. A key with dots in it, such as `@odata.nextLink`, needs no escapes. */
export function fieldAt(value: Json | undefined, path: string): Json | undefined {
  const whole = valueAt(value, [path]);
  return whole === undefined || path === "" ? valueAt(value, splitPath(path)) : whole;
}

/** The same by steps, of which a `*` takes what follows from each item of a list. */
export function gatheredAt(value: Json | undefined, [step, ...rest]: readonly string[]): Json | undefined {
  if (step === undefined) return value;
  if (step !== "*") return gatheredAt(valueAt(value, [step]), rest);
  return Array.isArray(value) ? value.map((item) => gatheredAt(item, rest) ?? null) : undefined;
}

/** A path that leads into a list, cut to that of the list. */
export function wholeList(tree: JsonObject, path: readonly string[]): readonly string[] {
  const inList = path.findIndex((_, at) => at > 0 && Array.isArray(valueAt(tree, path.slice(0, at))));
  return inList === -1 ? path : path.slice(0, inList);
}

/** Each value in a tree with its path, to a depth. It goes into lists only if told to. */
export function fieldsIn(tree: Json | undefined, depth: number, intoLists = false): [string[], Json][] {
  if (depth === 0 || !(isObject(tree) || (intoLists && Array.isArray(tree)))) return [];
  return Object.entries(tree).flatMap(([key, value]): [string[], Json][] => [
    [[key], value],
    ...fieldsIn(value, depth - 1, intoLists).map(([path, inner]): [string[], Json] => [[key, ...path], inner]),
  ]);
}
