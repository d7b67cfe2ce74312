// Each decision over all of its facts, against the rules of docs/architecture.md.
import {
  type Departure,
  type FailedCreate,
  onDeparture,
  onFailedCreate,
  onPendingFile,
  type PendingFacts,
} from "../../lib/core/ownership/decide";
import { PENDING_STATUSES } from "../../lib/state/pending";

function everyCase(...names: string[]) {
  return Array.from({ length: 2 ** names.length }, (_, bits) =>
    Object.fromEntries(names.map((name, at) => [name, (bits & (1 << at)) > 0])),
  );
}

describe("an object that the plan destroys", () => {
  const flags =
    "retain preventDestroy isGone isUnfinishedImport forgottenInCode forgottenInRun isHeld isImported mayBeMeant canDestroy";
  const cases = everyCase(...flags.split(" ")) as never as Departure[];
  const those = (action: string) => cases.filter((facts) => onDeparture(facts).action === action);

  test("is deleted only when nothing at all says otherwise", () => {
    expect(those("delete").map((facts) => Object.keys(facts).filter((name) => facts[name]))).toEqual([["canDestroy"]]);
  });

  test("leaves state and stays if a record that remains holds it, whatever else is true", () => {
    expect(cases.filter(({ isHeld }) => isHeld).filter((facts) => onDeparture(facts).action !== "leave")).toEqual([]);
  });

  test("stops the apply exactly when it is protected, may be imported or may be meant by forget, and nothing lets it go", () => {
    const isLetGo = (facts: Departure) =>
      facts.isGone ||
      facts.isUnfinishedImport ||
      facts.forgottenInCode ||
      facts.retain ||
      facts.isHeld ||
      (facts.forgottenInRun && facts.isImported);
    const isInDanger = (facts: Departure) =>
      facts.preventDestroy || ((facts.isImported || (facts.mayBeMeant && !facts.forgottenInRun)) && facts.canDestroy);
    expect(those("stop")).toEqual(cases.filter((facts) => isInDanger(facts) && !isLetGo(facts)));
  });

  test("has a reason that is true of it", () => {
    const holds = {
      gone: "isGone",
      "unfinished-import": "isUnfinishedImport",
      "forgotten-in-code": "forgottenInCode",
      "forgotten-in-run": "forgottenInRun",
      retained: "retain",
      held: "isHeld",
      imported: "isImported",
      protected: "preventDestroy",
      misspelt: "mayBeMeant",
      planned: "canDestroy",
    };
    const isTrue = (facts: Departure, { reason } = onDeparture(facts)) =>
      reason === "no-destroy" ? !facts.canDestroy : facts[holds[reason]];
    expect(cases.filter((facts) => !isTrue(facts))).toEqual([]);
  });
});

test("a failed create is rolled back only if its object is claimed, new, unprotected, and known to be no record's", () => {
  const flags = "claimed canDestroy isChecked mayExist mayBeTheirs isHeld retain preventDestroy";
  const cases = everyCase(...flags.split(" ")) as never as FailedCreate[];
  const those = (action: string) => cases.filter((facts) => onFailedCreate(facts).action === action);
  expect(
    those("delete").map((facts) =>
      Object.keys(facts)
        .filter((name) => facts[name])
        .join(" "),
    ),
  ).toEqual(["claimed canDestroy isChecked", "claimed canDestroy isChecked mayExist"]);
  expect(those("none")).toEqual(cases.filter(({ claimed }) => !claimed));
  expect(those("none").filter((facts) => facts.mayExist !== (onFailedCreate(facts).reason === "may-exist"))).toEqual(
    [],
  );
});

describe("a pending file", () => {
  const cases = PENDING_STATUSES.flatMap((status) =>
    ["absent", "failed", "unrecorded", "recorded", "superseded"].flatMap((state) =>
      everyCase("isOurs", "isHeld", "isDismissed", "isImported").map(
        (flags) => ({ ...flags, status, state }) as PendingFacts,
      ),
    ),
  );
  const those = (verdict: string) => cases.filter((facts) => onPendingFile(facts) === verdict);

  test("is dropped only if its record is written, its object has left, another record is that object, or it is dismissed", () => {
    const mayGo = ({ state, status, isHeld, isDismissed }: PendingFacts) =>
      ["recorded", "superseded"].includes(state) || ["deleted", "released"].includes(status) || isHeld || isDismissed;
    expect([those("drop").length > 0, those("drop").filter((facts) => !mayGo(facts))]).toEqual([true, []]);
  });

  test("leads to a rollback only in the run that made its object, and only if state has that create as failed", () => {
    expect(those("roll-back")).toEqual(
      cases.filter(({ status, state, isOurs }) => status === "created" && state === "failed" && isOurs),
    );
  });

  test("stays without a word only if a record can still follow, an import may take it, or it names no object", () => {
    const isQuiet = ({ status, state, isImported }: PendingFacts) =>
      isImported ||
      ["deleted", "released"].includes(status) ||
      (state === "unrecorded" && ["created", "imported"].includes(status));
    expect(those("keep").filter((facts) => !isQuiet(facts))).toEqual([]);
  });
});
