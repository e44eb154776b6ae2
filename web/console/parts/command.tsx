import { useState } from "preact/hooks";
import type { RemediationStep } from "../../../core/api/replies.ts";
import { shellWord } from "../../../core/shell.ts";
import { Text } from "../../shared/text.tsx";
import { WORKER_URL } from "../session.ts";

function Command({ text }: { text: string }) {
  const [said, setSaid] = useState("Copy");
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setSaid("Copied"),
      () => setSaid("Not copied"),
    );
  return (
    <div class="line command">
      <Text as="code">{text}</Text>
      {isSecureContext && (
        <button type="button" onClick={copy} onBlur={() => setSaid("Copy")}>
          {said}
        </button>
      )}
    </div>
  );
}

/** Commands to run against this worker. The key is left for the reader to fill in, so that no screen shows it. */
export function Steps({ of }: { of: RemediationStep[] }) {
  const connect = {
    text: "In the project's folder, name this worker, and put in an admin key.",
    command: `export MARGINGATE_URL=${shellWord(WORKER_URL)} MARGINGATE_KEY=YOUR_ADMIN_KEY`,
  };
  return (
    <ol class="stack steps">
      {[connect, ...of].map(({ text, command }) => (
        <li key={text}>
          <p>{text}</p>
          {command && <Command text={command} />}
        </li>
      ))}
    </ol>
  );
}
