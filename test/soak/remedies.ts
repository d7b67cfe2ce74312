// Does what the errors say. Where one offers an import or a new object, it imports an object that is there.
import type { Play } from "../matrix/stage";
import type { Team } from "./story";

const OBJECT = String.raw`prod\/(o\d+)(?:\[(\w+)\])?: `;
const about = (message: string) => new RegExp(OBJECT + message, "g");

export function remedyFor(output: string, team: Team): Play {
  const args: string[] = [];
  const nameAt = (id: string, key = "") => team.code.resources.find((one) => one.id === id)?.items[key]?.name;
  const setImport = (id: string, key: string, importId: string | undefined) => {
    team.code = structuredClone(team.code);
    team.code.resources.find((resource) => resource.id === id).items[key].importId = importId;
  };
  const imports = (id: string, key = "") => {
    const existing = nameAt(id, key) && team.idOf(nameAt(id, key));
    if (existing) setImport(id, key, existing);
    return Boolean(existing);
  };
  const forgotten = [
    ...output.matchAll(
      /SCRIPTED_FORGET='([^']*)'[^[]*\[(?:imported-elsewhere|url-in-doubt|outputs-lost|already-exists|update-in-doubt)\]/g,
    ),
  ].map(([, name]) => name);
  const errors = output.matchAll(
    /(is (?:really )?gone, )?apply with (-replace=)'(terraform_data\.(o\d+)_(\w+)(?:\["(\w+)"\])?)'(?=.*?\[([a-z]+-[\w-]+)\])/g,
  );
  for (const [, ifGone, flag, address, id, role, key, code] of errors) {
    const name = nameAt(id, key);
    const isGone = ifGone ? team.hasLostObject(id, key) : false;
    if (isGone || !(name && team.idOf(name)) || role !== "create" || code === "import-unfinished")
      args.push(flag + address);
    else if (!ifGone) imports(id, key);
  }
  for (const [, id, key, setting] of output.matchAll(
    about("create sends nothing, because an earlier.*?FORGET='([^']*)'"),
  ))
    if (!imports(id, key)) forgotten.push(setting);
  // The team's own object has the name: one that was retained, or that a lost runner made from other code.
  for (const [, id, key] of output.matchAll(about(String.raw`(?:it is to be replaced[^{]*)?\S+ exists already, so`)))
    if (team.isRecorded(id, key) || !imports(id, key)) team.set({ ifExists: "overwrite" }, (one) => one.id === id);
  for (const [, id, key] of output.matchAll(about(String.raw`it may be \S+\.(?! To create)`))) imports(id, key);
  // The call has done its work, or its key never reached state.
  if (output.includes("[looks-forgotten]"))
    team.code = { ...team.code, forgotten: team.code.forgotten.filter(({ key }) => !key) };
  // An import of an object that is gone gives way to a create.
  for (const [, id, key = ""] of output.matchAll(
    about('(?:read finds no object for "importFrom"|warning: this run has deleted)'),
  ))
    setImport(id, key, undefined);
  return { args, env: { SCRIPTED_FORGET: forgotten.join() } };
}
