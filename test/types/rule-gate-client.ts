import { z } from "zod";
import { type Client, guard } from "../../client/index.ts";
import { defineRuleGate } from "../../core/index.ts";

declare const client: Client;

const shop = defineRuleGate({ actions: { refund: { args: z.object({ dollars: z.number() }) } } });
const gate = client.gate<typeof shop>("shop");

guard(({ dollars }) => dollars.toFixed(), {
  gate,
  action: "refund",
  group: ({ callId }) => callId,
  metadata: ({ action }) => ({ dollars: action.args.dollars.toFixed() }),
});
// @ts-expect-error: the gate has no such action
guard(() => {}, { gate, action: "refnud" });
// @ts-expect-error: metadata is text
guard(() => {}, { gate, action: "refund", metadata: { dollars: 5 } });
