// npm run targets -- --netbox <file> --pagerduty <file> [--also <file>]... [--only documents|cost|gitea|vault|superset|adopt] [--kind <name>]
// Holds generate and adopt to their targets, on real documents and servers. NetBox's document is api/openapi.yaml of
// netbox-community/go-netbox, and PagerDuty's is reference/REST/openapiv3.json of PagerDuty/api-schema.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { cleanUp } from "../../test/support/clean-up";
import useTools from "../environment.cjs";
import { cost, githubDocument, survey } from "./documents";
import { adoptLabels, gitea, giteaKinds } from "./gitea";
import { type Outcome, tryKinds } from "./kinds";
import { superset, supersetKinds } from "./superset";
import { vault, vaultKinds } from "./vault";

const { values: flags } = parseArgs({
  options: {
    netbox: { type: "string" },
    pagerduty: { type: "string" },
    also: { type: "string", multiple: true, default: [] },
    only: { type: "string", default: "" },
    kind: { type: "string", default: "" },
  },
});

function judge(holds: boolean, found: string) {
  console.log(`${holds ? "met" : "MISSED"}: ${found}`);
  if (!holds) process.exitCode = 1;
}

function judgeKinds(name: string, outcomes: Outcome[]) {
  const count = (key: keyof Outcome) => outcomes.filter((one) => one[key]).length;
  judge(
    count("asVerified") >= 0.9 * outcomes.length && count("isOrphaned") === 0,
    `${name}: of ${outcomes.length} kinds, ${count("asProposed")} hold as proposed, and ${count("asVerified")} after verify (nine in ten must). ${count("isOrphaned")} were orphaned.`,
  );
  judge(count("isLeft") === 0, `${name}: verify left ${count("isLeft")} scratch objects`);
}

const CHECKS: Record<string, () => Promise<void>> = {
  async documents() {
    if (!flags.netbox || !flags.pagerduty) return judge(false, "the five documents: give --netbox and --pagerduty");
    const five = {
      Gitea: await survey((await gitea()).document),
      Vault: await survey((await vault()).document),
      GitHub: await survey(await githubDocument()),
      NetBox: await survey(readFileSync(flags.netbox)),
      PagerDuty: await survey(readFileSync(flags.pagerduty)),
    };
    const others = {};
    for (const file of flags.also) others[basename(file)] = await survey(readFileSync(file));
    console.table({ ...five, ...others });
    const [all, resources, sure, compiled] = ["candidates", "resources", "sure", "compiled"].map((figure) =>
      Object.values(five).reduce((sum, one) => sum + one[figure], 0),
    );
    judge(
      resources >= 390 && sure >= resources * 0.75 && compiled === all,
      `the five documents: ${resources} resources (390 must), ${sure} with a read and a sure id (three quarters must), and ${all - resources} settings; ${compiled} of ${all} compile`,
    );
  },

  async cost() {
    const { seconds, megabytes } = await cost(await githubDocument());
    judge(
      seconds < 2 && megabytes < 250,
      `GitHub's document: ${seconds.toFixed(2)} s of processor time (under 2), ${Math.round(megabytes)} MB (under 250)`,
    );
  },

  async gitea() {
    const server = await gitea();
    judgeKinds("Gitea", await tryKinds(server, await giteaKinds(server), new RegExp(flags.kind)));
  },

  async vault() {
    const server = await vault();
    judgeKinds("Vault", await tryKinds(server, vaultKinds(server), new RegExp(flags.kind)));
  },

  async superset() {
    const server = await superset();
    judgeKinds("Superset", await tryKinds(server, await supersetKinds(server), new RegExp(flags.kind)));
  },

  async adopt() {
    const { adopted, writes, isPlanEmpty } = await adoptLabels(await gitea());
    judge(
      adopted === 60 && writes === 0 && isPlanEmpty,
      `adopt: ${adopted} of 60 labels, with ${writes} writes, and then ${isPlanEmpty ? "an empty plan" : "a plan with changes"}`,
    );
  },
};

async function main() {
  useTools();
  const chosen = Object.entries(CHECKS).filter(([name]) => new RegExp(flags.only).test(name));
  if (chosen.length === 0) judge(false, `--only takes: ${Object.keys(CHECKS).join(", ")}`);
  for (const [, check] of chosen) await check().finally(cleanUp);
}

void main();
