import type { FeatureEffect } from "../../../core/learned/model.ts";
import { figure } from "../../shared/format.ts";
import { Part, Scroll } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";

const shown = (value: FeatureEffect["value"]) => (typeof value === "number" ? figure(value) : (value ?? "(not kept)"));

/** What moved a learned score most, against an average action. */
export function Features({ of }: { of: FeatureEffect[] }) {
  if (of.length === 0) return null;
  return (
    <Part title="What weighed most">
      <Scroll label="Features by their effect on the score">
        <table>
          <thead>
            <tr>
              <th>Feature</th>
              <th>Value</th>
              <th>Made it look</th>
              <th class="number">Log-odds</th>
            </tr>
          </thead>
          <tbody>
            {of.map(({ name, value, effect }) => (
              <tr key={name}>
                <th scope="row">
                  <Text>{name}</Text>
                </th>
                <td>
                  <Text>{shown(value)}</Text>
                </td>
                <td>{effect > 0 ? "safer" : "riskier"}</td>
                <td class="number">{figure(effect)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroll>
    </Part>
  );
}
