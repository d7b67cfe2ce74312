import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isIP, type Socket } from "node:net";
import type { SecureContext } from "node:tls";
import { codeOf, UserError } from "../../core/errors";
import type { Transport } from "../../state/broker";
import { decodeText } from "../../values/json";
import type { Host } from "../processes/host";
import { projectPath } from "../processes/project-path";
import { trustedCertificates } from "./trust";

/** By what the files hold, so that a certificate which is replaced during a run is picked up. */
const contexts = new WeakMap<Host, Map<string, SecureContext>>();

function readProp(transport: Transport, prop: "caFile" | "certFile" | "keyFile", host: Host): string | undefined {
  const path = transport[prop];
  try {
    return path ? decodeText(readFileSync(projectPath(path, host))) : undefined;
  } catch (error) {
    throw new UserError(
      "certificate",
      `"${prop}" ${path} could not be read (${codeOf(error)}). Paths start at the project folder.`,
    );
  }
}

async function contextOf(transport: Transport, host: Host): Promise<SecureContext> {
  const { createSecureContext } = await import("node:tls");
  const own = readProp(transport, "caFile", host) ?? "";
  const cert = readProp(transport, "certFile", host);
  const key = readProp(transport, "keyFile", host) ?? cert;
  const known = contexts.get(host) ?? new Map<string, SecureContext>();
  const id = JSON.stringify([own, cert, key]);
  contexts.set(host, known);
  const ca = known.has(id) ? [] : await trustedCertificates(own, host);
  try {
    // Terraform trusts an issuing CA without its root. Node before 20.18, or 22.9, ignores the option.
    const context = known.get(id) ?? createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    known.set(id, context);
    return context;
  } catch (error) {
    throw new UserError(
      "certificate",
      `"certFile" and "keyFile" are not a PEM certificate and its unencrypted key (${codeOf(error)}). Check both files.`,
    );
  }
}

/** Secures a connection to the server of this name. TLS is loaded only now, as that takes longer than a plain request. */
export async function startTls(socket: Socket, name: string, transport: Transport, host: Host): Promise<Socket> {
  const { connect } = await import("node:tls");
  const secureContext = await contextOf(transport, host);
  // TLS would wait for ever on a socket that closed in the meantime.
  if (socket.destroyed) throw Object.assign(new Error(), { code: "ECONNRESET" });
  const secure = connect({ socket, secureContext, host: name, servername: isIP(name) ? undefined : name });
  secure.on("error", () => undefined);
  await once(secure, "secureConnect");
  return secure;
}

/** What to tell the user, if an error's code is about a certificate. */
export function certificateProblem(code: string, target: string, { caFile }: Transport): string | undefined {
  if (/ALERT_(.*CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)/.test(code))
    return `${target} refused the TLS handshake (${code}). If it wants a client certificate, check "certFile" and "keyFile".`;
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID")
    return `The certificate of ${target} is not trusted (${code}), as it is for another name. Check the URL.`;
  if (code === "UNABLE_TO_GET_ISSUER_CERT")
    return `The certificate of ${target} is not trusted (${code}). Add the root above its CA, or use a later Node.`;
  if (!/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) return undefined;
  const advice = caFile ? `Check that ${caFile} holds its CA, as PEM.` : 'For a private CA, set "caFile".';
  return `The certificate of ${target} is not trusted (${code}). ${advice}`;
}
