"""Follow one ACP session. A turn lasts from a prompt to its response.

ACP tells of no model steps, so a new one is taken to begin whenever the last running call ends.
A subagent's calls and text count as its parent's, because agents name subagents each in their own
way, if at all.

Nor can ACP speak into a turn. To tell the model something, the proxy waits until the agent rests,
or breaks in with a cancel, and then prompts it again. For the editor that is one longer turn.
"""

import os
import time
from collections import Counter

from unstick._adapters.provider_errors import is_full_context
from unstick._runtimes.acp import calls, quirks
from unstick._runtimes.acp.spending import Spending
from unstick._runtimes.acp.transcript import Transcript
from unstick_client._record import Json, Record

_FAILURES = {
    "max_tokens": "the model reached its limit of tokens",
    "max_turn_requests": "the agent stopped at its own limit on steps or repeats",
    "refusal": "the model refused to go on",
}
_LONGEST_MESSAGE = 4000
_LONGEST_TITLE = 80
_RECAP = (
    "Your last turn was cancelled and is missing from your history, though you may have done part "
    "of its work. Its prompt was:"
)
_MOST_BEHIND = 20  # commands. With Unstick closed, nobody says that one has ended.
_REPEATS = 3  # of one call and result, after which the agent may never come to rest


class Session(Record):
    def __init__(self, id: str, agent: str = "", spending: Spending | None = None) -> None:
        super().__init__(id, attended=True, clients=[os.getppid() or os.getpid()])
        self.agent = agent
        self.spending, self.transcript = spending or Spending(), Transcript()
        self.prompts = 0  # that the agent has not answered yet
        self.cancelled = False  # someone asked the agent to end this turn
        self.queued: list[str] = []  # for the model, when the agent next comes to rest
        self.stopped: Json | None = None  # a call that Unstick stops; the reason is queued
        self.broken_into = False
        self.note = ""  # for the model, with the next prompt
        self._forgotten = ""  # the prompt of a cancelled turn that the agent no longer has
        self._rejection = ""  # like `queued`, but only if the reject itself ends the turn
        self._retries: int | None = None  # how many times such a reject may prolong this turn
        self._retried = 0
        self._told: dict[str, Json] = {}  # all that the agent has said of each open call
        self._behind: dict[str, Json] = {}  # calls that have returned, while their commands run on
        self._message = self._notice = ""
        self._answered = self._called = False

    @property
    def wants_to_break_in(self) -> bool:
        if not (self.queued and self.running) or self.asks or self.cancelled or self.broken_into:
            return False
        running = [c for c in self.calls.values() if not ("ended" in c or c.get("detached"))]
        if not quirks.remembers_cancelled_turns(self.agent):
            return running == [self.stopped]  # the cancel must find it in a call
        made = Counter((str(c.get("arguments")), c.get("result")) for c in self.calls.values())
        return not running and bool(self.stopped or max(made.values(), default=0) >= _REPEATS)

    def describe(self, news: Json) -> None:
        """Take its model from a response or an update, where agents put it."""
        match news:
            case {"configOptions": list(options)}:
                for option in options:
                    if isinstance(option, dict) and option.get("category") == "model":
                        self.state["model"] = str(option.get("currentValue"))
            case {"models": {"currentModelId": str(model)}}:
                self.state["model"] = model

    def reopened(self) -> None:
        """The agent has opened it with a past, which it may have replayed."""
        self.transcript.end_calls()
        self.transcript.whole = bool(self.transcript.last_prompt)
        if "turn" not in self.state:
            self.spending.reopen(self.transcript.last_prompt)
            self.state |= self.spending.totals

    def prompted(self, text: str) -> None:
        self.prompts += 1
        self.cancelled = self.state["closed"] = False
        self._name(text)
        if not self.running:
            self.begin_turn()
            self._behind = {id: call for id, call in self._behind.items() if call["detached"]}
            self.calls |= self._behind
            self._told, self._message, self._retried = {}, "", 0
            self._answered = text.startswith("/")  # a slash command may well say nothing
        self._notice, self._called = "", False
        self.transcript.end_message()
        self.transcript.add("user", text, time.time())
        self.begin_step()

    def cancel(self) -> None:
        self.cancelled = True
        if self.running and quirks.forgets_cancelled_turns(self.agent) and not self._told:
            self._forgotten = self._forgotten or self.transcript.last_prompt

    def take_note(self, *, from_editor: bool) -> str:
        """What the model must be told before the next prompt."""
        note, self.note = self.note, ""
        if from_editor:
            self._forgotten = ""
        return _paragraphs(self._forgotten and f"{_RECAP}\n{self._forgotten}", note)

    def rejected(self, words: str, *, typed: bool, retries: int | None) -> None:
        """ACP's reject carries no words, and some agents end their turn on it."""
        if typed:
            self.queued.append(words)
        else:
            self._rejection, self._retries = words, retries

    def responded(self, response: Json) -> str:
        """The agent answered a prompt. Returns text to prompt it with, if the turn is to go on."""
        self.prompts -= 1
        self._count(response)
        self._finish_message()
        if self.prompts:
            return ""
        self.transcript.end_calls()
        self.spending.save(self.transcript.last_prompt)
        outcome, error = self._outcome(response)
        broken_off = self.broken_into and outcome == "cancelled"
        goes_on = not (self.cancelled or quirks.error_in(self._notice))
        goes_on &= "result" in response or broken_off
        if goes_on and self._rejection and self._retries is not None and not self.queued:
            self._retried += 1
            if self._retried > self._retries:
                attempts = f"{self._retried} attempt{'s' if self._retried > 1 else ''}"
                goes_on, outcome = False, "failed"
                error = f"a permission was refused; gave up after {attempts} (retry.attempts)"
        more = _paragraphs(self._rejection, *self.queued, self._lost_output())
        unsent, self.queued, self._rejection = self.queued, [], ""
        self.stopped, self.broken_into = None, False
        self._forgotten = self._forgotten if outcome == "cancelled" else ""
        if more and goes_on:
            for id in list(self._told):
                self._end(id, "")
            return more
        self.note = _paragraphs(self.note, *unsent)
        self.end_turn(outcome, error)
        self.state["turn"]["context_full"] = is_full_context(error)
        return ""

    def update(self, update: Json) -> bool:
        """Take a `session/update`. True if it is more than the model's next few words."""
        attempt = (self.state.get("retry") or {}).get("attempt", 1)
        if self.running and (retry := quirks.retry_in(update, attempt)):
            self.retry(*retry)
            return True
        if self.running and (compacting := quirks.is_compacting(update)) is not None:
            phase = {"name": "compacting its context", "at": time.time(), "visible": False}
            self.state["phase"] = phase if compacting else None
            return True
        match update:
            case {"sessionUpdate": "session_info_update", "title": str(title)}:
                self._rename(title)
            case {"sessionUpdate": "usage_update", "cost": {"amount": cost, "currency": "USD"}}:
                if isinstance(cost, int | float) and 0 <= cost < 1e9:
                    self.spending.count_cost(cost)
                    self.state |= self.spending.totals
            case {"sessionUpdate": "config_option_update"}:
                self.describe(update)
            case {"sessionUpdate": "plan", "entries": list(entries)}:
                self.transcript.plan(entries)
                if self.running:
                    self.progress("", thinking=True)
            case _ if not self.running:
                self._replayed(update)
                return False
            case {"sessionUpdate": "agent_thought_chunk"}:
                self.progress(_text(update), thinking=True)
                return False
            case {"sessionUpdate": "agent_message_chunk"}:
                self._wrote(_text(update), update.get("messageId"))
                return False
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str()}:
                self.see_call(update)
            case _:
                return False
        return True

    def see_call(self, news: Json) -> Json:
        """Take news of a tool call, and return all that is known of it."""
        id = news["toolCallId"]
        fresh = {key: value for key, value in news.items() if value is not None}
        over = (
            "result" in self.calls.get(id[-200:], {}) and news.get("sessionUpdate") != "tool_call"
        )
        if not self.running or not id or over:
            return fresh
        if id not in self._told:
            self._finish_message()
            self._answered = self._called = True
            self._rejection = self._notice = ""
            self._await_commands(False)
            self._behind.pop(id[-200:], None)
            self.begin_call(id[-200:], "")
        told = self._told[id] = calls.merged(self._told.get(id, {}), fresh)
        self.transcript.see_call(told, time.time())
        call, title = self.calls[id[-200:]], str(told.get("title") or "")
        call["tool"] = calls.name_of(told)[:200]
        call["kind"] = "shell" if told.get("kind") == "execute" else "other"
        call["background"] = calls.is_delegation(told)  # its subagent's steps go on beside it
        call["timeout"] = calls.timeout_of(told, self.agent)
        if "timer" not in call:
            self.start_timer(id)
        self.describe_call(call, calls.command_of(told) or title, calls.compared(told))
        if told.get("status") in ("completed", "failed"):
            if calls.runs_on(told):
                self._leave_running(id)
            else:
                self._end(id, calls.output_of(told))
            self._step_if_free()
        elif "content" in fresh:
            self.show_output(call, calls.text_of(told))
        return told

    def stop_command(self, id: str, reason: str) -> bool:
        """The supervisor ends its process. False if there is no such command."""
        if self.running:
            self.queued.append(reason)
            self.stopped = None if id in self._behind else self.calls.get(id)
        elif id in self._behind:
            self.note = _paragraphs(self.note, reason)
        return self.running or id in self._behind

    def command_gone(self, id: str) -> None:
        if call := self._behind.pop(id, None):
            self.end_call(call, call["result"])
            if self.running and not (call["detached"] or call["background"]):
                self._step_if_free()

    def start_timer(self, id: str) -> None:
        """The agent starts it with the command, and so once any ask is answered."""
        if seconds := calls.detaches_after(self._told.get(id, {})):
            now = time.time()
            timer = {"started": now, "ends": now + seconds, "given": True, "detaches": True}
            self.calls[id[-200:]]["timer"] = timer

    def _lost_output(self) -> str:
        """A cancel keeps from the model what the command that it broke off had printed."""
        if self.stopped and self.broken_into and not quirks.remembers_cancelled_turns(self.agent):
            return str(self.stopped.get("result") or self.stopped.get("output") or "")
        return ""

    def _leave_running(self, id: str) -> None:
        told, detached = self._told.pop(id), not quirks.awaits_background_commands(self.agent)
        call = self._behind[id[-200:]] = self.calls[id[-200:]]
        call |= {"result": calls.output_of(told)[-200:] or "running", "detached": detached}
        # Of a detached call, `background` says that it was meant to run on.
        call |= {"background": not detached or calls.was_put_in_background(told), "timer": None}
        for old in list(self._behind)[:-_MOST_BEHIND]:
            self.command_gone(old)

    def _await_commands(self, awaited: bool) -> None:
        """Whether the turn now waits for its commands in the background, and not for its model."""
        for call in self._behind.values():
            if not call["detached"]:
                call["background"] = not awaited

    def _step_if_free(self) -> None:
        opened = (call for call in self.calls.values() if "ended" not in call)
        if all(call.get("background") or call.get("detached") for call in opened):
            self.begin_step()

    def _end(self, id: str, result: str) -> None:
        del self._told[id]
        self.end_call(self.calls[id[-200:]], result)

    def _wrote(self, text: str, message: object) -> None:
        if quirks.is_notice(self.agent, text):
            self._finish_message()
            self._notice = text
            self.transcript.add("agent", text, time.time(), object())
            return
        self.progress(text, thinking=False)
        self._await_commands(True)
        self._answered, self._rejection, self._notice = True, "", ""
        self._message = (self._message + text)[-_LONGEST_MESSAGE:]
        self.transcript.add("agent", text, time.time(), message)

    def _replayed(self, update: Json) -> None:
        """Take history, as `session/load` replays it."""
        match update:
            case {"sessionUpdate": "user_message_chunk"}:
                self._name(_text(update))
                self.transcript.add("user", _text(update), None, update.get("messageId"))
            case {"sessionUpdate": "agent_message_chunk"}:
                self.transcript.add("agent", _text(update), None, update.get("messageId"))
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str()}:
                self.transcript.see_call(update, None)

    def _name(self, prompt: str) -> None:
        """Until the agent gives a title, the first line of the first prompt stands in."""
        self.state["title"] = self.state.get("title") or _first_line(prompt)[:_LONGEST_TITLE]

    def _rename(self, title: str) -> None:
        """Some agents give the prompt itself as a title, or its beginning."""
        if not self.transcript.last_prompt.strip().startswith(title.strip().rstrip(".…")):
            self.state["title"] = _first_line(title)[:200]

    def _count(self, response: Json) -> None:
        match response:
            case {"result": {"usage": dict(usage)}}:
                before = self.state.get("tokens")
                running_total = quirks.gives_running_totals(self.agent)
                self.spending.count_tokens(usage, running_total=running_total)
                self.state |= self.spending.totals
                if self._notice and not self._called and self.state.get("tokens") != before:
                    # The only request was answered, so these were the model's own words.
                    self._message, self._notice, self._answered = self._notice, "", True

    def _finish_message(self) -> None:
        self.say(self._message)
        self._message = ""

    def _outcome(self, response: Json) -> tuple[str, str]:
        match response:
            # OpenCode 1.19 says `end_turn` when it is cancelled during a retry's wait.
            case _ if self.cancelled or self._notice == quirks.STOPPED_AT_A_REJECT:
                return "cancelled", ""
            case {"result": {"stopReason": "cancelled"}} | {"error": {"code": -32800}}:
                return "cancelled", ""
            case {"error": {"message": str(message), "data": {"details": str(details)}}}:
                return "failed", f"{message}: {details}"
            case {"error": {"message": str(message)}}:
                return "failed", quirks.plain_error(message)
            case {"result": {"stopReason": str(reason)}} if reason in _FAILURES:
                return "failed", _FAILURES[reason]
        if error := quirks.error_in(self._notice):
            return "failed", error
        return ("finished" if self._answered else "failed"), ""


def _text(chunk: Json) -> str:
    content = chunk.get("content")
    return str(content.get("text") or "") if isinstance(content, dict) else ""


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
