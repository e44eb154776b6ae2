import { warn } from "../../cli/terminal.ts";
import { messageOf } from "../../core/errors.ts";
import type { Message } from "./messages.ts";

export const report = (error: unknown) => warn(`margingate: ${messageOf(error)}`);

/** The server behind the proxy. */
export interface Upstream {
  /** Sends it once at most. */
  send(message: Message): void;
  /** Resolves, with the cause, if the server goes for good. */
  readonly ended: Promise<string>;
  /** It takes a few seconds at most, and about one after `hurry` has resolved. */
  close(hurry: Promise<unknown>): Promise<void>;
}

/** Where an upstream delivers. */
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
