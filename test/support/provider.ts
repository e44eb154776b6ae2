import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { SCOPES } from "../../core/scopes.ts";

export async function signingKey(kid, alg = "RS256") {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return { kid, alg, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/** An identity provider on loopback. Each scope has a group of its name. `answer` replaces how it serves its keys. */
export async function startProvider() {
  const server = createServer((_, reply) => {
    provider.fetches++;
    if (provider.answer) provider.answer(reply);
    else reply.end(JSON.stringify({ keys: provider.keys.map(({ jwk }) => jwk) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const scopes = Object.fromEntries(SCOPES.map((scope) => [scope, [scope]]));
  const settings = { issuer, audience: "margingate", jwksUrl: `${issuer}/keys`, claim: "groups", scopes };

  function tokenFor(name, groups, changes = {}, { kid, alg, privateKey } = provider.keys[0]) {
    const exp = Math.floor(Date.now() / 1000) + 86_400;
    const claims = { iss: issuer, aud: "margingate", sub: `id-of-${name}`, email: `${name}@example.com`, exp, groups };
    const token = new SignJWT({ ...claims, email_verified: true, ...changes });
    return token.setProtectedHeader({ alg, kid }).sign(privateKey);
  }

  const provider = {
    keys: [await signingKey("first")],
    fetches: 0,
    answer: undefined,
    tokenFor,
    bindings: (changes = {}) => ({ MARGINGATE_OIDC: JSON.stringify({ ...settings, ...changes }) }),
    close: () => server.close().closeAllConnections(),
  };
  return provider;
}

export const bearer = (token) => ({ authorization: `Bearer ${token}` });
