import { randomUUID } from "node:crypto";
import type { RefusalDetails } from "../../client/index.ts";
import { JsonSource } from "./json-source.ts";

export const ERROR_CODE = {
  parse: -32700,
  invalidRequest: -32600,
  invalidParams: -32602,
  internal: -32603,
  headerMismatch: -32020,
} as const;

/** A map key for a request id. Different spellings of one id share a key, and 64-bit integers stay distinct. */
export function keyOf(id: JsonSource | undefined): string | undefined {
  if (!id?.isNumber) return id?.string === undefined ? undefined : JSON.stringify(id.string);
  const value = id.parse();
  if (value === undefined) return undefined;
  return Number.isSafeInteger(value) ? String(value) : id.text;
}

/** A JSON-RPC message or batch, as the bytes that were sent. */
export class Message extends JsonSource {
  get method(): string | undefined {
    return this.get("method")?.string;
  }

  get params(): JsonSource | undefined {
    return this.get("params");
  }

  get id(): JsonSource | undefined {
    return this.get("id");
  }

  /** The id as a map key. Undefined unless the id is a string or a number. */
  get key(): string | undefined {
    return keyOf(this.id);
  }

  get isRequest(): boolean {
    return this.method !== undefined && this.key !== undefined;
  }

  get isReply(): boolean {
    return !this.get("method") && (this.has("result") || this.has("error"));
  }

  /** The key of the request that it cancels. */
  get cancels(): string | undefined {
    return this.method === "notifications/cancelled" ? keyOf(this.params?.get("requestId")) : undefined;
  }

  /** A batch's messages, or this one. */
  unbatched(): Message[] {
    return this.isArray ? this.members.map(({ value }) => new Message(value.bytes)) : [this];
  }
}

const messageFrom = (text: string) => new Message(Buffer.from(text));

function replyTo(request: Message, field: "result" | "error", value: unknown): Message {
  const id = request.key === undefined ? "null" : request.id?.text;
  return messageFrom(`{"jsonrpc":"2.0","id":${id},"${field}":${JSON.stringify(value)}}`);
}

export function errorReply(request: Message, code: number, message: string): Message {
  return replyTo(request, "error", { code, message });
}

/** A refusal as a tool result with `isError`. The model reads that, but may never see a JSON-RPC error. */
export function refusalReply(
  request: Message,
  text: string,
  { why, decision, approval }: Pick<RefusalDetails, "why" | "decision" | "approval">,
): Message {
  // A client that asked for a task cannot read a tool's result in its place.
  if (request.params?.get("task")) return errorReply(request, ERROR_CODE.invalidRequest, text);
  return replyTo(request, "result", {
    resultType: "complete",
    content: [{ type: "text", text }],
    isError: true,
    _meta: { "margingate/refusal": { why, decisionId: decision?.id, approvalId: approval?.id } },
  });
}

function joined(open: string, items: { bytes: Buffer }[], close: string): Message {
  const parts = items.flatMap(({ bytes }, position) => (position === 0 ? [bytes] : [Buffer.from(","), bytes]));
  return new Message(Buffer.concat([Buffer.from(open), ...parts, Buffer.from(close)]));
}

export const batchOf = (messages: Message[]) => joined("[", messages, "]");

function withMember({ members }: JsonSource, name: string, { bytes }: JsonSource): Message {
  const replacement = { bytes: Buffer.concat([Buffer.from(`"${name}":`), bytes]) };
  return joined(
    "{",
    members.map((member) => (member.key === name ? replacement : member)),
    "}",
  );
}

/** A reply to `tools/list` with only the tools that `keeps` accepts, and every other byte as it was. */
export function withTools(reply: Message, keeps: (tool: JsonSource) => boolean): Message {
  const result = reply.get("result");
  const tools = result?.get("tools")?.members ?? [];
  const kept = tools.filter(({ value }) => keeps(value));
  if (!result || kept.length === tools.length) return reply;
  return withMember(reply, "result", withMember(result, "tools", joined("[", kept, "]")));
}

/** Removes a null `params`, `result` or `error`. The official SDK ignores a message that has one. */
export function withoutUnsetField(message: Message): Message {
  const unset = message.isReply ? (message.get("error") ? "result" : message.has("result") && "error") : "params";
  const kept = message.members.filter(({ key, value }) => key !== unset || !value.isNull);
  return kept.length === message.members.length ? message : joined("{", kept, "}");
}

/** A request that the proxy itself makes. It copies the client's `_meta`, where newer servers read the version. */
export function ownRequest(method: string, params: object, cause: Message): Message {
  const { progressToken: _, ..._meta } = (cause.params?.get("_meta")?.parse() ?? {}) as Record<string, unknown>;
  const id = `margingate-${randomUUID()}`;
  return messageFrom(JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta } }));
}
