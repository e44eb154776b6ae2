/** Part of a gate's fingerprint. Raise it in any release that judges a call differently or changes the features. */
export const ANALYSIS_VERSION = "1";
