import { joinPath } from "../../values/field-path";
import { isSecretName, wordsOf } from "../../values/names";
import { quoted, UniqueNames } from "../names";
import { isOnly, type Shape, writableFields } from "../shapes";
import type { Facts, Proposed } from "./facts";

const MOST_SEARCHED = 3000;
/** In a collection of secrets, these are the secret. */
const CONTENT = /^(value|data|content|text|plaintext|payload)$/;

export function looksSecret(name: string, shape: Shape): boolean {
  const canHoldText = (one: Shape): boolean =>
    one.fields.size === 0 && !one.values && !isOnly(one, "boolean") && !isOnly(one, "number");
  const inner = shape.items?.() ?? shape;
  if (shape.isMarkedSecret && isOnly(shape, "number")) return !/^(ids?|count)$/.test(wordsOf(name).at(-1) ?? "");
  if (shape.isMarkedSecret && !isOnly(shape, "boolean")) return true;
  return canHoldText(shape) && canHoldText(inner) && (isSecretName(name) || inner.isMarkedSecret === true);
}

/** The paths in a body that look like secrets, with `*` for any item. `isWhole` is false if the body was too large to search. */
export function secretPathsIn(bodies: readonly (Shape | undefined)[]): { paths: string[][]; isWhole: boolean } {
  const found = new Map<string, string[]>();
  const queue = bodies.flatMap((shape) => (shape ? [{ shape, path: [] as string[], above: [] as unknown[] }] : []));
  for (const { shape, path, above } of queue) {
    if (queue.length > MOST_SEARCHED) break;
    const mark = shape.fields.size > 0 ? shape.fields : shape.items;
    if (above.includes(mark) || path.length > 20) continue;
    const inner = [...writableFields(shape), ...(shape.items ? [["*", shape.items()] as const] : [])];
    for (const [name, field] of inner) {
      const its = [...path, name];
      if (name !== "*" && looksSecret(name, field)) found.set(joinPath(its), its);
      else if (field.fields.size > 0 || field.items) queue.push({ shape: field, path: its, above: [...above, mark] });
    }
  }
  return { paths: [...found.values()], isWhole: queue.length <= MOST_SEARCHED };
}

export function secretsOf({ createBody, updateBody, fields, nouns }: Facts): Proposed {
  const { paths, isWhole } = secretPathsIn([createBody?.shape, updateBody?.shape]);
  const isOfSecrets = /^(secret|password|credential)$/.test(nouns.at(-1) ?? "");
  const contents = [...fields.keys()].filter((name) => isOfSecrets && CONTENT.test(wordsOf(name).at(-1) ?? ""));
  const all = [...paths.filter(([first = ""]) => !contents.includes(first)), ...contents.map((name) => [name])];
  const names = new UniqueNames([...fields.keys(), "__proto__"]);
  const entries = all.map((path) => {
    const last = path.at(-1) ?? "";
    if (path.length === 1 && last !== "__proto__") return [last, {}] as const;
    const wanted = names.has(last) ? path.filter((step) => step !== "*").join("_") : last;
    return [names.take(wanted), { at: joinPath(path) }] as const;
  });
  const taken = `secrets: ${quoted(all.map(joinPath))} looks secret, so it is given in secrets and never stored. Set one that is not to false, and add any that is missing.`;
  const cut = "secrets: the body is too large to search to its end. Add any secret that lies deep in it.";
  return {
    secrets: Object.fromEntries(entries),
    confirm: [...(all.length > 0 ? [taken] : []), ...(isWhole ? [] : [cut])],
  };
}
