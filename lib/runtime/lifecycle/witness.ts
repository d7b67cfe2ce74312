// Some APIs answer "not found" to a login that may not look. So that counts only with a witness.
import { stop } from "../../core/diagnostics";
import { asSettled, type Doubt, kindOfRecord } from "../../core/driver";
import type { Holder } from "../../core/ownership/holders";
import { loginAt } from "../../core/ownership/logins";
import type { ObjectRecord } from "../../state/record";
import { toJson } from "../../values/json";
import { discarding } from "../processes/output";
import { outputsToPass } from "../steps/hidden-outputs";
import { performRead } from "../steps/perform";
import type { Caller } from "./run";

type Reached = Pick<ObjectRecord, "access" | "destroy">;

function loginKey({ run }: Caller, record: Reached): string {
  return toJson(loginAt(kindOfRecord(run.stack, record), record.access));
}

/** For a login that has found an object which is about to be deleted, and which can then be no witness. */
export function noteWorkingLogin(caller: Caller, record: Reached): void {
  caller.run.journal.workingLogins.add(loginKey(caller, record));
}

async function isFound(caller: Caller, { id, name, record }: Holder): Promise<boolean> {
  const { stack } = caller.run;
  const action = kindOfRecord(stack, record).document?.readStep(record.access);
  if (!action || !record.outputs) return false;
  const passed = outputsToPass(record.outputs, stack.resources[id], caller.agent.host.redactor);
  const request = {
    ...passed,
    name,
    action,
    connection: asSettled(record.access),
    inputs: record.inputs,
    isFresh: true,
  };
  return (await performRead({ ...caller, output: discarding() }, { ...request, step: "read" })).is === "found";
}

/** Whether the same login finds another object of the stack. They are searched once in a run, for one to ask from then on. */
async function findsAnother(caller: Caller, login: string): Promise<boolean> {
  const { journal, facts } = caller.run;
  const search = async (): Promise<Holder | undefined> => {
    const all = [...(await facts.ofStack())().holders, ...journal.left.map(({ holder }) => holder)];
    for (const other of all)
      if (loginKey(caller, other.record) === login && (await isFound(caller, other))) return other;
    return undefined;
  };
  const known = journal.witnesses.get(login);
  if (known) return known.then((other) => other !== undefined && isFound(caller, other));
  const found = search();
  journal.witnesses.set(login, found);
  return (await found) !== undefined;
}

/** Stops unless there is a witness. `advice` follows the problem. */
export async function requireWitness(
  caller: Caller,
  name: string,
  record: Reached,
  doubt: Doubt | undefined,
  advice = "",
): Promise<void> {
  if (!doubt) return;
  const { code, message, isWitnessed, mayBeRefusal } = doubt;
  const login = loginKey(caller, record);
  const hasWorked = (): boolean => !mayBeRefusal && caller.run.journal.workingLogins.has(login);
  if (isWitnessed && (hasWorked() || (await isWitnessed()) || (await findsAnother(caller, login)) || hasWorked()))
    return;
  throw stop(name, { code, message: `${message} ${advice}`.trim() });
}
