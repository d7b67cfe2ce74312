// What a change of each field does. Where that is a guess, it is the choice that cannot delete.
import { joinPath } from "../../values/field-path";
import { plainName } from "../names";
import { type Proposed, quoted } from "./guesses";
import type { Subject } from "./subject";

function methodDoubts({ form, create, update, notUpdate, key, destroy, isShared }: Subject): string[] {
  if (notUpdate && create.body)
    return [
      `methods.update: ${notUpdate.name} does not seem to take create's fields, so any change replaces the object. If it does take them, name its method.`,
    ];
  if (form === "setting" && create.method === "POST")
    return [
      `methods: ${create.name} is taken to change a setting, and is sent at each change. If it makes a new object each time, do not use it.`,
    ];
  if (form !== "placed") return [];
  const summary = create.summary.slice(0, 200);
  const isSaidToMake = create.statuses.includes("201") || /\b(creat|add|upsert|regist)/i.test(summary);
  const seemsUpdate = /id$/.test(plainName(key?.name ?? "")) || /^(updat|edit|modif|chang|replac)/i.test(summary);
  const mayOnlyUpdate = create.body !== undefined && seemsUpdate && !isSaidToMake;
  return [
    ...(update === create && create.method === "POST"
      ? [
          "methods.update: a change sends create's POST again. If the API refuses that, set it to false, and a change replaces the object.",
        ]
      : []),
    ...(mayOnlyUpdate || isShared || !key
      ? [
          `requests.destroy: ${create.name} is taken to make what ${destroy?.name} deletes. If that was there before, or is more than it made, set this to false.`,
        ]
      : []),
  ];
}

export function updatingOf(subject: Subject): Proposed {
  const { create, update, createFields, updateFields, inCreate } = subject;
  const onlyIn = (ours: typeof createFields, theirs: typeof createFields): string[] =>
    theirs.size === 0 ? [] : [...ours.keys()].filter((name) => !theirs.has(name));
  const paths = (names: string[]): string[] => names.map((name) => joinPath([name]));
  const fixed = onlyIn(createFields, updateFields);
  const later = inCreate?.shape.isClosed ? onlyIn(updateFields, createFields) : [];
  const omitted = `requests.update.omit: only create takes ${quoted(fixed)}, so a later change of that is not sent, and warns. Add to replaceOn each field whose change should delete the object and make it again.`;
  return {
    methods: { create: create.method, update: update?.method ?? false },
    requests: { create: { omit: paths(later) }, update: { omit: paths(fixed) } },
    confirm: [...methodDoubts(subject), ...(fixed.length > 0 ? [omitted] : [])],
  };
}
