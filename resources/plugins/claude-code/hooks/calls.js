// A tool call's life: its hooks, its permission check, its run and its result.

import { reservation } from "./managed.js";
import { now, textOf } from "./record.js";
import { marked, verdictOn, WAIT } from "./waits.js";

const OWN_TOOLS = "mcp__plugin_unstick_unstick__";
const TIMED_OUT = /^Command timed out after /m;
// A hook's "allow" does not answer these, and in other modes an ask need not be a person's.
const PERSON_ONLY = ["AskUserQuestion", "ExitPlanMode"];
const ASKING_MODES = ["default", "acceptEdits", "bypassPermissions"];

export class Calls {
  #heardPermissionRequest = false;

  constructor({ host, record, link, asks, relay, commands, background, turns }) {
    Object.assign(this, { host, record, link, asks, relay, commands, background, turns });
  }

  /** Around the whole call: its hooks, its permission check and its run. */
  async call(e, next) {
    const loop = this.record.find(e.agentId);
    this.record.hooks(loop, "PreToolUse", e.tool);
    try {
      const result = await (e.tool === "Bash" ? this.commands.call(e, next) : next(e.tool === WAIT ? await marked(this.host, e) : e));
      this.asks.returned(loop, e.tool_use_id, result.deny ?? result.text ?? "");
      return result;
    } finally {
      this.relay.expect(e.tool_use_id);
      this.record.backToStep(loop);
    }
  }

  /** `outwait(promise)` waits for longer than a hook may on its own account. */
  async check(e, next, outwait) {
    const loop = this.record.find(e.agentId);
    this.record.startCall(loop, e.tool_use_id, e.tool, e.input);
    const own = await next(e);
    const verdict = e.tool === WAIT ? await verdictOn(this.host, e.input, own) : own;
    const asked = verdict.decision === "ask";
    const reserved = asked ? reservation(await this.host.policy().catch(() => null), e, verdict) : undefined;
    this.record.updateCall(loop, e.tool_use_id, { approver: e.approver, asked, reserved });
    if (asked && (await this.#asksItsLead(e))) {
      const decision = await outwait(this.asks.holdCheck(loop, e, await this.host.cwd(), next.signal));
      return decision ? { decision: decision.behavior, reason: decision.message } : verdict;
    }
    if (asked && !this.#heardPermissionRequest) await this.relay.expect(e.tool_use_id, "PermissionRequest");
    return verdict;
  }

  async #asksItsLead(e) {
    if (!this.host.unattendedTerminal || e.agentId || PERSON_ONLY.includes(e.tool)) return false;
    return (await this.link.confirm()) && this.link.teammate && ASKING_MODES.includes(await this.host.mode().catch(() => ""));
  }

  /** No managed setting keeps permission requests from the mod, so they need no relay. */
  heardPermissionRequest() {
    this.#heardPermissionRequest = true;
    return this.relay.drop("PermissionRequest");
  }

  /** What came through the relay. */
  relayed(event, hook) {
    if (event.hook_event_name === "Elicitation") return this.asks.holdForm(event, hook);
    const loop = this.record.find(event.agent_id);
    if (!loop || this.#heardPermissionRequest) return null;
    const decided = this.asks.holdPermission(loop, event, { hook });
    this.relay.expect(loop.asks.at(-1).call);
    return decided;
  }

  async run(e, next) {
    const id = e.tool_use_id;
    const loop = this.record.find(e.agentId);
    const call = this.record.call(loop, id);
    this.asks.ran(loop, id, e);
    this.record.updateCall(loop, id, { ran: now() });
    await this.relay.expect(id, e.tool.startsWith("mcp__") && !e.tool.startsWith(OWN_TOOLS) ? "Elicitation" : undefined);
    const result = await (e.tool === "Bash" ? this.commands.run(loop, e, next) : next(e));
    this.background.notice(loop, e, result.result);
    // A stopped foreground subagent reads as an interruption by the person, without its report.
    const note = result.isError && this.turns.noteFor(call?.child);
    if (note) return { deny: note };
    if (e.tool === "Bash" && (result.deny || result.isError) && TIMED_OUT.test(result.deny ?? result.text)) {
      this.record.updateCall(loop, id, { timed_out: true });
    }
    if (call && !result.deny) {
      this.asks.close(loop, (ask) => ask.call === id);
      this.record.endCall(loop, id, result.text ?? "");
      this.record.hooks(loop, "PostToolUse", e.tool);
    }
    return result;
  }

  /** A row of tool results. Web tools and refused calls end only here. */
  results(loop, blocks) {
    for (const block of blocks.filter((block) => block.type === "tool_result")) {
      const text = textOf(block.content);
      this.asks.returned(loop, block.tool_use_id, text);
      this.record.endCall(loop, block.tool_use_id, text);
      this.relay.expect(block.tool_use_id);
    }
    this.record.beforeStep(loop);
  }
}
