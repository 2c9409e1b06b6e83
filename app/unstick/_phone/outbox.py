"""Which messages are on the phone, what to send next, and which tokens work.

A token is random, stands for one button of one message, and lives only in memory. All of a
message's tokens end together: when one is pressed, when its buttons change, when its cause is
over, after `LIFETIME`, and with this object. So nothing that is replayed can act.
"""

import secrets
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from unstick._core.api.board import SentLog
from unstick._core.api.remedies import Remedy
from unstick._phone.allowance import Allowance, for_requests
from unstick._phone.messages import QUIET, Item, Message, summary

LIFETIME = 4 * 3600.0
SETTLE = 1.0  # long enough for a rule to answer, and for a burst to arrive whole
PER_KIND = 3  # messages out at once; the rest wait in one summary
SUMMARY_EVERY = 60.0
AGAIN_AFTER = 15.0  # for what still stands after a press
_SUMMARY = "summary"
_SLOWER = "The next messages may come late, to stay within the server's limits."


def new_token() -> str:
    return secrets.token_urlsafe(24)


def new_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True, slots=True)
class Post:
    """One request to the server. It takes the place of any earlier message with its id."""

    id: str
    message: Message | None  # None withdraws it
    tokens: tuple[str, ...] = field(default=(), repr=False)  # one for each button


@dataclass(frozen=True, slots=True)
class Press:
    key: str
    id: str
    message: Message
    button: Remedy


@dataclass(slots=True)
class _Out:
    id: str
    message: Message
    tokens: dict[str, Remedy] = field(repr=False)
    made_at: float
    item: Item | None  # None for the summary
    delivered: bool = False

    def is_fresh(self, now: float) -> bool:
        return 0 <= now - self.made_at < LIFETIME


class Outbox:
    def __init__(self, allowance: Allowance, left_over: Mapping[str, str]) -> None:
        """`left_over` is an earlier outbox's `on_phone`. Those buttons are dead, so the messages
        are withdrawn, and what still stands is sent again without the usual wait.
        """
        self._allowance, self._requests = allowance, for_requests()
        self._out: dict[str, _Out] = {}
        self._pressed: dict[str, Press] = {}  # being carried out
        self._endings = {id: Post(id, None) for id in left_over}
        self._told_before = set(left_over.values())
        self._sent_log = SentLog[str]()
        self._not_before: dict[str, float] = {}
        self._wanted: dict[str, tuple[Message, Item | None]] = {}
        self.held_back = False  # something pressing waits for the allowance

    @property
    def on_phone(self) -> dict[str, str]:
        """The id of each message that may still need an ending, and what it is about."""
        ids = dict.fromkeys(self._endings, "")
        return ids | {each.id: key for key, each in (self._out | self._pressed).items()}

    @property
    def open_messages(self) -> dict[str, Message]:
        return {out.id: out.message for out in self._out.values()}

    def has_delivered(self, key: str) -> bool:
        return key in self._pressed or (key in self._out and self._out[key].delivered)

    def follow(self, items: Mapping[str, Item], now: float, after: float, *, quiet: bool) -> None:
        """Take in Needs you as it is now. What `quiet` holds back comes after it."""
        ripe = set(self._sent_log.due(items, now, max(SETTLE, after)))
        self._not_before = {key: at for key, at in self._not_before.items() if now < at}
        due = {key for key in items if not quiet and self._is_due(key, items[key], key in ripe)}
        self._wanted = {}
        taken: Counter[str] = Counter()
        waiting = []
        for key in sorted(items, key=lambda key: key not in self._out):
            item = items[key]
            if key in self._out or (key in due and taken[item.kind] < PER_KIND):
                taken[item.kind] += 1
                self._wanted[key] = (item.message, item)
            elif key in due:
                waiting.append(item)
        if waiting:
            self._wanted[_SUMMARY] = (summary(waiting), None)
        for key in self._out.keys() - self._wanted.keys():
            id = self._out.pop(key).id
            self._endings[id] = Post(id, None)

    def next_post(self, now: float) -> Post | None:
        """The same one again until `posted` hears of it, in case it did arrive."""
        post = self._choose(now)
        if post:
            self._requests.spend()
        return post

    def _choose(self, now: float) -> Post | None:
        self.held_back = False
        for ending in self._endings.values():
            if ending.message and self._requests.has(now):  # a person is looking at the phone
                return ending
        for key, (message, item) in self._wanted.items():
            outdated = self._is_outdated(key, message, item, now)
            if not outdated and self._out[key].delivered:
                continue
            pressing = bool(item and not item.ended)
            spare = 0 if pressing else 0.5
            allowed = not outdated or self._allowance.has(now, keeping=spare)
            if not (allowed and self._requests.has(now, keeping=spare)):
                self.held_back |= pressing
                continue
            if outdated:
                self._allowance.spend()
                last = not (self._allowance.has(now) and self._requests.has(now, keeping=0.05))
                if last and item:
                    message = replace(message, body=f"{message.body}\n{_SLOWER}")
                self._issue(key, message, item, now)
            out = self._out[key]
            return Post(out.id, out.message, tuple(out.tokens))
        # Tidying up leaves room for the next ask.
        tidy = self._requests.has(now, keeping=0.75)
        return next(iter(self._endings.values()), None) if tidy else None

    def posted(self, post: Post) -> None:
        if self._endings.get(post.id) == post:
            del self._endings[post.id]
        for out in self._out.values():
            if out.id == post.id:
                out.delivered = True

    def press(self, token: str, now: float) -> Press | None:
        """Spend a token. None for anything but a live one whose button is still on offer."""
        for key, out in self._out.items():
            button = out.tokens.get(token)
            if button and out.is_fresh(now) and button in self._wanted[key][0].buttons:
                del self._out[key], self._wanted[key]
                self._allowance.spend(0.5)
                self._pressed[key] = Press(key, out.id, out.message, button)
                return self._pressed[key]
        return None

    def settle(self, press: Press, ending: Message, now: float) -> None:
        del self._pressed[press.key]
        self._endings[press.id] = Post(press.id, ending)
        self._not_before[press.key] = now + AGAIN_AFTER

    def _is_due(self, key: str, item: Item, ripe: bool) -> bool:
        if item.doubtful or key in self._pressed or key in self._not_before:
            return False
        return key in self._told_before or (ripe and not item.old)

    def _is_outdated(self, key: str, message: Message, item: Item | None, now: float) -> bool:
        if (out := self._out.get(key)) is None:
            return True
        if item is None:
            return message.body != out.message.body and now - out.made_at >= SUMMARY_EVERY
        expired = bool(out.tokens) and not out.is_fresh(now)
        return not item.doubtful and (expired or not _same_offer(item, out.item))

    def _issue(self, key: str, message: Message, item: Item | None, now: float) -> None:
        before = self._out.get(key)
        if before and before.delivered and (item is None or _same_offer(item, before.item)):
            message = replace(message, priority=QUIET)
        tokens = _tokens_for(message.buttons)
        self._out[key] = _Out(before.id if before else new_id(), message, tokens, now, item)
        self._told_before.discard(key)


def _same_offer(item: Item, other: Item | None) -> bool:
    """The words are left out, because they count seconds. An ask's are in its buttons' digest."""
    return other is not None and (item.kind, item.message.buttons) == (
        other.kind,
        other.message.buttons,
    )


def _tokens_for(buttons: Iterable[Remedy]) -> dict[str, Remedy]:
    return {new_token(): button for button in buttons}
