// A body as it goes over the wire.
import { randomUUID } from "node:crypto";
import { UserError } from "../../core/diagnostics";
import type { RequestConfig } from "../../state/endpoint";
import { type UploadedFile, uploadIn } from "../../state/upload";
import { joinPath } from "../../values/field-path";
import { isObject, type Json, toJson, toText } from "../../values/json";

export type PlannedBody = string | readonly (string | UploadedFile)[];

/** No file that was there before this process began can hold it. */
const BOUNDARY = `cdktf-scripted-${randomUUID()}`;

/** A list repeats its name, and an object's fields are named as `a[b]`. Each has its path too. */
function formFields(value: Json, name = "", path: readonly string[] = []): [string, string, string][] {
  if (!Array.isArray(value) && !isObject(value)) return [[name, value === null ? "" : toText(value), joinPath(path)]];
  return Object.entries(value).flatMap(([key, item]) => {
    const isNamed = isObject(value) || isObject(item);
    return formFields(item, isNamed ? (name === "" ? key : `${name}[${key}]`) : name, [...path, key]);
  });
}

/** As browsers write a name, by the HTML standard. */
function quoted(name: string): string {
  return `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
}

/** By RFC 7578. */
function multipart(body: Json, uploads: readonly string[]): PlannedBody {
  const parts = formFields(body).flatMap(([name, text, path]) => {
    const file = uploads.includes(path) ? uploadIn(text) : undefined;
    const more = file ? `; filename=${quoted(file.name)}\r\nContent-Type: ${file.contentType}` : "";
    return [
      `--${BOUNDARY}\r\nContent-Disposition: form-data; name=${quoted(name)}${more}\r\n\r\n`,
      file ?? text,
      "\r\n",
    ];
  });
  return [...parts, `--${BOUNDARY}--\r\n`];
}

/** `uploads` are the paths in the body that stand for a file. */
export function encodeBody(
  body: Json,
  encoding: RequestConfig["encoding"],
  uploads: readonly string[] = [],
): { type: string; body: PlannedBody } {
  const file = uploads.includes("") ? uploadIn(toText(body)) : undefined;
  if (file) return { type: file.contentType, body: [file] };
  if (encoding === "text") return { type: "text/plain", body: toText(body) };
  if (encoding === undefined || encoding === "json") return { type: "application/json", body: toJson(body) };
  if (!isObject(body))
    throw new UserError("request-invalid", 'A form needs a body of fields. Use encoding: "json" for a list.');
  if (encoding === "multipart")
    return { type: `multipart/form-data; boundary=${BOUNDARY}`, body: multipart(body, uploads) };
  const fields = formFields(body).map(([name, text]): [string, string] => [name, text]);
  return { type: "application/x-www-form-urlencoded", body: new URLSearchParams(fields).toString() };
}
