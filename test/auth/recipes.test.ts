// Runs the manual's recipes as they are printed, against servers on loopback that check what each vendor says it checks.
import { constants, createPublicKey, verify, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInThisContext } from "node:vm";
import { Script, Secret, TokenSource } from "cdktf-scripted";
import { newCertificate } from "../http/certificates";
import { ROOT } from "../support/cli";
import { serve } from "../support/http";
import { aboutSeconds, lifeOf, logIn } from "../support/logins";

const PAGE = readFileSync(join(ROOT, "docs/token-sources.md"), "utf8");
const ISSUED = { access_token: "a-token", token_type: "Bearer", expires_in: 3600 };
const JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const form = (body: string) => Object.fromEntries(new URLSearchParams(body));

function sample(heading: string, language: string) {
  return new RegExp(`^### ${heading}\n.*?^\`\`\`${language}\n(.*?)^\`\`\``, "ms").exec(PAGE)[1];
}

/** The source that a recipe makes, with `url` in place of the vendor's server. */
function recipe(heading: string, url: string, edit = (code: string) => code): TokenSource {
  const printed = sample(heading, "ts");
  const code = printed.replace(/((?:issuer|tokenUrl|API_URL): ")https:\/\/[^/"]+/, `$1${url}`);
  if (code === printed) throw new Error(`"${heading}" names no server to stand in for.`);
  const body = edit(code).replace(/^TokenSource/m, "return $&");
  return runInThisContext(`(TokenSource, Secret, Script) => {${body}}`)(TokenSource, Secret, Script);
}

/** The header and claims of a JWT that this key has signed. */
function verified(jwt: string, key: string) {
  const parts = jwt.split(".");
  const [header, claims] = parts.slice(0, 2).map((part) => JSON.parse(Buffer.from(part, "base64url").toString()));
  const padding = header.alg === "PS256" && { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 };
  const content = Buffer.from(parts.slice(0, 2).join("."));
  const signature = Buffer.from(parts[2], "base64url");
  expect(verify("sha256", content, { key: createPublicKey(key), ...padding }, signature)).toBe(true);
  return { header, claims };
}

async function inGitHubActions() {
  const { url } = await serve((request) => [200, { value: `id-for-${form(request.url.slice(2)).audience}` }]);
  return { ACTIONS_ID_TOKEN_REQUEST_URL: url, ACTIONS_ID_TOKEN_REQUEST_TOKEN: "runner-token" };
}

let signer: ReturnType<typeof newCertificate>;
beforeAll(() => void (signer = newCertificate("app", ["rsa:2048"])));

test("Okta gets each assertion addressed to the endpoint that it is sent to", async () => {
  const { url, seen } = await serve(({ method }) => [
    200,
    method === "GET" ? { issuer: url, token_endpoint: `${url}/token`, revocation_endpoint: `${url}/revoke` } : ISSUED,
  ]);
  const variables = await logIn(recipe("Okta", url), { env: { OKTA_KEY: signer.key }, revoke: true });
  expect(variables).toEqual({ ACCESS_TOKEN: "a-token" });
  expect(seen.slice(1).map(({ body }) => verified(form(body).client_assertion, signer.key))).toMatchObject(
    ["token", "revoke"].map((path) => ({
      header: { alg: "RS256", kid: "2026-1" },
      claims: { aud: `${url}/${path}`, iss: "0oa1example", sub: "0oa1example" },
    })),
  );
});

test.each([
  ["x5t#S256", "fingerprint256", "PS256"],
  ["x5t", "fingerprint", "RS256"],
] as const)("Entra gets the certificate's thumbprint as %s", async (field, kind, alg) => {
  const { url, seen } = await serve(() => [200, ISSUED]);
  const thumbprint = new X509Certificate(signer.cert)[kind];
  const source = recipe("Entra with a certificate", url, (code) =>
    code
      .replace("my-thumbprint", alg === "PS256" ? `sha256 Fingerprint=${thumbprint}` : thumbprint)
      .replace(/algorithm: .*/, alg === "PS256" ? "$&" : ""),
  );
  await logIn(source, { env: { ENTRA_KEY: signer.key } });
  const sent = form(seen[0].body);
  const { header, claims } = verified(sent.client_assertion, signer.key);
  const expected = Buffer.from(thumbprint.replaceAll(":", ""), "hex").toString("base64url");
  expect(header).toEqual({ alg, typ: "JWT", [field]: expected });
  expect(claims).toMatchObject({ aud: url + seen[0].url, iss: sent.client_id, sub: sent.client_id, nbf: claims.iat });
  expect(claims.exp - claims.nbf).toBeLessThanOrEqual(600);
  expect(sent).toMatchObject({ grant_type: "client_credentials", client_assertion_type: JWT_BEARER });
});

test("Entra gets the job's identity token as the client's assertion", async () => {
  const { url, seen } = await serve(() => [200, ISSUED]);
  expect(await logIn(recipe("Entra from CI", url), { env: await inGitHubActions() })).toEqual({
    ACCESS_TOKEN: "a-token",
  });
  expect(seen[0].headers.authorization).toBeUndefined();
  expect(form(seen[0].body)).toEqual({
    grant_type: "client_credentials",
    client_id: "my-client-id",
    client_assertion_type: JWT_BEARER,
    client_assertion: "id-for-api://AzureADTokenExchange",
    scope: "https://graph.microsoft.com/.default",
  });
});

test("Google gets every field that its exchange requires, and no Authorization header", async () => {
  const { url, seen } = await serve(() => [200, ISSUED]);
  expect(await logIn(recipe("Google from CI", url), { env: await inGitHubActions() })).toEqual({
    ACCESS_TOKEN: "a-token",
  });
  const sent = form(seen[0].body);
  expect(seen[0].headers.authorization).toBeUndefined();
  expect(sent).toEqual({
    grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
    audience: expect.stringMatching(
      /^\/\/iam\.googleapis\.com\/projects\/\d+\/locations\/global\/workloadIdentityPools\//,
    ),
    scope: "https://www.googleapis.com/auth/cloud-platform",
    requested_token_type: "urn:ietf:params:oauth:token-type:access_token",
    subject_token: `id-for-https:${sent.audience}`,
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
  });
});

test("GitHub gets a JWT that the app has signed, and its token lasts as it says", async () => {
  const { url, seen } = await serve(() => [201, { token: "a-token", expires_at: new Date(Date.now() + 3600_000) }]);
  const files = { "scripts/github-app.sh": sample("A GitHub App", "sh") };
  aboutSeconds(await lifeOf(recipe("A GitHub App", url), { files, env: { GITHUB_APP_KEY: signer.key } }), 3600);
  expect(seen).toMatchObject([{ method: "POST", url: "/app/installations/12345678/access_tokens" }]);
  const { header, claims } = verified(seen[0].headers.authorization.replace("Bearer ", ""), signer.key);
  expect([header.alg, claims.iss]).toEqual(["RS256", "my-client-id"]);
  expect(claims.iat).toBeLessThan(Date.now() / 1000);
  expect(claims.exp - claims.iat).toBeLessThanOrEqual(600);
});
