// Each stop of the contract, in the core with a driver in memory, and its way out to an empty plan.
import { type Code, EDITS, type Resource } from "../matrix/code";
import { type Lie, lieAbout } from "../soak/lies";
import { MemoryStage } from "./stage";

const URL = "/hooks/1";

describe.each(["rest", "script"] as const)("of a %s resource", (kind) => {
  const items = { "": { name: "it", tier: 1, size: 1 } };
  const first: Code = {
    resources: [{ id: "it", kind, read: true, label: "ours", collection: "hooks", items }],
    timeout: 60,
  };
  const withProps = (code: Code, props: Partial<Resource>): Code => ({
    ...code,
    resources: [{ ...code.resources[0], ...props }],
  });

  /** An object that an honest API has made, which lies from then on. */
  async function made(lie?: Lie) {
    const stage = await MemoryStage.start("memory", false);
    await stage.play(first);
    if (lie) lieAbout(stage.api, lie, () => true);
    const settles = async (code: Code, env?: Record<string, string>) => {
      const { ok, output } = await stage.play(code, { folder: 1, env });
      return ok ? [...(await stage.nextChanges(0)), ...stage.broken] : output;
    };
    return { stage, settles, object: () => stage.api.objects.get(URL) };
  }

  test.each<Lie>(["ignores a field", "says yes", "202 never"])(
    "an update to an API that %s stops, is planned again, and ends with the old value in the code",
    async (lie) => {
      const { stage, settles, object } = await made(lie);
      const changed = EDITS.change(first, "it");
      expect(await settles(changed)).toMatch(/The API still has 1 in "size".*\[not-written\]/);
      expect(await stage.nextChanges(0)).toMatchObject([{ action: "update" }]);
      expect([await settles(first), object().size]).toEqual([[], 1]);
    },
  );

  test("a field that no update takes can be left to the API, or make a new object", async () => {
    const changed = EDITS.change(first, "it");
    const [left, replaced] = [await made("ignores a field"), await made("ignores a field")];
    for (const { settles } of [left, replaced]) expect(await settles(changed)).toContain("[not-written]");
    expect([await left.settles(withProps(changed, { ignoreChanges: ["size"] })), left.object().size]).toEqual([[], 1]);
    expect(await replaced.settles(withProps(changed, { replaceOn: ["size"] }))).toEqual([]);
    expect([...replaced.stage.api.objects.values()]).toMatchObject([{ id: "2", size: 2 }]);
  });

  test.each<[Partial<Resource>, string]>([
    [{ label: "" }, ""],
    [{ ignoreChanges: ["label"] }, "ours"],
  ])("a dropped field that the API keeps stops, until the code has %j", async (props, label) => {
    const { settles, object } = await made("keeps a dropped field");
    const dropped = EDITS.drop(first, "it");
    expect(await settles(dropped)).toMatch(/"label" has left the code.*\[not-written\]/);
    expect([await settles(withProps(dropped, props)), object().label]).toEqual([[], label]);
  });

  describe.each<Lie>(["says yes", "202 never"])("a delete at an API that %s", (lie) => {
    test("keeps the record of a removed resource, until it is forgotten", async () => {
      const { stage, settles, object } = await made(lie);
      const removed = EDITS.remove(first, "it");
      expect(await settles(removed)).toMatch(
        /read still finds the object.*SCRIPTED_FORGET='prod\/it'.*\[not-deleted\]/,
      );
      expect(stage.records()).toMatchObject([{ url: URL }]);
      expect([await settles(removed, { SCRIPTED_FORGET: "prod/it" }), stage.records(), object().name]).toEqual([
        [],
        [],
        "it",
      ]);
    });

    test("makes no replacement, and the old code still has its object", async () => {
      const { stage, settles } = await made(lie);
      expect(await settles(EDITS.replace(first, "it"))).toContain("[not-deleted]");
      expect([await settles(first), stage.api.urls()]).toEqual([[], [URL]]);
    });
  });

  test.each<Lie>(["202 later", "lagging reads"])(
    "%s is no stop, and a slow delete ends before its replacement starts",
    async (lie) => {
      const { stage, settles, object } = await made(lie);
      const changed = EDITS.change(first, "it");
      expect([await settles(changed), object().size]).toEqual([[], 2]);
      const { ok, writes } = await stage.play(EDITS.replace(changed, "it"));
      expect([ok, writes.map((write) => write.kind)]).toEqual([true, ["delete", "create"]]);
    },
  );

  test("a soft delete is a delete, and a counter in each read is not", async () => {
    const outcomes = [];
    for (const change of [{ archived: true }, {}]) {
      const { stage, object } = await made();
      let reads = 0;
      stage.api.intercept = ({ method }) => {
        stage.api.setByHand(URL, method === "DELETE" ? change : { reads: ++reads });
        return [200, method === "DELETE" ? { result: "done" } : object()];
      };
      outcomes.push((await stage.play(first, { command: "destroy" })).ok);
    }
    expect(outcomes).toEqual([true, false]);
  });

  test("while read fails, a request's unclear delete keeps its record, and a script's is believed and names its object", async () => {
    const { stage } = await made();
    stage.api.intercept = ({ method }) => (method === "GET" ? [503, {}] : [200, { error: null }]);
    const { ok, output } = await stage.play(first, { command: "destroy" });
    expect([ok, stage.records().length, output.includes('Its outputs were {"id":"1"}')]).toEqual(
      kind === "rest" ? [false, 1, false] : [true, 0, true],
    );
  });

  test("a key that a failed destroy has let go of still holds its object when the code is applied again", async () => {
    const stage = await MemoryStage.start("memory", false);
    const keyed = withProps(first, { items: { a: items[""], b: { ...items[""], name: "other" } } });
    const twice = EDITS.twin(keyed, "it", "twin", "1");
    for (const code of [keyed, twice]) await stage.play(code);
    stage.api.intercept = ({ method }) => (method === "DELETE" ? [409, {}] : undefined);
    expect((await stage.play(twice, { command: "destroy" })).ok).toBe(false);
    stage.api.intercept = undefined;
    expect([(await stage.play(keyed)).ok, stage.api.urls()]).toEqual([true, [URL, "/hooks/2"]]);
  });

  test("a create that read never shows stops, keeps its id, and makes no second object", async () => {
    const stage = await MemoryStage.start("memory", false);
    stage.api.intercept = ({ method }) => (method === "GET" ? [404, {}] : undefined);
    for (const folder of [0, 1]) expect((await stage.play(first, { folder })).ok).toBe(false);
    stage.api.intercept = undefined;
    expect([(await stage.play(first)).ok, await stage.nextChanges(1), stage.api.urls()]).toEqual([true, [], [URL]]);
  });

  test("an unchanged object costs one read a plan, and a write that shows at once one more", async () => {
    const { stage } = await made();
    stage.api.asked = [];
    await stage.nextChanges(0);
    expect(stage.api.asked.splice(0)).toEqual([`GET ${URL}`]);
    await stage.play(EDITS.change(first, "it"));
    expect(stage.api.asked.slice(stage.api.asked.indexOf(`PUT ${URL}`))).toEqual([`PUT ${URL}`, `GET ${URL}`]);
  });
});
