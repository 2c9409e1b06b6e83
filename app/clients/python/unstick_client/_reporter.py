"""One program's contact with Unstick: its runs, their asks, and the orders that reach them."""

import atexit
import itertools
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from hashlib import sha256
from pathlib import Path

from unstick_client._asks import Ask, Decision, Fallback
from unstick_client._link import Link
from unstick_client._record import Json, Record
from unstick_client._run import Call, Run, Step
from unstick_client._scope import Cancelled, Scope

KEPT_TOTALS = 100_000  # of sessions whose records were dropped, and that may come back
RESTART_WITHIN = 15.0  # an ask that Unstick has shown waits this long for it to come back

_ABILITIES = [
    "see_progress",
    "reply",
    "answer",
    "cancel_turn",
    "cancel_subagent",
    "stop_command",
    "extend_command",
]


class Reporter:
    """Make one for the program. It may be used from any thread."""

    def __init__(
        self,
        label: str,
        *,
        version: str = "",
        fallback: Fallback | None = None,
        messages: bool = False,
        on_prompt: Callable[[str, str], object] | None = None,
        home: str | os.PathLike[str] | None = None,
    ) -> None:
        """`fallback` decides asks while Unstick is absent; without one they are refused.

        Set `messages` if your loop calls `Run.take_messages`. `on_prompt(id, text)` is called on a
        new thread to start another run of an idle session, as Retry does. `home` replaces
        the UNSTICK_HOME variable.
        """
        self.fallback, self._on_prompt = fallback, on_prompt
        abilities = _ABILITIES + ["message"] * messages + ["retry"] * bool(on_prompt)
        head = {"label": label[:200] or "Python", "version": version[:200], "abilities": abilities}
        connect = partial(_connect, _state_folder(home) / "run" / "control.sock")
        self._link: Link[Record] = Link(connect, "custom", head, self._obey, self._on_absent)
        self._link.on_drop = self._keep_totals
        self._totals: dict[str, Json] = {}
        self._runs: dict[str, Run] = {}
        self._asks: dict[str, tuple[Record, Future[Decision | None]]] = {}
        self._is_forked = False
        self._numbers = itertools.count(1)
        atexit.register(self._exit)
        os.register_at_fork(after_in_child=self._forked)

    def run(
        self,
        id: str | None = None,
        *,
        title: str | None = None,
        directory: str | os.PathLike[str] = ".",
        model: str | None = None,
        attended: bool = False,
        limit: float | None = None,
    ) -> Run:
        """Wrap the work on one prompt. Runs with the same `id` are turns of one session.

        Set `attended` if a person will prompt it again: it then needs them when it ends.
        """
        where = str(Path(directory).absolute())
        facts = {"title": title or id, "directory": where, "model": model, "attended": attended}
        return Run(self, id[:150] if id else self._new_id("run"), facts, limit)

    def shown_id(self, id: str) -> str:
        """A session's id in Unstick's window and command line."""
        plain = re.sub(r"[^A-Za-z0-9_.:/-]", lambda odd: f"%{ord(odd[0]):x}%", id)
        return f"{plain}@{sha256(self._link.instance.encode()).hexdigest()[:12]}"

    def close(self) -> None:
        """Send a last report. This happens by itself when the program exits."""
        atexit.unregister(self._exit)
        self._link.leave()
        with self._link.lock:
            for id in list(self._asks):
                self._settle(id, None)

    def _exit(self) -> None:
        self._link.leave(normally=not hasattr(sys, "last_value"))  # set by an uncaught exception

    def _forked(self) -> None:
        self._link.reset()
        self._totals, self._runs, self._asks, self._is_forked = {}, {}, {}, True

    def _run_ended(self) -> None:
        """A worker process exits without running `atexit`, perhaps as soon as this returns."""
        workers = sys.modules.get("multiprocessing")
        if self._is_forked or (workers and workers.parent_process()):
            self._link.flush()

    def _keep_totals(self, record: Record) -> None:
        if "parent" not in record.state and "cost" in record.state:
            self._totals[record.id] = {key: record.state[key] for key in ("cost", "tokens")}
        if len(self._totals) > KEPT_TOTALS:
            del self._totals[next(iter(self._totals))]

    def _new_id(self, kind: str) -> str:
        return f"{kind}-{next(self._numbers)}"

    def _admit(self, run: Run) -> Record:
        """The record of a run that starts. If its session is busy, it gets one of its own."""
        id = self._new_id(run.id) if run.id in self._runs else run.id
        self._runs[id] = run
        return self._link.records.get(id) or Record(id, **self._totals.pop(id, {}))

    def _raise_ask(self, record: Record, id: str, ask: Ask) -> "Future[Decision | None]":
        """The future gives None if Unstick will not decide."""
        decided: Future[Decision | None] = Future()
        decided.set_running_or_notify_cancel()
        self._asks[id] = record, decided
        record.raise_ask(id, dict(ask.fields))
        self._link.touch(record)
        if self._link.left:
            self._settle(id, None)
        return decided

    def _settle(self, id: str, decision: Decision | None) -> bool:
        with self._link.lock:
            if id not in self._asks:
                return False
            record, decided = self._asks.pop(id)
            record.asks.pop(id, None)
            self._link.touch(record)
        decided.set_result(decision)
        return True

    def _on_absent(self, tried_at: float) -> None:
        link = self._link
        with link.lock:
            for_good = time.time() - (link.absent_since or tried_at) > RESTART_WITHIN
            for id, (record, _) in list(self._asks.items()):
                raised = record.asks[id]["raised"] if id in record.asks else 0
                if for_good or link.delivered_at < raised <= tried_at:
                    self._settle(id, None)

    def _obey(self, order: Json) -> bool:
        run = self._runs.get(order["session"])
        match order["kind"]:
            case "decide":
                answers = tuple(answer for each in order["answers"] for answer in each)
                decision = Decision(order["reply"] != "reject", order["message"], answers)
                return self._settle(order["ask"], decision)
            case "prompt" if self._on_prompt:
                if run is None:
                    arguments = order["session"], order["text"]
                    threading.Thread(target=self._on_prompt, args=arguments).start()
                return run is None
            case _ if run is None:
                return False
            case "cancel":
                return run.stop(Cancelled(order["note"] or "cancelled in Unstick"))
            case "message":
                with self._link.lock:
                    run._on_message(order["text"])
                return True
            case "stop_command":
                call = self._scope(run, order)
                return bool(call and call.stop(Cancelled(order["reason"])))
            case "move_timer":
                with self._link.lock:
                    scope = self._scope(run, order)
                    return bool(scope and scope._move(order["ends"]))
        raise NotImplementedError(f"the client does not know the order {order['kind']}")

    def _scope(self, run: Run, order: Json) -> Scope | None:
        with self._link.lock:
            if order["call"]:
                calls = (each for each in run._inner if isinstance(each, Call))
                return next((call for call in calls if call.id == order["call"]), None)
            if order["timer"] == "step":
                return next((each for each in run._inner if isinstance(each, Step)), None)
            return run


def _state_folder(home: str | os.PathLike[str] | None) -> Path:
    if given := home or os.environ.get("UNSTICK_HOME"):
        return Path(given).expanduser().absolute()
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    return Path(os.environ.get("XDG_STATE_HOME", "").strip() or usual).expanduser() / "unstick"


def _connect(path: Path, timeout: float) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection
