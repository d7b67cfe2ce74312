import { explain, stop, worded } from "../../lib/core/diagnostics";
import { ADVICE, IMPORT, LEAVING, READ, STATE, UNRECORDED } from "../../lib/core/messages";
import { LOST, REPLY_ID } from "../../lib/core/ownership/messages";

const object = { id: "db", key: "eu west", name: "prod/db[eu west]" };

test("a diagnostic is worded once, with its resource first and its code last", () => {
  const error = stop("prod/db", { code: "timed-out", message: "it said [network]." });
  expect([explain(error), worded(error.problem)]).toEqual([
    "prod/db: it said [network]. [timed-out]",
    "it said [network]. [timed-out]",
  ]);
});

test("whatever offers -replace names the very instance, and first says what that risks", () => {
  const offers = [
    ADVICE.ifReallyGone(object),
    ADVICE.ifUpdateFindsNothing(object),
    IMPORT.mayBeDeleted(object, "prod/old"),
    LEAVING.mayBeSuccessor(object),
    ...[
      UNRECORDED.outputsLost(object),
      REPLY_ID.unproven(object, "{}", true),
      LOST.atPlan([{ ...object, why: "" }]),
      IMPORT.changed(object),
      IMPORT.notFound(object, "{}", true),
      IMPORT.ignored(object, "{}"),
      READ.maybeRenamed(object),
      READ.neverFound(object),
      READ.lastingDrift(object, "size", []),
    ].map(({ message }) => message),
  ];
  expect(
    offers.filter((text) => !/Look in the API first.*-replace='terraform_data\.db_create\["eu west"\]'/s.test(text)),
  ).toEqual([]);
  expect(IMPORT.notFound(object, "{}", false).message).not.toContain("-replace");
});

test("a record that cannot be read is blamed on its version only if that is later", () => {
  expect([true, false].map((isLater) => /Upgrade\./.test(STATE.damagedAtDestroy(isLater).message))).toEqual([
    true,
    false,
  ]);
});

test("a message names a former address without its query, and at most thirty fields", () => {
  const { message } = READ.maybeElsewhere("{}", {
    base: "https://api.example/?key=planted",
    path: "/things?token=planted",
  });
  expect(message).toContain("at https://api.example/things.");
  expect(IMPORT.mayErase(Array.from({ length: 33 }, (_, at) => `f${at}`))).toContain("f29 and 3 more,");
});
