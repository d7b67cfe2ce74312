// An API that others use too, logins that lead elsewhere, and runners that are lost.
import { EDITS, locate, type Resource } from "../matrix/code";
import type { Play, Played, Stage } from "../matrix/stage";
import { Collections } from "../support/collections";
import type { Round, Team } from "./story";

const COLLECTIONS = ["hooks", "labels", "namedhooks", "namedlabels"];

export const isRequest = ({ kind }: Resource) => !["script", "function"].includes(kind);

/** The objects that are not ours, and never become so. */
export class Strangers {
  readonly urls = new Set<string>();

  /** Each collection starts with one, so its id is also one that a task, or another collection, gives. */
  constructor(
    private readonly stage: Stage,
    private readonly areCousins: boolean,
  ) {
    for (const collection of COLLECTIONS) this.add(collection, "stranger");
  }

  add(collection: string, name: string) {
    const fields = this.areCousins && name === "stranger" ? { collection, tier: 1, size: 1 } : { tier: 99, size: 99 };
    const { id } = this.stage.api.add(
      collection,
      { name, ...fields },
      collection.startsWith("named") ? name : undefined,
    );
    this.urls.add(`/${collection}/${id}`);
  }

  check({ writes }: Played) {
    for (const { request, url } of writes)
      if (this.urls.has(url)) this.stage.broken.push(`stranger written: ${request}`);
    for (const { id, url } of this.stage.records())
      if (this.urls.has(url)) this.stage.broken.push(`stranger written: ${id} holds ${url}`);
  }
}

interface Setting {
  stage: Stage;
  team: Team;
  strangers: Strangers;
  round: Round;
  run: (play: Play) => Promise<Played>;
}

function playOf({ way, folder }: Round): Play {
  return { command: way === "destroy" ? "destroy" : "apply", folder, args: [], saved: way === "saved" };
}

/** The resources that are read by requests, and whose objects are all recorded as the code has them. */
function isSettled({ stage }: Setting, resource: Resource) {
  const isRecorded = ([key, { tier }]: [string, { tier: number }]) =>
    stage.records().some((one) => one.id === resource.id && one.key === key && one.tier === tier);
  return isRequest(resource) && resource.read && Object.entries(resource.items).every(isRecorded);
}

export const TROUBLE: Record<Round["trouble"], (setting: Setting) => Promise<unknown>> = {
  async "taken name"({ team, strangers, round, run }) {
    const name = team.addOne({ ...round.edits[0], kind: "named", read: true });
    strangers.add(locate(team.code, name)[0].resource.collection, name);
    await run(playOf(round));
    team.code = EDITS.remove(team.code, name);
  },

  async "task id"({ stage: { api }, team, round, run }) {
    const { pick } = round.edits[0];
    const name = team.addOne({ ...round.edits[0], kind: pick % 3 ? "rest" : "listed", read: true });
    api.intercept = (request) => {
      if (request.method !== "POST" || JSON.parse(request.body).name !== name) return undefined;
      api.handle(request);
      return round.delay % 2 ? [202, { id: 1 }] : [201, "", { location: "/tasks/1" }];
    };
    await run(playOf(round));
    api.intercept = undefined;
  },

  /** The other tenant has an object at each of our URLs, or none, and makes no new one. */
  async tenant(setting) {
    const { stage, team, round, run } = setting;
    const other = Collections.inMemory();
    for (const [url, object] of round.delay % 3 ? stage.api.objects : [])
      other.objects.set(url, { ...object, size: 99 });
    const isMoved = (resource: Resource) =>
      isSettled(setting, resource) &&
      !resource.parent &&
      Object.values(resource.items).every(({ importId }) => !importId);
    const moved = team.code.resources.filter(isMoved);
    const name = moved.flatMap(({ items }) => Object.values(items))[0]?.name;
    if (name) team.code = EDITS.change(team.code, name);
    const { code } = team;
    team.set({ headers: { "X-Tenant": "other" } }, ({ id }) => moved.some((one) => one.id === id));
    stage.api.intercept = (request) => {
      if (!request.headers["x-tenant"]) return undefined;
      return request.method === "GET" || other.objects.has(Collections.parse(request.url).url)
        ? other.handle(request)
        : [403, {}];
    };
    await run(playOf(round));
    for (const { request } of other.writes) stage.broken.push(`stranger written: ${request} of another tenant`);
    [stage.api.intercept, team.code] = [undefined, code];
  },

  async "api version"(setting) {
    const { stage, team, round, run } = setting;
    // Two resources that reach one object with different headers are not known to hold the same.
    const isAlone = ({ items }: Resource) =>
      Object.values(items).every(({ name }) => locate(team.code, name).length === 1);
    team.set({ headers: { "Api-Version": "2" } }, (one) => isSettled(setting, one) && isAlone(one));
    if ((await run(playOf(round))).output.includes("[login-changed]")) stage.broken.push("false stop: api version");
  },

  /** A script judges its own replies, so only requests get this credential. */
  async blind({ stage, team, round, run }) {
    team.commit(round.edits);
    const before = stage.records();
    stage.api.intercept = ({ url }) => (url.includes("/things") ? undefined : [404, {}]);
    const { output } = await run(playOf(round));
    stage.api.intercept = undefined;
    for (const [, id, key = ""] of output.matchAll(
      /prod\/(o\d+)(?:\[(\w+)\])?: it (?:is gone|leaves state without)/g,
    )) {
      const { url } = before.find((one) => one.id === id && one.key === key) ?? {};
      if (stage.api.objects.has(url)) stage.broken.push(`not deleted: ${url} was taken for gone`);
    }
  },

  /** Its creates have ended, and none of their records has followed. */
  async "lost runner"({ team, round, run }) {
    const names = round.edits.map((edit) => team.addOne(edit));
    const args = names.map((name) => `-target=terraform_data.${locate(team.code, name)[0].resource.id}_create`);
    await run({ command: "apply", folder: round.folder, args });
  },
};
