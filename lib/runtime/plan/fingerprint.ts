import { scrypt } from "node:crypto";
import { prefixed } from "../../core/errors";
import type { Job, QueryResult } from "../../protocol/jobs";
import { toJson, toText } from "../../values/json";
import { type Caller, nameOf } from "../lifecycle/run";
import { readWriteOnly } from "../secrets/read-secret";

/** Part of the state format: other parameters would rotate every secret. */
const COST = { N: 16384, r: 8, p: 5 };

function fingerprintOf(value: string, salt: string): Promise<string> {
  return new Promise((resolve, reject) => {
    scrypt(value, salt, 16, COST, (error, key) => (error ? reject(error) : resolve(key.toString("hex"))));
  });
}

export async function fingerprint(caller: Caller, { salt, secrets }: Job<"fingerprint">): Promise<QueryResult> {
  const values = await readWriteOnly(secrets, caller.agent.host).catch((error: unknown) => {
    throw prefixed(`${nameOf(caller)}: "rotateOnChange" needs the value at every plan.`, error);
  });
  const fingerprints: Record<string, string> = {};
  for (const [name, value] of Object.entries(values))
    fingerprints[name] = await fingerprintOf(toText(value), `${salt} ${name}`);
  return { fingerprints: toJson(fingerprints) };
}
