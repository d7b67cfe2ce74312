import { join } from "node:path";
import { RestApi, Secret, TokenBroker, TokenSource } from "cdktf-scripted";
import type { Kind, Server } from "./kinds";
import { startSuperset } from "./superset-server";

export type Superset = Awaited<ReturnType<typeof startSuperset>> & Server;

export async function superset(): Promise<Superset> {
  const server = await startSuperset();
  const { url, folder, login, call } = server;
  const json = { ...login, password: Secret.fromEnv("SUPERSET_PASSWORD") };
  return {
    ...server,
    document: JSON.stringify((await call("GET", "/_openapi")).body),
    env: {
      SUPERSET_PASSWORD: login.password,
      VALUE: "a-long-enough-value",
      URI: `sqlite:///${join(folder, "sales.db")}`,
    },
    api: (stack) =>
      new RestApi({
        auth: new TokenBroker(stack, "auth", {
          source: TokenSource.http({ url: `${url}/api/v1/security/login`, json }),
        }),
        baseUrl: url,
      }),
  };
}

/** What the kinds refer to. Each id is a text, as `outputs.id` is. */
async function parentsIn({ call, env }: Superset) {
  const make = async (path: string, body: object) => {
    const reply = await call("POST", path, body);
    if (reply.status !== 201) throw new Error(`POST ${path}: ${JSON.stringify(reply.body)}`);
    return String(reply.body.id);
  };
  const database = await make("/database/", { database_name: "base", sqlalchemy_uri: env.URI });
  const dataset = await make("/dataset/", { database, table_name: "base", sql: "select 1 as n" });
  const chart = await make("/chart/", { slice_name: "base", datasource_id: dataset, datasource_type: "table" });
  return {
    database,
    dataset,
    chart,
    dashboard: await make("/dashboard/", { dashboard_title: "base" }),
    layer: await make("/annotation_layer/", { name: "base" }),
    resource: await make("/security/resources/", { name: "base" }),
    role: await make("/security/roles/", { name: "base" }),
  };
}

export async function supersetKinds(server: Superset): Promise<Record<string, Kind>> {
  const { call, stored } = server;
  const { database, dataset, chart, dashboard, layer, role, resource } = await parentsIn(server);
  /** A kind whose update changes one field from "one" to "two". Someone else then sets it to "three". */
  const changing = (path: string, body: object, field: string, params: Record<string, string> = {}): Kind => {
    const filled = path.replace(/\{(\w+)\}/g, (_, name) => params[name]);
    const ours = async () => {
      const found = [];
      for (let page = 0, isFull = true; isFull; page++) {
        const { ids, result } = (await call("GET", `${filled}?q=(page:${page},page_size:100)`)).body;
        found.push(...result.map((item, at) => ({ id: ids[at], value: item[field] })));
        isFull = result.length === 100;
      }
      return found.filter(({ value }) => ["one", "two", "three"].includes(value));
    };
    const eachOfOurs = (method: string, fields?: object) => async () => {
      for (const { id } of await ours()) await call(method, filled + id, fields);
    };
    return {
      create: `POST /api/v1${path}`,
      params,
      first: { body: { ...body, [field]: "one" } },
      then: { body: { [field]: "two" } },
      look: async () => (await ours()).map(({ value }) => value).join() || undefined,
      holds: ["one", "two"],
      edit: eachOfOurs("PUT", { [field]: "three" }),
      clear: eachOfOurs("DELETE"),
    };
  };
  const withSecret = (kind: Kind, name: string, variable: string): Kind => ({
    ...kind,
    first: { ...kind.first, secrets: { [name]: { value: Secret.fromEnv(variable), version: "1" } } },
  });
  /** A kind that holds a text of JSON, and that no list shows. */
  const cached = (path: string, field: string, body: object, params?: object): Kind => {
    const holding = (word: string) => ({ body: { ...body, [field]: JSON.stringify({ mark: `${field}-${word}` }) } });
    const texts = () =>
      stored("select cast(value as text) from key_value where cast(value as text) like ?", `%${field}-%`);
    return {
      create: `POST /api/v1${path}`,
      params,
      first: holding("one"),
      then: holding("two"),
      look: async () =>
        texts()
          ?.match(new RegExp(`(?<=${field}-)(one|two)`, "g"))
          .join(),
      holds: ["one", "two"],

      clear: async () => stored("delete from key_value where cast(value as text) like ?", `%${field}-%`),
    };
  };
  const embedded = `/dashboard/${dashboard}/embedded`;
  const days = { start_dttm: "2024-01-01T00:00:00", end_dttm: "2024-01-02T00:00:00" };
  const person = { username: "ci", email: "ci@example.org", last_name: "Bot", active: true, roles: [role] };
  const schedule = { type: "Report", crontab: "0 9 * * 1", active: false, chart };
  const rule = { clause: "n = 1", filter_type: "Regular", roles: [role], tables: [dataset] };
  return {
    database: withSecret(changing("/database/", { expose_in_sqllab: true }, "database_name"), "sqlalchemy_uri", "URI"),
    dataset: changing("/dataset/", { database, sql: "select 2 as n" }, "table_name"),
    chart: changing(
      "/chart/",
      { datasource_id: dataset, datasource_type: "table", viz_type: "table", dashboards: [dashboard] },
      "slice_name",
    ),
    dashboard: changing("/dashboard/", { slug: "sales", published: true, roles: [role] }, "dashboard_title"),
    "embedded dashboard": {
      create: "POST /api/v1/dashboard/{id_or_slug}/embedded",
      params: { id_or_slug: dashboard },
      first: { body: { allowed_domains: ["one.example"] } },
      then: { body: { allowed_domains: ["two.example"] } },
      look: async () => (await call("GET", embedded)).body.result?.allowed_domains.join(),
      holds: ["one.example", "two.example"],
      edit: () => call("PUT", embedded, { allowed_domains: ["three.example"] }),
      clear: () => call("DELETE", embedded),
    },
    "annotation layer": changing("/annotation_layer/", { descr: "Releases" }, "name"),
    annotation: changing("/annotation_layer/{pk}/annotation/", days, "short_descr", { pk: layer }),
    "CSS template": changing("/css_template/", { css: "body { color: red }" }, "template_name"),
    "saved query": changing("/saved_query/", { db_id: Number(database), sql: "select 1" }, "label"),
    tag: changing("/tag/", { description: "For sales", objects_to_tag: [["chart", Number(chart)]] }, "name"),
    report: changing("/report/", schedule, "name"),
    "row-level security": changing("/rowlevelsecurity/", rule, "name"),
    role: changing("/security/roles/", {}, "name"),
    user: withSecret(changing("/security/users/", person, "first_name"), "password", "VALUE"),
    group: changing("/security/groups/", { label: "Sales", roles: [role] }, "name"),
    "permission's resource": changing("/security/resources/", {}, "name"),
    permission: {
      create: "POST /api/v1/security/permissions-resources/",
      first: { body: { permission_id: 1, view_menu_id: Number(resource) } },
      then: { body: { permission_id: 2 } },
      look: async () => stored("select permission_id from ab_permission_view where view_menu_id = ?", resource),
      holds: ["1", "2"],
      clear: async () => {
        const id = stored("select id from ab_permission_view where view_menu_id = ?", resource);
        await call("DELETE", `/security/permissions-resources/${id}`);
      },
    },
    "filter state": cached("/dashboard/{pk}/filter_state", "value", {}, { pk: dashboard }),
    "form data": cached("/explore/form_data", "form_data", { datasource_id: dataset, datasource_type: "table" }),
  };
}
