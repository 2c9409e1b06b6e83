// One program's contact with Unstick: its runs, their asks, and the orders that reach them.

import { resolve } from "node:path";

import { Link } from "./link.js";
import { Call, Run, Step } from "./run.js";
import { Cancelled } from "./scope.js";

const RESTART_WITHIN = 15_000; // an ask that Unstick has shown waits this long for it to come back

const ABILITIES = [
  "see_progress",
  "reply",
  "answer",
  "cancel_turn",
  "cancel_subagent",
  "stop_command",
  "extend_command",
];

export class Reporter {
  #onPrompt;
  #runs = new Map();
  #asks = new Map();
  #count = 0;

  constructor(label, { version = "", fallback, messages = false, onPrompt, home } = {}) {
    this.fallback = fallback;
    this.#onPrompt = onPrompt;
    const abilities = [...ABILITIES, messages && "message", onPrompt && "retry"].filter(Boolean);
    const head = { label: label.slice(0, 200) || "Node", version: version.slice(0, 200), abilities };
    const obey = (order) => this.#obey(order);
    this._link = new Link(home, head, obey, () => this.#attempting());
  }

  run({ id, title = id, directory = ".", model, attended = false, limitMs } = {}) {
    const clients = attended ? [process.pid] : [];
    const facts = { title, directory: resolve(directory), model, attended, clients };
    return new Run(this, id?.slice(0, 150) || this._newId("run"), facts, limitMs);
  }

  shownId(id) {
    return this._link.shownId(id);
  }

  async close() {
    await this._link.leave();
    for (const { settle } of this.#asks.values()) settle(null);
  }

  _newId(kind) {
    return `${kind}-${++this.#count}`;
  }

  /** The record of a run that starts. If its session is busy, it gets one of its own. */
  _admit(run, wanted) {
    const id = this.#runs.has(wanted) ? this._newId(wanted) : wanted;
    this.#runs.set(id, run);
    return this._link.recordOf(id);
  }

  _dismiss(run) {
    this.#runs.delete(run.id);
    for (const ask of this.#asks.values()) if (ask.run === run) ask.settle(null);
  }

  /** Gives null if Unstick will not decide. */
  _ask(run, ask) {
    if (this._link.left || !run.running) return null;
    return new Promise((done) => {
      const id = this._newId("ask");
      const alive = setInterval(() => {}, 60_000); // the program must not exit while it waits
      const withdraw = () => settle(null);
      const settle = (decision) => {
        clearInterval(alive);
        run.signal.removeEventListener("abort", withdraw);
        this.#asks.delete(id);
        run._record.asks.delete(id);
        this._link.touch(run._record);
        done(decision);
      };
      run.signal.addEventListener("abort", withdraw);
      this.#asks.set(id, { run, settle, shown: false });
      run._record.raiseAsk(id, ask);
      this._link.touch(run._record);
    });
  }

  #attempting() {
    const sent = [...this.#asks.values()];
    return (arrived) => {
      for (const ask of sent) {
        if (arrived) ask.shown = true;
        else if (!ask.shown || Date.now() - this._link.absentSince > RESTART_WITHIN) ask.settle(null);
      }
    };
  }

  #obey(order) {
    const run = this.#runs.get(order.session);
    if (order.kind === "prompt" && this.#onPrompt) {
      if (!run) setImmediate(this.#onPrompt, order.session, order.text);
      return !run;
    }
    if (!run) return false;
    switch (order.kind) {
      case "decide": {
        const ask = this.#asks.get(order.ask);
        const allowed = order.reply !== "reject";
        ask?.settle({ allowed, message: order.message, answers: order.answers.flat() });
        return Boolean(ask);
      }
      case "cancel":
        return run.stop(new Cancelled(order.note || "cancelled in Unstick"));
      case "message":
        run.onMessage(order.text);
        return true;
      case "stop_command":
        return scopeOf(run, order)?.stop(new Cancelled(order.reason));
      case "move_timer":
        return scopeOf(run, order)?._move(order.ends);
      default:
        throw new Error(`the client does not know the order ${order.kind}`);
    }
  }
}

function scopeOf(run, { call, timer }) {
  if (call) return [...run._inner].find((each) => each instanceof Call && each.id === call);
  return timer === "step" ? [...run._inner].find((each) => each instanceof Step) : run;
}
