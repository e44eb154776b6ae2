import { readMessage } from "../../client/transcript.ts";
import { isRecord } from "../../core/json.ts";
import { addMessage, Conversation, type LogFilter, type LogReader } from "./excerpts.ts";
import { Recent } from "./recent.ts";

/** The lines of a session's subagents are interleaved, so several conversations are open at once. */
const OPEN_CONVERSATIONS = 64;

/** For the files under `~/.claude/projects`. A call gets the group and the metadata that the hook would have sent. */
export function claudeCodeReader(filter: LogFilter): LogReader {
  const open = new Recent<{ conversation: Conversation; project: unknown }>(OPEN_CONVERSATIONS);
  return {
    *read(entry, rounded, place) {
      if (!isRecord(entry) || typeof entry.type !== "string") throw new Error("expected an entry with a type");
      const { type, message, sessionId: group, agentId, isSidechain, uuid, cwd, timestamp: time } = entry;
      if (!isRecord(message) && type !== "user" && type !== "assistant") return;
      if (!isRecord(message) || typeof group !== "string") throw new Error("expected a message and a sessionId");
      const name = JSON.stringify([group, agentId, isSidechain === true]);
      const thread = open.get(name) ?? { conversation: new Conversation(filter), project: cwd };
      yield* open.set(name, thread)?.conversation.flush() ?? [];
      const { conversation, project } = thread;
      const metadata = typeof cwd === "string" && typeof project === "string" ? { cwd, project } : undefined;
      yield* addMessage(conversation, readMessage({ role: type, ...message }), (call, position) => {
        const id = call.id ?? `${uuid}-${position}`;
        // A session that is forked copies its entries, under another session's id.
        return { ...call, id, place, group, identity: [uuid ?? group, id, position], time, metadata, rounded };
      });
    },
    *end() {
      for (const { conversation } of open.values()) yield* conversation.flush();
    },
  };
}
