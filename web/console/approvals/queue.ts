import { useRef } from "preact/hooks";
import type { ApprovalPage } from "../../../core/api/replies.ts";
import { type Params, queryOf } from "../address.ts";
import { type Remote, useLoaded } from "../remote.ts";
import { useSession } from "../session.ts";

export interface Queue extends Remote<ApprovalPage> {
  /** Reads one more page, now and on each refresh. */
  showMore(): void;
}

export const IN_VIEW_MS = 2000;
const ELSEWHERE_MS = 15_000;

/** The first pages of a list of approvals, joined together. Empty pages do not count towards the number of pages. */
export function useApprovals(filters: Params | null, everyMs: number, options?: { evenHidden: boolean }): Queue {
  const { request } = useSession();
  const query = filters && queryOf(filters);
  const wanted = useRef({ query, pages: 1 });
  if (wanted.current.query !== query) wanted.current = { query, pages: 1 };

  async function load(): Promise<ApprovalPage> {
    const all: ApprovalPage = { approvals: [], next: null };
    let pages = 0;
    do {
      const path = `/approvals?${queryOf({ ...filters, cursor: all.next ?? undefined })}`;
      const { approvals, next } = await request<ApprovalPage>("GET", path);
      all.approvals.push(...approvals);
      all.next = next;
      if (approvals.length > 0) pages++;
    } while (all.next && pages < wanted.current.pages);
    return all;
  }

  const remote = useLoaded(query, load, everyMs, options);
  function showMore() {
    wanted.current.pages++;
    remote.reload();
  }
  return { ...remote, showMore };
}

/**
 * The pending approvals, oldest first. They are polled in every view and in a hidden tab, for the count in the title.
 */
export function useQueue(inView: boolean): Queue {
  const filters = useSession().may("approve") ? { state: "pending" } : null;
  return useApprovals(filters, inView ? IN_VIEW_MS : ELSEWHERE_MS, { evenHidden: true });
}

export function countOf({ data }: Queue): string | undefined {
  return data?.approvals.length ? `${data.approvals.length}${data.next ? "+" : ""}` : undefined;
}
