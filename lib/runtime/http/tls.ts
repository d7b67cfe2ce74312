import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { isIP, type Socket } from "node:net";
import { join, resolve } from "node:path";
import type { SecureContext } from "node:tls";
import { codeOf, UserError } from "../../core/diagnostics";
import type { Transport } from "../../state/broker";
import { decodeText } from "../../values/json";
import { type Host, projectPath } from "../processes/host";

/** Where systems keep their CAs, as Terraform looks for them: the first of the bundles, and all of the folders. */
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const SYSTEM_FOLDERS = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

const CERTIFICATE = /-----BEGIN [A-Z\d ]*CERTIFICATE-----[^-]+-----END [A-Z\d ]*CERTIFICATE-----/g;

/** A stale variable must not stop what the other CAs can vouch for. */
function textOrNothing(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** The CAs of Node, of the system and of the environment, and those in `own`. Each comes once, as parsing them is slow. */
async function trustedCertificates(own: string, { env, project }: Host): Promise<string[]> {
  const tls: { rootCertificates: readonly string[]; getCACertificates?: (store: "system") => string[] } =
    await import("node:tls");
  const read = (path: string | undefined): string => (path ? textOrNothing(resolve(project, path)) : "");
  const folders = env.SSL_CERT_DIR ? env.SSL_CERT_DIR.split(":").filter(Boolean) : SYSTEM_FOLDERS;
  const texts = [
    own,
    read(env.NODE_EXTRA_CA_CERTS),
    env.SSL_CERT_FILE ? read(env.SSL_CERT_FILE) : (SYSTEM_BUNDLES.map(read).find(Boolean) ?? ""),
    ...folders.flatMap((folder) => filesIn(resolve(project, folder))).map(read),
    // The keychain is no file. Node can read it from 22.15 on.
    ...((process.platform === "darwin" && tls.getCACertificates?.("system")) || []),
    ...tls.rootCertificates,
  ];
  const certificates = texts.flatMap((text) => text.match(CERTIFICATE) ?? []);
  return [...new Map(certificates.map((pem) => [pem.replace(/\s/g, ""), pem])).values()];
}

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
