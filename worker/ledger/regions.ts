import { MAX_SHARDS_PER_REGION, REGIONS, type Region } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";

type Location = Pick<IncomingRequestCfProperties, "continent" | "longitude">;

/** The Durable Object region nearest to the caller. A request through a service binding has no location. */
export function regionOf(location: Location | undefined, env: Env): Region {
  const longitude = Number(location?.longitude);
  switch (location?.continent) {
    case "NA":
      return longitude < -100 ? "wnam" : "enam";
    case "EU":
      return longitude > 15 ? "eeur" : "weur";
    case "AS":
      return longitude < 63 ? "me" : "apac";
    case "SA":
      return "sam";
    case "AF":
      return "afr";
    case "OC":
    case "AN":
      return "oc";
    default:
      return REGIONS.find((region) => region === env.MARGINGATE_LOCATION) ?? "enam";
  }
}

export function shardsPerRegion(env: Env): number {
  const wanted = Math.floor(Number(env.MARGINGATE_SHARDS));
  return wanted >= 1 ? Math.min(wanted, MAX_SHARDS_PER_REGION) : 1;
}
