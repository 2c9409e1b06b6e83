// Permission requests, questions and MCP servers' forms, held open so that Unstick can answer them.
//
// The main conversation's permission dialog shows while its request is held, so that one is held
// for as long as it takes, Unstick or not. Holding any other hides it (Claude Code 2.1.358), so
// those are held only while Unstick keeps confirming that it shows them. A terminal then says so,
// and one key brings the dialog. With no terminal they are held only for Unstick's rules.

import { bounded, now } from "./record.js";

// Hooking the run of a web tool would stop Claude Code from moving it to the background.
export const isHooked = (tool) => tool !== "WebFetch" && tool !== "WebSearch";

const FORM = "Elicitation";
const LONGEST_TEXT = 1_000_000;
const CONFIRM_EVERY_MS = 1000;
const RULES_ANSWER_WITHIN_S = 10;
const CHECK_HELD_S = 19 * 60; // Claude Code fails a permission check's hook after 20 minutes
const TEAM_LINE_MS = 5000;
const SILENT_FOR_MS = 300; // a rule has answered by then, so no line flashes
const EFFECT_WITHIN_MS = 8000;
const LOOK_EVERY_MS = 50;
const REFUSAL_WITHIN_MS = 1000;
const TEAM_LINE = "F2: a teammate asks for a permission. Or answer in Unstick."; // a lead's pane is narrow
const REFUSED_IN_TERMINAL = "The user doesn't want to";

export class Asks {
  #held = new Map();
  #decided = new Map(); // until the effect shows whether this answer or the terminal's came first
  #team = null; // while a teammate of this lead has an ask held
  onClose = () => {};

  constructor(host, record, link) {
    this.host = host;
    this.record = record;
    this.link = link;
  }

  /** Resolves to Unstick's decision, or to null when Claude Code is to go on without one. */
  holdPermission(loop, request, { signal, hook }) {
    const call = this.#callOf(loop, request);
    const facts = { tool: request.tool_name, suggestions: request.permission_suggestions, cwd: request.cwd, hook, reserved: call?.reserved };
    // An editor that hosts the session gets its dialog at once, a subagent's too.
    const hidden = this.host.facts.interactive ? Boolean(loop.parent) : !call?.approver;
    return this.#hold(loop, call, facts, request.tool_input, hidden, signal);
  }

  /** The same for a teammate in a pane, which raises no request: its permission check is held. */
  holdCheck(loop, e, cwd, signal) {
    const call = this.record.call(loop, e.tool_use_id);
    const facts = { tool: e.tool, cwd, reserved: call?.reserved, for_lead: true, hand_back: now() + CHECK_HELD_S };
    return this.#hold(loop, call, facts, e.input, true, signal);
  }

  /** Unstick repeats this while a teammate's ask is held. False once the person wants it here. */
  teammateAsks() {
    const wanted = this.#team?.wanted;
    this.#team?.timer.cancel();
    const lapse = () => {
      this.#team = null;
      this.#showStatus();
    };
    this.#team = wanted ? null : { timer: this.host.after(TEAM_LINE_MS, lapse) };
    this.#showStatus();
    return !wanted;
  }

  holdForm({ mcp_server_name: server, message, url, requested_schema: schema }, hook) {
    const prefix = `mcp__${server.replace(/[^\w-]/g, "_")}__`;
    const running = [...this.record.loops.values()].flatMap((loop) =>
      loop.calls.filter((call) => call.ran && !call.ended && call.tool.startsWith(prefix)).map((call) => [loop, call]),
    );
    const [loop, call] = running.at(-1) ?? [this.record.find()];
    const answer = this.#hold(loop, call, { tool: FORM, hook }, { server, message, url, schema }, true);
    if (url) this.handBack(loop.asks.at(-1).id); // only the terminal can open the page
    return answer;
  }

  /** Resolves to whether this decision is the one that took effect. */
  async decide({ ask: id, decision, answers }) {
    const held = this.#held.get(id);
    if (!held) return false;
    const { loop, ask, input, resolve } = held;
    this.#forget(id);
    resolve(answers ? { ...decision, updatedInput: { ...input, answers } } : decision);
    if (ask.tool === FORM || !ask.call) {
      // The terminal shows no form meanwhile, so no other answer can come first.
      const taken = !ask.hook || (await this.#hookEnded(ask.hook));
      this.close(loop, (one) => one === ask);
      return taken;
    }
    const unseen = decision.behavior === "allow" && !isHooked(ask.tool);
    const effect = new Promise((settle) => this.#decided.set(id, { decision, answers, settle }));
    const read = unseen && ask.hook ? this.#hookEnded(ask.hook) : Promise.resolve();
    const ours = await Promise.race([effect, read.then(() => this.host.pause(unseen ? REFUSAL_WITHIN_MS : EFFECT_WITHIN_MS))]);
    this.#decided.delete(id);
    if (ours !== undefined) return ours;
    if (unseen || !this.record.waitingFor) this.close(loop, (one) => one === ask);
    else this.#leaveToTerminal(loop, ask);
    if (unseen) return true;
    throw new Error("it took the reply, but no effect was seen: look at its terminal");
  }

  async #hookEnded(hook) {
    for (let waited = 0; waited < EFFECT_WITHIN_MS; waited += LOOK_EVERY_MS) {
      if (!(await this.host.exists(`${hook}.decision`))) return true;
      await this.host.pause(LOOK_EVERY_MS);
    }
    return false;
  }

  handBack(id) {
    const held = this.#held.get(id);
    if (!held) return false;
    this.#release(id);
    this.#leaveToTerminal(held.loop, held.ask);
    return true;
  }

  /** The person pressed the key that the status line names. False if nothing is hidden. */
  showHidden() {
    const [first] = this.#hidden();
    if (first) return this.handBack(first.ask.id);
    if (this.#team) this.#team.wanted = true;
    return Boolean(this.#team);
  }

  /** The call was allowed, by whomever, and runs with this input. */
  ran(loop, call, input) {
    const sameAnswers = (answers) => Object.entries(answers ?? {}).every(([key, text]) => input.answers?.[key] === text);
    this.close(loop, (ask) => ask.call === call, ({ decision, answers }) => decision.behavior === "allow" && sameAnswers(answers));
  }

  /** The call has its result. Unless its tool is one whose run is not hooked, it was refused. */
  returned(loop, call, text) {
    const ours = ({ decision }, ask) =>
      decision.behavior === "deny"
        ? text.includes(decision.message.trim().slice(0, 200))
        : !isHooked(ask.tool) && !text.startsWith(REFUSED_IN_TERMINAL);
    this.close(loop, (ask) => ask.call === call, ours);
  }

  /** Nothing else tells that a web tool was approved in the terminal, or a form filled in there. */
  dialogsChanged(open) {
    for (const loop of this.record.loops.values()) {
      if (open) for (const ask of loop.asks) ask.shown = !ask.hidden || Boolean(ask.terminal);
      else this.close(loop, (ask) => ask.shown && !this.#decided.has(ask.id) && (ask.tool === FORM || !isHooked(ask.tool)));
    }
  }

  close(loop, which = () => true, ours = () => false) {
    const closed = loop?.asks.filter(which) ?? [];
    if (!closed.length) return;
    for (const ask of closed) {
      this.#release(ask.id);
      const decided = this.#decided.get(ask.id);
      decided?.settle(ours(decided, ask));
    }
    this.record.update(loop, { asks: loop.asks.filter((ask) => !closed.includes(ask)) });
    this.onClose();
  }

  #hold(loop, call, facts, input, hidden, signal) {
    const id = `ask_${Math.random().toString(36).slice(2)}${Date.now().toString(36)}`;
    const ask = { id, call: call?.id, raised: now(), hidden, ...facts };
    ask.input = bounded(input, LONGEST_TEXT, () => (ask.truncated = true));
    if (hidden && this.host.holdSeconds) {
      ask.hand_back = Math.min(ask.hand_back ?? Infinity, ask.raised + this.host.holdSeconds);
    } else if (hidden && !this.host.facts.interactive) {
      ask.hand_back = ask.raised + RULES_ANSWER_WITHIN_S;
      ask.at_once = !call?.approver;
    }
    const decided = new Promise((resolve) => this.#held.set(id, { loop, ask, input, resolve }));
    this.record.update(loop, { asks: [...loop.asks, ask] });
    this.record.update(this.record.find(), { waiting: null });
    if (call) call.held = true;
    signal?.addEventListener("abort", () => this.#held.has(id) && this.close(loop, (one) => one === ask));
    if (hidden) {
      this.#watch(ask);
      this.host.after(SILENT_FOR_MS, () => this.#showStatus());
    } else {
      this.link.confirm();
    }
    return decided;
  }

  #leaveToTerminal(loop, ask) {
    ask.terminal = now();
    if (this.host.facts.interactive || this.record.call(loop, ask.call)?.approver) this.record.update(loop);
    else this.close(loop, (one) => one === ask); // `claude -p` has nobody else to ask
  }

  #release(id) {
    this.#held.get(id)?.resolve(null);
    this.#forget(id);
  }

  #forget(id) {
    if (this.#held.delete(id)) this.#showStatus();
  }

  #hidden() {
    return [...this.#held.values()].filter(({ ask }) => ask.hidden);
  }

  #showStatus() {
    if (!this.host.facts.interactive) return;
    const [first, ...more] = this.#hidden();
    if (!first) return this.host.status(this.#team ? TEAM_LINE : undefined);
    if (first.ask.for_lead) return this.host.status("It asks for a permission. Press F2 to answer in the lead's terminal, or answer in Unstick.");
    // No text of a model's or a server's goes here: the dialog shows that.
    const who = first.ask.tool === FORM ? "An MCP server asks for input" : "A subagent asks for a permission";
    this.host.status(`${who}${more.length ? ` (and ${more.length} more)` : ""}. Press F2 to answer here, or answer in Unstick.`);
  }

  async #watch(ask) {
    if (!this.#held.has(ask.id)) return;
    if (now() < (ask.hand_back ?? Infinity) && (await this.link.confirm())) this.host.after(CONFIRM_EVERY_MS, () => this.#watch(ask));
    else this.handBack(ask.id);
  }

  // A permission request does not name its call.
  #callOf(loop, request) {
    const open = loop.calls.filter((call) => call.tool === request.tool_name && !call.ended && !call.ran && !call.held);
    const input = JSON.stringify(this.record.abridged(request.tool_input));
    return open.find((call) => JSON.stringify(call.input) === input) ?? open.at(-1);
  }
}
