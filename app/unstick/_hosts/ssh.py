"""What is particular to OpenSSH."""

import glob
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from unstick._core.model.config import HOST_NAME, Host

_DEEPEST_INCLUDE = 4


def login(host: Host) -> list[str]:
    """Its command without `unstick relay`, if that is ssh; otherwise empty."""
    program, *arguments = host.command
    if Path(program).name != "ssh" or not arguments[-1:] or not arguments[-1].endswith("relay"):
        return []
    return [program, *arguments[: -2 if arguments[-1] == "relay" else -1]]


def from_here(host: Host, attach: str) -> str:
    """Words for reaching a terminal there. The host wrote `attach`, so it must run only there."""
    if (start := login(host)) and attach[:1].isalpha():  # ssh takes options after a name, too
        return f"run `{shlex.join([start[0], '-t', *start[1:], attach])}`"
    return f"in a shell on {host.name}, run `{attach}`"


def configured_names() -> list[str]:
    """The hosts that the person's SSH config names without a wildcard. ssh cannot list them."""
    return list(dict.fromkeys(_names_in(Path.home() / ".ssh" / "config", _DEEPEST_INCLUDE)))


def _names_in(file: Path, depth: int) -> Iterator[str]:
    text = ""
    with suppress(OSError):
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    for keyword, rest in re.findall(r"(?im)^[ \t]*(host|include)[ \t=]+([^#\n]*)", text):
        for word in rest.replace('"', "").split():
            if keyword.lower() == "host":
                yield from filter(HOST_NAME.fullmatch, [word])
            elif depth:
                pattern = str(Path.home() / ".ssh" / word.removeprefix("~/.ssh/"))
                for included in sorted(glob.glob(pattern)):  # noqa: PTH207 - it may be absolute
                    yield from _names_in(Path(included), depth - 1)
