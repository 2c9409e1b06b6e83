// One session's state, in the shape that the protocol reports.

import { createHash } from "node:crypto";
import { inspect } from "node:util";

const KEPT = 12; // steps, and calls that ended: enough for Unstick to see a loop
const TEXT = 4000; // characters of output
const ASK_TEXT = 1_000_000;

let latest = 0;

/** Seconds since 1970, never the same twice: Unstick orders what happened by its time. */
export function now() {
  const clock = Date.now() / 1000;
  latest = clock > latest || clock < latest - 1 ? clock : latest + 1e-6;
  return latest;
}

/** Any value as text, whole: an ask must hide nothing. */
export function asText(value, indent) {
  if (typeof value === "string" || value == null) return value ?? "";
  if (value instanceof Error) return value.message || value.name;
  try {
    return JSON.stringify(value, null, indent) ?? "";
  } catch {
    return inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });
  }
}

export class Record {
  calls = new Map();
  asks = new Map();
  #steps = [];
  #text = "";

  constructor(id) {
    this.id = id;
    this.state = { id };
  }

  get running() {
    return this.state.turn !== undefined && this.state.turn.ended === undefined;
  }

  beginTurn() {
    const { cost = 0, tokens = 0 } = this.state;
    const turn = { started: now(), spent_before: { cost, tokens } };
    Object.assign(this.state, { previous: this.state.turn, turn, progressed: null, timers: {} });
    this.calls.clear();
    this.#steps = [];
  }

  endTurn(outcome, error = "") {
    Object.assign(this.state.turn, { ended: now(), outcome, error: error.slice(0, TEXT) });
    Object.assign(this.state, { retry: null, phase: null, timers: {} });
    this.asks.clear();
  }

  beginStep() {
    const step = { number: (this.#steps.at(-1)?.number ?? 0) + 1, started: now() };
    this.#steps = [...this.#steps.slice(1 - KEPT), step];
    Object.assign(this.state, { retry: null, phase: null });
    return step;
  }

  progress(text, thinking) {
    Object.assign(this.state, { progressed: now(), thinking, retry: null });
    this.#text = (this.#text + text).slice(-TEXT);
  }

  say(text) {
    if (text.trim()) this.state.said = { text: text.slice(-TEXT), at: now() };
  }

  spend(tokens, cost) {
    const amount = (value) => (Number.isFinite(value) && value > 0 ? value : 0);
    this.state.tokens = (this.state.tokens ?? 0) + Math.round(amount(tokens));
    this.state.cost = (this.state.cost ?? 0) + amount(cost);
  }

  /** Arguments are only compared, to find loops, so a digest stands for them. */
  beginCall(id, tool, command, args) {
    const digest = createHash("sha256").update(asText([command, args])).digest("hex").slice(0, 16);
    const call = {
      id,
      tool: tool.slice(0, TEXT),
      started: now(),
      kind: command ? "shell" : "other",
      summary: (command ?? "").slice(0, TEXT),
      // With neither, one call cannot be told from another.
      arguments: command || args !== undefined ? { digest } : undefined,
    };
    this.calls.set(id, call);
    this.state.retry = null;
    return call;
  }

  showOutput(call, output) {
    call.output = output.slice(-TEXT);
  }

  endCall(call, result, timedOut = false) {
    delete call.output;
    Object.assign(call, { ended: now(), result: result.slice(-TEXT), timed_out: timedOut });
    const ended = [...this.calls.values()].filter((each) => each.ended);
    for (const old of ended.slice(0, -KEPT)) this.calls.delete(old.id);
  }

  raiseAsk(id, ask) {
    const kept = { ...ask, id, raised: now() };
    for (const [key, value] of Object.entries(ask)) {
      if (typeof value === "string" && value.length > ASK_TEXT) {
        Object.assign(kept, { [key]: value.slice(0, ASK_TEXT), incomplete: true });
      }
    }
    this.asks.set(id, kept);
  }

  /** The text written so far is reported once. */
  report() {
    const text = this.#text;
    this.#text = "";
    const calls = [...this.calls.values()].slice(-300);
    const asks = [...this.asks.values()].slice(0, 300);
    return { ...this.state, steps: this.#steps, calls, asks, text };
  }
}
