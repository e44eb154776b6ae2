import { warn } from "../../cli/terminal.ts";
import { messageOf } from "../../core/errors.ts";
import type { Message } from "./messages.ts";

export const report = (error: unknown) => warn(`margingate: ${messageOf(error)}`);

/** The server behind the proxy. */
export interface Upstream {
  /** Sends the message, and never resends it. */
  send(message: Message): void;
  /** Resolves, with the cause, if the server has ended permanently. */
  readonly ended: Promise<string>;
  /** Shuts down within a few seconds, or within about one second once `hurry` resolves. */
  close(hurry: Promise<unknown>): Promise<void>;
}

/** Receives an upstream's messages and failures. */
export interface Receiver {
  fromServer(message: Message): void;
  /** No reply to this request will come. */
  fail(request: Message, failure: Failure): void;
}

export class Failure extends Error {
  /** False only if the server is known not to have acted on the request. */
  readonly mayHaveRun: boolean;

  constructor(message: string, { mayHaveRun }: { mayHaveRun: boolean }) {
    super(message);
    this.mayHaveRun = mayHaveRun;
  }
}
