import { UserError } from "../../core/errors";
import { type SavedOutputs, withSensitive } from "../../state/saved-outputs";
import { sensitiveOutputsOf } from "../../state/state";
import { pick } from "../../values/json";
import type { Host } from "../processes/host";
import { sealerFor } from "../steps/hidden-outputs";
import type { Recorded } from "./from-state";

/** The recorded outputs, with each one sealed that the code has come to seal since. */
export async function withLaterSeals({ entry, object, saved }: Recorded, host: Host): Promise<SavedOutputs> {
  const { values, notes } = withSensitive(saved, sensitiveOutputsOf(object));
  const open = entry.sealed.filter((name) => (values[name] ?? null) !== null && !notes.sealed?.includes(name));
  if (open.length === 0) return saved;
  const lacking = open.find((name) => !Object.hasOwn(entry.sealKeys, name));
  if (lacking !== undefined)
    throw new UserError(
      "secret-missing",
      `The key that seals "${lacking}" is needed at plan, so write out where it is.`,
    );
  const isOpen = (name: string): boolean => open.includes(name);
  const sealed = await (await sealerFor(pick(entry.sealKeys, isOpen), host))(pick(values, isOpen));
  return {
    values: { ...saved.values, ...sealed.values },
    notes: {
      ...notes,
      sealed: [...(notes.sealed ?? []), ...open],
      sensitive: notes.sensitive?.filter((name) => !isOpen(name)),
      importFrom: notes.importFrom && pick(notes.importFrom, (name) => !isOpen(name)),
    },
  };
}
