"""Follow a backend, keep the phone's messages in step with it, and carry out what is pressed."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from pathlib import Path

from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.board import AskAlert
from unstick._core.api.requests import Result
from unstick._core.model.config import Config, Phone
from unstick._phone import allowance
from unstick._phone.messages import Item, Items, closed, outcome
from unstick._phone.ntfy import Ntfy, PhoneError, QuotaError
from unstick._phone.outbox import Outbox, Post, Press
from unstick._store.atomic_write import write_file

log = logging.getLogger(__name__)

PACE = 0.5
LONGEST_PAUSE = 30.0
GIVEN_UP_AFTER = 60.0  # of one problem. A shorter break must not take an ask from the person.
LAST_WORDS_WITHIN = 3.0
_STOPPED = "Unstick has stopped. If this still stands, it is sent again when Unstick starts."
_TRYING = "Unstick keeps trying."
_HELD_BACK = "Messages to the phone are being held back, to stay within its server's limits."

Report = Callable[[str], None]
Beyond = Callable[[frozenset[str]], None]


async def run_phone(
    backend: Backend,
    config: Callable[[], Config],
    report: Report,
    record: Path,
    *,
    beyond: Beyond = lambda asks: None,
    clock: Callable[[], float] = time.time,
    connect: Callable[[Phone], Ntfy] = Ntfy,
) -> None:
    """Runs until cancelled. `record` lists the messages that are out, for the next start.

    `beyond` is told which asks no press could decide, whenever that changes.
    """
    started = clock()
    while True:
        if not (phone := config().phone).set_up:
            await asyncio.sleep(2 * PACE)
            continue
        async with connect(phone) as ntfy:
            follower = _Follower(backend, lambda: config().phone, phone, ntfy, record, clock)
            try:
                await follower.run(Items(started), report, beyond)
            finally:
                beyond(frozenset())


class _Follower:
    """Lasts while the server, the topic and `allow` stay as they are. Its tokens end with it."""

    def __init__(
        self,
        backend: Backend,
        configured: Callable[[], Phone],
        phone: Phone,
        ntfy: Ntfy,
        record: Path,
        clock: Callable[[], float],
    ) -> None:
        self._backend, self._configured, self._phone = backend, configured, phone
        self._ntfy, self._record, self._clock = ntfy, record, clock
        self._recorded = _read_record(record)
        self._outbox = Outbox(allowance.for_messages(phone.server), self._recorded)
        self._wake = asyncio.Event()
        self._cannot_send = self._cannot_listen = ""
        self._quota_until = 0.0
        self._sent_at = self._heard_at = clock()  # when each last had no problem

    async def run(self, items: Items, report: Report, beyond: Beyond) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                workers = tasks.create_task(self._send()), tasks.create_task(self._listen(tasks))
                await self._follow(items, report, beyond)
                for worker in workers:
                    worker.cancel()
        except asyncio.CancelledError:
            messages = self._outbox.open_messages.items()
            await self._say_last([Post(id, closed(each, _STOPPED)) for id, each in messages])
            raise
        report("")
        await self._say_last([Post(id, None) for id in self._outbox.on_phone])

    def _is_current(self) -> bool:
        return replace(self._configured(), after=self._phone.after) == self._phone

    async def _follow(self, items: Items, report: Report, beyond: Beyond) -> None:
        reported, told = None, frozenset[str]()
        async with aclosing(self._backend.subscribe()) as updates:
            async for update in updates:
                if not self._is_current():
                    return
                items.merge(update)
                now, away = self._clock(), update["supervisor"]["away"]
                after = 0 if away else self._configured().after
                quiet = not away and now < (update["supervisor"]["snoozed_until"] or 0)
                standing = items.now(now, allow=self._phone.allow)
                self._outbox.follow(standing, now, after, quiet=quiet)
                self._wake.set()
                held_back = _HELD_BACK if self._outbox.held_back else ""
                if (problem := self._cannot_listen or self._cannot_send or held_back) != reported:
                    report(reported := problem)
                if (asks := self._out_of_reach(standing, now)) != told:
                    beyond(told := asks)
                await asyncio.sleep(PACE)

    def _out_of_reach(self, items: Mapping[str, Item], now: float) -> frozenset[str]:
        """An ask that is on the phone already can be decided there while presses are heard."""
        if not self._cannot_listen:
            self._heard_at = now
        if not (self._cannot_send or self._outbox.held_back):
            self._sent_at = now
        deaf = now - self._heard_at >= GIVEN_UP_AFTER
        mute = now - self._sent_at >= GIVEN_UP_AFTER or now + GIVEN_UP_AFTER < self._quota_until
        return frozenset(
            item.alert.row["id"]
            for key, item in items.items()
            if isinstance(item.alert, AskAlert)
            and (deaf or (mute and not self._outbox.has_delivered(key)))
        )

    async def _send(self) -> None:
        pause = 1.0
        while True:
            await self._wake.wait()
            self._wake.clear()
            while self._is_current() and self._quota_until <= (now := self._clock()):
                post = self._outbox.next_post(now)
                self._write_record()  # first, or a crash could leave a message unaccounted for
                if post is None:
                    self._cannot_send = ""
                    break
                try:
                    await self._ntfy.send(post)
                except QuotaError as error:
                    self._quota_until = allowance.quota_retry_at(now)
                    at = time.strftime("%H:%M", time.localtime(self._quota_until))
                    self._cannot_send = f"{error} Nothing more is sent until {at}."
                except PhoneError as error:
                    self._cannot_send, pause = f"{error} {_TRYING}", min(2 * pause, LONGEST_PAUSE)
                    await asyncio.sleep(pause)
                else:
                    self._cannot_send, pause = "", 1.0
                    self._outbox.posted(post)

    async def _listen(self, tasks: asyncio.TaskGroup) -> None:
        def heard(text: str) -> None:
            self._cannot_listen = ""
            if self._is_current() and (press := self._outbox.press(text, self._clock())):
                tasks.create_task(self._carry_out(press))

        pause = 0.0
        while True:
            began = self._clock()
            try:
                await self._ntfy.listen(heard)
            except PhoneError as error:
                if self._clock() - began > LONGEST_PAUSE:
                    pause = 0  # a long connection that drops is no problem, if it comes back
                else:
                    self._cannot_listen = f"{error} {_TRYING}"
            pause = min(2 * pause or 1, LONGEST_PAUSE)
            await asyncio.sleep(pause)

    async def _carry_out(self, press: Press) -> None:
        try:
            result = await self._backend.submit(press.button.request, "phone")
        except BackendError as error:
            result = Result(False, str(error))
        ending = outcome(press.message, press.button, result, allow=self._phone.allow)
        self._outbox.settle(press, ending, self._clock())
        self._wake.set()

    async def _say_last(self, posts: list[Post]) -> None:
        """One try. The record keeps their ids, so the next follower withdraws them in any case."""

        async def send(post: Post) -> None:
            with suppress(PhoneError):
                await self._ntfy.send(post)

        self._write_record()
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_WORDS_WITHIN):
                await asyncio.gather(*map(send, posts))

    def _write_record(self) -> None:
        if (on_phone := self._outbox.on_phone) != self._recorded:
            self._recorded = on_phone
            try:
                write_file(self._record, json.dumps(on_phone).encode())
            except OSError as error:  # a full disk must not keep an ask from the phone
                log.warning("the list of the phone's messages was not saved: %s", error)


def _read_record(path: Path) -> dict[str, str]:
    """Without it, old messages stay on the phone. Their buttons are dead either way."""
    try:
        return {id: str(key) for id, key in json.loads(path.read_bytes()).items() if id.isalnum()}
    except (OSError, ValueError, AttributeError):
        return {}
