/** Runs `build`, and records in dist/ what it was built from. */
export function withStamp(build: () => Promise<void>): Promise<void>;

/** Throws unless that part of dist/ was built from the sources as they are. */
export function requireFresh(part: "kernel" | "all"): void;
