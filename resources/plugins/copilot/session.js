// Report what Copilot's log leaves out, and obey Unstick's orders. Copilot runs this in a process of
// its own for each session, and never waits for it: its own dialogs stay, and whoever answers first
// decides. The installer adds link.js and record.js from ../client.

import { setTimeout as sleep } from "node:timers/promises";

import { Link } from "./link.js";
import { now } from "./record.js";

const TEXT = 4000;
const SOON = 5000;
// By the name of its events: the method that answers a dialog, the key of the answer, and a title.
const DIALOGS = {
  elicitation: ["handlePendingElicitation", "result", "A form waits"],
  user_input: ["handlePendingUserInput", "response", "Copilot has a question"],
  exit_plan_mode: ["handlePendingExitPlanMode", "response", "A plan waits for review"],
  auto_mode_switch: [null, null, "Switch to another model?"],
  session_limits_exhausted: [null, null, "The session's limit is used up"],
};
const ASKING_TOOLS = new Set(["ask_user", "exit_plan_mode"]); // whose dialogs the log tells of
const LOGGED = /^(permission\.|subagent\.|abort$|session\.error$|session\.usage_record$)/;

export async function join(joinSession, home) {
  // Copilot asks the person before it takes this handler, which leaves each request undecided.
  const handler = { onPermissionRequest: () => ({ kind: "no-result" }) };
  const permitted = await joinSession(handler).catch(() => null);
  new Session(permitted ?? (await joinSession({})), Boolean(permitted), home).listen();
}

class Session {
  #session;
  #link;
  #root;
  #dialogs = new Map(); // by call
  #note = "";
  #asides = [];

  constructor(session, permitted, home) {
    const version = process.env.COPILOT_CLI_VERSION ?? process.env.COPILOT_CLI_BINARY_VERSION;
    const head = { label: "Copilot CLI", version, abilities: permitted ? ["reply"] : [] };
    this.#session = session;
    this.#link = new Link(home, head, (order) => this.#obey(order));
    Object.assign(this.#link, { runtime: "copilot", instance: session.sessionId });
    this.#root = this.#link.recordOf(session.sessionId);
  }

  listen() {
    this.#link.touch(this.#root, true);
    this.#session.on((event) => this.#hear(event));
  }

  #hear({ type, data, agentId }) {
    const record = agentId ? this.#link.recordOf(agentId) : this.#root;
    const call = record.calls.get(key(data?.toolCallId));
    const [subject, stage] = type.split(".");
    let urgent = true;
    if (type === "assistant.message_delta" || type === "assistant.reasoning_delta") {
      if (!data.deltaContent) return;
      record.progress(data.deltaContent.toWellFormed(), type === "assistant.reasoning_delta");
      urgent = false;
    } else if (type === "assistant.tool_call_delta" || type === "assistant.streaming_delta") {
      record.progress("", Boolean(record.state.thinking) && stage === "streaming_delta");
      urgent = false;
    } else if (type === "tool.execution_partial_result" && call && !call.ended) {
      record.showOutput(call, data.partialOutput ?? "");
      urgent = false;
    } else if (type === "assistant.turn_start") {
      if (!record.running) record.beginTurn();
      record.calls.clear();
      record.beginStep();
    } else if (type === "tool.execution_start") {
      record.beginCall(key(data.toolCallId), data.toolName, "");
    } else if (type === "tool.execution_complete" && call) {
      record.endCall(call, "");
    } else if (type === "model.call_failure") {
      const attempt = (record.state.retry?.attempt ?? 1) + 1;
      record.state.retry = { attempt, at: now(), error: errorOf(data) };
      urgent = false; // if it will not try again, its turn ends meanwhile
    } else if (["assistant.idle", "subagent.completed", "subagent.failed"].includes(type)) {
      if (record.running) record.endTurn("finished"); // the log says how
    } else if (Object.hasOwn(DIALOGS, subject)) {
      this.#dialog(record, subject, stage, data, call);
    } else if (!LOGGED.test(type)) {
      return;
    }
    this.#link.touch(record, urgent);
    if (data?.aborted) this.#asides = [];
    this.#sayAsides();
  }

  #sayAsides() {
    if (!this.#asides.length) return;
    const { running } = this.#root;
    const working = [...this.#link.records.values()].filter((each) => each.running);
    const calls = working.flatMap((each) => Array.from(each.calls.values()));
    if (running && calls.some((call) => !call.ended)) return;
    this.#say(this.#asides.splice(0).join("\n\n"), running ? "immediate" : "enqueue").catch(() => {});
  }

  #dialog(record, kind, stage, { requestId, toolCallId, message, elicitationSource }, call) {
    if (stage === "completed") {
      for (const each of this.#link.records.values()) {
        if (each.asks.delete(requestId)) this.#link.touch(each, true);
      }
      for (const [id, open] of this.#dialogs) {
        if (open.requestId === requestId) this.#dialogs.delete(id);
      }
    } else if (stage === "requested" && ASKING_TOOLS.has(call?.tool)) {
      this.#dialogs.set(toolCallId, { kind, requestId });
    } else if (stage === "requested") {
      const title = elicitationSource ? `${elicitationSource} asks` : DIALOGS[kind][2];
      const detail = String(message ?? "").toWellFormed();
      record.raiseAsk(requestId, { kind: "dialog", title, detail, where: "Answer it in Copilot." });
    }
  }

  async #obey(order) {
    const { rpc, sessionId } = this.#session;
    const { kind, session, text } = order;
    switch (kind) {
      case "respond":
        return this.#respond(order);
      case "cancel":
        // From the top, or each would take another step as the one below it ends.
        this.#asides = session === sessionId ? [] : this.#asides;
        if (session === sessionId) await rpc.history.abortManualCompaction(); // `abort` leaves that
        await (session === sessionId ? this.#session.abort() : rpc.tasks.cancel({ id: session }));
        await Promise.allSettled((order.below ?? []).map((id) => rpc.tasks.cancel({ id })));
        return true;
      case "aside":
        if (session !== sessionId) return this.#obey({ kind: "message", session, text });
        this.#asides.push(text);
        this.#sayAsides();
        return true;
      case "note":
        this.#note = `${text}\n\n`;
        return true;
      case "prompt":
        await soon(() => !this.#root.running); // an abort that is under way would drop it
        return this.#say(text, "enqueue");
      case "message":
        if (session === sessionId) return this.#say(text, "immediate");
        return (await rpc.tasks.sendMessage({ id: session, message: text })).sent;
      default:
        throw new Error(`the extension does not know the order ${kind}`);
    }
  }

  async #say(text, mode) {
    const prompt = this.#note + text;
    this.#note = "";
    await this.#session.send({ prompt, mode });
    return true;
  }

  async #respond({ id_of_ask: id, permission, response, note }) {
    const { permissions, ui } = this.#session.rpc;
    if (permission) {
      const answer = { requestId: id, result: response };
      return (await permissions.handlePendingPermissionRequest(answer)).success;
    }
    if (!(await soon(() => this.#dialogs.has(id)))) return false; // it opens after its call begins
    const { kind, requestId } = this.#dialogs.get(id);
    const [method, field] = DIALOGS[kind];
    if (note) await this.#say(note, "immediate");
    return (await ui[method]({ requestId, [field]: response })).success;
  }
}

/** Whether the condition comes true soon. */
async function soon(condition) {
  for (let waited = 0; waited < SOON && !condition(); waited += 50) await sleep(50);
  return condition();
}

/** Some providers' ids are longer than the protocol allows. */
function key(id) {
  return String(id ?? "").slice(0, 200) || "call";
}

/** Copilot passes on its provider's whole JSON answer. */
function errorOf({ statusCode, errorMessage = "" }) {
  const message = /"message":\s*"([^"]+)"/.exec(errorMessage)?.[1] ?? errorMessage;
  return [statusCode, message].filter(Boolean).join(" ").slice(0, TEXT).toWellFormed();
}
