/** What R, pandas, databases and Excel, in its several languages, write for a missing value. */
const SPELLINGS = new Set("NA <NA> NaN nan NaT None NULL null \\N N/A n/a #N/A #NV #N/D #N/B".split(" "));
const IN_ANY_CASE = new Set([...SPELLINGS].map((word) => word.toLowerCase()));

/** For a cell that may hold text, where "Nan" and "none" are words like any other. */
export function looksMissing(cell: string): boolean {
  return SPELLINGS.has(cell);
}

/** For a cell that cannot hold text. */
export function isMissing(cell: string): boolean {
  return cell === "" || IN_ANY_CASE.has(cell.toLowerCase());
}
