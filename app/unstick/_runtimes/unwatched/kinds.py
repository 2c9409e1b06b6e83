"""Read resources/unwatched.toml, and tell which kind of agent a command line runs."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import msgspec
import psutil

from unstick._adapters.interface import Candidate
from unstick._store.paths import resource

# How the name of a process that runs a script starts. Node 24 has its main thread's name.
INTERPRETERS = ("node", "MainThread", "bun")
_INTERPRETER = re.compile(r"node(js)?[-\d]*|bun")
_TAKE_A_VALUE = frozenset({"-r", "--require", "--import", "--loader", "--conditions", "-C"})
_RUN_NO_SCRIPT = frozenset({"-e", "--eval", "-p", "--print", "-c", "--check"})
_ONLY_PRINT = frozenset({"-h", "--help", "--version"})


class Kind(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """resources/unwatched.toml says what each key means."""

    label: str
    advice: str = ""
    acp: str = ""
    install: str | None = None
    scripts: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    titles: tuple[str, ...] = ()
    only_with: frozenset[str] = frozenset()
    never_with: frozenset[str] = frozenset()
    other_commands: frozenset[str] = frozenset()

    @property
    def step(self) -> str:
        """What would connect it."""
        return self.advice or (
            "Unstick cannot see its asks or stalls. It can if an editor starts it as "
            f"`unstick acp -- {self.acp}`."
        )

    def works_with(self, words: Sequence[str]) -> bool:
        """Whether it is an agent at work, given these arguments."""
        flags = {word.partition("=")[0] for word in words}
        return (
            self.only_with <= flags
            and not flags & (self.never_with | _ONLY_PRINT)
            and not self.other_commands.intersection(words[:1])
        )


@cache
def kinds() -> list[Kind]:
    text = resource("unwatched.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[Kind]])["kind"]


def process_names() -> list[str]:
    names = (name for kind in kinds() for name in (*kind.programs, *kind.titles))
    return [*INTERPRETERS, *(name[:15] for name in names)]  # Linux keeps no more of a name


def kind_of(candidate: Candidate) -> Kind | None:
    """By the program or the script that runs, never by a later argument."""
    first, *words = [word for word in candidate.arguments if word] or [""]
    with suppress(psutil.Error):
        process = psutil.Process(candidate.pid)
        if _INTERPRETER.fullmatch(Path(first).name):
            return _by_script(process, words)
        for kind in kinds():
            if _is_program(kind, process, first) and kind.works_with(words):
                return kind
    return None


def _is_program(kind: Kind, process: psutil.Process, first: str) -> bool:
    if first in kind.titles and _INTERPRETER.fullmatch(Path(process.exe()).name):
        return True
    return Path(first).name.lstrip(".") in kind.programs


def _by_script(process: psutil.Process, words: list[str]) -> Kind | None:
    while words and words[0].startswith("-"):
        if words[0].partition("=")[0] in _RUN_NO_SCRIPT:
            return None
        words = words[2 if words[0] in _TAKE_A_VALUE else 1 :]
    if not words:
        return None
    script = os.path.realpath(Path(process.cwd(), words[0]))  # a command is a link to its script
    for kind in kinds():
        if any(fnmatchcase(script, f"*/node_modules/{each}") for each in kind.scripts):
            return kind if kind.works_with(words[1:]) else None
    return None
