import type { Approval, ShownEffect } from "../../../core/api/replies.ts";
import { count } from "../../shared/format.ts";
import { Fold, Part } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";

const HARMLESS = ["none", "undoable"];
const SEVERITIES: Record<string, string> = {
  catastrophe: "wrecks the machine",
  protected: "a protected path",
  secret: "a secret",
  loss: "cannot be undone",
  remote: "remote, for good",
  system: "outside the project",
  unreadable: "cannot be read",
  unknown: "effects unknown",
  undoable: "can be undone",
  none: "harmless",
};

function List({ of }: { of: ShownEffect[] }) {
  return (
    <ul class="objections effects">
      {of.map(({ kind, target, severity }, position) => (
        <li key={position}>
          <strong>{kind}</strong> <Text as="code">{target}</Text>{" "}
          <span class={`badge ${HARMLESS.includes(severity) ? "neutral" : severity === "unknown" ? "warn" : "bad"}`}>
            {SEVERITIES[severity] ?? severity}
          </span>
        </li>
      ))}
    </ul>
  );
}

/** The effects that a coding gate inferred from the call's text. */
export function Effects({ of, isRedacted }: { of: Approval["effects"]; isRedacted: boolean }) {
  if (!of?.count) return null;
  const serious = of.gravest.filter(({ severity }) => !HARMLESS.includes(severity));
  const mild = of.gravest.slice(serious.length);
  return (
    <Part title="What it would do">
      <List of={serious.length > 0 ? serious : mild} />
      {serious.length > 0 && mild.length > 0 && (
        <Fold title={`${count(mild.length)} more, which can be undone or only read`}>
          <List of={mild} />
        </Fold>
      )}
      {of.count > of.gravest.length && (
        <p class="notice warn">
          It has {count(of.count - of.gravest.length)} more effects, none more serious than these.
        </p>
      )}
      {isRedacted && <p class="muted small">This list leaves out whatever the redacted text would do.</p>}
    </Part>
  );
}
