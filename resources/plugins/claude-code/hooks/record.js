// What this process is doing now, kept whether or not Unstick listens, so that one that starts
// late learns the truth. A loop is the main conversation or one subagent. Times are in seconds.

const ENDED_LOOPS = 50;
const STEPS = 8;
const ENDED_CALLS = 12;
const TEXT = 4000;
const TITLE = 80;
const LINGERS_MS = 1000;
const LASTING = ["id", "parent", "directory", "title", "agent", "model", "cost", "tokens", "usage", "ledger", "adopted", "background", "said", "detached"];

export const now = () => Date.now() / 1000;

export const isRunning = (loop) => Boolean(loop?.turn && !loop.turn.ended);

export const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((block) => block.text ?? "").join("\n");

/** The start of a prompt; nothing for the text that Claude Code writes itself. */
export function titleOf(text) {
  if (/^\s*(<[a-z-]+[ >]|This session is being continued)/.test(text)) return undefined;
  const line = text.trim().split("\n", 1)[0].replace(/^[#>*\s-]+/, "");
  return line.length > TITLE ? `${line.slice(0, TITLE).replace(/\s+\S*$/, "")}…` : line;
}

/** A copy with every long string cut in the middle; `cut` is called if any was. */
export function bounded(value, limit, cut = () => {}) {
  const shorten = (_, part) => {
    if (typeof part !== "string" || part.length <= limit) return part;
    cut();
    return `${part.slice(0, limit / 2)}\n[${part.length - limit} characters left out]\n${part.slice(-limit / 2)}`;
  };
  return JSON.parse(JSON.stringify(value ?? {}, shorten));
}

export class Record {
  loops = new Map();
  changed = new Set();
  root = "";
  waitingFor = null; // the kind of dialog that Claude Code waits on
  guarded = true; // managed settings keep some events from the mod, until one is heard
  onChange = () => {};
  #lingering = new Map(); // by loop: the timer of a phase that is not yet worth reporting

  constructor(host) {
    this.host = host;
  }

  find(agentId) {
    return this.loops.get(agentId ?? this.root);
  }

  open(agentId) {
    const id = agentId ?? this.root;
    if (!this.loops.has(id)) {
      const parent = agentId ? this.root : null;
      this.loops.set(id, { id, parent, steps: [], calls: [], asks: [], detached: [], text: "" });
      const ended = [...this.loops.values()].filter(
        (loop) => loop.turn?.ended && loop.parent && loop.detached.every((command) => command.ended),
      );
      for (const loop of ended.slice(0, -ENDED_LOOPS)) this.loops.delete(loop.id);
    }
    return this.loops.get(id);
  }

  /** Another main conversation takes over what still runs, and the old one is forgotten. */
  replaceRoot(id) {
    const old = this.find();
    this.root = id;
    if (!old) return;
    this.open().detached = old.detached.filter((command) => !command.ended);
    for (const loop of this.loops.values()) if (loop.id !== id && !isRunning(loop)) this.loops.delete(loop.id);
    for (const loop of this.loops.values()) if (loop.parent && !this.loops.has(loop.parent)) loop.parent = id;
    // What they have spent so far is the old conversation's.
    for (const loop of this.loops.values()) if (loop.parent) Object.assign(loop, { adopted: true, cost: null, tokens: null, usage: null });
  }

  /** What should outlast a reload of the plugin. */
  lasting() {
    return [...this.loops.values()].map((loop) => ({
      ...Object.fromEntries(LASTING.map((key) => [key, loop[key] ?? null])),
      turn: loop.turn?.ended ? loop.turn : null,
    }));
  }

  restore(loops) {
    for (const loop of loops) {
      if (!loop.parent) this.root = loop.id;
      Object.assign(this.open(loop.id), JSON.parse(JSON.stringify(loop)));
    }
  }

  abridged(value) {
    return bounded(value, TEXT);
  }

  update(loop, facts = {}) {
    if (!loop) return;
    Object.assign(loop, facts);
    this.changed.add(loop.id);
    this.onChange();
  }

  /** A turn with no `id` stands for work that Claude Code does outside its own turns. */
  startTurn(loop, id, byAgent = false) {
    if (isRunning(loop)) {
      Object.assign(loop.turn, { id, mending: false, unexplained: false });
      return;
    }
    // The first turn in this process begins a run, and takes all that was spent before it.
    const before = loop.turn ? { cost: loop.cost, tokens: loop.tokens } : {};
    const turn = { id, started: now(), by_agent: byAgent && Boolean(loop.turn), spent_before: before };
    const fresh = { steps: [], calls: [], progressed: null, retry: null, limit: null, error: "" };
    this.update(loop, { ...fresh, interrupted: false, answered: false, scheduled: false, previous: loop.turn, turn });
  }

  endTurn(loop, end) {
    if (!isRunning(loop)) return;
    Object.assign(loop, { stepping: false, draft: "" });
    this.#leavePhase(loop);
    for (const call of loop.calls) call.ended ??= now();
    this.update(loop, { turn: { ...loop.turn, ended: now(), ...this.abridged(end) } });
  }

  /** Begin a phase that is neither a model step nor a call. An empty name ends it. */
  enter(loop, name, visible = true, more = {}) {
    this.#leavePhase(loop);
    this.update(loop, { phase: { name, visible, at: now(), ...more } });
  }

  /** The same for one that is usually over at once: it is reported only if it lingers. */
  between(loop, name, visible = true, more = {}) {
    if (!isRunning(loop)) return;
    const enter = () => loop.calls.every((call) => call.ended) && this.enter(loop, name, visible, more);
    this.#lingering.get(loop.id)?.cancel();
    this.#lingering.set(loop.id, this.host.after(LINGERS_MS, enter));
  }

  /** The person's own hooks for this event may now run. */
  hooks(loop, event, tool) {
    this.between(loop, `running its ${event} hooks${tool ? ` for \`${tool}\`` : ""}`, true, { waits_for: "hook", subject: event });
  }

  /** Under managed settings no mod hears of a compaction, and only a terminal has a spinner. */
  beforeStep(loop) {
    if (this.guarded && !loop?.stepping) this.between(loop, "between two requests, perhaps compacting its context", false);
  }

  /** A call's hooks are over. Calls run while the model writes the next, which may be a long one. */
  backToStep(loop) {
    if (!isRunning(loop)) return;
    if (loop.phase?.name) this.enter(loop, "");
    this.#lingering.get(loop.id)?.cancel();
    // The API may hold a long call's input back until it is whole.
    if (loop.writing) this.between(loop, `writing a call to \`${loop.writing.tool}\``, false);
  }

  #leavePhase(loop) {
    this.#lingering.get(loop.id)?.cancel();
    this.#lingering.delete(loop.id);
    loop.phase = null;
  }

  say(loop, text) {
    this.update(loop, { said: { text: text.slice(-TEXT), at: now() } });
  }

  startStep(loop, number, model) {
    Object.assign(loop, { writing: null, stepping: true, draft: "" });
    this.#leavePhase(loop);
    for (const call of loop.calls) call.ended ??= now();
    const attempts = loop.steps.at(-1)?.number === number ? loop.attempts : 0;
    const steps = [...loop.steps.slice(1 - STEPS), { number, started: now() }];
    this.update(loop, { steps, model, attempts, retry: null });
  }

  awaitRetry(loop) {
    if (!loop) return;
    loop.writing = null;
    this.backToStep(loop);
    const attempts = (loop.attempts ?? 0) + 1;
    this.update(loop, { attempts, retry: { attempt: attempts, at: now() } });
  }

  progress(loop, text, thinking) {
    if (!thinking) loop.draft = (loop.draft ?? "") + text;
    this.update(loop, { progressed: now(), thinking, retry: null, text: (loop.text + text).slice(-TEXT) });
  }

  call(loop, id) {
    return loop?.calls.find((call) => call.id === id && !call.ended);
  }

  startCall(loop, id, tool, input) {
    if (!loop || this.call(loop, id)) return;
    if (loop.writing?.id === id) loop.writing = null;
    this.#leavePhase(loop);
    const old = new Set(loop.calls.filter((call) => call.ended).slice(0, -ENDED_CALLS));
    const call = { id, tool, input: this.abridged(input), started: now() };
    this.update(loop, { calls: [...loop.calls.filter((kept) => !old.has(kept)), call] });
  }

  updateCall(loop, id, facts) {
    const call = this.call(loop, id);
    if (!call) return;
    Object.assign(call, facts);
    this.update(loop);
  }

  endCall(loop, id, result) {
    this.updateCall(loop, id, { ended: now(), result: this.abridged(result) });
  }

  /** The loops to report. Their text is handed over once. */
  take(all) {
    const loops = [...this.loops.values()].filter(
      // A subagent's turn starts a moment before its parent and title are known.
      (loop) => (all || this.changed.has(loop.id)) && (!loop.parent || loop.title || loop.steps.length),
    );
    this.changed.clear();
    return loops.map((loop) => {
      const copy = { ...loop };
      loop.text = "";
      return copy;
    });
  }
}
