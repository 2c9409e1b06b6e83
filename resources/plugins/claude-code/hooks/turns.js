// Cancel a turn, a subagent or a background command, and speak to a loop.

import { isRunning as running, now } from "./record.js";

const REFUSAL_WITHIN_MS = 300;

export class Turns {
  #notes = new Map(); // by cancelled subagent: what its parent is told, or null for nothing
  #interrupts = new Map(); // by loop: ends work that aborting a turn does not reach

  constructor({ host, record, commands, background }) {
    Object.assign(this, { host, record, commands, background });
  }

  async cancel({ session, below = [], note }) {
    const loop = this.record.find(session);
    const others = below.filter((id) => running(this.record.find(id)));
    // News of a stopped subagent would start a new turn in its cancelled parent.
    for (const id of others) this.#notes.set(id, null);
    try {
      if (running(loop)) await (loop.parent ? this.#stop(loop, note) : this.#abort(loop));
    } finally {
      const workflows = loop?.parent ? [] : this.background.running("Workflow");
      await Promise.allSettled(workflows.map((id) => this.background.stop(id)));
      await Promise.allSettled(others.map((id) => this.host.stopTask(id)));
    }
    if (loop?.parent) return;
    const lost = others.length ? `These subagents were cancelled and will not report: ${others.join(", ")}.` : "";
    if (note || lost) await this.host.remind([note, lost].filter(Boolean).join("\n"));
  }

  /** A prompt waits for a hook, which Unstick is about to end. Its turn is aborted as it starts. */
  cancelWaiting() {
    const root = this.record.find();
    if (!running(root) || root.turn.id) return false;
    root.turn.doomed = true;
    return true;
  }

  /** Resolves to the result of `work`, or to `instead` if the loop is cancelled first. */
  async cancellable(loop, work, instead) {
    try {
      return await Promise.race([work, new Promise((resolve) => this.#interrupts.set(loop.id, () => resolve(instead)))]);
    } finally {
      this.#interrupts.delete(loop.id);
    }
  }

  async stopCommand({ call, reason }) {
    const { loop: owner, task } = this.background.find(call);
    if (!owner) return this.commands.stop(call, reason);
    await this.background.stop(task.id);
    // Its model was promised word of the command's end, and Claude Code sends none for this one.
    const text = `${reason}\n(This is about the background command ${task.id}, which has been stopped.)`;
    await this.say({ session: owner.id, text }, false).catch(() => {});
  }

  /** Start a turn, or join the running one at its next step. */
  async say({ session, text }, asUser = true) {
    if (this.record.find(session)?.parent) {
      const sent = await this.host.send(session, text);
      if (!sent.isDelivered) throw new Error(sent.reason);
    } else if (session === this.record.root) {
      // The call resolves only once the text has entered, which may be a long command away.
      const entered = this.host.submit({ text, wait: false, ...(asUser && { asUser }) });
      const root = this.record.find();
      const queued = { text, at: now() };
      const forget = () => (root.queued = root.queued.filter((each) => each !== queued));
      root.queued = [...(root.queued ?? []), ...(asUser ? [queued] : [])];
      entered.then(forget, forget);
      const refusal = (await Promise.race([entered, this.host.pause(REFUSAL_WITHIN_MS)]))?.drop;
      if (refusal) throw new Error(refusal);
    } else {
      throw new Error("this conversation is no longer open in its terminal");
    }
  }

  /** What the parent of a cancelled subagent is told; undefined if Unstick did not cancel it. */
  noteFor(agentId) {
    return this.#notes.get(agentId);
  }

  forget(agentId) {
    this.#notes.delete(agentId);
  }

  async #stop(loop, note) {
    this.#notes.set(loop.id, note);
    const result = await this.host.stopTask(loop.id);
    if (result.deny || result.isError) {
      this.forget(loop.id);
      throw new Error(result.deny ?? result.text);
    }
  }

  async #abort(loop) {
    if (!loop.turn.id) {
      if (!this.#interrupts.has(loop.id)) throw new Error("no plugin can stop this work; press Esc in the terminal");
      return this.#interrupts.get(loop.id)();
    }
    // An abort alone moves running commands to the background (2.1.358), and their end starts a turn.
    await this.commands.stopAll(loop, "The turn was cancelled.", () => this.host.abort(loop.turn.id));
  }
}
