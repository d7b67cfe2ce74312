// Which operations belong to one kind of object.
import { wordsOf } from "../../values/names";
import { plainName, singular, stemsOf } from "../names";
import {
  endsInParameter,
  isUsable,
  lastNoun,
  type Operation,
  type Operations,
  parametersIn,
  parentRoutes,
} from "../operations";
import { isOnly, shapeAt, writableFields } from "../shapes";
import { listIn, objectIn } from "./envelopes";

export interface Group {
  /**
   * In a collection the API gives the id. Any other object is at the path that creates it. A setting is always there, and
   * is only updated.
   */
  readonly form: "collection" | "placed" | "setting";
  readonly create: Operation;
  readonly update?: Operation;
  readonly read?: Operation;
  readonly list?: Operation;
  readonly destroy?: Operation;
  /** The objects' path does not go on from create's, and was matched by its schema. */
  readonly isElsewhere?: boolean;
  /** Another operation makes the objects at that path too. */
  readonly isShared?: boolean;
  /** What looks like an update, and takes none of create's fields. */
  readonly notUpdate?: Operation;
  /** For an object with no update, the other writes that may change it. */
  readonly actions?: readonly Operation[];
  /** What reads each of the objects that it is made under. */
  readonly parentReads?: readonly Operation[];
}

export interface Skipped {
  readonly operation: string;
  readonly reason: string;
}

function kindOf({ route }: Operation): string {
  return stemsOf(lastNoun(route)).join();
}

function fieldNames({ body }: Operation): string[] {
  const fields = [...writableFields(body?.shape)];
  const inner = fields.length === 1 ? fields.flatMap(([, shape]) => [...shape.fields.keys()]) : [];
  return [...fields.map(([name]) => name), ...inner];
}

/** How many of create's fields it takes. Where either names none, it is taken to fit. */
function sharedFields(update: Operation, create: Operation): number {
  if (!update.body || (update.body.encoding === "file") !== (create.body?.encoding === "file")) return 0;
  if (create.body && isOnly(update.body.shape, "list") !== isOnly(create.body.shape, "list")) return 0;
  const [ours, theirs] = [fieldNames(create), new Set(fieldNames(update))];
  return ours.length === 0 || theirs.size === 0 ? 1 : ours.filter((name) => theirs.has(name)).length;
}

/** The fields of the object in a reply, as one text. Some documents have no `$ref`s to go by. */
function signatureOf(operation: Operation | undefined, create: Operation): string | undefined {
  const shape = operation?.reply && objectIn(operation.reply, create, new Map()).shape;
  return shape && shape.fields.size > 1 ? JSON.stringify([...shape.fields.keys()].sort()) : undefined;
}

/** A POST changes a setting only if it makes nothing, and a GET of its path gives back most of what it sends. */
function postsSetting(post: Operation, { reply }: Operation): boolean {
  if (post.statuses.includes("201") || !reply || listIn(reply)) return false;
  const sent = writableFields(post.body?.shape);
  const object = shapeAt(reply, objectIn(reply, post, sent).path);
  const returned = new Set([...(object?.fields.keys() ?? [])].map(plainName));
  return [...sent.keys()].filter((name) => returned.has(plainName(name))).length * 2 > sent.size;
}

class Grouping {
  readonly groups: Group[] = [];
  /** By operation, why it makes no group, where there is more to say than its method tells. */
  readonly reasons = new Map<Operation, string>();
  readonly used = new Set<Operation>();
  /** By the route of an object, the operation that creates it. */
  private readonly makers = new Map<string, Operation>();
  private readonly deletesByKind = new Map<string, Operation[]>();

  constructor(private readonly operations: Operations) {
    const usable = operations.all.filter((one) => one.method !== "GET" && isUsable(one));
    for (const one of usable.filter(({ method, route }) => method === "DELETE" && endsInParameter(route)))
      if (!this.deletesByKind.get(kindOf(one))?.push(one)) this.deletesByKind.set(kindOf(one), [one]);
    const pass = (methods: string[], group: (operation: Operation) => Group | undefined): void => {
      for (const operation of methods.flatMap((method) => usable.filter((one) => one.method === method))) {
        const names = parametersIn(operation.path);
        if (new Set(names).size < names.length) this.refuse(operation, "its path has one parameter twice");
        else if (!this.used.has(operation)) this.add(group(operation));
      }
    };
    pass(["POST"], (operation) => this.collection(operation));
    pass(["POST", "PUT"], (operation) => this.placed(operation));
    pass(["PATCH", "PUT", "POST"], (operation) => this.setting(operation));
  }

  private add(group: Group | undefined): void {
    if (!group) return;
    this.groups.push(group);
    for (const one of [group.create, group.update, group.destroy]) if (one) this.used.add(one);
    this.makers.set((group.destroy ?? group.create).route, group.create);
  }

  /** PATCH comes first, since it leaves alone what the code does not name, unless it takes far fewer fields. */
  private updateOf(create: Operation, route: string, methods: string[]): Pick<Group, "update" | "notUpdate"> {
    const all = methods.flatMap((method) => this.operations.usable(method, route) ?? []);
    const most = Math.max(0, ...all.map((one) => sharedFields(one, create)));
    const update = all.find((one) => sharedFields(one, create) * 2 > most);
    const unreadable = methods.flatMap((method) => this.operations.reachedBy(method, route) ?? []);
    return update ? { update } : { notUpdate: all[0] ?? unreadable[0] };
  }

  /** `/things/{id}`, or else `/things/id/{id}`. */
  private deleteBelow({ route }: Operation): Operation | undefined {
    const keyed = ["id", "by-id", "uid", "uuid", "name", "by-name"].map((key) => `${route}/${key}/{}`);
    return [`${route}/{}`, ...keyed].flatMap((one) => this.operations.usable("DELETE", one) ?? [])[0];
  }

  private deleteElsewhere(create: Operation): Operation | undefined {
    const signature = endsInParameter(create.route) ? undefined : signatureOf(create, create);
    if (!signature) return undefined;
    const known = parametersIn(create.path);
    const lacking = ({ path }: Operation): number => parametersIn(path).filter((name) => !known.includes(name)).length;
    const fits = (this.deletesByKind.get(kindOf(create)) ?? []).slice(0, 200).filter(
      ({ route }) =>
        // What an operation below an object makes, such as a copy, is not that object.
        !create.route.startsWith(`${route}/`) &&
        ["GET", "PATCH", "PUT"].some(
          (method) => signatureOf(this.operations.usable(method, route), create) === signature,
        ),
    );
    return fits.sort((a, b) => lacking(a) - lacking(b) || a.route.length - b.route.length)[0];
  }

  private collection(create: Operation): Group | undefined {
    const { operations } = this;
    if (endsInParameter(create.route) && operations.usable("DELETE", create.route)) return undefined;
    const below = this.deleteBelow(create);
    const destroy = below ?? this.deleteElsewhere(create);
    if (destroy && [create.body?.shape, create.reply].some((shape) => shape && isOnly(shape, "list")))
      return this.refuse(create, "it makes several objects at once");
    if (!destroy) return undefined;
    const { update, notUpdate } = this.updateOf(create, destroy.route, ["PATCH", "PUT", "POST"]);
    return {
      form: "collection",
      create,
      destroy,
      update,
      notUpdate,
      actions: update ? [] : this.actionsOn(create, destroy),
      read: operations.usable("GET", destroy.route),
      list: operations.usable("GET", create.route),
      parentReads: parentRoutes(create.route).flatMap((route) => operations.reachedBy("GET", route) ?? []),
      isElsewhere: !below,
    };
  }

  /** The writes to its collection or below its path, less those that make other objects. */
  private actionsOn(create: Operation, { route: own }: Operation): Operation[] {
    const makesAnother = (route: string): boolean =>
      lastNoun(route) === lastNoun(own) ||
      this.operations.reachedBy("DELETE", `${route}/{}`) !== undefined ||
      this.operations.reachedBy("GET", route)?.reply?.kinds.includes("list") === true;
    return this.operations.all.filter(({ method, route }) => {
      if (method === "GET" || method === "DELETE") return false;
      if (route === create.route) return method !== "POST";
      const isBelow = route.startsWith(own) && route !== own && !route.includes("{}", own.length);
      return isBelow && !(method === "POST" && makesAnother(route));
    });
  }

  private refuse(operation: Operation, reason: string): undefined {
    if (!this.reasons.has(operation)) this.reasons.set(operation, reason);
  }

  private isOfAnother(operation: Operation): boolean {
    const maker = this.makers.get(operation.route);
    if (maker) this.refuse(operation, `it changes what ${maker.name} makes, and is not chosen as its update`);
    return maker !== undefined;
  }

  private placed(create: Operation): Group | undefined {
    const { operations } = this;
    const { route, method } = create;
    const [destroy, read] = [operations.usable("DELETE", route), operations.usable("GET", route)];
    if (!destroy || (!create.statuses.includes("201") && this.isOfAnother(create))) return undefined;
    if (!endsInParameter(route)) {
      const noun = wordsOf(lastNoun(route)).at(-1) ?? "";
      const isMany = read?.reply ? listIn(read.reply) !== undefined : singular(noun) !== noun;
      if (destroy.body || isMany) return this.refuse(create, `${destroy.name} does not name one object in its path`);
    }
    const { update = create.body && create } = this.updateOf(create, route, method === "PUT" ? [] : ["PUT", "PATCH"]);
    const list = endsInParameter(route) ? operations.usable("GET", route.slice(0, -"/{}".length)) : undefined;
    return { form: "placed", create, update, read, list, destroy, isShared: this.makers.has(route) };
  }

  private setting(create: Operation): Group | undefined {
    const read = this.operations.usable("GET", create.route);
    const [post, destroy] = ["POST", "DELETE"].map((method) => this.operations.reachedBy(method, create.route));
    if (this.isOfAnother(create) || !read || !create.body || (destroy && endsInParameter(create.route)))
      return undefined;
    const isList = read.reply !== undefined && isOnly(read.reply, "list");
    if ((post && this.used.has(post)) || (isList && !isOnly(create.body.shape, "list")))
      return this.refuse(create, "it changes several objects at once");
    if (create.method === "POST" && !postsSetting(create, read)) return undefined;
    return { form: "setting", create, update: create, read };
  }
}

const REASONS: Readonly<Record<string, string>> = {
  POST: "nothing deletes what it makes",
  PUT: "nothing deletes what it makes, and it is no setting that can be read",
  PATCH: "nothing makes what it changes, and it is no setting that can be read",
  DELETE: "no operation was found that makes what it deletes",
};

/** Each operation that writes is in a group, or is skipped. Both are in the document's order. */
export function groupsIn(operations: Operations): { groups: Group[]; skipped: Skipped[] } {
  const { groups, used, reasons } = new Grouping(operations);
  const byCreate = new Map(groups.map((group) => [group.create, group]));
  const skipped = operations.all
    .filter((one) => one.method !== "GET" && !used.has(one))
    .map((one) => ({
      operation: one.name,
      reason: one.problem ?? (one.isDeprecated ? "it is deprecated" : (reasons.get(one) ?? REASONS[one.method] ?? "")),
    }));
  return {
    groups: operations.all.flatMap((one) => byCreate.get(one) ?? []),
    skipped: [...skipped, ...operations.unreadable.map(([operation, reason]) => ({ operation, reason }))],
  };
}
