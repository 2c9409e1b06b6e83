"""A cause in words: a heading and a reason for the person, and advice for the model."""

import re
from collections.abc import Callable

from unstick._core.model import causes as c
from unstick._core.model.causes import Cause
from unstick._core.text import one_line, span

Duration = Callable[[float], str]

_HEADINGS = {
    "input": "Waiting for a keyboard",
    "lock": "Waiting for a lock",
    "network": "Waiting for the network",
    "server": "A server that does not end",
    "watching": "A watcher that does not end",
    "sleep": "Sleeping",
    "polling": "Polling",
    "unknown": "Silent command",
    "suspended": "Suspended",
    "frozen": "Frozen",
    "hook": "Waiting for a hook",
    "mcp": "Waiting for an MCP server",
    "tool": "Waiting for a tool",
    "phase": "Stalled",
    "model": "Waiting for the model",
    "loop": "Looping",
    "provider": "Provider error",
    "usage_limit": "Usage limit",
    "error": "Failed",
    "context_full": "Context full",
    "crashed": "Crashed",
    "interrupted": "Interrupted",
    "budget": "Over budget",
    "stopped": "Stopped",
    "scheduled": "Scheduled",
    "no_contact": "Out of contact",
}


def heading(cause: Cause) -> str:
    """A few words that hold no text of the agent's, so they may go anywhere."""
    return _HEADINGS[cause["kind"]]


def _exactly(seconds: float) -> str:
    return span(round(seconds))


def reason(cause: Cause, now: float, duration: Duration = _exactly, *, keys: bool = True) -> str:
    """One line. The window passes a coarser `duration`, and wants no `keys` of the config."""
    if c.is_command(cause):
        where = "in the background, " if cause["background"] else ""
        return where + _blocked(cause, now, duration)
    match cause["kind"]:
        case "suspended":
            return f"its process (pid {cause['pid']}) is suspended; run `fg` in its terminal"
        case "frozen":
            quiet = duration(now - cause["since_at"])
            return f"its process (pid {cause['pid']}) runs, but has answered nothing for {quiet}"
        case "hook" | "mcp" | "tool":
            return f"no result from {_slow(cause)} for {duration(now - cause['since_at'])}"
        case "phase":
            quiet, name = duration(now - cause["since_at"]), one_line(cause["name"])
            if cause["visible"]:
                return f"no progress for {quiet} while {name}"
            return f"not done for {quiet} while {name}; its progress cannot be seen"
        case "model":
            token = "first" if cause["token"] == "first" else "new"
            return f"no {token} token for {duration(now - cause['since_at'])}"
        case "loop":
            return _loop(cause)
        case "provider":
            error = one_line(cause["error"], 100) or "the provider failed"
            when = "" if cause["retry_at"] is None else f" in {duration(cause['retry_at'] - now)}"
            return f"{error}, attempt {cause['attempt']}{when}"
        case "usage_limit":
            error = one_line(cause["error"], 300) or "a usage limit was reached"
            if cause["retry_at"] is None:
                return error
            return f"{error}; goes on in {duration(cause['retry_at'] - now)}"
        case "error":
            return one_line(cause["error"], 300) or "ended without an answer"
        case "context_full":
            return f"its context is full: {one_line(cause['error'], 300)}".removesuffix(": ")
        case "crashed" | "interrupted":
            return one_line(cause["error"], 400) or "interrupted by a restart"
        case "budget" | "stopped":
            return _stopped(cause, now, duration, keys)
        case "scheduled":
            when = "" if cause["wakes_at"] is None else f" in {duration(cause['wakes_at'] - now)}"
            return f"wakes itself{when}: {one_line(cause['what'], 120)}".removesuffix(": ")
        case "no_contact":
            return f"last seen {duration(now - cause['since_at'])} ago"
    raise AssertionError(cause)


def for_model(cause: Cause, now: float) -> str:
    """What its model is told: the command, the cause, and what to do instead.

    Empty where there is nothing to advise. A person may edit it before it is sent.
    """
    if c.is_command(cause):
        return f"{_sentence(_blocked(cause, now, _exactly))} {_instead(cause)}"
    match cause["kind"]:
        case "loop":
            return (
                f"You are in a loop: you {_loop(cause)}, with nothing new. Do not repeat it. "
                "Try another way, or stop and say what blocks you."
            )
        case "hook" | "mcp" | "tool":
            return f"There was {reason(cause, now)}. Go on without it if you can."
    return ""


def _blocked(cause: c.CommandCause, now: float, duration: Duration) -> str:
    command, quiet = _quoted(cause["command"]), duration(now - cause["since_at"])
    match cause["kind"]:
        case "input":
            return f"{command} {_input(cause)}"
        case "lock":
            on = f" on {one_line(cause['file'], 120)}" if cause["file"] else ""
            return f"{command} has waited {quiet} for a lock{on}{_holder(cause)}"
        case "network":
            what = "to connect to" if cause["connecting"] else "for an answer from"
            return f"{command} has waited {quiet} {what} {one_line(cause['address'], 80)}"
        case "server":
            port = f" on port {cause['port']}" if cause["port"] else ""
            return f"{command} is a server{port}, and does not end by itself"
        case "watching":
            return f"{command} watches for changes, and does not end by itself"
        case "sleep":
            until = cause["until_at"]
            left = f", {duration(until - now)} left" if until and until > now else ""
            return f"{command} is sleeping{left}"
        case "polling":
            return f"{command} is polling, with no output for {quiet}"
        case "unknown":
            cpu = " and no CPU" if cause["cpu_seen"] else ""
            last = f", last line {_quoted(cause['last_line'])}" if cause["last_line"] else ""
            return f"no output{cpu} for {quiet} from {command}{last}"


def _input(cause: c.Input) -> str:
    program = one_line(cause["program"], 40)
    if cause["wants"] in ("editor", "pager"):
        if cause["command"].split()[:1] == [program]:
            return "waits for a keyboard"
        return f"opened {program or 'a program'} and waits for a keyboard"
    what = "a password" if cause["wants"] == "password" else "a keyboard"
    return f"waits for {what}" + (f" at {_quoted(cause['prompt'])}" if cause["prompt"] else "")


def _holder(cause: c.Lock) -> str:
    if cause["holder_pid"] is None:
        return ""
    pid = f"pid {cause['holder_pid']}"
    if cause["holder_command"]:
        return f", which {_quoted(cause['holder_command'])} ({pid}) holds"
    return f", which {pid} holds"


def _instead(cause: c.CommandCause) -> str:
    match cause["kind"]:
        case "input":
            return f"Nobody can type there. {_without_a_keyboard(cause)}"
        case "lock":
            return "Do not delete the lock or kill its holder. Do other work, and try again later."
        case "network":
            return "Check that the service is up, and give the command a timeout."
        case "server":
            return "Start it in the background, with its output sent to a file."
        case "watching":
            return "Run it once, without watching, or start it in the background."
        case "sleep" | "polling":
            return "Check whether what it waits for can still happen before you wait again."
        case "unknown":
            return "Find out what it waits for before you run it again, and give it a timeout."


def _without_a_keyboard(cause: c.Input) -> str:
    words = re.findall(r"[\w-]+", cause["command"])
    git = "git" in words
    match cause["wants"]:
        case "editor" if git and "rebase" not in words and {"commit", "tag", "merge"} & {*words}:
            return "Pass `-m`, or `--no-edit` to keep the message."
        case "editor" if git:
            return "Set `GIT_EDITOR=true`, and `GIT_SEQUENCE_EDITOR` for a rebase's list."
        case "editor":
            return "Pass the text as an argument, or edit the file with your own tools."
        case "pager":
            return "Run `git --no-pager …`." if git else "Pipe it to `cat`, or set `PAGER=cat`."
        case "password":
            return "Do not guess it. Use a way that needs none, or say what you need from the user."
    return "Pass the answers as options, such as `--yes`, or on its standard input."


def _slow(cause: c.Slow) -> str:
    label = {"hook": "the hook ", "mcp": "the MCP server ", "tool": ""}[cause["kind"]]
    return label + _quoted(cause["name"])


def _loop(cause: c.Loop) -> str:
    what, count = _quoted(cause["what"]), cause["count"]
    return {
        "call": f"ran {what} {count} times",
        "cycle": f"ran the same calls {count} times over: {what}",
        "answer": f"gave the same answer {count} turns running: {what}",
        "hook": f"had {count} answers in a row blocked by a hook: {what}",
        "text": f"wrote {what} {count} times in a row",
        "compaction": f"compacted the context {count} times in {one_line(cause['what'])}",
    }[cause["of"]]


def _stopped(cause: c.Stopped, now: float, duration: Duration, keys: bool) -> str:
    why, attempt = one_line(cause["why"], 300), cause["attempt"]
    for setting in () if keys else cause["settings"]:
        why = why.replace(f" ({setting})", "")
    if cause["kind"] == "budget":
        return f"stopped: {why}"
    match cause["then"]:
        case "rest":
            return f"cancelled: {why}"
        case "retry":
            return f"{why}; attempt {attempt + 1} in {duration((cause['retry_at'] or now) - now)}"
        case "out_of_time":
            return f"{why}; no time is left in {'limits.turn' if keys else 'its turn'}"
        case "gave_up":
            return f"{why}; gave up after {attempt} attempt{'' if attempt == 1 else 's'}"


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _quoted(text: str) -> str:
    return f"`{one_line(text, 120)}`"
