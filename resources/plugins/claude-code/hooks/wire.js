// The record as Unstick's reporting protocol has it (docs/protocol.md), plus the keys of wire.py.
// Unstick refuses a key that it does not know, so each is named here.

const KINDS = { Bash: "shell", Agent: "subagent", Task: "subagent" };
const DETACHED_KINDS = { Workflow: "other", ScheduleWakeup: "wait" };
const SUMMARIES = ["command", "file_path", "notebook_path", "url", "pattern", "query", "description"];
const ALWAYS_ABLE = ["see_progress", "reply", "reply_always", "answer", "cancel_turn", "cancel_subagent", "stop_command", "message"];
const MOST_CALLS = 300;
// Claude Code 2.1.358 tells a plugin neither why it will try again nor when. A provider that asks
// for more than a minute fails the turn.
const LONGEST_RETRY_WAIT_S = 65;
const FAILED = "the provider failed (its terminal says why)";

const pick = (from, keys) => (from ? Object.fromEntries(keys.split(" ").map((key) => [key, from[key] ?? undefined])) : undefined);

const turnOf = (turn) => pick(turn, "started ended outcome error resets_at resumes by_agent spent_before context_full wakes");

const callOf = (call) => ({
  ...pick(call, "id tool started ended result timed_out child background timer"),
  kind: KINDS[call.tool],
  mcp: /^mcp__(?!plugin_unstick_)(.{1,200}?)__/.exec(call.tool)?.[1],
  summary: String(SUMMARIES.map((key) => call.input[key]).find(Boolean) ?? ""),
  arguments: call.input,
});

// A command keeps the id of its call when it moves to the background.
const detachedOf = (task) => ({
  ...pick(task, "tool started ended result"),
  id: task.call ?? task.id,
  kind: DETACHED_KINDS[task.tool] ?? "shell",
  summary: task.command,
  background: task.meant ?? true,
  detached: true,
});

/** A permission that no hook was told of is known by the call that it blocks. */
function unheard(loop) {
  const blocked = loop.calls.find((call) => call.asked && !call.ran && !call.ended);
  if (!blocked || !["permission prompt", "worker request"].includes(loop.waiting?.reason)) return [];
  const { id, tool, input } = blocked;
  return [{ id, tool, input, call: id, raised: loop.waiting.since, terminal: loop.waiting.since, truncated: true }];
}

/** The messages that Claude Code's transcript lacks: one being written, and replies that wait. */
export function draftOf(loop) {
  const { started } = loop?.steps.at(-1) ?? {};
  const messages = loop?.draft ? [{ id: `draft-${started}`, role: "agent", text: loop.draft, at: loop.progressed }] : [];
  for (const { text, at } of loop?.queued ?? []) messages.push({ id: `queued-${at}`, role: "user", text, at, queued: true });
  return { messages, earlier: null, todo: [], note: "" };
}

export function headOf({ facts }) {
  const abilities = [...ALWAYS_ABLE, facts.timers && "extend_command", facts.interactive && "retry"];
  return { protocol: 1, label: "Claude Code", conversations: true, ...pick(facts, "instance version interactive leaving unloaded"), abilities: abilities.filter(Boolean) };
}

export function sessionOf(loop, { facts, pid }) {
  const moved = new Set(loop.detached.map((task) => task.call));
  const calls = loop.calls.filter((call) => !moved.has(call.id));
  const { retry, parent } = loop;
  return {
    ...pick(loop, "id parent directory agent background cost tokens usage steps progressed thinking text said sent_back compacted phase waiting"),
    title: loop.title || (parent ? null : "New conversation"),
    model: loop.model && `anthropic/${loop.model}`,
    attended: !parent && facts.attended,
    clients: !parent && facts.interactive && pid ? [Number(pid)] : [],
    turn: turnOf(loop.turn),
    unexplained: Boolean(loop.turn?.unexplained && !loop.turn.ended),
    previous: turnOf(loop.previous),
    retry: retry && { ...retry, next_at: retry.at + LONGEST_RETRY_WAIT_S, error: FAILED, at_the_latest: true },
    calls: [...loop.detached.map(detachedOf), ...calls.map(callOf)].slice(-MOST_CALLS),
    outputs: Object.fromEntries([
      ...calls.filter((call) => call.timer).map((call) => [call.id, ""]),
      ...loop.detached.filter((task) => task.file).map((task) => [task.call, task.file]),
    ]),
    requests: (loop.asks.length ? loop.asks : unheard(loop)).map((ask) =>
      pick(ask, "id tool raised input call suggestions truncated reserved hidden hand_back at_once terminal hook cwd for_lead"),
    ),
  };
}
