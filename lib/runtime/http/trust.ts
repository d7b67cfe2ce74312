import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Host } from "../processes/host";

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
export async function trustedCertificates(own: string, { env, project }: Host): Promise<string[]> {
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
