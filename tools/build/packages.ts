import { manifest } from "../../cli/package.ts";

/** What users install, or have already. Every other package is bundled. */
export const SHARED = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

/** The built files that `exports` names. */
export const EXPORTED = Object.values(manifest.exports).filter((target) => typeof target !== "string");
