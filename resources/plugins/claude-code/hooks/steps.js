// Turns and their model requests: progress, words, tokens, cost, and how each turn ended.

import { now, textOf, titleOf } from "./record.js";

const RETRY_MARK_S = 0.25; // a failed attempt leaves a chunk of its own in the stream
const TOO_LONG = /prompt is too long|context (limit|window)/i;
const SENT_BACK = /^(Subagent)?Stop hook feedback:\s*/;
const GOAL = /<command-name>\/goal<.*?<command-args>(.*)<\/command-args>/s;
const PEOPLE = new Set(["composer", "bridge", "sdk", "slack-ping", "unclassified"]);

function outcomeOf(e, loop) {
  if (e.isAborted || loop.interrupted) return { outcome: "cancelled" };
  if (e.reason === "refusal") return { outcome: "failed", error: e.refusal?.explanation ?? "the model refused" };
  const error = e.answer || loop.error || "the model request failed";
  if (e.reason === "error") return { outcome: "failed", error, context_full: TOO_LONG.test(error), ...loop.limit };
  const calledLast = loop.calls.some((call) => call.started >= loop.steps.at(-1)?.started);
  return { outcome: e.answer.trim() || calledLast ? "finished" : "failed", wakes: loop.wakes };
}

export class Steps {
  #origin = null; // of the prompt that the main conversation's next turn starts with
  #limits = [];

  constructor({ host, record, link, asks, turns, background, spending }) {
    Object.assign(this, { host, record, link, asks, turns, background, spending });
  }

  startTurn(e) {
    const loop = this.record.open(e.agentId);
    this.turns.forget(loop.id);
    const origin = e.agentId ? null : this.#origin;
    const byAgent = Boolean(origin) && !PEOPLE.has(origin.kind) && !origin.asUser;
    this.record.startTurn(loop, e.turnId, byAgent);
    this.record.beforeStep(loop);
    if (e.agentId) return;
    const scheduled = origin?.kind === "scheduled-trigger" || (byAgent && Boolean(loop.previous?.wakes));
    this.record.update(loop, { title: loop.title || titleOf(e.text), scheduled });
    this.#origin = null;
  }

  completeTurn(e) {
    const loop = this.record.find(e.agentId);
    if (!loop) return;
    this.endTurn(loop, outcomeOf(e, loop));
    this.refresh();
  }

  endTurn(loop, end) {
    this.asks.close(loop);
    this.record.endTurn(loop, end);
  }

  startStep(e) {
    const loop = this.record.open(e.agentId);
    if (!loop.turn?.id) this.record.startTurn(loop, e.turnId);
    // A /goal sent it on after its answer. Each round is reported as a turn, so that Unstick can
    // compare the answers.
    if (loop.answered && !loop.parent && this.host.facts.attended) {
      this.endTurn(loop, { outcome: "finished", resumes: true });
      this.link.confirm();
      this.record.startTurn(loop, e.turnId, true);
    }
    this.asks.close(loop);
    this.record.startStep(loop, e.index + 1, e.model);
    if (!loop.title) this.refresh();
    return loop;
  }

  chunk(loop, e, chunk) {
    if (chunk.kind === "stop") {
      this.spending.tokens(loop, chunk.usage);
    } else if (chunk.kind !== "engine") {
      this.record.progress(loop, chunk.text ?? "", chunk.kind === "thinking");
      if (chunk.kind === "tool") {
        loop.writing = { id: chunk.id, tool: chunk.name };
        this.record.backToStep(loop);
      }
    } else if (now() - loop.retry?.at > RETRY_MARK_S) {
      this.record.startStep(loop, e.index + 1, e.model); // the provider answered the next attempt
    }
  }

  async endStep(loop, { answer, toolUses, stopReason }) {
    Object.assign(loop, { writing: null, stepping: false });
    if (answer.trim()) this.record.say(loop, answer);
    loop.answered = stopReason === "end_turn" && !toolUses.length && Boolean(answer.trim());
    if (stopReason && !toolUses.length) this.record.hooks(loop, loop.parent ? "SubagentStop" : "Stop");
    else if (loop.calls.every((call) => call.ended)) this.record.beforeStep(loop);
    loop.wakes = loop.answered ? await this.background.nextWake(loop) : undefined;
    // The turn's end must hold this request's cost, and a usage limit's figures are gone by then.
    await this.refresh();
    const full = stopReason ? [] : this.#limits.filter((limit) => limit.percentUsed >= 100 && limit.resetsAt);
    if (full.length) loop.limit = { ...loop.limit, resets_at: Math.max(...full.map((limit) => Date.parse(limit.resetsAt))) / 1000 };
  }

  /** A row that a conversation keeps. */
  row(loop, { door, origin, message }) {
    const text = textOf(message.content);
    if (loop && door === "response" && text) loop.draft = "";
    if (door === "prompt" && loop && !loop.parent) this.#origin = origin;
    else if (loop && door === "note" && SENT_BACK.test(text)) this.#sentBack(loop, text.replace(SENT_BACK, ""));
    else if (loop && door === "command" && GOAL.test(text)) loop.goal = GOAL.exec(text)[1].trim();
    else if (message.name === "api_error") this.record.awaitRetry(loop);
    else if (door === "note" && text.startsWith("[Request interrupted")) this.record.update(loop, { interrupted: true });
    else if (origin.model === "<synthetic>") this.record.update(loop, { error: text });
    else if (loop && door === "notice" && text.includes("continue automatically")) loop.limit = { ...loop.limit, resumes: true };
  }

  /** Reported at once, since the next may follow within one report. */
  #sentBack(loop, text) {
    if (loop.goal && text.startsWith(`[${loop.goal}]`)) return; // a /goal is a Stop hook too
    this.record.update(loop, { answered: false, sent_back: { text: this.record.abridged(text.trim()), at: now() } });
    this.link.confirm();
  }

  /** Titles, parents and costs are Claude Code's to tell. */
  async refresh() {
    const [agents, usage] = await Promise.all([this.host.agents(), this.host.usage()]).catch(() => []);
    if (!usage) return;
    this.#limits = usage.rateLimits ?? [];
    for (const agent of agents) {
      const loop = this.record.find(agent.id);
      if (!loop) continue;
      const facts = { title: agent.description, agent: agent.type, directory: agent.cwd };
      if (agent.parentId) facts.parent = agent.parentId;
      if (Object.entries(facts).some(([key, value]) => loop[key] !== value)) this.record.update(loop, facts);
    }
    this.spending.costs(usage.cost, agents);
    this.host.keep(this.record.lasting()).catch(() => {});
  }
}
