import type { Rule } from "../../protocol/manifest";
import { Script } from "./script";
import { isMarked } from "./props";

export interface MaskedOptions {
  /**
   * Whole replies that stand for any value.
   * @default only a row of mask characters, `*` or `•`, and words such as `[REDACTED]`, `<hidden>` and `(sensitive)`
   */
  readonly placeholders?: readonly string[];
}

const MARK = Symbol.for("cdktf-scripted/Compare");

/**
 * How a field of the API's reply is compared with ours.
 *
 * @example
 * const compare = { phone: Compare.masked("x"), events: Compare.unordered() };
 */
export class Compare {
  /** Equal, but for key order and extra fields. Naming a field also makes its absence from the reply count as drift. */
  static exact(): Compare {
    return new Compare({ kind: "exact" });
  }

  /** The same, but a key that the API has and the code lacks is drift too, which the repair removes. */
  static strict(): Compare {
    return new Compare({ kind: "strict" });
  }

  static ignore(): Compare {
    return new Compare({ kind: "ignore" });
  }

  /** What the reply leaves visible must fit our value. If it leaves nothing, there is no drift. */
  static masked(mask = "*", options: MaskedOptions = {}): Compare {
    if ([...mask].length !== 1) throw new Error('Compare.masked takes one character, such as "x" or "*".');
    return new Compare({ kind: "masked", mask, placeholders: [...(options.placeholders ?? [])] });
  }

  /** The same items in any order. */
  static unordered(): Compare {
    return new Compare({ kind: "unordered" });
  }

  /** A string of JSON, which is equal when its values are, whatever its spaces and the order of its keys. */
  static json(): Compare {
    return new Compare({ kind: "json" });
  }

  /** The reply is the SHA-256 of our value, in hex or base64, with or without a `sha256:` prefix. */
  static sha256(): Compare {
    return new Compare({ kind: "sha256" });
  }

  /** For a secret whose hash we cannot compute. A plan warns if it has changed since our last write. */
  static opaqueHash(): Compare {
    return new Compare({ kind: "opaqueHash" });
  }

  /** The script gets `INPUT_OURS` and `INPUT_THEIRS`, and exits with 0 if they are equal or 1 if they are not. */
  static script(script: Script): Compare {
    return new Compare({ kind: "script", script });
  }

  /** @internal */
  static pack(compare: Compare, project: string, where: string): Rule {
    if (!isMarked(compare, MARK)) throw new Error(`${where} must be a Compare, such as Compare.masked("x").`);
    const { rule } = compare;
    return rule.kind === "script" ? { kind: "script", step: Script.pack(rule.script, project, where) } : rule;
  }

  private constructor(private readonly rule: Exclude<Rule, { kind: "script" }> | { kind: "script"; script: Script }) {
    Object.defineProperty(this, MARK, { value: true });
  }
}
