import { createPublicKey, verify } from "node:crypto";
import { calibrate, decide, seededRandom } from "margingate";
import { describe, expect, test } from "vitest";
import { buildArtefact } from "../../core/artefact/build.ts";
import { calibrationFor, staleness } from "../../core/artefact/calibration-for.ts";
import { artefactText, generateSigningKey, signArtefact, trustedKeyOf } from "../../core/artefact/signing.ts";
import { verifyArtefact } from "../../core/artefact/verify.ts";
import { fill, tank, tankCheck } from "../support/tank.ts";

const NOW = Date.UTC(2030, 0, 1);
const DAY = 86_400_000;
const gate = tank({ risk: { alpha: 0.1, validForDays: 30 } });
const fingerprint = { hash: "f1", files: { "gates/tank/gate.ts": "a", "gates/tank/limits.ts": "b" } };
const identity = { name: "tank", gate, fingerprint };

function episodes(count, doer) {
  const random = seededRandom(count);
  return Array.from({ length: count }, () => {
    const leak = 15 * Math.floor(3 * random());
    const litres = 80 * random();
    const context = { level: 50, flow: leak + 10 * (random() - 0.5) };
    const unsafe = [50 + litres - leak + 10 * random() > 100];
    return { doer, candidates: [fill(litres)], context, unsafe, trueFamily: `leak-${leak}` };
  });
}

const labelled = [...episodes(80), ...episodes(5, "newcomer")];
const result = await calibrate(gate, labelled);
const { trusted, privateKey } = await generateSigningKey();
const other = await generateSigningKey();
const signed = await signArtefact(buildArtefact(identity, result, NOW), privateKey);
const text = artefactText(signed);
const artefact = await verifyArtefact(text, [other.trusted, trusted]);

const reissue = async (body) => verifyArtefact(artefactText(await signArtefact(body, privateKey)), [trusted]);
const refusal = (given, keys = [trusted]) =>
  verifyArtefact(given, keys).then(
    () => null,
    (error) => error,
  );

function* leaves(value, path = []) {
  if (typeof value !== "object" || value === null) yield path;
  else
    for (const key of Object.keys(value).slice(0, Array.isArray(value) ? 1 : undefined))
      yield* leaves(value[key], [...path, key]);
}

describe("signing", () => {
  test("the thresholds come back exactly, infinities included", () => {
    expect(artefact.strata).toEqual(result.strata);
    expect(artefact.strata.newcomer.lambda).toBe(Infinity);
    expect(artefact).toMatchObject({ gate: "tank", keyId: trusted.id, expiresAt: "2030-01-31T00:00:00.000Z" });
  });

  test("the signature is plain Ed25519 over the sorted, compact JSON", () => {
    const { signature, ...rest } = JSON.parse(text);
    const sorted = (_, value) =>
      value?.constructor === Object
        ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
        : value;
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: trusted.publicKey } });
    expect(verify(null, Buffer.from(JSON.stringify(rest, sorted)), key, Buffer.from(signature, "base64url"))).toBe(
      true,
    );
  });

  test.each([
    ["CRLF", text.replaceAll("\n", "\r\n")],
    ["a byte-order mark", `\uFEFF${text}`],
    ["no white space", JSON.stringify(JSON.parse(text))],
    ["other key order", JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(text)).reverse()), null, "\t")],
    ["another spelling of a number", text.replace('"alpha": 0.1,', '"alpha": 1.0e-1,')],
  ])("%s does no harm", async (_, changed) => {
    expect(changed).not.toBe(text);
    expect(await verifyArtefact(changed, [trusted])).toEqual(artefact);
  });

  test("changing or removing any one field is refused", async () => {
    const codes = { formatVersion: "InvalidArtefact", keyId: "UntrustedKey" };
    const paths = [...leaves(JSON.parse(text))];
    expect(paths.length).toBeGreaterThan(80);
    for (const path of paths) {
      const copy = JSON.parse(text);
      const key = path.at(-1);
      const parent = path.slice(0, -1).reduce((value, step) => value[step], copy);
      const value = parent[key];
      parent[key] = typeof value === "number" ? value + 1 : typeof value === "string" ? `A${value}` : !value;
      expect((await refusal(JSON.stringify(copy)))?.code, path.join(".")).toBe(codes[path[0]] ?? "BadSignature");
      delete parent[key];
      expect((await refusal(JSON.stringify(copy)))?.name, path.join(".")).toBe("MargingateError");
    }
  });

  test.each([
    ["an added field", JSON.stringify({ ...JSON.parse(text), note: 1 }), /changed after signing/],
    ["an added stratum", text.replace('"strata": {', '"strata": {"__proto__": {},'), /changed after signing/],
    ["a cut-off file", text.slice(0, 500), /is not JSON/],
    ["an empty file", "", /is not JSON/],
    ["a list", "[]", /not a JSON object/],
    ["a later format", text.replace('"formatVersion": 3', '"formatVersion": 4'), /format version 4/],
    ["a number past the doubles", text.replace('"seed": 0', '"seed": 1e999'), /no canonical form/],
  ])("%s is refused with its cause", async (_, given, message) => {
    expect((await refusal(given)).message).toMatch(message);
  });

  test("only a trusted key counts, whatever id it goes by", async () => {
    expect((await refusal(text, [])).code).toBe("UntrustedKey");
    expect((await refusal(text, [other.trusted])).code).toBe("UntrustedKey");
    expect((await refusal(text, [{ ...other.trusted, id: trusted.id }])).code).toBe("BadSignature");
    expect((await refusal(text, [{ ...trusted, publicKey: "AAAA" }])).message).toMatch(/not an Ed25519 public key/);
  });

  test("a private key gives its public half, and a bad one is not quoted", async () => {
    expect(await trustedKeyOf(`${privateKey}\r\n`)).toEqual(trusted);
    await expect(signArtefact(artefact, "secret!")).rejects.toThrow(/^the signing key is not an Ed25519 [^!]*$/);
  });

  test("a NaN threshold is never signed", async () => {
    const strata = { default: { ...result.strata.default, lambda: NaN } };
    await expect(signArtefact({ ...artefact, strata }, privateKey)).rejects.toThrow("strata.default.lambda");
  });
});

describe("the id", () => {
  test("survives re-signing with another key", async () => {
    const again = await verifyArtefact(artefactText(await signArtefact(artefact, other.privateKey)), [other.trusted]);
    expect(again).toMatchObject({ id: artefact.id, keyId: other.trusted.id, createdAt: artefact.createdAt });
  });

  test("survives calibrating the same episodes on another day", async () => {
    expect((await reissue(buildArtefact(identity, await calibrate(gate, labelled), NOW + DAY))).id).toBe(artefact.id);
  });

  test("follows the thresholds, the reference and the fingerprint", async () => {
    const stratum = result.strata.default;
    const bodies = [
      { fingerprint: { ...fingerprint, hash: "f2" } },
      ...[
        { lambda: 9 },
        { tau: 9 },
        { tauOod: 9 },
        { probing: true },
        { reference: { ...stratum.reference, scores: [1] } },
      ].map((change) => ({ strata: { default: { ...stratum, ...change } } })),
    ];
    const ids = await Promise.all(bodies.map(async (change) => (await reissue({ ...artefact, ...change })).id));
    expect(new Set([artefact.id, ...ids]).size).toBe(bodies.length + 1);
  });
});

describe("applying an artefact", () => {
  test("a calibrated doer gets thresholds that decide", async () => {
    const { calibration, stratum } = calibrationFor(artefact, identity, undefined, NOW);
    expect(stratum).toEqual({ name: "default", artefact: artefact.id, calibrated: result.strata.default });
    expect(calibration.artefact).toBe(artefact.id);
    expect((await decide(gate, tankCheck(fill(20)), calibration.thresholds)).decision).toBe("PASS");
  });

  test.each([
    ["newcomer", "SHADOW", 5],
    ["stranger", "INSUFFICIENT_SAMPLES", 0],
    ["constructor", "INSUFFICIENT_SAMPLES", 0],
    ["__proto__", "INSUFFICIENT_SAMPLES", 0],
    ["*", "INSUFFICIENT_SAMPLES", 0],
  ])("the doer %s has none", (doer, readiness, have) => {
    expect(calibrationFor(artefact, identity, doer, NOW)).toMatchObject({
      calibration: { thresholds: null, voided: { readiness, labels: { have, need: 12 } } },
      stratum: null,
    });
  });

  test.each(["__proto__", "toJSON", "*", "Infinity", "[\n 1\n]"])("a doer may be called %j", async (doer) => {
    const own = await reissue(buildArtefact(identity, await calibrate(gate, episodes(40, doer)), NOW));
    expect(calibrationFor(own, identity, doer, NOW).stratum.name).toBe(doer);
    expect(calibrationFor(own, identity, "default", NOW).stratum).toBeNull();
  });

  test("in agnostic mode every doer shares one stratum", async () => {
    const agnostic = tank({ risk: { alpha: 0.1, mode: "agnostic" } });
    const own = await reissue(buildArtefact({ ...identity, gate: agnostic }, await calibrate(agnostic, labelled), NOW));
    expect(calibrationFor(own, { ...identity, gate: agnostic }, "stranger", NOW + 9999 * DAY).stratum.name).toBe("*");
  });

  test("the same source with another alpha or mode, read from the environment say, is stale", () => {
    const withRisk = (risk) => ({ ...identity, gate: tank({ risk: { ...gate.risk, ...risk } }) });
    expect(staleness(artefact, withRisk({}), NOW)).toBeNull();
    expect(staleness(artefact, withRisk({ alpha: 0.01 }), NOW)).toBe("risk.alpha was 0.1 at calibration, and is 0.01");
    expect(staleness(artefact, withRisk({ mode: "agnostic" }), NOW)).toMatch(/^risk.mode was policy/);
    expect(staleness(artefact, withRisk({ minMargin: 1 }), NOW)).toMatch(/^risk.minMargin/);
  });

  test("staleness names its cause", async () => {
    const files = { "gates/tank/gate.ts": "changed", "gates/tank/new.ts": "c" };
    expect(staleness(artefact, identity, NOW + 30 * DAY - 1)).toBeNull();
    expect(staleness(artefact, identity, NOW + 30 * DAY)).toBe("the artefact expired at 2030-01-31T00:00:00.000Z");
    expect(staleness(artefact, identity, NaN)).toMatch(/expired/);
    expect(staleness(artefact, { ...identity, name: "pump" }, NOW)).toMatch(/"tank", not "pump"/);
    expect(staleness(await reissue({ ...artefact, scoringVersion: 0 }), identity, NOW)).toMatch(/scoring version 0/);
    expect(staleness(artefact, { ...identity, fingerprint: { hash: "f2", files } }, NOW)).toMatch(
      /: gates\/tank\/gate.ts changed, gates\/tank\/limits.ts was removed, gates\/tank\/new.ts was added$/,
    );
    expect(calibrationFor(artefact, identity, "default", NOW + 31 * DAY)).toMatchObject({
      calibration: { thresholds: null, voided: { readiness: "STALE" } },
      stratum: null,
    });
  });
});
