import { UserError } from "../../core/diagnostics";
import type { Broker, SourceOf } from "../../state/broker";
import { toJson } from "../../values/json";
import { succeeded } from "../http/retries";
import { mergeHeaders } from "../http/send";
import type { Host } from "../processes/host";
import { type Logins, origin, readFields, readSecret, runHelper, withSecrets } from "../secrets/read-secret";
import { sessionIn } from "./cookies";
import { basicToken, FORM_BODY, JSON_BODY, LoginRequests } from "./login-request";
import { oauth2Login } from "./oauth2";
import { givenToken, interpret, type LoginResult } from "./replies";
import { vaultLogin } from "./vault";

async function programLogin(source: SourceOf<"program">, host: Host): Promise<LoginResult> {
  const { program, timeout } = source;
  const env = await readFields(source.env, host);
  const script = Array.isArray(program) ? undefined : host.scratch.unpack(program);
  const command = script?.command ?? (program as string[]);
  const name = script ? "the login script" : `"${command[0]}"`;
  const text = await runHelper(
    script ? "The login script" : name,
    command,
    host,
    script ? { ...env, SCRIPT_DIR: script.folder } : env,
    timeout,
  );
  return interpret(text, source, `The output of ${name}`);
}

async function basicLogin(source: SourceOf<"basic">, host: Host): Promise<LoginResult> {
  const { username = "", password = "" } = await readFields(
    { username: source.username, password: source.password },
    host,
  );
  if (username.includes(":"))
    throw new UserError("secret-invalid", 'The "username" holds a colon, which HTTP Basic cannot carry. Use another.');
  return { token: basicToken(username, password, host) };
}

async function httpLogin(source: SourceOf<"http">, host: Host): Promise<LoginResult> {
  const { url, method = "POST", json, form, basicAuth, cookies } = source;
  const logins: Logins = new Map();
  const { username = "", password } = await readFields(basicAuth, host, logins);
  const headers = mergeHeaders(
    json && JSON_BODY,
    form && FORM_BODY,
    password ? { authorization: `Basic ${basicToken(username, password, host)}` } : {},
    await readFields(source.headers, host, logins),
  );
  const body = json
    ? toJson(await withSecrets(json, host, logins))
    : form && new URLSearchParams(await readFields(form, host, logins)).toString();
  const requests = new LoginRequests(source, host);
  const reply = await requests.send(() => ({ url, method, headers, body }));
  // A form to sign in with answers by sending its user on.
  const isSentOn = cookies !== undefined && [302, 303].includes(reply.status);
  if (!succeeded(reply) && !isSentOn)
    throw requests.refusal(reply, "the login", reply.status === 405 ? 'Set "method".' : undefined);
  return cookies ? sessionIn(reply, source) : interpret(reply.text, source, "The login's reply");
}

export async function login({ source, variable, revoke = false }: Broker, host: Host): Promise<LoginResult> {
  switch (source.kind) {
    case "secret":
      return givenToken(await readSecret(source.secret, host), origin(source.secret), variable !== undefined);
    case "basic":
      return basicLogin(source, host);
    case "program":
      return programLogin(source, host);
    case "oauth2":
      return oauth2Login(source, revoke, host);
    case "vault":
      return vaultLogin(source, revoke, host);
    case "http":
      return httpLogin(source, host);
  }
}
