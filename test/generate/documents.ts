// Parts for small OpenAPI documents.
import type { ApiDocument } from "../../lib/generate/document";
import { Operations } from "../../lib/generate/operations";
import { candidatesIn } from "../../lib/generate/proposal/candidates";

export const [string, integer, boolean] = ["string", "integer", "boolean"].map((type) => ({ type }));
export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
export const list = (items: object) => ({ type: "array", items });
export const object = (properties: object, ...required: string[]) => ({ type: "object", properties, required });

const content = (schema: object) => ({ content: { "application/json": { schema } } });

export function operation(body?: object, reply?: object, more: object = {}) {
  return { requestBody: body && content(body), responses: { 200: reply ? content(reply) : {} }, ...more };
}

export const get = (reply?: object, more?: object) => operation(undefined, reply, more);
export const remove = { responses: { 204: {} } };

/** The paths of a collection whose create and update take the same body. */
export function collection(path: string, body: object, reply: object, key = "id") {
  return {
    [path]: { post: operation(body, reply) },
    [`${path}/{${key}}`]: { get: get(reply), patch: operation(body, reply), delete: remove },
  };
}

export function documentOf(paths: object, schemas: object = {}): ApiDocument {
  return JSON.parse(JSON.stringify({ openapi: "3.1.0", paths, components: { schemas } }));
}

export function proposals(paths: object, schemas?: object) {
  return candidatesIn(new Operations(documentOf(paths, schemas)));
}

/** The one candidate, or the one that `path` makes. `guesses` are the settings that its lines to confirm start with. */
export function only(paths: object, schemas?: object, path = "") {
  const [candidate, another] = proposals(paths, schemas).candidates.filter(({ create }) => create.endsWith(path));
  if (!candidate || another) throw new Error("There is not just one candidate.");
  const { confirm, ...settings } = candidate.settings;
  return { ...candidate, settings, guesses: confirm.map((line) => line.split(":")[0]), confirm };
}

export const HOOKS = collection(
  "/teams/{id}/hooks",
  object(
    {
      name: { ...string, description: "What people call it." },
      kind: { type: "string", enum: ["push", "pull"] },
      events: list(string),
      password: string,
      signing: object({ algorithm: string, secret: string }),
    },
    "name",
  ),
  object({ id: integer, node_id: string, name: string, kind: string, events: list(string), token: string }),
  "hook_id",
);
export const ADD_HOOK = "Hook=POST /teams/{id}/hooks";
