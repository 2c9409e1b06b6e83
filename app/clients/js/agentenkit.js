// Show agentenkit's threads in Unstick, through its public API: bridge(runtime, agent).

import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { askForCall, commandOf } from "./asks.js";
import { Link } from "./link.js";
import { asText, now } from "./record.js";

const ACTIVE = ["QUEUED", "RUNNING", "WAITING_FOR_INPUT"];
const OUTCOMES = { CANCELLED: "cancelled", FAILED: "failed", stopped: "cancelled" };

export function bridge(runtime, agent, settings = {}) {
  const { label = "agentenkit", pollMs = 1000, state, home } = settings;
  const config = runtime.ports(state).config;
  const limits = { stepMs: config.stepTimeoutMs, segmentMs: config.segmentTimeoutMs };
  const options = { shellTools: {}, toolMs: {}, ...limits, ...settings };
  const threads = new Map();
  const closing = new AbortController();
  const head = { label, abilities: ["see_progress", "reply", "cancel_turn"] };
  const link = new Link(home, head, obey);

  async function obey(order) {
    const thread = [...threads.values()].find((each) => each.holds(order.session));
    if (!thread) return false;
    if (order.kind === "cancel") return (await agent.stop(thread.id, state)).accepted;
    if (order.kind !== "decide") throw new Error(`agentenkit has no way to ${order.kind}`);
    const toolCallId = order.ask; // an ask has the id of the call that it is about
    const reply = { threadId: thread.id, toolCallId, approved: order.reply === "once", state };
    const { delivered } = await runtime.hitl.respond(reply);
    if (delivered) thread.closeAsk(toolCallId);
    return delivered;
  }

  async function follow(thread) {
    try {
      const signal = AbortSignal.any([closing.signal, thread.over.signal]);
      const snapshot = await runtime.getThreadSnapshot(thread.id, state);
      for (const { type, payload } of snapshot?.activeEvents ?? []) {
        if (type === "INPUT_REQUIRED" && !signal.aborted) thread.take({ ...payload, type });
      }
      for await (const frame of runtime.events.follow(thread.id, { signal, state })) {
        if (signal.aborted) break;
        if (frame.kind === "stream") thread.take(frame.item);
        if (frame.kind === "thread" && ["HITL_RESPONSE", "INPUT_EXPIRED"].includes(frame.event.type)) {
          thread.closeAsk(frame.event.payload.toolCallId);
        }
      }
    } catch (error) {
      warn(error);
    }
    thread.followed = false; // if it still runs, the next poll follows it again
  }

  function warn(error) {
    head.notice = error ? `agentenkit cannot be read: ${asText(error)}`.slice(0, 1000) : "";
    link.touch();
  }

  async function poll(first) {
    const ended = new Set([...threads.keys()].filter((id) => threads.get(id).over.signal.aborted));
    const listed = new Map((await runtime.listThreads(state)).map((each) => [each.id, each]));
    for (const [id, thread] of threads) {
      const told = listed.get(id)?.state;
      if (!ACTIVE.includes(told)) thread.end(told ? (OUTCOMES[told] ?? "finished") : "cancelled");
      // One that ended during this poll may still be listed as active.
      if (ended.has(id) || !ACTIVE.includes(told)) threads.delete(id);
    }
    for (const each of listed.values()) {
      if (!ACTIVE.includes(each.state)) continue;
      if (!threads.has(each.id)) threads.set(each.id, new Thread(link, each, options, first));
      const thread = threads.get(each.id);
      if (!thread.followed && !thread.over.signal.aborted) {
        thread.followed = true;
        void follow(thread);
      }
    }
    if (head.notice) warn(null);
  }

  void (async () => {
    for (let first = true; !closing.signal.aborted; first = false) {
      await poll(first).catch(warn);
      await sleep(pollMs, null, { ref: false });
    }
  })();

  return {
    shownId: (id) => link.shownId(id),
    close: () => (closing.abort(), link.leave()),
  };
}

/** One run of a thread, from when it is queued until it ends. */
class Thread {
  over = new AbortController();
  followed = false;
  #link;
  #options;
  #root;
  #subagents = new Map();
  #asks = new Map(); // the record that asks, by tool call
  #said = new Map();
  #late; // it was running before the bridge, so the starts of its limits are not known

  constructor(link, thread, options, late) {
    this.id = thread.id;
    this.#link = link;
    this.#options = options;
    this.#late = late;
    this.#root = this.#open(thread.id, { title: thread.title, model: thread.model });
    if (thread.state === "QUEUED") this.#wait(this.#root, "waiting for a worker");
  }

  holds(session) {
    return session === this.id || this.#subagents.has(session);
  }

  closeAsk(toolCallId) {
    const record = this.#asks.get(toolCallId);
    this.#asks.delete(toolCallId);
    if (record?.asks.delete(toolCallId)) this.#link.touch(record);
  }

  end(outcome, error) {
    for (const record of [...this.#subagents.values(), this.#root]) {
      if (record.running) record.endTurn(outcome, error);
      this.#link.touch(record);
    }
    this.over.abort();
  }

  take(item, record = this.#subagents.get(item.agentId) ?? this.#root) {
    switch (item.type) {
      case "TEXT_MESSAGE_CONTENT":
      case "REASONING_CONTENT":
      case "TOOL_CALL_ARGS": {
        const text = item.type === "TOOL_CALL_ARGS" ? "" : item.delta;
        const thinking = item.type === "REASONING_CONTENT";
        record.progress(text, thinking);
        if (!thinking) this.#said.set(record, ((this.#said.get(record) ?? "") + text).slice(-4000));
        return this.#link.touch(record, false);
      }
      case "TEXT_MESSAGE_END":
        record.say(this.#said.get(record) ?? "");
        this.#said.delete(record);
        break;
      case "RUN_STARTED": // a segment: the first, or one that follows a pause
        record.state.timers.turn = this.#timer(this.#options.segmentMs);
        this.#step(record);
        break;
      case "STEP_FINISHED": // nothing tells of a step's start, so the next is taken to follow
        this.#late = false;
        record.spend(item.usage?.totalTokens);
        this.#step(record);
        break;
      case "TOOL_CALL_END": // its arguments are complete, and it starts
        this.#beginCall(record, item);
        break;
      case "TOOL_CALL_RESULT": {
        const call = record.calls.get(item.toolCallId);
        if (call && !call.ended) record.endCall(call, asText(item.result));
        break;
      }
      case "INPUT_REQUIRED":
        this.#park(record, item);
        break;
      case "SUBAGENT_STARTED":
        return this.#beginSubagent(record, item);
      case "SUBAGENT_EVENT": {
        const subagent = this.#subagents.get(item.subagentId);
        return subagent?.running ? this.take(item.event, subagent) : undefined;
      }
      case "SUBAGENT_FINISHED":
        return this.#endSubagent(item);
      case "RUN_ERROR":
        return this.end("failed", item.error);
      case "RUN_FINISHED":
        record.spend(0, (item.costs?.find((c) => c.currency === "USD")?.micros ?? 0) / 1e6);
        if (item.status !== "parked") return this.end(OUTCOMES[item.status] ?? "finished");
        this.#late = false;
        for (const each of [record, ...this.#subagents.values()]) {
          if (each.running) this.#wait(each, "paused until it is resumed");
        }
        break;
    }
    return this.#link.touch(record);
  }

  #open(id, facts) {
    const record = this.#link.recordOf(id);
    Object.assign(record.state, { directory: resolve(this.#options.directory ?? ".") }, facts);
    record.beginTurn();
    this.#link.touch(record);
    return record;
  }

  #wait(record, name) {
    Object.assign(record.state, { timers: {}, phase: { name, at: now(), visible: false } });
    this.#link.touch(record);
  }

  #timer(ms) {
    const started = now();
    return ms > 0 && !this.#late ? { started, ends: started + ms / 1000 } : undefined;
  }

  #step(record) {
    record.beginStep();
    record.state.timers.step = this.#timer(this.#options.stepMs);
  }

  #beginCall(record, { toolCallId, toolName, args }) {
    const command = commandOf(this.#options.shellTools, toolName, args);
    const call = record.beginCall(toolCallId, toolName, command, args);
    call.timer = this.#timer(this.#options.toolMs[toolName]);
    const { step } = record.state.timers;
    if (step && call.timer) step.ends = Math.max(step.ends, call.timer.ends); // as agentenkit does
  }

  #park(record, { toolCallId, toolName, arguments: args, reason }) {
    // Any other reason is a tool that waits for a job of its own, not for a person.
    if ((reason || "approval") !== "approval" || this.#asks.has(toolCallId)) return;
    this.#asks.set(toolCallId, record);
    record.raiseAsk(toolCallId, askForCall(this.#options.shellTools, toolName, args));
  }

  #beginSubagent(parent, { subagentId, name }) {
    const known = this.#subagents.get(subagentId);
    const record = known?.running ? known : this.#open(subagentId, { parent: parent.id, title: name });
    this.#subagents.set(subagentId, record);
    this.#step(record);
    record.state.timers.subagent = this.#timer(this.#options.subagentMs);
    const call = [...parent.calls.values()].findLast((each) => !each.ended && !each.child);
    if (call && !known) Object.assign(call, { kind: "subagent", child: subagentId });
    this.#link.touch(parent);
    this.#link.touch(record);
  }

  #endSubagent({ subagentId, status, error }) {
    const record = this.#subagents.get(subagentId);
    if (!record?.running) return;
    record.endTurn(status === "completed" ? "finished" : status, error);
    this.#link.touch(record);
  }
}
