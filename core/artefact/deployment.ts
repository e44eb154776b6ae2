import type { AnyGate } from "../gate/types.ts";

/** Identifies a gate's source. */
export interface Fingerprint {
  hash: string;
  /** Each file's hash, by project-relative path. A package is listed by its name and version. */
  files: Record<string, string>;
}

export interface TrustedKey {
  id: string;
  /** The raw Ed25519 public key, in base64url. */
  publicKey: string;
}

export interface DeployedGate {
  gate: AnyGate;
  fingerprint: Fingerprint;
  /** The signed file as it is on disk, and the SHA-256 of that text in hex. */
  artefact: { hash: string; text: string } | null;
}

/** What the build step bundles into the worker. */
export interface Deployment {
  gates: Record<string, DeployedGate>;
  trustedKeys: TrustedKey[];
}
