import { randomUUID } from "node:crypto";
import { open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { OWNER_ONLY } from "../project/files.ts";

const BUFFERED = 64 * 1024;

/** Prints the text that `produce` returns, followed by everything it passed to `write`, which is buffered on disk. */
export async function printSpooled(
  produce: (write: (text: string) => Promise<void>) => Promise<string>,
): Promise<void> {
  const path = join(tmpdir(), `margingate-${randomUUID()}`);
  const file = await open(path, "wx+", OWNER_ONLY);
  let pending = "";
  try {
    // Unlink the open file, so that nothing is left behind however the process ends.
    await rm(path);
    const head = await produce(async (text) => {
      pending += text;
      if (pending.length < BUFFERED) return;
      await file.appendFile(pending);
      pending = "";
    });
    await file.appendFile(pending);
    process.stdout.write(head);
    await pipeline(file.createReadStream({ start: 0 }), process.stdout, { end: false });
  } finally {
    await file.close();
  }
}
