import type { FeatureEffect } from "../../../core/learned/model.ts";
import { figure } from "../../shared/format.ts";
import { Part } from "../../shared/layout.tsx";
import { Table } from "../../shared/table.tsx";
import { Text } from "../../shared/text.tsx";

const HEADINGS = ["Feature and its value", "Made it look", "Log-odds"];

const shown = (value: FeatureEffect["value"]) => (typeof value === "number" ? figure(value) : (value ?? "(not kept)"));

/** The features that changed a learned score most, compared with an average action. */
export function Features({ of }: { of: FeatureEffect[] }) {
  if (of.length === 0) return null;
  const rows = of.map(({ name, value, effect }) => ({
    cells: [
      <>
        <Text>{name}</Text>{" "}
        <span class="muted feature-value">
          <Text>{shown(value)}</Text>
        </span>
      </>,
      effect === 0 ? "out of range" : effect > 0 ? "safer" : "riskier",
      figure(effect),
    ],
  }));
  return (
    <Part title="What weighed most">
      <div class="features">
        <Table label="Features by their effect on the score" headings={HEADINGS} rows={rows} figuresFrom={2} />
      </div>
    </Part>
  );
}
