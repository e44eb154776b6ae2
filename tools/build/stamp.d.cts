/** Runs `build`, and records in dist/ what it was built from. */
export function withStamp(build: () => Promise<void>): Promise<void>;
