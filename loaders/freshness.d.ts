/** In a checkout, throws unless this much of dist/ was built from the sources as they are now. */
export function requireFresh(part: "kernel" | "all"): void;
