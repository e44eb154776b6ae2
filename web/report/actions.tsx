import { exactPercent } from "../../core/calibrate/promises.ts";
import { figure, percent } from "../shared/format.ts";
import { Part } from "../shared/layout.tsx";
import { Table } from "../shared/table.tsx";
import { Text } from "../shared/text.tsx";
import type { DoerProps } from "./results.tsx";
import { thresholdText } from "./wording.ts";

const ACTIONS = "By action";
const FEATURES = "The features that weigh most";

export function Actions({ doer: { summary, byAction = [], per }, risk }: DoerProps) {
  const actions = summary.byAction ?? [];
  if (actions.length < 2 && byAction.length === 0) return null;
  const limits = new Map(Object.entries(risk.byAction ?? {}));
  const byTask = (cell: string) => (limits.size > 0 && per !== "decision" ? [cell] : []);
  const ownLimit = (name: string) => {
    const [limit, own] = [limits.get(name), byAction.find((action) => action.name === name)];
    if (!limit || !own) return ["–", "–"];
    return [
      exactPercent(limit.alpha),
      own.lambda === Infinity ? "always asks" : own.lambda === -Infinity ? "none" : thresholdText(own.lambda),
    ];
  };
  const rows = actions.map(({ name, proposed, certified, unsafe, unsafeOfCertified, risk: own = unsafe }) => ({
    cells: [
      <Text as="code">{name}</Text>,
      ...[proposed, certified, unsafe].map(percent),
      certified > 0 ? percent(unsafeOfCertified) : "–",
      ...byTask(percent(own)),
      ...(limits.size > 0 ? ownLimit(name) : []),
    ],
  }));
  const headings = ["Action", "Proposed in", "Certified", "Certified and unsafe", "Unsafe share of certified"];
  if (limits.size > 0) headings.push(...byTask("Certified and unsafe, by task"), "Own α", "Own threshold");
  return (
    <Part title={ACTIONS}>
      <Table label={ACTIONS} headings={headings} rows={rows} />
      <p class="muted small">
        “Certified” and “Certified and unsafe” are shares of the decisions that propose the action. A read-only or
        contracted action counts as certified when it passes.
      </p>
    </Part>
  );
}

export function Features({ doer: { features } }: Pick<DoerProps, "doer">) {
  if (!features) return null;
  const rows = features.map(({ name, weight, category }) => ({
    cells: [
      <Text as="code">{name}</Text>,
      figure(Math.abs(weight)),
      category ? "by category" : weight < 0 ? "riskier" : "safer",
    ],
  }));
  return (
    <Part title={FEATURES}>
      <Table label={FEATURES} headings={["Feature", "Weight", "Higher is"]} rows={rows} />
      <p class="muted small">
        The score is not learned from the episodes that set the threshold. A weight is how far one standard deviation of
        the feature moves the log-odds of being safe. Correlated features split their weight between them.
      </p>
    </Part>
  );
}
