"""Report sessions to Unstick and fetch its orders, on two threads that nothing waits for.

Unstick's ACP proxy imports this too.
"""

import http.client
import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

PROTOCOL = 1
ANSWER_WITHIN = 10.0  # a supervisor that is slower counts as absent
POLL_HELD = 25.0
RETRY_EVERY = 1.0
LEAVE_WITHIN = 5.0
PROGRESS_EVERY = 0.25
LEAST_GAP = 0.02  # between reports, so that a fast loop's changes go together
KEPT_IDLE = 100
KEPT_UNSENT = 800  # idle records that Unstick is yet to have; a report holds 1,000 sessions

_log = logging.getLogger("unstick")
_FAULTS = (OSError, http.client.HTTPException, ValueError)


class Reportable(Protocol):
    id: str

    @property
    def running(self) -> bool: ...

    def report(self) -> str: ...


R = TypeVar("R", bound=Reportable)


class Link(Generic[R]):
    def __init__(
        self,
        connect: Callable[[float], socket.socket],
        runtime: str,
        head: dict[str, Any],
        obey: Callable[[dict[str, Any]], bool | dict[str, Any]],
        on_absent: Callable[[float], None] = lambda tried_at: None,
    ) -> None:
        """`obey` carries out an order, and is false if there was nothing left to do. It may
        instead give keys for the order's result.

        `on_absent` is called after each report that failed, with the time at which it began.
        """
        self.head = head  # the label, abilities and so on
        self._connect, self._runtime = connect, runtime
        self._obey, self._on_absent = obey, on_absent
        self.on_drop: Callable[[R], None] = lambda record: None  # called with the lock held
        self.reset()

    def reset(self) -> None:
        """Start as a new reporter, as the child of a fork must."""
        self.instance = os.urandom(16).hex()
        self.lock = threading.RLock()  # for the records and `head`
        self.records: dict[str, R] = {}
        self.delivered_at = 0.0  # Unstick has had every change before this time
        self.absent_since: float | None = None
        self._changed: dict[str, R] = {}
        self._unsent: dict[str, int] = {}  # by record: the report that is to carry its last change
        self._delivered = threading.Condition(self.lock)
        self._results: list[dict[str, Any]] = []
        self._sequence, self._whole, self._started, self._leaving = 0, True, False, False
        self._refusal = ""
        self._due, self._urgent = threading.Event(), threading.Event()
        self._watched, self._left = threading.Event(), threading.Event()

    def touch(self, record: R | None = None, *, urgent: bool = True) -> None:
        """Have a record reported, or only the head. This never blocks on Unstick."""
        with self.lock:
            if record:
                if self.records.pop(record.id, None) is None:
                    self._drop_oldest()
                self.records[record.id] = self._changed[record.id] = record
                self._unsent[record.id] = self._sequence + 1
            if not self._started:
                self._started = True
                for work in (self._keep_reporting, self._keep_obeying):
                    threading.Thread(target=work, name="unstick", daemon=True).start()
        if urgent:
            self._urgent.set()
        self._due.set()

    def flush(self) -> None:
        """Wait a moment for all changes to arrive, unless Unstick is known to be absent."""
        with self._delivered:
            self._delivered.wait_for(lambda: not self._unsent or self.absent_since, LEAVE_WITHIN)

    def leave(self, *, normally: bool = True) -> None:
        """Send a last report, and stop. Work that is left `normally` was cancelled, not lost."""
        with self.lock:
            if not self._started or self._leaving:
                return
            self.head["leaving"], self._leaving = normally, True
        self.touch()
        self._left.wait(RETRY_EVERY if self.absent_since else LEAVE_WITHIN)

    def leave_within(self, seconds: float, *, normally: bool) -> None:
        """As `leave`, for a process that must exit now. Its report can wait in the socket."""
        with self.lock, suppress(*_FAULTS):
            self.head["leaving"], self._leaving, self._whole = normally, True, True
            if self._started:
                self._post("report", self._next_report, seconds)

    @property
    def left(self) -> bool:
        return self._leaving

    def _drop_oldest(self) -> None:
        idle = [id for id, each in self.records.items() if not each.running]
        sent = [id for id in idle[:-KEPT_IDLE] if id not in self._unsent]
        for id in {*sent, *idle[:-KEPT_UNSENT]}:
            self.on_drop(self.records.pop(id))
            self._changed.pop(id, None)
            self._unsent.pop(id, None)

    def _keep_reporting(self) -> None:
        while True:
            if self._due.wait(None if self._watched.is_set() else RETRY_EVERY):
                self._urgent.wait(PROGRESS_EVERY)
            self._due.clear()
            self._urgent.clear()
            began, last = time.time(), self._leaving
            try:
                while self._post("report", self._next_report, ANSWER_WITHIN)["resend"]:
                    if self._whole:
                        raise ValueError("a whole report was not taken")
                    self._whole = True
            except _FAULTS:
                self._whole, self.absent_since = True, self.absent_since or time.time()
                self._watched.clear()
                self._on_absent(began)
            else:
                self._whole, self.absent_since, self.delivered_at = False, None, began
                self._watched.set()
            with self._delivered:
                if not self.absent_since:
                    self._unsent = {id: n for id, n in self._unsent.items() if n > self._sequence}
                self._delivered.notify_all()
            if last:
                self._left.set()
                self._watched.set()  # so that the other thread ends too
                return
            time.sleep(LEAST_GAP)

    def _next_report(self) -> str:
        with self.lock:
            self._sequence += 1
            sessions = [
                r.report() for r in (self.records if self._whole else self._changed).values()
            ]
            head = self._caller() | self.head
            head |= {"sequence": self._sequence, "whole": self._whole, "results": self._results}
            self._changed, self._results = {}, []
        return f'{json.dumps(head)[:-1]}, "sessions": [{", ".join(sessions)}]}}'

    def _keep_obeying(self) -> None:
        while self._watched.wait() and not self._left.is_set():
            try:
                orders = self._post(
                    "orders", lambda: json.dumps(self._caller()), POLL_HELD + ANSWER_WITHIN
                )
            except _FAULTS:
                self.touch()  # the report finds out whether Unstick is gone, or new
                time.sleep(PROGRESS_EVERY)
                continue
            for order in orders:
                if order["expires"] >= time.time():
                    self._carry_out(order)

    def _carry_out(self, order: dict[str, Any]) -> None:
        result = {"order": order["id"]}
        try:
            done = order["kind"] == "read" or self._obey(order)
            result |= done if isinstance(done, dict) else {"done": done}
        except Exception as error:
            result["error"] = str(error) or type(error).__name__
        with self.lock:
            self._results.append(result)
        self.touch()

    def _caller(self) -> dict[str, Any]:
        return {"protocol": PROTOCOL, "instance": self.instance}

    def _post(self, route: str, body: Callable[[], str], timeout: float) -> Any:
        """The body is made only once there is someone to send it to."""
        connection = http.client.HTTPConnection("unstick")
        connection.sock = self._connect(timeout)
        try:
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"/v1/agents/{self._runtime}/{route}", body(), headers)
            with connection.getresponse() as response:
                text = response.read().decode()
        finally:
            connection.close()
        if response.status == 200:
            return json.loads(text)
        if route == "report" and text != self._refusal:
            self._refusal = text
            _log.warning("Unstick refused a report: %s", text)
        raise ValueError(text)
