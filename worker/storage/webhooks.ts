import { Webhook } from "standardwebhooks";
import { messageOf } from "../../core/errors.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { toJson } from "../../core/json.ts";
import { newNonce } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";
import { log } from "../log.ts";
import type { Notice } from "../notices.ts";
import { publicUrl } from "../public-url.ts";
import { iso } from "../time.ts";
import type { Database } from "./database.ts";
import { pauseAfter, retryDelay } from "./webhook-retries.ts";

export const WEBHOOKS_TABLE =
  "CREATE TABLE IF NOT EXISTS webhooks (id TEXT PRIMARY KEY, payload TEXT NOT NULL, tries INTEGER NOT NULL, due INTEGER NOT NULL) WITHOUT ROWID;";

const SEND_TIMEOUT_MS = 15_000;
const SENT_AT_ONCE = 6;
const RECEIVER_KEY = "webhook-receiver-1";
const GONE = "the receiver answered 410, so nothing is sent until MARGINGATE_WEBHOOK_URL or its secret changes";

/** The pause or stop that a receiver has asked for. */
interface Receiver {
  /** A hash of the URL and secret. If either changes, this state is discarded. */
  id: string;
  pausedUntil: number;
  isGone: boolean;
}

interface Message {
  id: string;
  payload: string;
  tries: number;
}

/** `fetch` would drop an address's user and password, so they go in a header. */
function splitAddress(address = ""): { url: URL; headers: Record<string, string> } {
  const url = URL.parse(address);
  // The address may hold a secret, so it stays out of the error that is logged. The error of `fetch` would quote it.
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("MARGINGATE_WEBHOOK_URL is not an http or https URL");
  if (!url.username && !url.password) return { url, headers: {} };
  // It is decoded by bytes, since `decodeURIComponent` throws on a password with a bare "%".
  const toByte = (_: string, hex: string) => String.fromCharCode(Number.parseInt(hex, 16));
  const credentials = `${url.username}:${url.password}`.replace(/%([\da-f]{2})/gi, toByte);
  url.username = "";
  url.password = "";
  return { url, headers: { authorization: `Basic ${btoa(credentials)}` } };
}

/** Sends signed webhooks. Each is queued in the same transaction as the event that it reports, so none is lost. */
export class WebhookOutbox {
  constructor(
    private readonly db: Database,
    private readonly env: Env,
  ) {}

  get isOn(): boolean {
    return Boolean(this.env.MARGINGATE_WEBHOOK_URL);
  }

  /** `origin` is the origin of the request that caused the event. */
  add({ type, data, text, path }: Notice, origin = ""): void {
    if (!this.isOn) return;
    const now = Date.now();
    const url = (publicUrl(this.env) ?? origin) + path;
    const payload = toJson({ type, timestamp: iso(now), text: `${text}\n${url}`, data: { ...data, url } });
    this.db.run("INSERT INTO webhooks VALUES (?, ?, 0, ?)", `msg_${newNonce()}`, payload, now);
  }

  get nextDue(): number {
    const due = this.db.least("due", "webhooks");
    return due < Infinity ? Math.max(due, this.receiver.pausedUntil) : due;
  }

  async sendDue(): Promise<void> {
    if (this.nextDue > Date.now()) return;
    const due = this.db.all<Message>(
      "SELECT * FROM webhooks WHERE due <= ? ORDER BY due LIMIT ?",
      Date.now(),
      SENT_AT_ONCE,
    );
    await Promise.all(due.map((message) => this.attempt(message)));
  }

  private get receiver(): Receiver {
    const id = sha256HexSync(toJson([this.env.MARGINGATE_WEBHOOK_URL, this.env.MARGINGATE_WEBHOOK_SECRET]));
    const stored = this.db.get<Receiver>(RECEIVER_KEY);
    return stored?.id === id ? stored : { id, pausedUntil: 0, isGone: false };
  }

  private noteRefusal(reply: Response, tries: number): void {
    const { receiver } = this;
    const now = Date.now();
    const pause = pauseAfter(reply, tries, now);
    if (reply.status === 410) this.db.put(RECEIVER_KEY, { ...receiver, isGone: true });
    else if (pause > 0)
      this.db.put(RECEIVER_KEY, { ...receiver, pausedUntil: Math.max(receiver.pausedUntil, now + pause) });
  }

  private async attempt({ id, payload, tries }: Message): Promise<void> {
    try {
      if (this.receiver.isGone) throw new Error(GONE);
      const reply = await this.post(id, payload);
      if (!reply.ok) {
        this.noteRefusal(reply, tries);
        throw new Error(reply.status === 410 ? GONE : `the receiver answered ${reply.status}`);
      }
    } catch (error) {
      // Keep retrying even after a 410, so that a replacement receiver gets the message.
      const delay = retryDelay(tries);
      log("error", delay ? "webhook.failed" : "webhook.abandoned", { id, tries: tries + 1, cause: messageOf(error) });
      if (delay)
        return this.db.run("UPDATE webhooks SET tries = ?, due = ? WHERE id = ?", tries + 1, Date.now() + delay, id);
    }
    this.db.run("DELETE FROM webhooks WHERE id = ?", id);
  }

  private async post(id: string, payload: string): Promise<Response> {
    const { MARGINGATE_WEBHOOK_URL: address, MARGINGATE_WEBHOOK_SECRET: secret } = this.env;
    if (!secret) throw new Error("MARGINGATE_WEBHOOK_SECRET is not set, and nothing is sent unsigned");
    const { url, headers } = splitAddress(address);
    const now = new Date();
    const reply = await fetch(url, {
      method: "POST",
      body: payload,
      redirect: "manual",
      signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
      headers: {
        ...headers,
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
        "webhook-signature": new Webhook(secret).sign(id, now, payload),
      },
    });
    await reply.body?.cancel();
    return reply;
  }
}
