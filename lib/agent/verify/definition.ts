// A resource as `verify` plays it, and what settings make of it.
import type { Subject } from "../../core/drift/subject";
import type { Resource } from "../../core/driver";
import { withRequestSettings } from "../../drivers/rest/verify/remedies";
import type { Rule } from "../../protocol/manifest";
import type { Connection } from "../../state/connection";
import type { WriteOnly } from "../../state/secret-ref";
import { type JsonObject, mapValues, toJson } from "../../values/json";

/** Of the scratch object, with nothing in it that only Terraform knows. */
export interface Definition {
  readonly entry: Resource;
  readonly connection: Connection;
  readonly inputs: JsonObject;
  readonly secrets: Readonly<Record<string, WriteOnly>>;
  /** The inputs that tell it from the resource's own object. */
  readonly given: JsonObject;
  /** Its id, if the user says that a program names it so. */
  readonly id?: string;
  /** Whether state has that object. */
  readonly isHeld: (subject: Subject) => boolean;
}

interface CoreSettings {
  readonly compare?: Readonly<Record<string, string>>;
  readonly readAs?: Readonly<Record<string, string>>;
  readonly replaceOn?: string[];
  readonly outputs?: Readonly<Record<string, string>>;
}

function ruleOf(words: string): Rule {
  const [kind, mask = "*"] = words.split(" ");
  return kind === "masked" ? { kind, mask, placeholders: [] } : ({ kind } as Rule);
}

/** `settings` are in the words of apis/*.api.json. */
export function withSettings(definition: Definition, settings: JsonObject): Definition {
  const { compare = {}, readAs, replaceOn, outputs = {} } = settings as CoreSettings;
  const own = withRequestSettings({ ...definition.entry, endpoint: definition.connection.endpoint }, settings);
  const entry = {
    ...definition.entry,
    create: own.create,
    update: own.update,
    endpoint: own.endpoint,
    compare: { ...own.compare, ...mapValues(compare, ruleOf) },
    readAs: { ...own.readAs, ...readAs },
    replaceOn: replaceOn ?? own.replaceOn,
    changing: [...own.changing, ...Object.keys(outputs)],
  };
  return { ...definition, entry, connection: { ...definition.connection, endpoint: own.endpoint } };
}

export function asAdvice(settings: JsonObject): string {
  const lines = Object.entries(settings).map(([name, value]) => `${name}: ${toJson(value)}`);
  return `Set ${lines.join(" and ")}.`;
}
