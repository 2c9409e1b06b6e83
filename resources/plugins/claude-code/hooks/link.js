// The line to Unstick's control socket: reports go out, and orders come back on a long poll.
// Every failure is silent, and nothing that the agent does waits for more than one timeout.

import { headOf, sessionOf } from "./wire.js";

const REPORT_TIMEOUT_MS = 3000;
const POLL_TIMEOUT_MS = 40_000;
// `claude -p` does not exit while a request is open (2.1.358). So its polls are short, in case
// Unstick freezes, and spaced, because Unstick answers them at once when its work is over.
const HEADLESS_POLL_TIMEOUT_MS = 3000;
const HEADLESS_PAUSE_MS = 250;
const RECONNECT_MS = 2000;
const STREAMING_MS = 250;

const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export class Link {
  watched = null; // whether Unstick shows this process; null until the first try
  teammate = false; // it has a pane of its own, which only its command line tells
  #whole = true;
  #sending = false;
  #due = false;
  #polling = false;
  #timer = null;
  #results = [];
  #waiting = [];

  constructor(host, record, obey) {
    this.host = host;
    this.record = record;
    this.obey = obey;
  }

  /** Report shortly, merging a burst of changes. */
  soon() {
    if (this.watched !== false) this.#timer ??= this.host.after(STREAMING_MS, () => this.report());
  }

  /** Report every loop next time, which is how Unstick learns that one is gone. */
  resend() {
    this.#whole = true;
  }

  /** Report now. Resolves to whether Unstick is there and shows this process. */
  confirm() {
    if (this.watched === false) return Promise.resolve(false);
    const answer = new Promise((resolve) => this.#waiting.push(resolve));
    this.report();
    return answer;
  }

  async report() {
    this.#timer?.cancel();
    this.#timer = null;
    this.#due = true;
    if (this.#sending) return;
    this.#sending = true;
    while (this.#due) await this.#send();
    this.#sending = false;
  }

  async #send() {
    const whole = this.#whole;
    const waiting = this.#waiting.splice(0);
    this.#due = this.#whole = false;
    const report = {
      ...headOf(this.host),
      whole,
      sessions: this.record.take(whole).map((loop) => sessionOf(loop, this.host)),
      results: this.#results.splice(0),
    };
    const answer = await this.#post("report", report, REPORT_TIMEOUT_MS);
    this.watched = answer !== null;
    if (!this.watched) {
      this.#whole = true;
      this.#due = false;
      waiting.push(...this.#waiting.splice(0));
      this.#timer?.cancel();
      this.#timer = this.host.after(RECONNECT_MS, () => this.report());
    } else {
      this.teammate = Boolean(answer.teammate);
      if (answer.resend) this.#whole = this.#due = true;
      this.#poll();
    }
    for (const resolve of waiting) resolve(this.watched);
  }

  async #poll() {
    if (this.#polling) return;
    this.#polling = true;
    const { interactive, instance } = this.host.facts;
    for (;;) {
      const orders = await this.#post("orders", { protocol: 1, instance }, interactive ? POLL_TIMEOUT_MS : HEADLESS_POLL_TIMEOUT_MS);
      if (!Array.isArray(orders)) break;
      for (const order of orders) this.#carryOut(order);
      if (!interactive && !orders.length) await this.host.pause(HEADLESS_PAUSE_MS);
    }
    this.#polling = false;
    this.#whole = true;
    this.soon();
  }

  async #carryOut(order) {
    // After Ctrl+Z and `fg`, an order may be one that Unstick has long reported as failed.
    if (order.expires < Date.now() / 1000) return;
    const result = { order: order.id };
    try {
      if (order.kind === "read") this.#whole = true;
      const outcome = order.kind === "read" || (await this.obey(order));
      Object.assign(result, { done: outcome !== false, conversation: outcome?.conversation });
    } catch (error) {
      result.error = String(error?.message ?? error);
    }
    this.#results.push(result);
    this.report();
  }

  async #post(route, body, timeoutMs) {
    try {
      const response = await this.host.post(route, JSON.stringify(body, wellFormed), timeoutMs);
      return response.ok ? JSON.parse(response.text) : null;
    } catch {
      return null;
    }
  }
}
