import type { Rule } from "../../protocol/manifest";
import type { ScriptStep } from "../../state/step";
import { type Path, splitPath, topField, valueAt } from "../../values/field-path";
import { isEmpty, isNumber, isObject, isSameAsJson, type Json, type JsonObject, toText } from "../../values/json";
import { fitsMask, hidesAll, isDigestOf } from "../../values/masks";

export type ScriptEquality = (step: ScriptStep, ours: Json, theirs: Json) => Promise<boolean>;

/** Whether it is drift that the reply has nothing, or null, for a value of ours. */
export type LostField = (path: Path, ours: Json, theirs: null | undefined) => boolean;

const IGNORE: Rule = { kind: "ignore" };
const EXACT: Rule = { kind: "exact" };

function sameScalar(ours: Json, theirs: Json): boolean {
  // Terraform has normalised our text.
  if (typeof theirs === "string") return ours === theirs || ours === theirs.normalize();
  if (!isNumber(ours) || !isNumber(theirs)) return ours === theirs;
  const [a, b] = [toText(ours), toText(theirs)];
  return /^-?\d+$/.test(a) && /^-?\d+$/.test(b) ? a === b : Number(a) === Number(b);
}

/** Undefined unless the rule says that the API gives a digest, a mask or other JSON in place of the value. */
function sameInDisguise(rule: Rule, ours: Json, theirs: Json): boolean | undefined {
  if (rule.kind === "json" && typeof ours === "string" && isSameAsJson(ours, theirs)) return true;
  if (typeof theirs !== "string" || ours === null) return undefined;
  if (rule.kind === "sha256") return isDigestOf(ours, theirs);
  if (rule.kind !== "masked") return undefined;
  return hidesAll(theirs, rule.mask, rule.placeholders) || fitsMask(toText(ours), theirs, rule.mask);
}

function isNested(value: Json): boolean {
  return Array.isArray(value) || isObject(value);
}

/** Whether a rule's path is this one, or goes on from it. */
function leadsThrough(pattern: Path, path: Path): boolean {
  return path.every((step, at) => pattern[at] === "*" || pattern[at] === step);
}

type Rules = Readonly<Record<string, Rule>>;

/** Whether a rule names this field, and is for this path or one within it. */
export function hasRuleFor(rules: Rules, path: Path): boolean {
  return Object.keys(rules)
    .map(splitPath)
    .some((pattern) => pattern[0] === path[0] && leadsThrough(pattern, path));
}

/** The rules that may apply to a field, or to something within it. */
export function rulesOn(rules: Rules, field: string): Rule[] {
  return Object.entries(rules).flatMap(([path, rule]) => ([field, "*"].includes(topField(path)) ? [rule] : []));
}

/** Whether nothing in a field is compared. */
export function ignores(rules: Rules, field: string): boolean {
  const own = Object.keys(rules).filter((path) => leadsThrough(splitPath(path), [field]));
  const rule = rules[own.find((path) => splitPath(path)[0] === field) ?? own[0] ?? ""];
  return rule?.kind === "ignore" && own.every((path) => splitPath(path).length === 1);
}

/** Whether every item can be given a partner of its own. Masks let one reply fit several, so first come will not do. */
function allPaired(fits: readonly (readonly boolean[])[]): boolean {
  const partners = new Map<number, number>();
  const pair = (item: number, tried: Set<number>): boolean =>
    (fits[item] ?? []).some((fit, candidate) => {
      if (!fit || tried.has(candidate)) return false;
      tried.add(candidate);
      const rival = partners.get(candidate);
      if (rival !== undefined && !pair(rival, tried)) return false;
      partners.set(candidate, item);
      return true;
    });
  return fits.every((_, item) => pair(item, new Set()));
}

/** Finds where an API's reply differs from our values. */
export class Comparison {
  private readonly rules: readonly (readonly [Path, Rule])[];

  constructor(
    rules: Rules,
    private readonly byScript: ScriptEquality,
    /** By default a top-level field counts only if a rule names it, since inputs such as the API's address are in no reply. */
    private readonly isLost: LostField = (path, _, theirs): boolean =>
      path.length > 1 || theirs === null || hasRuleFor(rules, path.slice(0, 1)),
  ) {
    const wildcards = (path: Path): number => path.filter((step) => step === "*").length;
    const parsed = Object.entries(rules).map(([path, rule]) => [splitPath(path), rule] as const);
    this.rules = parsed.sort(([a], [b]) => wildcards(a) - wildcards(b));
  }

  /** The paths that differ. */
  async of(ours: JsonObject, theirs: JsonObject): Promise<Path[]> {
    return this.below([], ours, theirs, EXACT);
  }

  private ruleAt(path: Path): Rule | undefined {
    return this.rules.find(([pattern]) => pattern.length === path.length && leadsThrough(pattern, path))?.[1];
  }

  private hasRuleBelow(path: Path): boolean {
    return this.rules.some(([pattern]) => pattern.length > path.length && leadsThrough(pattern, path));
  }

  private async below(path: Path, ours: Json, theirs: Json | undefined, inherited: Rule): Promise<Path[]> {
    const found: Path[] = [];
    for (const [key, item] of isObject(ours) || Array.isArray(ours) ? Object.entries(ours) : []) {
      found.push(...(await this.at([...path, key], item, valueAt(theirs, [key]), inherited)));
    }
    for (const [key, item] of isObject(ours) && isObject(theirs) && path.length > 0 ? Object.entries(theirs) : []) {
      const isAdded = valueAt(ours, [key]) === undefined && !(typeof item === "object" && isEmpty(item));
      if (isAdded && inherited.kind === "strict" && this.ruleAt([...path, key])?.kind !== "ignore")
        found.push([...path, key]);
    }
    return found;
  }

  private async at(path: Path, ours: Json, given: Json | undefined, inherited: Rule): Promise<Path[]> {
    const rule = this.ruleAt(path) ?? inherited;
    const theirs = given ?? null;
    if (theirs === null && !this.isLost(path, ours, given as null | undefined)) return [];
    if (rule.kind === "ignore" || rule.kind === "opaqueHash" || "step" in rule) {
      if ("step" in rule && !(await this.byScript(rule.step, ours, theirs))) return [path];
      // A longer path may have a rule of its own.
      return this.hasRuleBelow(path) ? this.below(path, ours, theirs, IGNORE) : [];
    }
    const isSame = sameInDisguise(rule, ours, theirs) ?? (isNested(ours) ? undefined : sameScalar(ours, theirs));
    if (isSame !== undefined) return isSame ? [] : [path];
    return this.inside(path, ours, theirs, rule, inherited);
  }

  /** For a list or an object of ours. APIs leave out what is empty, or give null for it. */
  private async inside(path: Path, ours: Json, theirs: Json, rule: Rule, inherited: Rule): Promise<Path[]> {
    if (!Array.isArray(ours) && theirs !== null && !isObject(theirs)) return [path];
    const outer = inherited.kind === "strict" ? inherited : EXACT;
    const within = rule.kind === "unordered" ? outer : rule;
    if (Array.isArray(ours)) {
      const items = theirs ?? [];
      if (!Array.isArray(items) || items.length !== ours.length) return [path];
      if (rule.kind === "unordered") return (await this.inAnyOrder(path, ours, items, within)) ? [] : [path];
    }
    return this.below(path, ours, theirs, within);
  }

  private async inAnyOrder(path: Path, ours: Json[], theirs: Json[], within: Rule): Promise<boolean> {
    const fits: boolean[][] = [];
    for (const [index, item] of ours.entries()) {
      const row: boolean[] = [];
      for (const candidate of theirs)
        row.push((await this.at([...path, String(index)], item, candidate, within)).length === 0);
      fits.push(row);
    }
    return allPaired(fits);
  }
}
