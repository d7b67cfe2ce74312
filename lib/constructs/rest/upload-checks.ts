import { type Endpoint, isFile, requestOf, WHOLE_BODY } from "../../state/endpoint";
import type { StepName } from "../../state/step";
import { joinPath, splitPath } from "../../values/field-path";
import { placeholdersIn } from "../../values/placeholders";

function isWithin(path: string, other: string): boolean {
  return splitPath(other).every((step, at) => splitPath(path)[at] === step);
}

/** Refuses a write that would send the text which stands for an upload, and not the file. */
export function checkUploads(endpoint: Endpoint, writes: readonly StepName[], secrets: object, name: string): void {
  const { uploads = [], body } = endpoint;
  const fields = uploads.map((path) => joinPath(splitPath(path).slice(body === "whole" ? 1 : 0)));
  const named = placeholdersIn(endpoint).find((one) => fields.some((field) => isWithin(`${WHOLE_BODY}.${field}`, one)));
  if (named)
    throw new Error(`${name}: {${named}} would name an Upload, which can only be sent as it stands in "body".`);
  if (isFile(endpoint) && Object.keys(secrets).length > 0)
    throw new Error(
      `${name}: a file has no place for "secrets". Send them in "headers", or use encoding: "multipart".`,
    );
  for (const step of writes) {
    const { encoding, omit = [], add, body: own } = requestOf(endpoint, step);
    if (own !== undefined) continue;
    if (isFile(endpoint) && (encoding === "multipart" || add || omit.length > 0))
      throw new Error(`${name}: its body is a file, which has no fields. Write body: { file: Upload.fromFile(…) }.`);
    const sent = fields.find((field) => field !== "" && !omit.some((other) => isWithin(field, other)));
    if (sent === undefined || encoding === "multipart") continue;
    const instead = ` If update takes no file, name it in "omit" of that request, and in "replaceOn".`;
    throw new Error(
      `${name}: body.${sent} is an Upload, so ${step} needs encoding: "multipart".${step === "update" ? instead : ""}`,
    );
  }
}
