import { type HttpRequest, send } from "../../lib/runtime/http/send";
import type { UserError } from "../../lib/core/diagnostics";
import type { Transport } from "../../lib/state/broker";
import { type HostOptions, newHost } from "../support/logins";

export interface Options extends HostOptions, Transport, Partial<HttpRequest> {
  seconds?: number;
  stop?: AbortSignal;
}

/** Sends one request, with no retry. */
export function ask(url: string, options: Options = {}) {
  const { method = "GET", headers = {}, body, replyLimit, seconds = 60, stop } = options;
  return send({ url, method, headers, body, replyLimit }, options, newHost(options), Date.now() + seconds * 1000, stop);
}

export async function errorOf(request: Promise<unknown>): Promise<UserError> {
  return request.then(
    () => Promise.reject(new Error("The request should have failed.")),
    (error: UserError) => error,
  );
}
