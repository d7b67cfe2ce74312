// What a seed stands for: a few runs, each with its edits, its folder, its way of running and its fault.
import fc from "fast-check";
import { type Code, EDITS, type Item, KINDS, locate, moved, type Resource } from "../matrix/code";
import type { Stage } from "../matrix/stage";
import type { Stored } from "../support/collections";
import { ENGINES } from "../support/world";

export const WRITE_FAULTS = [
  "500 before",
  "500 after",
  "lost reply",
  "refusal with 200",
  "busy",
  "SIGINT",
  "kill engine",
  "kill agent",
] as const;
export const READ_FAULTS = ["stray 404", "stale read", "short page"] as const;

/** The API says that all is well, for as long as the run lasts. The last two are true, only late. */
export const LIES = [
  "ignores a field",
  "keeps a dropped field",
  "says yes",
  "Success false",
  "sign-in page",
  "202 never",
  "202 later",
  "lagging reads",
] as const;

/** What a shared API and a team of runners add. Each sequence has a run with one of them. */
export const TROUBLES = ["taken name", "task id", "tenant", "api version", "blind", "lost runner"] as const;

const OPERATIONS = "add add change change replace remove forget rename regroup move twin import revert host".split(" ");

const edit = fc.record({
  what: fc.constantFrom(...OPERATIONS),
  pick: fc.nat(100),
  kind: fc.constantFrom(...KINDS),
  read: fc.boolean(),
  keys: fc.constantFrom(0, 0, 2),
  hasParent: fc.constantFrom(true, false, false),
  retain: fc.constantFrom(true, ...Array(9).fill(false)),
});

const round = fc.record({
  edits: fc.array(edit, { minLength: 1, maxLength: 3 }),
  way: fc.constantFrom("destroy", "target", "saved", ...Array(4).fill("plain")),
  folder: fc.nat(1),
  fault: fc.constantFrom(undefined, undefined, undefined, ...WRITE_FAULTS, ...READ_FAULTS),
  /** For a signal: the milliseconds from the write, which is answered after 60. */
  delay: fc.nat(200),
});

/** It writes to the objects that are there. */
const roundOfLies = round.chain((one) =>
  fc.tuple(edit, edit, fc.constantFrom("change", "replace", "remove")).map(([first, second, what]) => ({
    ...one,
    fault: undefined as typeof one.fault,
    edits: [
      { ...first, what: "change" },
      { ...second, what },
    ],
  })),
);

const dice = fc.record({
  engine: fc.constantFrom(...ENGINES),
  remote: fc.boolean(),
  rounds: fc.array(round, { minLength: 3, maxLength: 5 }),
});

const others = fc.record({
  troubled: fc.tuple(round, fc.constantFrom(...TROUBLES)).map(([one, trouble]) => ({ ...one, trouble })),
  after: fc.nat(100),
  losses: fc.array(fc.constantFrom(true, false, false), { minLength: 6, maxLength: 6 }),
  /** Whether the strangers have all of our fields but the name. */
  hasCousins: fc.boolean(),
});

export function storyOf(seed: number) {
  const [story] = fc.sample(dice, { seed, numRuns: 1, unbiased: true });
  const [last] = fc.sample(roundOfLies, { seed, numRuns: 1, unbiased: true });
  const rounds = [...story.rounds, last];
  const lies = fc.sample(fc.constantFrom(...LIES), { seed, numRuns: rounds.length, unbiased: true });
  const [{ troubled, after, losses, hasCousins }] = fc.sample(others, { seed: -seed, numRuns: 1, unbiased: true });
  // The first round makes the objects, and each later one has a fault or else a lie.
  const all = rounds.map((one, at) => ({
    ...one,
    lie: at > 0 && !one.fault ? lies[at] : undefined,
    trouble: undefined as (typeof TROUBLES)[number] | undefined,
    losesFolder: losses[at],
  }));
  const extra = { ...troubled, fault: undefined, lie: undefined, losesFolder: troubled.trouble === "lost runner" };
  return { ...story, hasCousins, rounds: all.toSpliced(1 + (after % all.length), 0, extra) };
}

export type Round = ReturnType<typeof storyOf>["rounds"][0];

/** The team that commits a story's edits. It looks ids up in the API, as a person would. */
export class Team {
  code: Code = { resources: [] };
  /** The objects that were made by hand to be imported. */
  theirs: string[] = [];
  /** The names whose resources a revert has taken away, which rightly deletes their objects. */
  reverted = new Set<string>();
  /** The names that have left the code by `forget`. */
  forgotten = new Set<string>();
  operations: string[] = [];
  private count = 0;
  private last?: { code: Code; lock: string };

  constructor(private readonly stage: Stage) {}

  /** Gives the name of the last object that the commit touches. */
  commit(edits: Round["edits"]) {
    const { last, stage } = this;
    this.last = stage.lock ? { code: this.code, lock: stage.lock } : undefined;
    if (last && edits[0].what === "revert") {
      const addresses = (code: Code, name: string) =>
        locate(code, name)
          // Without an update step, a password that goes back into the body is a change like any other, and replaces.
          .map(({ resource, key }) => `${resource.id} ${key} ${resource.bare && resource.password}`)
          .join();
      const names = this.names().filter((name) => addresses(this.code, name) !== addresses(last.code, name));
      // Going back to the former address of an API is a move of its own.
      if (this.code.moved !== last.code.moved) names.push(...this.names());
      for (const name of names) this.reverted.add(name);
      for (const { items } of last.code.resources)
        for (const { name } of Object.values(items)) this.forgotten.delete(name);
      [this.code, stage.lock] = [last.code, last.lock];
      this.operations.push("revert");
      return names[0] ?? this.names()[0];
    }
    const touched: string[] = [];
    for (const one of edits) touched.push(this.make(one, touched));
    return touched.at(-1);
  }

  /** Commits a new resource, and gives the name of its last object. */
  addOne(edit: Round["edits"][0]) {
    this.last = this.stage.lock ? { code: this.code, lock: this.stage.lock } : undefined;
    this.operations.push("add");
    return this.add(edit, `o${this.count++}`, undefined, false);
  }

  /** Commits a change of the resources that `isIt` picks. */
  set(props: Partial<Resource>, isIt: (resource: Resource) => boolean) {
    this.code = { ...this.code, resources: this.code.resources.map((one) => (isIt(one) ? { ...one, ...props } : one)) };
  }

  idOf(name: string) {
    const [{ resource, item }] = locate(this.code, name);
    const isIt = ([url, object]: [string, Stored]) =>
      url.startsWith(`/${resource.collection}/`) && object.name === name && object.tier === item.tier;
    const recorded = this.stage.records().map(({ url }) => url);
    const all = [...this.stage.api.objects].filter(isIt);
    return (all.find(([url]) => recorded.includes(url)) ?? all.at(-1))?.[1].id;
  }

  isRecorded(id: string, key = "") {
    return this.stage.records().some((one) => one.id === id && one.key === key);
  }

  /** Whether the API lacks what its record stands for. */
  hasLostObject(id: string, key = "") {
    return this.stage.records().some((one) => one.id === id && one.key === key && !this.stage.api.objects.has(one.url));
  }

  private names() {
    return this.code.resources.flatMap(({ items }) => Object.values(items).map(({ name }) => name));
  }

  private make(edit: Round["edits"][0], touched: string[]) {
    const taken = touched.flatMap((one) => locate(this.code, one).map(({ resource }) => resource));
    const names = this.names().filter(
      (one) => !locate(this.code, one).some(({ resource }) => taken.includes(resource)),
    );
    const name = names[edit.pick % names.length];
    const holders = locate(this.code, name);
    // Two resources that hold one object would undo each other's replace.
    const { password, bare, label } = holders[0]?.resource ?? {};
    const change = label && edit.read ? "drop" : "change";
    const asked = edit.what !== "change" ? edit.what : password === "plain" ? "hide" : bare ? "replace" : change;
    const isClear =
      asked !== "revert" && (holders.length === 1 || ["change", "drop", "hide", "remove", "host"].includes(asked));
    const what = name && isClear && this.last ? asked : "add";
    const id = `o${this.count++}`;
    this.operations.push(what);
    if (what === "add" || what === "import") return this.add(edit, id, name, what === "import");
    const { code } = this;
    const importId = this.idOf(name);
    if (what === "forget") this.forgotten.add(name);
    if (what === "host") this.code = { ...code, moved: true };
    else if (what === "move") this.code = moved(code, name, id, importId);
    else if (what === "twin") this.code = importId ? EDITS.twin(code, name, id, importId) : code;
    else this.code = EDITS[what](code, name, id);
    return name;
  }

  private add(
    { kind, read, keys, hasParent, retain, pick }: Round["edits"][0],
    id: string,
    other: string,
    imports: boolean,
  ) {
    const collection = `${kind === "named" ? "named" : ""}${["hooks", "labels"][pick % 2]}`;
    const items = Object.fromEntries(
      (keys ? ["a", "b"] : [""]).map((key): [string, Item] => [key, { name: id + key, tier: 1, size: 1 }]),
    );
    const reads = read || kind === "listed" || kind === "function";
    const bare = !reads && pick % 3 === 0;
    const password = pick % 4 === 1 && !imports ? ("plain" as const) : undefined;
    const parent =
      hasParent && !bare && other && !locate(this.code, other)[0].resource.parent && !imports ? other : undefined;
    const item = Object.values(items).at(-1);
    if (imports) {
      const fields = { ...item, collection, parent: "", api: `${this.stage.api.url}/${collection}` };
      item.importId = this.stage.api.add(collection, fields, kind === "named" ? item.name : undefined).id;
      this.theirs.push(`/${collection}/${item.importId}`);
    }
    const resource = {
      id,
      kind,
      read: reads,
      bare,
      password,
      upload: pick % 5 < 2,
      label: reads && !imports ? "ours" : undefined,
      collection,
      items,
      retain,
      parent,
    };
    this.code = { ...this.code, resources: [...this.code.resources, resource] };
    return item.name;
  }
}
