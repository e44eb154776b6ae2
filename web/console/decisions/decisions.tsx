import { useState } from "preact/hooks";
import { linkTo, type Params, queryOf } from "../address.ts";
import { Drafts } from "../labels/unsaved.tsx";
import { useSession } from "../session.ts";
import { Detail } from "./detail.tsx";
import { Filters, filtersOf } from "./filters.tsx";
import { List } from "./list.tsx";

export function Decisions({ params }: { params: Params }) {
  const { me } = useSession();
  const { gate = me.gates[0] as string, id, find } = params;
  const filters = find ? {} : filtersOf(params);
  const [refreshes, setRefreshes] = useState(0);
  const refresh = () => setRefreshes(refreshes + 1);
  const gates = find || params.gates ? me.gates : [gate];
  const kept = { gates: params.gates, ...filters, find };
  const query = find ? { callId: find } : filters;
  return (
    <div class={id ? "stack decisions open" : "stack decisions"}>
      <Filters gate={gate} gates={params.gates} filters={filters} find={find} openId={id} onRefresh={refresh} />
      <Drafts openId={id} />
      <div class="stack split">
        <List
          key={`${gates} ${queryOf(query)} ${refreshes}`}
          gates={gates}
          filters={query}
          openId={id}
          linkOf={(record) => linkTo("decisions", { gate: record.gate, ...kept, id: record.id })}
        />
        {id && (
          <div class="stack">
            <div class="row back">
              <a href={linkTo("decisions", { gate, ...kept })}>← All decisions</a>
              <button type="button" class="push" onClick={refresh}>
                Refresh
              </button>
            </div>
            <Detail key={id} gate={gate} id={id} refreshes={refreshes} />
          </div>
        )}
      </div>
    </div>
  );
}
