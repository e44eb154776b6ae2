import { readFileSync } from "node:fs";
import { deployProject } from "./worker.ts";
import { lift, yardEpisodes, yardState } from "./yard.ts";

export const YARD_SOURCE = readFileSync(new URL("yard.ts", import.meta.url), "utf8");

/** The yard gate in workerd, calibrated for the doers `default` and `ruled`, with helpers for sessions and approvals. */
export async function deployYard(files = {}, options = {}) {
  const episodes = { yard: [...yardEpisodes(500), ...yardEpisodes(500, "ruled")] };
  const worker = await deployProject({ "gates/yard/gate.ts": YARD_SOURCE, ...files }, { episodes, ...options });
  let sessions = 0;

  const refresh = (session, state = {}, done = [], gate = "yard") =>
    worker.ok("harness", `PUT /gates/${gate}/sessions/${session}`, {
      actors: ["north", "south"],
      state: yardState(state),
      done,
    });

  /** A check by `north` in a new session. */
  async function scene(args = {}, state = {}, gate = "yard") {
    const session = `session-${sessions++}`;
    await refresh(session, state, [], gate);
    return { gate, session, actor: "north", candidates: [lift(args)], context: { wind: 0 } };
  }

  async function open(request) {
    return worker.ok("harness", "POST /approvals", { decisionId: (await worker.check(request)).id });
  }

  /** The request with a token for it. */
  async function approved(request) {
    const { id } = await open(request);
    await worker.ok("reviewer", `POST /approvals/${id}/approve`, { note: "fine" });
    return { ...request, overrideToken: (await worker.ok("harness", `GET /approvals/${id}`)).overrideToken };
  }

  return { ...worker, refresh, scene, open, approved };
}
