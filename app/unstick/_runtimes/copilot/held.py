"""Which processes are Copilot, how each was started, and which sessions it has open."""

import re
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from unstick._adapters.interface import Candidate
from unstick._platform.processes import group_of, terminal_of

PROCESS_NAMES = ("copilot", "MainThread")  # it is built on Node 24, which renames itself
_EXTENSION = "extension_bootstrap.mjs"
_SERVES = {"--acp", "--headless", "--server"}
_STIRRED_FOR, _LIST_EVERY = 10.0, 20.0
_NAME = re.compile(r"^name: (?![|>])(.+)$", re.MULTILINE)


def is_copilot(candidate: Candidate) -> bool:
    program, *words = candidate.arguments or ("",)
    return Path(program).name.lstrip(".") == "copilot" and not _is_extension(words)


def _is_extension(words: list[str]) -> bool:
    return any(word.endswith(_EXTENSION) for word in words[:1])


class Program:
    """One running Copilot. Making one raises `psutil.Error` if it has gone."""

    def __init__(self, candidate: Candidate) -> None:
        self.process = psutil.Process(candidate.pid)
        words = candidate.arguments[1:]
        self.flags = {word.partition("=")[0] for word in words}
        self.one_shot = bool(self.flags & {"-p", "--prompt"})
        self.prompted = self.one_shot or bool(self.flags & {"-i", "--interactive"})
        self.streams = not ("--stream=off" in words or ("--stream", "off") in pairwise(words))
        self.in_terminal = not self.flags & _SERVES and bool(terminal_of(self.process))
        self.proxied = "--acp" in self.flags and any(map(_is_proxy, self.process.parents()[:3]))
        self._holds: list[Path] = []
        self._created, self._listed_at = candidate.created, 0.0

    def hold(self, folder: Path) -> Path:
        """Copilot keeps this file open for as long as it has the session."""
        return folder / f"inuse.{self.process.pid}.hold"

    def folders(self) -> list[Path]:
        """Those of its sessions. /new adds one, and keeps the old one running."""
        if self._may_have_changed():
            self._listed_at = time.time()
            with suppress(psutil.Error):
                paths = (Path(file.path) for file in self.process.open_files())
                self._holds = sorted({path for path in paths if self._holds_session(path)})
        return [hold.parent for hold in self._holds if hold.exists()]

    def look_again(self) -> None:
        self._listed_at = 0.0

    def runs_extension(self, session: str) -> bool:
        """Whether Unstick's extension has a process for this session."""
        with suppress(psutil.Error):
            for child in self.process.children():
                if _is_extension(child.cmdline()[1:]):
                    env = child.environ()
                    ours = Path(env.get("EXTENSION_PATH", "")).parent.name == "unstick"
                    if ours and env.get("SESSION_ID") == session:
                        return True
        return False

    def commands(self) -> dict[psutil.Process, float]:
        """Those that run, each of which leads a process group, and when they began."""
        found = {}
        with suppress(psutil.Error):
            for child in self.process.children():
                with suppress(psutil.Error, OSError):
                    if group_of(child.pid) == child.pid:
                        found[child] = child.create_time()
        return found

    def _holds_session(self, path: Path) -> bool:
        """It holds the folder of its own code in the same way."""
        return path.match(f"session-state/*/{self.hold(path.parent).name}")

    def _may_have_changed(self) -> bool:
        """Listing open files is costly, so it is done often only around a new session."""
        if not self._holds:  # it is starting, or is another program of that name
            age = self._listed_at - self._created
            return abs(time.time() - self._listed_at) >= min(_LIST_EVERY, age / 5)
        with suppress(OSError):
            stirred = self._holds[0].parents[1].stat().st_mtime + _STIRRED_FOR
            recent = stirred <= self._listed_at <= time.time() < self._listed_at + _LIST_EVERY
            return not (recent and all(hold.exists() for hold in self._holds))
        return True


def _is_proxy(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        words = pairwise(process.cmdline())
        return any(program.endswith("unstick") and word == "acp" for program, word in words)
    return False


def name_in(folder: Path) -> str:
    """The session's name, which only `workspace.yaml` has. Empty if it takes several lines."""
    with suppress(OSError):
        if found := _NAME.search((folder / "workspace.yaml").read_text("utf-8", "replace")):
            name = found[1].strip()
            if name[:1] == name[-1:] == "'":
                return name[1:-1].replace("''", "'")
            return name[1:-1].replace('\\"', '"') if name[:1] == name[-1:] == '"' else name
    return ""
