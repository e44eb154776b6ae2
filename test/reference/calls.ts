// The manual's rules for calls, as slow and obvious code. A call is {group, callId, args, context}, where the last two
// are text, and `asks` says whether the gate's rule fires.

export class CallsModel {
  approvals = [];
  halted = false;

  /** What becomes of a check, and under which approval. */
  check(call, resumed) {
    const own = this.approvalOf(call, resumed);
    const denial = own?.state === "denied" ? own : this.denialOf(call, own);
    if (denial && (!this.halted || this.mayRead(call, denial, own))) {
      return { end: "denied", note: this.mayRead(call, denial, own) ? denial.note : undefined };
    }
    if (!denial && (own?.state === "pending" || own?.state === "used")) return { end: own.state, approval: own };
    if (this.halted) return { end: "blocked" };
    if (own?.state === "approved") {
      own.state = "used";
      return { end: "ran", approval: own };
    }
    if (!call.asks && own !== "ambiguous") return { end: "ran" };
    const opened = { ...call, ids: [call.callId], state: "pending" };
    this.approvals.push(opened);
    return { end: "pending", approval: opened };
  }

  answer(approval, state, note) {
    Object.assign(approval, { state, note, answeredAt: this.approvals.filter((each) => each.answeredAt).length + 1 });
  }

  inTask({ group, args }) {
    return this.approvals.filter((each) => each.group === group && each.args === args).reverse();
  }

  approvalOf(call, resumed) {
    const named = this.inTask(call).filter(({ ids }) => ids.includes(call.callId));
    const alike = named.filter(({ context }) => context === call.context);
    if (alike.length > 0) return alike.find(({ state }) => state === "denied" || state === "used") ?? alike[0];
    if (resumed && named.length > 0) return named.length === 1 ? named[0] : "ambiguous";
    const isOpen = ({ state, context }) => context === call.context && (state === "pending" || state === "approved");
    const joined = call.group && this.inTask(call).find(isOpen);
    joined?.ids.push(call.callId);
    return joined;
  }

  denialOf(call, own) {
    const holds = ({ context, answeredAt }) =>
      own?.state
        ? [call.context, own.context].includes(context) && answeredAt > (own.answeredAt ?? 0)
        : context === call.context || call.group !== undefined;
    const denials = this.inTask(call).filter((each) => each.state === "denied" && holds(each));
    denials.sort((a, b) => b.answeredAt - a.answeredAt);
    return denials.find(({ context }) => context === call.context) ?? denials[0];
  }

  mayRead(call, denial, own) {
    return denial === own || denial.context === call.context;
  }
}
