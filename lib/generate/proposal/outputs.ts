import { joinPath } from "../../values/field-path";
import { wordsOf } from "../../values/names";
import { fieldsOf, isOnly } from "../document/shapes";
import type { Proposed } from "./guesses";
import type { Subject } from "./subject";

const IDENTIFIER = /(^| )(id|uid|uuid|guid|gid|sid|arn)$|^number$/;
const UNFIT = /token|secret|session|key|passw|credential|auth|last|current|updated|modified|version|revision/;

/**
 * Outputs are saved in state, and any text in a reply may be a credential, a URL too. So only identifiers are proposed.
 * One that is declared after create would stay null.
 */
export function outputsOf({ made, fields }: Subject, replyPath: readonly string[], idField?: string): Proposed {
  const returned = made && joinPath(made.path) === joinPath(replyPath) ? [...fieldsOf(made.shape)] : [];
  const entries = returned.flatMap(([name, shape]) => {
    const words = wordsOf(name).join(" ");
    const isFit = /^[A-Za-z]\w*$/.test(name) && IDENTIFIER.test(words) && !UNFIT.test(words) && !shape.isMarkedSecret;
    const isNews = name !== "id" && name !== idField && !fields.has(name);
    return isFit && isNews && (isOnly(shape, "string") || isOnly(shape, "number")) ? [[name, shape.kinds.join()]] : [];
  });
  return { outputs: Object.fromEntries(entries) as Record<string, string> };
}
