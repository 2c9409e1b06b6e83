// Unstick's mod for Claude Code: it records what happens and carries out a fixed set of orders.
// Only this file touches `$`, because Claude Code reads it to list what a mod may call.

import { Asks } from "./asks.js";
import { Background } from "./background.js";
import { Calls } from "./calls.js";
import { Commands } from "./commands.js";
import { Conversation } from "./conversation.js";
import { Link } from "./link.js";
import { Record, textOf } from "./record.js";
import { Relay } from "./relay.js";
import settings from "./settings.js";
import { Spending } from "./spending.js";
import { Steps } from "./steps.js";
import { Turns } from "./turns.js";
import { draftOf } from "./wire.js";

const EXIT_WAIT_MS = 500;

/** A hook may wait 10 s on its own account, and far longer on a call of `$`. */
async function outwait($, decided, signal) {
  let held = true;
  const over = decided.finally(() => (held = false));
  await Promise.race([over, $.clock.sleep(2000, { signal }).catch(() => {})]);
  while (held) {
    // The `sleep` is ended with the ask, or `claude -p` would wait for it at its exit.
    const sleep = $.process.spawn({ argv: ["sleep", "10"] });
    await Promise.race([over, sleep.next()]).finally(() => void sleep.return());
  }
  return over;
}

export function register(on) {
  const host = { facts: {}, timeouts: { usual: 120_000, longest: 600_000 } };
  const record = new Record(host);
  const link = new Link(host, record, obey);
  const asks = new Asks(host, record, link);
  const relay = new Relay(host, (event, hook) => calls.relayed(event, hook));
  const commands = new Commands(host, record);
  const background = new Background(host, record);
  const spending = new Spending(host, record);
  const turns = new Turns({ host, record, commands, background });
  const calls = new Calls({ host, record, link, asks, relay, commands, background, turns });
  const steps = new Steps({ host, record, link, asks, turns, background, spending });
  const conversation = new Conversation({ host, record, link, asks, steps, turns, background, spending });

  function obey(order) {
    switch (order.kind) {
      case "settle":
        return asks.decide(order);
      case "hand_back":
        return asks.handBack(order.ask);
      case "teammate_asks":
        return asks.teammateAsks();
      case "cancel":
        return turns.cancel(order);
      case "prompt":
      case "message":
        return conversation.say(order);
      case "cancel_waiting":
        return turns.cancelWaiting();
      case "conversation":
        return { conversation: draftOf(record.find(order.session)) };
      case "stop_command":
        return turns.stopCommand(order);
      case "move_timer":
        return commands.move(order.call, order.ends);
      default:
        throw new Error("its plugin is outdated: run /reload-plugins there");
    }
  }

  on("session.start", async ($, e, next) => {
    const [usual, longest, holdSeconds, home, backgrounds, { version }, env, kept, { state }] = await Promise.all([
      $.env.get("BASH_DEFAULT_TIMEOUT_MS").then((ms) => Number(ms) || host.timeouts.usual),
      $.env.get("BASH_MAX_TIMEOUT_MS").then((ms) => Number(ms) || host.timeouts.longest),
      $.env.get("UNSTICK_HAND_BACK_SECONDS").then(Number),
      $.env.get("HOME"),
      $.env.get("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS").then((off) => !/^(1|true|yes|on)$/i.test(off ?? "")),
      $.session.version(),
      $.process.hookEnv().catch(() => ({})),
      $.state.get({ plugin: "unstick", key: "loops" }),
      $.session.info(),
    ]);
    const attended = e.isInteractive || env.CLAUDE_CODE_SESSION_ATTENDED === "1";
    Object.assign(host, {
      facts: { instance: String(Math.random()), version, interactive: e.isInteractive, attended, timers: settings.timers },
      timeouts: { usual, longest: Math.max(usual, longest) },
      holdSeconds,
      unattendedTerminal: e.isInteractive && env.CLAUDE_CODE_SESSION_ATTENDED !== "1",
      pid: env.CLAUDE_PID,
      home,
      backgrounds,
      dataFolder: env.CLAUDE_PLUGIN_DATA,
      after: (ms, act) => $.clock.after(ms, act),
      pause: (ms) => new Promise((resolve) => $.clock.after(ms, () => resolve())),
      post: (route, body, timeoutMs) =>
        $.http.fetch(`http://unstick/v1/agents/claude-code/${route}`, {
          method: "POST",
          headers: { "content-type": "application/json" },
          body,
          socketPath: settings.socket,
          timeoutMs,
        }),
      sessionId: () => $.session.id(),
      state: () => $.session.info().then((info) => info.state),
      projectRoot: () => $.session.root(),
      cwd: () => $.session.cwd(),
      mode: () => $.state.get({ plugin: "engine", key: "mode" }).then((mode) => mode.value),
      policy: () => $.settings.read({ source: "policy" }),
      check: (tool, input) => $.tool.check({ tool, input }),
      status: (text) => $.ui.status(text),
      messages: () => $.session.messages(),
      agents: () => $.agent.list(),
      usage: () => $.session.usage(),
      keep: (loops) => $.state.set({ plugin: "unstick", key: "loops" }, loops),
      abort: (turnId) => $.turn.abort({ turnId }),
      stopTask: (id) => $.tool.call({ tool: "TaskStop", task_id: id }),
      cronJobs: () => $.tool.call({ tool: "CronList" }),
      compact: () => $.session.compact(),
      submit: (prompt) => $.prompt.submit(prompt),
      send: (to, text) => $.session.send({ to, text }),
      remind: (text) => $.session.append({ message: { type: "user", content: [{ type: "text", text }] } }),
      announce: (events) => $.env.set("UNSTICK_RELAY", events),
      list: (folder) => $.fs.list(folder),
      exists: (file) => $.fs.exists(file),
      read: (file) => $.fs.read(file),
      child: {
        open: (argv) => $.process.open({ argv }),
        send: (token, text) => $.process.send({ token, text }),
        end: (token) => $.process.end({ token }),
        read: (token) => $.process.read({ token }),
        close: (token) => $.process.close({ token }),
      },
    });
    record.restore(kept.value ?? []);
    background.arm();
    await Promise.all([conversation.follow(), relay.announce()]);
    if (state) conversation.state(state);
    record.onChange = () => link.soon();
    link.report();
    return next(e);
  });

  on("session.state", ($, e, next) => {
    conversation.state(e);
    return next(e);
  });

  on("session.load", async ($, e, next) => {
    const loaded = await next(e);
    await conversation.follow();
    return loaded;
  });

  on("session.end", async ($, e, next) => {
    await Promise.race([conversation.end(e), $.clock.sleep(EXIT_WAIT_MS, { signal: next.signal }).catch(() => {})]);
    return next(e);
  });

  on("session.compact", ($, e, next) => conversation.compact(e, next));

  on("ui.render", { component: "Spinner", props: { message: /^Compacting/ } }, ($, e, next) => {
    conversation.spinner(e.props);
    return next(e);
  });

  on("ui.key", { component: "Prompt", key: "f2" }, ($, e, next) => (asks.showHidden() ? {} : next(e)));

  on("prompt.submit", ($, e, next) => conversation.prompt(e, next));

  on("turn.start", async ($, e, next) => {
    if (!e.agentId) await conversation.follow();
    await spending.begin();
    steps.startTurn(e);
    if (!e.agentId && record.find().turn.doomed) await host.abort(e.turnId);
    return next(e);
  });

  on("turn.step", async function* ($, e, next) {
    const loop = steps.startStep(e);
    const stream = next(e);
    for await (const chunk of stream) {
      steps.chunk(loop, e, chunk);
      yield chunk;
    }
    const result = await stream.result;
    await steps.endStep(loop, result);
    return result;
  });

  on("turn.complete", ($, e, next) => {
    steps.completeTurn(e);
    conversation.reconsider();
    link.confirm();
    return next(e);
  });

  on("agent.spawn", async ($, e, next) => {
    const started = await next(e);
    // A teammate in a pane of its own has an address for an id, and its own process reports it.
    if (started.agentId && started.agentId !== started.teammateId) {
      const parent = record.find(e.parentAgentId);
      const apart = Boolean(e.background || e.resume || e.workflow);
      const facts = e.resume ? {} : { title: e.description, agent: e.subagentType, parent: parent?.id ?? record.root };
      record.update(record.open(started.agentId), { ...facts, background: apart });
      if (!e.resume) record.updateCall(parent, e.tool_use_id, { child: started.agentId, background: apart });
    }
    return started;
  });

  on("agent.report", async ($, e, next) => {
    const note = turns.noteFor(e.agentId);
    if (note === null) return { consumed: "Its parent was cancelled from Unstick." };
    const report = await next(e);
    return note && e.status === "stopped" ? { text: note } : report;
  });

  // The matchers spell out `isHooked` of asks.js, because Claude Code takes only a literal.
  on("tool.call", { tool: /^(?!Web(Fetch|Search)$)/ }, ($, e, next) => (next.origin.plugin === "engine" ? calls.call(e, next) : next(e)));

  on("tool.check", ($, e, next) => {
    if (!e.tool_use_id || next.origin.plugin !== "engine") return next(e);
    return calls.check(e, next, (decided) => outwait($, decided, next.signal));
  });

  on("tool.run", { tool: /^(?!Web(Fetch|Search)$)/ }, ($, e, next) => calls.run(e, next));

  on("classic.UserPromptSubmit", ($, e, next) => {
    record.guarded = false;
    return next(e);
  });

  on("classic.PermissionRequest", async ($, e, next) => {
    await calls.heardPermissionRequest();
    const own = await next(e); // the person's own hooks come first
    const loop = record.find(e.agent_id);
    if (own.decision || !loop) return own;
    const decision = await outwait($, asks.holdPermission(loop, e, { signal: next.signal }), next.signal);
    return decision ? { ...own, decision } : own;
  });

  on("session.append", { door: ["prompt", "command", "response", "tool-result", "note", "notice", "queue"] }, ($, e, next) => {
    const loop = record.find(e.agentId);
    if (e.door === "tool-result") calls.results(loop, e.message.content);
    else if (e.door === "queue") background.queued(textOf(e.message.content));
    else steps.row(loop, e);
    return next(e);
  });
}
