"""What both dialects' JSON has in common, and the check of its shape."""

import json
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import msgspec

from unstick._adapters.interface import RuntimeFaultError
from unstick._core.model.size_caps import MAX_SESSIONS
from unstick._core.model.spending import Usage

Json = dict[str, Any]
T = TypeVar("T")

# The id of a session or an ask. It goes uncut into routes, the journal and the terminal.
Id = Annotated[str, msgspec.Meta(pattern=r"\A[ -~]{1,256}\Z")]
# A provider chooses these, and some are very long.
CallId = Annotated[str, msgspec.Meta(pattern=r"\A[^\ud800-\udfff]*\Z")]
# A count, a cost, or a time in milliseconds that a calendar can still show.
Amount = Annotated[float, msgspec.Meta(ge=0, lt=1e14)]

NOT_JSON = (ValueError, RecursionError)  # what `json.loads` raises


class MalformedError(Exception):
    """The server's JSON has another shape than the one that is known."""


def _as_spelled(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join("ID" if word == "id" else word.title() for word in rest)


class Wire(msgspec.Struct, rename=_as_spelled):
    """A record of the server's, with only the fields that are used."""


def decode(text: str) -> object:
    try:
        return json.loads(text)
    except NOT_JSON as error:
        raise MalformedError("not JSON") from error


def parse(value: object, shape: type[T]) -> T:
    """Check decoded JSON. msgspec's own decoder refuses half an emoji, which OpenCode sends."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise MalformedError(str(error)) from error


def parse_id(value: object) -> str:
    return parse(value, Id)


@contextmanager
def understood(what: str) -> Iterator[None]:
    try:
        yield
    except MalformedError as error:
        raise RuntimeFaultError(f"the server sent {what} in an unknown form") from error


def strings(holder: Json, *keys: str) -> list[str]:
    """The texts under these keys of a tool's arguments or metadata, which may hold anything."""
    return [value for key in keys if isinstance(value := holder.get(key), str) and value]


def string(holder: Json, key: str) -> str:
    return next(iter(strings(holder, key)), "")


def files_in(metadata: Json) -> list[Json]:
    """The files that an edit's metadata lists."""
    files = metadata.get("files")
    return [file for file in files if isinstance(file, dict)] if isinstance(files, list) else []


class BySession(OrderedDict[str, T]):
    """Forgets the sessions that it learned of first, past the number that Unstick keeps."""

    def __setitem__(self, session: str, value: T) -> None:
        super().__setitem__(session, value)
        if len(self) > MAX_SESSIONS:
            self.popitem(last=False)


class Cached(Wire):
    read: Amount = 0
    write: Amount = 0


class Tokens(Wire):
    input: Amount = 0
    output: Amount = 0
    reasoning: Amount = 0
    cache: Cached = msgspec.field(default_factory=Cached)

    @property
    def usage(self) -> Usage:
        output = int(self.output + self.reasoning)
        return Usage(int(self.input), output, int(self.cache.read), int(self.cache.write))

    @property
    def total(self) -> int:
        return sum(self.usage.counts)


class Model(Wire):
    provider_id: str
    id: str

    @property
    def name(self) -> str:
        return f"{self.provider_id}/{self.id}"
