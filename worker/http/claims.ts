import type { JWTPayload } from "jose";
import { isRecord } from "../../core/json.ts";
import type { Scope } from "../../core/scopes.ts";
import type { OidcSettings } from "../../core/worker-settings.ts";

// Reads a person's email and scopes from a verified token, allowing for the differences between providers.

const GOOGLE_ISSUERS = ["https://accounts.google.com", "accounts.google.com"];
/** Cloudflare Access verifies every address, but its tokens do not say so. */
const ACCESS_ISSUER = /^https:\/\/[\w-]+\.cloudflareaccess\.com$/;
/** Only these are split at spaces. In another claim, a group called "former admin" must not count as "admin". */
const LIST_CLAIM = /(roles|scopes?|scp|permissions)$/i;

export const issuersOf = ({ issuer }: OidcSettings): string[] =>
  GOOGLE_ISSUERS.includes(issuer) ? GOOGLE_ISSUERS : [issuer];

/** Lower-cases only ASCII, since the lower case of some other letters could be another person's address. */
const foldCase = (address: string) => address.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** An unverified address is ignored, because anyone could have entered it. */
export function verifiedEmail(claims: JWTPayload, { issuer, verifiesEmail }: OidcSettings): unknown {
  const { email, email_verified, xms_edov } = claims;
  const isVerified = email_verified ?? xms_edov ?? (verifiesEmail || ACCESS_ISSUER.test(issuer));
  if (isVerified !== true && isVerified !== "true") return undefined;
  return typeof email === "string" ? foldCase(email) : email;
}

/** Some providers put dots in a claim's name, and others nest it. */
function claimIn(claims: JWTPayload, claim: string): unknown {
  const step = (value: unknown, name: string) =>
    isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
  return step(claims, claim) ?? claim.split(".").reduce(step, claims);
}

/** In a claim that maps role names to values: whether this value grants the role. */
const isHeld = (value: unknown) => (Array.isArray(value) ? value.length > 0 : value === true || isRecord(value));

function valuesOf(claims: JWTPayload, { claim, scopes }: OidcSettings): unknown[] {
  const value = claimIn(claims, claim);
  if (Array.isArray(value)) return value;
  if (isRecord(value)) return Object.keys(value).filter((role) => isHeld(value[role]));
  const isList = typeof value === "string" && LIST_CLAIM.test(claim) && !Object.hasOwn(scopes, value);
  return isList ? value.split(" ") : [value];
}

export function scopesOf(claims: JWTPayload, settings: OidcSettings): Scope[] {
  const isByEmail = settings.claim === "email";
  const values = isByEmail ? [verifiedEmail(claims, settings)] : valuesOf(claims, settings);
  const granted = Object.entries(settings.scopes).filter(([key]) => values.includes(isByEmail ? foldCase(key) : key));
  return [...new Set(granted.flatMap(([, scopes]) => scopes))];
}

export function whyNoScope(name: string, claims: JWTPayload, settings: OidcSettings): string {
  const { claim } = settings;
  if (claimIn(claims, claim) === undefined) {
    const isOverage = claim === "groups" && (claims.hasgroups || claimIn(claims, "_claim_names.groups"));
    const cause = ". Entra leaves it out above 200 groups: have it send only the application's groups, or use roles";
    return `the token of "${name}" has no claim "${claim}"${isOverage ? cause : ". Have the provider send it, or change claim in MARGINGATE_OIDC"}`;
  }
  if (claim === "email" && verifiedEmail(claims, settings) === undefined) {
    const remedy = "If the provider checks every address and does not say so, set verifiesEmail in MARGINGATE_OIDC";
    return `the email of "${name}" is not marked as verified, by email_verified or xms_edov. ${remedy}`;
  }
  return `nothing in the claim "${claim}" gives "${name}" a scope here. Add one of its values to scopes in MARGINGATE_OIDC`;
}
