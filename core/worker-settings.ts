import { z } from "zod";
import { describeIssue, messageOf } from "./errors.ts";
import { REGIONS } from "./ledger/ids.ts";
import { SCOPES } from "./scopes.ts";

const JURISDICTIONS = ["eu", "us", "fedramp", "fedramp-high"] as const;
/** With a shared secret, whoever can verify a token could make one. */
const ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"] as const;

export const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

const text = z.string().min(1);
const webUrl = z.url({ protocol: /^https?$/, error: "expected an http or https address", abort: true });

const oidcSchema = z.strictObject({
  issuer: text,
  audience: z.union([text, z.array(text).min(1)]),
  // Anyone who could alter the key set in transit could sign in as any user.
  jwksUrl: webUrl.refine(
    (url) => new URL(url).protocol === "https:" || isLoopback(new URL(url)),
    "expected https, or http on loopback",
  ),
  claim: text,
  scopes: z.record(z.string(), z.array(z.enum(SCOPES))),
  /** For a provider that verifies every email address, but does not say so in its tokens. */
  verifiesEmail: z.boolean().default(false),
  algorithms: z.array(z.enum(ALGORITHMS)).min(1).default(["RS256", "ES256", "EdDSA"]),
});
export type OidcSettings = z.infer<typeof oidcSchema>;

/** wrangler.toml can give the value as a table, but a secret or an environment variable is JSON text. */
function fromJson(value: unknown, context: z.RefinementCtx): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch (error) {
    context.addIssue({ code: "custom", message: `expected JSON: ${messageOf(error)}` });
    return z.NEVER;
  }
}

const oneOf = <Values extends readonly string[]>(values: Values) =>
  z.enum(values, `must be one of ${values.join(", ")}`);

const wholeNumberOf = (unit: string) =>
  z
    .union([z.number(), z.string()])
    .transform(String)
    .pipe(z.string().regex(/^\d{1,9}$/, `must be a whole number of ${unit}`))
    .transform(Number);

/** The default lease, and also the longest, since a halt is promised to hold everywhere within this time. */
export const LEASE_MS = 5000;

const SETTINGS = {
  MARGINGATE_LOCATION: oneOf(REGIONS),
  MARGINGATE_JURISDICTION: oneOf(JURISDICTIONS),
  MARGINGATE_OIDC: z.preprocess(fromJson, oidcSchema),
  MARGINGATE_WARM_SECONDS: wholeNumberOf("seconds"),
  MARGINGATE_LEASE_MS: wholeNumberOf("milliseconds").refine((ms) => ms <= LEASE_MS, `must be at most ${LEASE_MS}`),
  MARGINGATE_PUBLIC_URL: webUrl
    .refine((url) => !/[?#@]/.test(url), "expected an address with no credentials, query or fragment")
    .transform((url) => new URL(url).href.replace(/\/+$/, "")),
};

type Name = keyof typeof SETTINGS;
type Variables = Partial<Record<Name, unknown>>;

/** Undefined if the setting is unset or empty. Throws if it is invalid. */
export function readSetting<N extends Name>(variables: Variables, name: N): z.output<(typeof SETTINGS)[N]> | undefined {
  const value = variables[name];
  if (value === undefined || value === null || value === "") return undefined;
  const parsed = SETTINGS[name].safeParse(value);
  if (parsed.success) return parsed.data as z.output<(typeof SETTINGS)[N]>;
  const problem = describeIssue(parsed.error);
  throw new Error(`${name}${problem.startsWith("must") ? "" : ":"} ${problem}`);
}

/** Validates every setting, so that a mistake stops the deploy or start-up instead of failing later requests. */
export function checkSettings(variables: Variables): void {
  for (const name of Object.keys(SETTINGS) as Name[]) readSetting(variables, name);
}
