import type { RestApi } from "cdktf-scripted";
import type { TerraformStack } from "cdktf";

export type Fields = Record<string, unknown>;
export type Props = Parameters<RestApi["resource"]>[2];

export interface Kind {
  /** Its settings, as a user would write them. */
  props: Props;
  /** Where read gives a field that it renames. An entry leaves the code with its field, as synth requires. */
  readAs?: Record<string, string>;
  /** Its fields at create, and those that the update lays over them. */
  body: Fields;
  change: Fields;
  /** Those two as the server spells them, if that is another way. */
  spelt?: { body: Fields; change: Fields };
  /** What the server has of it, asked without the library. Undefined if it has nothing. */
  look: () => Promise<Fields | undefined>;
  /** Fields that the code does not name, and the request that sets them. None if the kind has no such field. */
  byHand?: { fields: Fields; write: (whole: Fields) => Promise<unknown> };
  /** The path of the field that leaves the code, what the server has in its place, and its path there. The log must give `logs`. */
  drop?: { path: string[]; leaves?: unknown; spelt?: string[]; logs?: string };
  /** For a step after which the server has the old value: the way out of the stop. */
  waysOut?: { update?: Partial<Props>; drop?: Partial<Props> };
  /** Fields that the server changes by itself at a write, besides those of every kind. */
  moving?: string[];
}

export interface Server {
  url: string;
  env: Record<string, string>;
  api: (stack: TerraformStack, url: string) => RestApi;
  /** Fields that the server changes by itself at a write. */
  moving: string[];
  kinds: Record<string, Kind>;
}

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Objects are merged at every depth. A field that is undefined in `top` is taken out. */
export function overlaid(base: Fields, top: Fields): Fields {
  const result = { ...base };
  for (const [name, value] of Object.entries(top)) {
    const under = result[name];
    if (value === undefined) delete result[name];
    else result[name] = isFields(value) ? overlaid(isFields(under) ? under : {}, value) : value;
  }
  return result;
}
