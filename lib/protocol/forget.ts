/** The variable that names the objects to drop from state without their destroy step. */
export const FORGET = "SCRIPTED_FORGET";

/** The setting for one object. A plain key is quoted, since Terraform takes `[red]` in an error for a colour, and drops it. */
export function forgetSetting(name: string): string {
  return `${FORGET}='${name.replace(/\[([\w-]+)\]$/, '["$1"]')}'`;
}

/** Whether the setting has the object. As in Terraform, a resource without a key stands for all its keys. */
export function isNamedIn(setting: string | undefined, name: string): boolean {
  return (setting ?? "")
    .split(",")
    .map((entry) => entry.trim())
    .some((entry) => [entry, entry.replace(/\["(.*)"\]$/, "[$1]")].includes(name) || name.startsWith(`${entry}[`));
}
