import fs from "node:fs";
import { Secret, TokenSource } from "cdktf-scripted";
import { mayHaveArrived, NetworkError } from "../../lib/runtime/http/reply";
import { afterTest } from "../support/clean-up";
import { logIn } from "../support/logins";
import { failure } from "../support/world";
import { newCertificate, secureServer } from "./certificates";
import { ask, errorOf } from "./requests";

test("a private CA is trusted only by caFile, NODE_EXTRA_CA_CERTS, SSL_CERT_FILE or SSL_CERT_DIR", async () => {
  const { url, caFile, folder } = await secureServer();
  const attempt = (options = {}, env = {}) =>
    logIn(TokenSource.oauth2({ tokenUrl: url, clientId: "ci", clientSecret: Secret.fromEnv("PW"), ...options }), {
      env: { PW: "a-secret", ...env },
    });
  expect(await failure(attempt())).toMatch(/is not trusted .* set "caFile"/);
  expect(await failure(attempt({ caFile: "none.pem" }))).toContain('"caFile" none.pem could not be read (ENOENT)');
  const { certFile: another } = newCertificate("another");
  expect(await failure(attempt({ caFile: another }))).toContain(`Check that ${another} holds its CA, as PEM`);
  for (const [options, env] of [
    [{ caFile }, { SSL_CERT_FILE: "gone.pem" }],
    [{ caFile: "~/cert.pem" }, { HOME: folder }],
    [{}, { NODE_EXTRA_CA_CERTS: caFile }],
    [{}, { SSL_CERT_FILE: caFile }],
    [{}, { SSL_CERT_DIR: `gone:${folder}` }],
  ]) {
    expect(await attempt(options, env)).toEqual({ ACCESS_TOKEN: "token-of-anyone" });
  }
});

test.each(["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"])(
  "a CA in the system's %s is trusted, even after a damaged one",
  async (bundle) => {
    const { url, cert } = await secureServer();
    const { readFileSync } = fs;
    const damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    const spy = jest.spyOn(fs, "readFileSync").mockImplementation((path, options) => {
      if (path === bundle) return damaged + cert;
      return String(path).startsWith("/etc/") ? "" : readFileSync(path, options);
    });
    afterTest(() => spy.mockRestore());
    expect((await ask(url)).status).toBe(200);
  },
);

test("an issuing CA is enough without its root, and vouches for nothing else that the root has signed", async () => {
  const root = newCertificate("root");
  const signed = (name: string, by: typeof root) =>
    newCertificate(name, ["ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-CA", by.certFile, "-CAkey", by.keyFile]);
  const [issuing, sibling] = [signed("issuing", root), signed("sibling", root)];
  const leaf = signed("server", issuing);
  const { url } = await secureServer({ key: leaf.key, cert: leaf.cert + issuing.cert });
  const attempt = (caFile?: string, SSL_CERT_FILE?: string) =>
    logIn(TokenSource.oauth2({ tokenUrl: url, clientId: "ci", clientSecret: Secret.fromEnv("PW"), caFile }), {
      env: { PW: "a-secret", SSL_CERT_FILE },
    });
  expect(await attempt(issuing.certFile)).toEqual({ ACCESS_TOKEN: "token-of-anyone" });
  expect(await attempt(undefined, issuing.certFile)).toEqual({ ACCESS_TOKEN: "token-of-anyone" });
  expect(await failure(attempt(sibling.certFile))).toContain("is not trusted");
});

test("a Host header names the certificate that is wanted", async () => {
  const { url, caFile } = await secureServer();
  const { text } = await ask(url, { caFile, headers: { HOST: "api.corp.test:8443" } });
  expect(JSON.parse(text)).toMatchObject({ servername: "api.corp.test", host: "api.corp.test:8443" });
});

describe("a server that wants a client certificate", () => {
  async function guarded(options = {}) {
    const client = newCertificate("ci");
    return { client, ...(await secureServer({ requestCert: true, ca: client.cert, ...options })) };
  }

  test("gets it from two files or from one, and needs no client secret", async () => {
    const { url, caFile, client } = await guarded();
    const files = { "both.pem": client.key + client.cert };
    for (const options of [{ certFile: client.certFile, keyFile: client.keyFile }, { certFile: "both.pem" }]) {
      const source = TokenSource.oauth2({ tokenUrl: url, clientId: "ci", caFile, ...options });
      expect(await logIn(source, { files })).toEqual({ ACCESS_TOKEN: "token-of-ci" });
    }
  });

  test.each(["TLSv1.2", "TLSv1.3"])("and gets none over %s is not asked again", async (maxVersion) => {
    const { url, caFile } = await guarded({ maxVersion });
    const error = await errorOf(ask(url, { caFile }));
    expect(error).toMatchObject({ code: "certificate", message: expect.stringContaining('check "certFile"') });
    expect(error).not.toBeInstanceOf(NetworkError);
  });

  test("and does not accept ours has it named in the error", async () => {
    const { url, caFile } = await guarded();
    const { certFile, keyFile } = newCertificate("other");
    expect((await errorOf(ask(url, { caFile, certFile, keyFile }))).message).toContain('"certFile"');
  });

  test("gets nothing if the key is another's", async () => {
    const { url, caFile, client } = await guarded();
    const other = newCertificate("other");
    const error = await errorOf(ask(url, { caFile, certFile: client.certFile, keyFile: other.keyFile }));
    expect([error.code, mayHaveArrived(error)]).toEqual(["certificate", false]);
    expect(error.message).toContain("are not a PEM certificate and its unencrypted key");
  });
});
