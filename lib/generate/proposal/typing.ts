// What the bodies' types mean for the settings: where a number is wanted, and where the type cannot be known.
import { joinPath } from "../../values/field-path";
import { quoted } from "../names";
import { isOnly, pathsIn, type Shape, shapeAt } from "../shapes";
import type { Facts, Proposed } from "./facts";

type Bodies = readonly (Shape | undefined)[];

/** Whether every body that has the path wants a number there. A `*` beside named fields would stand for those too. */
function wantsNumber(bodies: Bodies, path: readonly string[]): boolean {
  const isMixed = (body: Shape | undefined): boolean =>
    path.some((step, at) => step === "*" && Boolean(shapeAt(body, path.slice(0, at))?.fields.size));
  return bodies.every((body) => {
    const shape = shapeAt(body, path);
    return !isMixed(body) && (!shape || isOnly(shape, "number"));
  });
}

/** The paths whose schemas cannot be read, and why the first cannot. */
export function unreadableIn(bodies: Bodies): { paths: string[]; problem?: string } {
  const { paths } = pathsIn(bodies, ({ problem }) => problem !== undefined);
  const [first = []] = paths;
  return { paths: paths.map(joinPath), problem: bodies.map((body) => shapeAt(body, first)?.problem).find(Boolean) };
}

export function typingOf({ create, read, createBody, updateBody }: Facts): Proposed {
  const bodies = [createBody?.shape, updateBody?.shape];
  const numbers = pathsIn(bodies, (shape, path) => isOnly(shape, "number") && wantsNumber(bodies, path)).paths;
  const { paths, problem } = unreadableIn(bodies);
  const replies = [create, read].flatMap((one) => {
    const why = one && (one.replyProblem ?? unreadableIn([one.reply]).problem);
    return why
      ? [
          `document: the reply to ${one.name} is not all known, since ${why}. Check the id and replyPath, or bundle the document.`,
        ]
      : [];
  });
  const unknown = `document: ${quoted(paths)} takes any value, and a secret in it is not found, since ${problem}. Bundle the document, or add its secrets.`;
  return { numbers: numbers.map(joinPath), confirm: [...(paths.length > 0 ? [unknown] : []), ...replies.slice(0, 1)] };
}
