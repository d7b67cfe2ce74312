// The other operations that a document has for an object, as settings that `verify` can try.
import type { JsonObject } from "../values/json";
import { namesId } from "../values/placeholders";
import type { Described } from "./described";
import { lastNoun, type Operation, type Operations, routeOf } from "./operations";
import { isOnly, type Shape, writableFields } from "./shapes";

interface Action {
  readonly method: string;
  readonly path: string;
  readonly fields: ReadonlyMap<string, Shape>;
}

/** The writes just below the object, such as /{id}/resize. */
function actionsOn({ requests: { read, destroy } }: Described, operations: Operations): Action[] {
  const base = [read, destroy].find((one) => one && namesId(one.path))?.path.replace(/\/$/, "");
  const isAction = ({ method, route, statuses }: Operation): boolean =>
    ["PUT", "PATCH", "POST"].includes(method) &&
    route.replace(/\/[^/{]+$/, "/*") === `${routeOf(base ?? "")}/*` &&
    // These make other objects.
    !statuses.some((status) => ["201", "202"].includes(status)) &&
    !operations.usable("DELETE", `${route}/{}`);
  return (base === undefined ? [] : operations.all.filter(isAction)).map(({ method, route, body }) => ({
    method,
    path: `${base}/${lastNoun(route)}`,
    fields: writableFields(body?.shape),
  }));
}

/** Each makes an operation that takes that field the update. */
export function otherUpdates(resource: Described, operations: Operations, field: string): JsonObject[] {
  return actionsOn(resource, operations)
    .filter(({ fields, path }) => fields.has(field) && path !== resource.requests.update?.path)
    .map(({ method, path, fields }) => ({
      methods: { update: method },
      requests: { update: { path, carry: [...fields.keys()] } },
    }));
}

/** Each has destroy first turn off a flag by which the API keeps an object from being deleted. */
export function unlockings(resource: Described, operations: Operations): JsonObject[] {
  const { update } = resource.requests;
  const patches = update?.method === "PATCH" ? [{ ...update, fields: writableFields(update.body) }] : [];
  return [...patches, ...actionsOn(resource, operations)].flatMap(({ method, path, fields }) =>
    [...fields]
      .filter(
        ([name, shape]) => isOnly(shape, "boolean") && /delet.*(allow|protect)|(allow|prevent).*delet/i.test(name),
      )
      .map(([name]) => ({
        requests: { destroy: { before: [{ method, path, body: { [name]: /allow/i.test(name) } }] } },
      })),
  );
}
