import type { Objection } from "../../../core/decide/steps.ts";
import { Text } from "../../shared/text.tsx";

export function Objections({ of }: { of: Objection[] }) {
  return (
    <ul class="objections">
      {of.map(({ reasonCode, name, message }, position) => (
        <li key={position}>
          <div class="row">
            {name !== undefined && <Text as="strong">{name}</Text>}
            <code class="muted small">{reasonCode}</code>
          </div>
          <Text>{message}</Text>
        </li>
      ))}
    </ul>
  );
}
