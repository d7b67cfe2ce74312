import { worded } from "../core/diagnostics";
import { UNKNOWN } from "../protocol/manifest";
import { printable, toJson } from "../values/json";
import type { DescribedChange, DescribedDiff, FieldChange, ObjectChange } from "./types";

type Action = ObjectChange["action"];

const SIGNS: Readonly<Record<Action, string>> = {
  create: "+",
  update: "~",
  replace: "-/+",
  destroy: "-",
  import: "<-",
  forget: ".",
};
/** Green, yellow, magenta, red, cyan and dim. */
const COLOURS: Readonly<Record<Action, number>> = {
  create: 32,
  update: 33,
  replace: 35,
  destroy: 31,
  import: 36,
  forget: 2,
};
/** In a `diff` code block, these colour a line. */
const MARKDOWN_SIGNS: Readonly<Record<Action, string>> = { ...SIGNS, update: "!", forget: "#" };

const LONGEST_VALUE = 400;
/** GitHub takes 65,536 characters in a comment. */
const LONGEST_COMMENT = 60_000;

function valueText(value: unknown): string {
  const text = value === undefined ? "(none)" : toJson(value);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}… (${text.length} characters)` : text;
}

function fieldLine(field: FieldChange, { action, rewritten, dropped }: DescribedChange): string {
  const after = field.unknown ? UNKNOWN : valueText(field.after);
  const sent = dropped?.includes(field.path) ? "(secret) -> (none)" : "new version";
  const secret = field.drift ? "(not shown)" : action === "create" ? "(secret)" : sent;
  const notes = [
    field.drift && (rewritten?.includes(field.path) ? "the API does this to what it is sent" : "changed in the API"),
    field.forcesReplacement && "forces replacement",
  ].filter(Boolean);
  const change = field.secret ? secret : action === "create" ? after : `${valueText(field.before)} -> ${after}`;
  return `    ${field.path}: ${change}${notes.length > 0 ? `   (${notes.join(", ")})` : ""}`;
}

/** Each object's lines. All that is not ours is made printable, so it cannot start a line or steer a terminal. */
function entries({ changes, other }: DescribedDiff, signs: typeof SIGNS): { action: Action; lines: string[] }[] {
  const heads = changes.map(({ action, resource }) => `${signs[action]} ${resource}`);
  const width = Math.min(48, Math.max(0, ...heads.map((head) => head.length))) + 3;
  const objects = changes.map((change, at) => {
    const { action, request, reason, fields } = change;
    const head = `${`${heads[at]}   `.padEnd(width)}${request}${reason ? `   (${reason})` : ""}`;
    return { action, lines: [head, ...fields.map((field) => fieldLine(field, change))] };
  });
  const others = other.map(({ action, address, stack }) => ({
    action,
    lines: [`${signs[action]} ${address}   (another resource${stack === undefined ? "" : `, in ${stack}`})`],
  }));
  return [...objects, ...others].map(({ action, lines }) => ({ action, lines: lines.map(printable) }));
}

function summary({ changes, other, moves, hasChanges }: DescribedDiff): string {
  const counts = (Object.keys(SIGNS) as Action[]).flatMap((action) => {
    const count = changes.filter((change) => change.action === action).length;
    return count > 0 ? [`${count} to ${action}`] : [];
  });
  if (moves.length > 0) counts.push(`${moves.length} to move`);
  const others = `${other.length} ${other.length === 1 ? "change" : "changes"} to other resources.`;
  if (counts.length > 0) return `${counts.join(", ")}.${other.length > 0 ? ` ${others}` : ""}`;
  if (other.length > 0) return `No changes to objects. ${others}`;
  return hasChanges ? "No changes to objects. An apply would change only records or outputs in state." : "No changes.";
}

export function warningLines({ warnings }: DescribedDiff): string[] {
  return warnings.map((warning) => printable(`Warning: ${worded(warning)}`));
}

/** What follows the changes. */
function noteLines(diff: DescribedDiff): string[] {
  return [...diff.moves.map(({ from, to }) => printable(`> ${from} moves to ${to}`)), ...warningLines(diff)];
}

export function asText(diff: DescribedDiff, colour: boolean): string {
  const lines = entries(diff, SIGNS).flatMap(({ action, lines: [head, ...fields] }) => [
    colour ? `\x1b[${COLOURS[action]}m${head}\x1b[0m` : head,
    ...fields,
  ]);
  return `${[...lines, ...noteLines(diff), summary(diff)].join("\n")}\n`;
}

/** One code block, in which nothing is markup. If it must be cut, fields go first, and what deletes goes last. */
export function asMarkdown(diff: DescribedDiff): string {
  const all = entries(diff, MARKDOWN_SIGNS);
  const deletes = ({ action }: { action: Action }): number => Number(action === "destroy" || action === "replace");
  const whole = [...all.flatMap(({ lines }) => lines), ...noteLines(diff)];
  const short = [
    ...all.toSorted((a, b) => deletes(b) - deletes(a)).flatMap(({ lines }) => lines.slice(0, 1)),
    ...warningLines(diff),
  ];
  let size = 0;
  const isCut = whole.join("\n").length > LONGEST_COMMENT;
  const lines = isCut ? short.filter((line) => (size += line.length + 1) <= LONGEST_COMMENT) : whole;
  const text = lines.join("\n");
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  const block = lines.length > 0 ? `\n${fence}diff\n${text}\n${fence}\n` : "";
  const note = isCut
    ? `\nToo long for a comment: fields${lines.length < short.length ? ` and ${short.length - lines.length} lines` : ""} are left out.\n`
    : "";
  return `**${summary(diff)}**\n${block}${note}`;
}
