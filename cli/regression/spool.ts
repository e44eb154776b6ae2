import { randomUUID } from "node:crypto";
import { type FileHandle, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { OWNER_ONLY } from "../project/files.ts";

const BUFFERED = 64 * 1024;

/** Text that waits on disk until what goes before it is known. */
export class Spool {
  readonly #file: FileHandle;
  #pending = "";

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  static async open(): Promise<Spool> {
    const path = join(tmpdir(), `margingate-${randomUUID()}`);
    const file = await open(path, "wx+", OWNER_ONLY);
    // With no name, it is gone however the process ends.
    await rm(path);
    return new Spool(file);
  }

  async write(text: string): Promise<void> {
    this.#pending += text;
    if (this.#pending.length >= BUFFERED) await this.#flush();
  }

  /** Ends it. */
  async print(): Promise<void> {
    await this.#flush();
    await pipeline(this.#file.createReadStream({ start: 0 }), process.stdout, { end: false });
  }

  close(): Promise<void> {
    return this.#file.close();
  }

  async #flush(): Promise<void> {
    await this.#file.appendFile(this.#pending);
    this.#pending = "";
  }
}
