// Report sessions to Unstick and fetch its orders. None of this keeps the program running.

import { createHash, randomBytes } from "node:crypto";
import { request } from "node:http";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { Record } from "./record.js";

const PROTOCOL = 1;
const ANSWER_WITHIN = 10_000; // a supervisor that is slower counts as absent
const POLL_HELD = 25_000;
const RETRY_EVERY = 1000;
const PROGRESS_EVERY = 250;
const LEAST_GAP = 20; // between reports, so that a fast loop's changes go together
const FLUSH_WITHIN = 5000;
const KEPT_IDLE = 100;
const KEPT_UNSENT = 800; // idle records that Unstick is yet to have; a report holds 1,000 sessions
const KEPT_TOTALS = 100_000; // of sessions whose records were dropped, and that may come back

export class Link {
  records = new Map();
  instance = randomBytes(16).toString("hex");
  absentSince = null;
  left = false;
  runtime = "custom"; // whose routes it posts to
  #socket;
  #head;
  #obey;
  #onAttempt;
  #changed = new Set();
  #unsent = new Map(); // by record: the report that is to carry its last change
  #totals = new Map();
  #results = [];
  #flushed = [];
  #sequence = 0;
  #whole = true;
  #sending = false;
  #polling = false;
  #timer = null;
  #due = Infinity;
  #sentAt = 0;
  #refusal = "";

  /**
   * `obey(order)` gives false if there was nothing left to do. `onAttempt()` is called as each
   * report begins, and returns a function that is then told whether it arrived.
   */
  constructor(home, head, obey, onAttempt = () => () => {}) {
    this.#socket = join(stateFolder(home), "run", "control.sock");
    this.#head = head;
    this.#obey = obey;
    this.#onAttempt = onAttempt;
  }

  shownId(id) {
    const plain = id.replace(/[^A-Za-z0-9_.:/-]/gu, (odd) => `%${odd.codePointAt(0).toString(16)}%`);
    return `${plain}@${createHash("sha256").update(this.instance).digest("hex").slice(0, 12)}`;
  }

  /** The record with this id, or a new one that has what the session spent before. */
  recordOf(id) {
    if (this.records.has(id)) return this.records.get(id);
    const record = new Record(id);
    Object.assign(record.state, this.#totals.get(id));
    this.#totals.delete(id);
    return record;
  }

  /** Have a record reported, or only the head. */
  touch(record, urgent = true) {
    if (record) {
      if (!this.records.delete(record.id)) this.#dropOldest();
      this.#unsent.set(record, this.#sequence + 1);
      this.records.set(record.id, record);
      this.#changed.add(record);
    }
    this.#sendIn(urgent ? this.#sentAt + LEAST_GAP - performance.now() : PROGRESS_EVERY);
  }

  /** Wait a moment for all that has changed to arrive, unless Unstick is known to be absent. */
  async flush() {
    if (this.absentSince !== null || this.left) return;
    await new Promise((done) => {
      const timer = setTimeout(done, FLUSH_WITHIN);
      this.#flushed.push(() => done(clearTimeout(timer)));
      this.#sendIn(0);
    });
  }

  /** Send a last report, and stop. */
  async leave() {
    this.#head.leaving = true;
    if (this.records.size) await this.flush();
    this.left = true;
  }

  #dropOldest() {
    const idle = [...this.records.values()].filter((record) => !record.running);
    const sent = idle.slice(0, -KEPT_IDLE).filter((record) => !this.#unsent.has(record));
    for (const record of [...sent, ...idle.slice(0, -KEPT_UNSENT)]) {
      this.records.delete(record.id);
      this.#changed.delete(record);
      this.#unsent.delete(record);
      const { parent, cost, tokens } = record.state;
      if (!parent && cost !== undefined) this.#totals.set(record.id, { cost, tokens });
      if (this.#totals.size > KEPT_TOTALS) this.#totals.delete(this.#totals.keys().next().value);
    }
  }

  #sendIn(delay) {
    const due = performance.now() + Math.max(0, delay);
    if (due >= this.#due || this.left) return;
    this.#due = due;
    if (!this.#sending) this.#arm();
  }

  #arm() {
    clearTimeout(this.#timer);
    const delay = Math.max(0, this.#due - performance.now());
    this.#timer = setTimeout(() => this.#report(), delay).unref();
  }

  async #report() {
    this.#sending = true;
    this.#due = Infinity;
    const flushed = this.#flushed.splice(0);
    const tell = this.#onAttempt();
    try {
      while ((await this.#post("report", () => this.#nextReport(), ANSWER_WITHIN)).resend) {
        if (this.#whole) throw new Error("a whole report was not taken");
        this.#whole = true;
      }
      this.#whole = false;
      this.absentSince = null;
      for (const [record, report] of this.#unsent) {
        if (report <= this.#sequence) this.#unsent.delete(record);
      }
      void this.#keepObeying();
    } catch {
      this.#whole = true;
      this.absentSince ??= Date.now();
      this.#sendIn(RETRY_EVERY);
    }
    tell(this.absentSince === null);
    for (const done of flushed) done();
    this.#sending = false;
    this.#sentAt = performance.now();
    if (this.#due < Infinity) this.#arm();
  }

  #nextReport() {
    const records = this.#whole ? [...this.records.values()] : [...this.#changed];
    this.#changed.clear();
    return {
      ...this.#head,
      sequence: ++this.#sequence,
      whole: this.#whole,
      results: this.#results.splice(0),
      sessions: records.map((record) => record.report()),
    };
  }

  async #keepObeying() {
    if (this.#polling) return;
    this.#polling = true;
    while (this.absentSince === null && !this.left) {
      try {
        for (const order of await this.#post("orders", () => ({}), POLL_HELD + ANSWER_WITHIN)) {
          if (order.expires * 1000 >= Date.now()) void this.#carryOut(order);
        }
      } catch {
        this.touch(); // the report finds out whether Unstick is gone, or new
        await sleep(PROGRESS_EVERY, null, { ref: false });
      }
    }
    this.#polling = false;
  }

  async #carryOut(order) {
    try {
      const done = order.kind === "read" || Boolean(await this.#obey(order));
      this.#results.push({ order: order.id, done });
    } catch (error) {
      this.#results.push({ order: order.id, error: String(error?.message || error) });
    }
    this.touch();
  }

  /** The body is made only once there is someone to send it to. */
  #post(route, body, timeout) {
    return new Promise((done, fail) => {
      const sent = request({
        socketPath: this.#socket,
        method: "POST",
        path: `/v1/agents/${this.runtime}/${route}`,
        headers: { "content-type": "application/json" },
        agent: false,
        timeout,
      });
      sent.on("error", fail);
      sent.on("timeout", () => sent.destroy(new Error("Unstick does not answer")));
      sent.on("socket", (socket) => {
        socket.unref();
        socket.once("connect", () => {
          try {
            sent.end(JSON.stringify({ protocol: PROTOCOL, instance: this.instance, ...body() }));
          } catch (error) {
            sent.destroy(error);
          }
        });
      });
      sent.on("response", (response) => this.#read(route, response).then(done, fail));
    });
  }

  async #read(route, response) {
    const text = Buffer.concat(await response.toArray()).toString();
    if (response.statusCode === 200) return JSON.parse(text);
    if (route === "report" && text !== this.#refusal) {
      this.#refusal = text;
      process.emitWarning(`Unstick refused a report: ${text}`);
    }
    throw new Error(text);
  }
}

function stateFolder(home) {
  const given = home || process.env.UNSTICK_HOME;
  if (given) return resolve(given.replace(/^~(?=\/|$)/, homedir()));
  const usual = process.platform === "darwin" ? "Library/Application Support" : ".local/state";
  return join(process.env.XDG_STATE_HOME?.trim() || join(homedir(), usual), "unstick");
}
