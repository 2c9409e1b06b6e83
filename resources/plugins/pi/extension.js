// Report pi's session to Unstick, and obey its orders. No handler waits for Unstick, except for a
// moment as pi leaves. The installer adds link.js and record.js from ../client.

import { Link } from "./link.js";
import { now } from "./record.js";

const ABILITIES = ["see_progress", "cancel_turn", "stop_command", "message"];
const USAGE = { input: "input", output: "output", cache_read: "cacheRead", cache_write: "cacheWrite" };
const TITLE = 80;
const EVENTS = [
  "session_info_changed",
  "before_agent_start",
  "agent_start",
  "turn_start",
  "message_update",
  "message_end",
  "tool_execution_start",
  "tool_execution_update",
  "tool_result",
  "tool_execution_end",
  "ui_prompt_start",
  "ui_prompt_end",
  "session_before_compact",
  "session_compact",
  "session_compact_failed",
  "agent_end",
  "agent_settled",
];
const FREQUENT = new Set(["message_update", "tool_execution_update", "agent_end"]);

export function extension(home, version) {
  return (pi) => {
    let session = null;
    pi.on("session_start", async (_, context) => {
      await session?.leave();
      session = new Session(pi, context, home, version);
    });
    pi.on("session_shutdown", async ({ reason }) => {
      const leaving = session;
      session = null;
      await leaving?.leave(reason);
    });
    for (const name of EVENTS) pi.on(name, (event, context) => session?.hear(name, event, context));
  };
}

// A method with an event's name takes that event.
class Session {
  #pi;
  #context;
  #link;
  #record;
  #last = null; // the model's latest message
  #failures = 0; // of the provider, in a row
  #dialogs = 0;
  #entries; // how many of the session's have been looked at for their spending
  #compactsAlone = false; // `/compact` is a turn of its own
  #stopped = new Map(); // by call: why Unstick ended its command

  constructor(pi, context, home, version) {
    const attended = context.mode === "tui";
    const abilities = context.hasUI ? [...ABILITIES, "retry"] : ABILITIES;
    this.#pi = pi;
    this.#context = context;
    this.#entries = context.sessionManager.getEntries().length;
    this.#link = new Link(home, { label: "pi", version, abilities }, (order) => this.#obey(order));
    this.#link.runtime = "pi";
    // Two processes can have one session open, and an order must reach only its own.
    const id = `${context.sessionManager.getSessionId().slice(0, 150)}.${process.pid}`;
    this.#record = this.#link.recordOf(id);
    Object.assign(this.#record.state, {
      directory: context.cwd,
      title: pi.getSessionName(),
      attended,
      clients: attended ? [process.pid] : [],
    });
    this.#link.touch(this.#record);
  }

  hear(name, event, context) {
    this.#context = context;
    if (!FREQUENT.has(name)) this.#spendOnTheSide();
    const result = this[name](event, this.#record);
    this.#link.touch(this.#record, !FREQUENT.has(name));
    return result;
  }

  async leave(reason) {
    if (this.#record.running) this.#record.endTurn("cancelled");
    this.#record.state.closed = reason !== "reload";
    this.#link.touch(this.#record);
    await this.#link.leave();
  }

  session_info_changed({ name }, { state }) {
    state.title = name ?? state.title;
  }

  before_agent_start({ prompt }, { state }) {
    state.title ||= prompt?.trim().split("\n")[0].slice(0, TITLE).toWellFormed();
  }

  /** It comes again with each retry. */
  agent_start(_, record) {
    if (record.running) return;
    record.beginTurn();
    this.#last = null;
    this.#failures = 0;
  }

  turn_start(_, record) {
    const { model } = this.#context;
    if (model) record.state.model = `${model.provider}/${model.id}`;
    record.beginStep();
  }

  message_update({ assistantMessageEvent: { type, delta } }, record) {
    if (delta) record.progress(type === "toolcall_delta" ? "" : delta, type === "thinking_delta");
  }

  message_end({ message }, record) {
    if (message.role !== "assistant") return;
    this.#last = message;
    this.#failures = message.stopReason === "error" ? this.#failures + 1 : 0;
    record.say(textOf(message));
    this.#spend(message.usage);
  }

  tool_execution_start({ toolCallId, toolName, args }, record) {
    const command = toolName === "bash" && typeof args?.command === "string" ? args.command : "";
    const call = record.beginCall(key(toolCallId), toolName, command, args);
    if (!command && typeof args?.path === "string") call.summary = args.path.slice(0, 4000);
  }

  /** A command's first update comes as it starts, after any dialog about it. */
  tool_execution_update({ toolCallId, args, partialResult }, record) {
    const call = record.calls.get(key(toolCallId));
    if (!call || call.ended) return;
    record.showOutput(call, textOf(partialResult));
    if (call.kind === "shell" && !call.timer && args.timeout > 0 && args.timeout < 1e8) {
      const started = now();
      call.timer = { started, ends: started + Number(args.timeout), given: true };
    }
  }

  tool_result({ toolCallId, content }) {
    const reason = this.#stopped.get(key(toolCallId));
    if (!this.#stopped.delete(key(toolCallId))) return undefined;
    return { content: [...content, { type: "text", text: reason }], isError: true };
  }

  tool_execution_end({ toolCallId, result, isError }, record) {
    const call = record.calls.get(key(toolCallId));
    if (call) record.endCall(call, textOf(result), isError && call.timer?.ends <= now());
  }

  /** pi asks nothing itself: this is another extension's dialog. Between turns, one that draws
   * itself is most likely a view that the person opened. */
  ui_prompt_start({ kind, title }, record) {
    if (kind === "custom" && !record.running) return;
    record.raiseAsk(`dialog-${++this.#dialogs}`, {
      kind: "dialog",
      title: title || "An extension shows a dialog",
      where: "Answer it in pi.",
    });
  }

  ui_prompt_end(_, record) {
    record.asks.clear();
  }

  session_before_compact({ reason }, record) {
    this.#compactsAlone = reason === "manual" && !record.running;
    if (this.#compactsAlone) record.beginTurn();
    if (!record.running) return;
    record.state.retry = null;
    record.state.phase = { name: "compacting its context", at: now(), visible: false };
  }

  session_compact(_, record) {
    record.state.compacted = now();
    this.#endCompaction("finished");
  }

  session_compact_failed({ aborted, errorMessage }) {
    this.#endCompaction(aborted ? "cancelled" : "failed", errorMessage);
  }

  #endCompaction(outcome, error) {
    this.#record.state.phase = { name: "", at: now() };
    if (this.#compactsAlone) this.#record.endTurn(outcome, error);
    this.#compactsAlone = false;
  }

  /** If pi will not try again, `agent_settled` follows before this is reported. */
  agent_end(_, { state }) {
    if (this.#failures) state.retry = { attempt: this.#failures + 1, at: now(), error: this.#error };
  }

  agent_settled({ aborted }, record) {
    if (!record.running) return;
    if (aborted || this.#last?.stopReason === "aborted") record.endTurn("cancelled");
    else if (this.#failures) record.endTurn("failed", this.#error);
    else record.endTurn(isEmpty(this.#last) ? "failed" : "finished");
  }

  get #error() {
    return (this.#last.errorMessage ?? "").slice(0, 4000);
  }

  /** What pi's own total holds besides the model's answers: summaries, tools, a warmed cache. */
  #spendOnTheSide() {
    const entries = this.#context.sessionManager.getEntries();
    for (const { usage, message } of entries.slice(this.#entries)) {
      const spent = message?.role === "toolResult" ? message.usage : usage;
      if (spent) this.#spend(spent);
    }
    this.#entries = entries.length;
  }

  /** A model whose price pi does not know costs 0 there, which is left for Unstick to estimate. */
  #spend(usage) {
    const { state } = this.#record;
    state.usage ??= {};
    for (const [ours, theirs] of Object.entries(USAGE)) {
      const count = Math.max(0, Math.round(usage?.[theirs]) || 0);
      state.usage[ours] = (state.usage[ours] ?? 0) + count;
      state.tokens = (state.tokens ?? 0) + count;
    }
    if (usage?.cost?.total > 0) state.cost = (state.cost ?? 0) + usage.cost.total;
  }

  #obey({ kind, text, call, reason }) {
    if (this.#record.running === (kind === "prompt")) return false;
    switch (kind) {
      case "cancel":
        this.#context.abort();
        return true;
      case "prompt":
      case "message":
        this.#pi.sendUserMessage(text, { deliverAs: "steer" });
        return true;
      case "stop_command": // Unstick ends the process
        if (!this.#record.calls.has(call) || this.#record.calls.get(call).ended) return false;
        this.#stopped.set(call, reason);
        return true;
      default:
        throw new Error(`the extension does not know the order ${kind}`);
    }
  }
}

/** Some providers' ids are longer than the protocol allows. */
function key(id) {
  return id.slice(0, 200) || "call";
}

function isEmpty(message) {
  return message && !textOf(message).trim() && !message.content.some(({ type }) => type === "toolCall");
}

function textOf(message) {
  const parts = Array.isArray(message?.content) ? message.content : [];
  return parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}
