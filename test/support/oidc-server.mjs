// A real OAuth server: oidc-server.mjs <JSON of { clients, lifetime, revocation, password }>. It prints its issuer, a first
// refresh token for each client that may have one, and then each token. It has no password or JWT bearer grant of its own, so
// those two are added here.
import { createServer } from "node:http";
import { createLocalJWKSet, jwtVerify } from "jose";
import Provider, { errors } from "oidc-provider";

const { clients, lifetime, revocation, password } = JSON.parse(process.argv[2]);
const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";

async function grantTo({ AccessToken, Grant }, client, accountId) {
  const grant = new Grant({ accountId, clientId: client.clientId });
  grant.addOIDCScope("offline_access");
  const fields = { accountId, client, grantId: await grant.save(), scope: "offline_access" };
  const body = async () => ({
    access_token: await new AccessToken(fields).save(),
    token_type: "Bearer",
    expires_in: lifetime,
  });
  return { fields, body };
}

function addGrants(provider) {
  const add = (name, parameters, accountOf) =>
    provider.registerGrantType(
      name,
      async (context) => {
        const account = await accountOf(context.oidc).catch(() => undefined);
        if (!account) throw new errors.InvalidGrant();
        context.body = await (await grantTo(provider, context.oidc.client, account)).body();
      },
      parameters,
    );
  add("password", ["username", "password"], async ({ params }) => params.password === password && params.username);
  add(JWT_BEARER, ["assertion"], async ({ params, client }) => {
    const wanted = { audience: `${provider.issuer}/token`, issuer: "ci@acme.example", maxTokenAge: 60 };
    const { payload } = await jwtVerify(params.assertion, createLocalJWKSet(client.jwks), wanted);
    return payload.exp - payload.iat <= 3600 && payload.sub;
  });
}

const server = createServer().listen(0, "127.0.0.1", async () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: clients.map((client) => ({
      grant_types: ["client_credentials"],
      redirect_uris: [],
      response_types: [],
      ...client,
    })),
    scopes: ["read", "write", "offline_access"],
    features: {
      clientCredentials: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      revocation: { enabled: revocation, allowedPolicy: () => true },
      devInteractions: { enabled: false },
    },
    enabledJWA: { clientAuthSigningAlgValues: ["RS256", "RS512", "PS256", "ES256", "ES384", "ES512", "EdDSA"] },
    clockTolerance: 0,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    // A refresh token that is used twice ends its whole grant.
    rotateRefreshToken: true,
    ttl: { ClientCredentials: lifetime, AccessToken: lifetime, RefreshToken: 600, Grant: 600 },
  });
  addGrants(provider);
  provider.on("grant.success", ({ body }) => {
    console.log(`token ${body.access_token}`);
    if (body.refresh_token) console.log(`refresh ${body.refresh_token}`);
  });
  for (const { client_id, grant_types } of clients) {
    if (!grant_types?.includes("refresh_token")) continue;
    const { fields } = await grantTo(provider, await provider.Client.find(client_id), "ci");
    console.log(`refresh ${await new provider.RefreshToken(fields).save()}`);
  }
  server.on("request", provider.callback());
  console.log(`issuer ${issuer}`);
});
// It ends with whoever started it.
process.stdin.on("end", () => process.exit()).resume();
