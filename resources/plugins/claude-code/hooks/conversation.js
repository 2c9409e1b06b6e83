// The main conversation apart from its turns: which one is open, its dialogs, and the work that
// Claude Code does with no turn running.

import { isRunning, now, titleOf } from "./record.js";

const SETTLE_MS = 1000; // the session's state and its hooks' events arrive in either order
const BRIEF_WORK_S = 5; // a quick slash command, or the tail of a turn, is no new turn
const OTHER_WORK = "busy outside a turn, perhaps with a `!` command or a slash command (see its terminal)";
const COMPACTING = "compacting its context";

export class Conversation {
  #status = "idle";
  #since = 0;
  #prompts = 0; // whose hooks are running
  #timer = null;
  #compactions = 0; // that the mod has been told of, or has begun itself

  constructor({ host, record, link, asks, steps, turns, background, spending }) {
    Object.assign(this, { host, record, link, asks, steps, turns, background, spending });
    asks.onClose = () => this.reconsider();
  }

  /** /clear, /resume and /branch put another conversation in the same process. */
  async follow() {
    const [id, directory] = await Promise.all([this.host.sessionId(), this.host.projectRoot()]);
    const changed = id !== this.record.root;
    if (changed) {
      this.steps.endTurn(this.record.find(), { outcome: "cancelled" });
      this.record.replaceRoot(id);
      this.link.resend();
    }
    const root = this.record.open();
    this.record.update(root, { directory });
    if (!changed) return;
    if (this.record.loops.size > 1) await this.spending.begin();
    if (!root.title) {
      const prompts = (await this.host.messages().catch(() => [])).filter((message) => message.role === "user");
      root.title ||= prompts.map((message) => titleOf(message.text)).find(Boolean);
    }
    await this.steps.refresh();
  }

  state({ status, waitingFor }) {
    [this.#status, this.#since] = [status, now()];
    // "dialog open" is one that the person opened, such as /config.
    this.record.waitingFor = status === "waiting" && waitingFor !== "dialog open" ? waitingFor : null;
    this.asks.dialogsChanged(Boolean(this.record.waitingFor));
    const root = this.record.find();
    if (root?.waiting) this.record.update(root, { waiting: null });
    if (status === "idle" && isRunning(root) && !root.turn.id && !root.turn.mending) this.steps.endTurn(root, { outcome: "finished" });
    this.reconsider();
  }

  /** Shortly, report whatever Claude Code's state says and nothing in the record explains. */
  reconsider() {
    this.#timer?.cancel();
    this.#timer = this.#status === "idle" ? null : this.host.after?.(SETTLE_MS, () => this.#confirm());
  }

  /** A change is lost if it comes while the plugin loads, as the end of /reload-plugins may. */
  async #confirm() {
    const since = this.#since;
    const state = await this.host.state().catch(() => null);
    if (since !== this.#since) return;
    if (state && state.status !== this.#status) this.state(state);
    else this.#explain();
  }

  async prompt(e, next) {
    this.#prompts += 1;
    try {
      return await next(e);
    } finally {
      this.#prompts -= 1;
    }
  }

  async compact(e, next) {
    const loop = this.record.find(e.agentId);
    if (!loop || e.trigger === "precompute" || (isRunning(loop) && loop.turn.mending)) return next(e);
    await this.spending.begin();
    if (!loop.parent && !isRunning(loop)) this.record.startTurn(loop, null);
    this.record.enter(loop, COMPACTING, false);
    let end = { outcome: "cancelled" };
    this.#compactions += 1;
    try {
      const result = await this.turns.cancellable(loop, next(e), { skip: "Cancelled from Unstick" });
      if (!result.skip) {
        this.spending.tokens(loop, result.usage);
        this.record.update(loop, { compacted: now() });
        end = { outcome: "finished" };
      }
      return result;
    } catch (error) {
      if (!next.signal.aborted) end = { outcome: "failed", error: `compaction failed: ${error?.message ?? error}` };
      throw error;
    } finally {
      this.#compactions -= 1;
      this.record.enter(loop, "");
      if (!loop.turn?.id) this.steps.endTurn(loop, end);
      this.steps.refresh();
    }
  }

  /** Give the main conversation a prompt. If its context is full, that is compacted first. */
  async say(order) {
    const root = this.record.find();
    if (order.session !== root.id || isRunning(root) || !(order.compact || root.turn?.context_full)) return this.turns.say(order);
    this.record.startTurn(root, null);
    root.turn.mending = true;
    this.record.enter(root, COMPACTING, false);
    this.#compactThenSay(root, order); // which takes longer than an order may
  }

  async #compactThenSay(root, order) {
    try {
      const result = await this.turns.cancellable(root, this.host.compact(), null);
      if (!result) return this.steps.endTurn(root, { outcome: "cancelled" });
      if (result.skip) throw new Error(result.skip);
      this.spending.tokens(root, result.usage);
      this.record.update(root, { compacted: now() });
      await this.turns.say(order);
    } catch (error) {
      const why = `its context is full, and compacting it failed (${error?.message ?? error}): run /clear in its terminal`;
      this.steps.endTurn(root, { outcome: "failed", error: why, context_full: true });
    }
  }

  /** No plugin is shown a summary's words. Only the spinner tells that none has come yet. */
  spinner({ mode }) {
    const root = this.record.find();
    const visible = mode === "requesting";
    if (!root) return;
    if (root.phase?.name !== COMPACTING) {
      if (this.#compactions || !this.record.guarded || !visible || this.#status !== "busy") return;
      if (!isRunning(root)) this.record.startTurn(root, null);
    } else if (root.phase.visible === visible) {
      return;
    }
    this.record.enter(root, COMPACTING, visible);
  }

  async end({ reason }) {
    // After /clear and /resume the process lives on, and so do its background subagents.
    if (reason === "clear" || reason === "resume") return;
    if (reason === "unload") {
      this.host.facts.unloaded = true;
    } else {
      this.host.facts.leaving = true;
      for (const loop of this.record.loops.values()) this.steps.endTurn(loop, { outcome: "cancelled" });
    }
    await this.link.confirm();
  }

  #explain() {
    const root = this.record.find();
    const loops = [...this.record.loops.values()];
    if (!root) return;
    if (this.record.waitingFor && !root.waiting && !loops.some((loop) => loop.asks.length)) {
      this.record.update(root, { waiting: { reason: this.record.waitingFor, since: now() } });
    }
    if (this.#status !== "busy" || loops.some(isRunning) || this.background.running("Workflow").length) return;
    const lastEnd = Math.max(0, ...loops.map((loop) => loop.turn?.ended ?? 0));
    const byAgent = lastEnd > this.#since;
    if (this.#prompts) {
      this.record.startTurn(root, null, byAgent);
      this.record.enter(root, "running its UserPromptSubmit hooks", true, { waits_for: "hook", subject: "UserPromptSubmit" });
    } else if (now() - Math.max(lastEnd, this.#since) < BRIEF_WORK_S) {
      this.reconsider();
    } else if (this.host.facts.interactive || !root.turn) {
      this.record.startTurn(root, null, byAgent);
      root.turn.unexplained = true;
      this.record.enter(root, OTHER_WORK, false);
    }
  }
}
