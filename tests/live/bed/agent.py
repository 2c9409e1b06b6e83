"""What every real agent's bed offers, so that one test can run on all of them.

Beds are synchronous: they work alike from asyncio tests, Qt tests and benchmarks. Inside a
coroutine that shares its loop with a supervisor, call the slow methods through `to_thread`.
"""

import os
import subprocess
import uuid
from abc import ABC, abstractmethod
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import psutil

from tests.live.bed.model import ScriptedModel, Wire
from tests.live.bed.script import Call, Script, Tool
from tests.support.loopback import wait_for
from unstick._core.model.abilities import Ability, Runtime

TOOLS = Path(__file__).parents[3] / ".tools"  # where `packaging/setup` puts the pinned programs
# Bun's optimising compilers take 40% of OpenCode's CPU, and never earn it back in a test.
_TRIMMED = {"BUN_JSC_useDFGJIT": "0"}


class Can(Enum):
    """What a bed can bring about and Unstick can then see. Tests are selected by these."""

    LATE_ATTACH = auto()  # trouble that began before Unstick started is seen
    LATE_SUBAGENT_ASK = auto()  # a subagent's ask from before Unstick started can be answered
    SUBAGENT = auto()
    AWAITED_SUBAGENT = auto()  # the parent is blocked until it returns
    NESTED_SUBAGENT = auto()
    RESUME_SUBAGENT = auto()
    QUESTION = auto()
    EDIT_DIFF = auto()
    ANSWER_ELSEWHERE = auto()  # has `approve`
    ABORT = auto()  # has `abort`
    RATE_LIMIT = auto()
    RETRY_COUNTDOWN = auto()  # the runtime says when it will try its provider again
    LATE_RETRY = auto()  # a retry that began before Unstick started is seen
    EMPTY_ANSWER = auto()
    SHELL_TIMER = auto()  # a shell call has a timer of the runtime's, set by `Shell.timeout`
    RESTART = auto()  # has `kill`, and comes back at the same URL with `launch`
    PLAN_MODE = auto()  # `start(..., mode="plan")` and `mode_of`
    COST = auto()
    TOKENS_BY_STEP = auto()  # tokens are counted during a turn, and not only at its end


@dataclass
class Run:
    """A root session that is playing a script."""

    id: str
    directory: Path
    script: Script


def installed(pattern: str) -> Path:
    """A pinned program, by a glob under node_modules; the shortest match.

    One runtime's packages may bring another version of another's program, so a match in the
    folder that the pattern names comes first.
    """

    def rank(path):
        folder = path.relative_to(TOOLS).parts[1]
        return folder.replace("_", "-") not in pattern, len(str(path))

    found = sorted(TOOLS.glob(f"npm/*/node_modules/{pattern}"), key=rank)
    assert found, f"no {pattern} in {TOOLS}: run `packaging/setup dev`"
    return found[0]


def require_isolation():
    assert os.environ.get("UNSTICK_TEST_ISOLATED"), (
        "real agents run only in isolation: put `tests/isolate` before this command"
    )


class Agent(ABC):
    """A real agent program with a scratch home and a scripted model. Use it with `with`.

    `root/home` is its HOME, `root/project` its default directory, and `root/unstick` the
    UNSTICK_HOME that it and its plugins see. `prepare(agent)` runs once before it starts.
    """

    runtime: Runtime
    wire: type[Wire]
    can: frozenset[Can] = frozenset()
    gains: frozenset[Ability] = frozenset()  # what this bed's plugins add to the runtime's own
    tells_commands = True  # false: its asks give only a description of a command
    # For a variant of another bed: the conformance modules, and the needs, whose tests can differ.
    repeats_only: set[str | Can | Ability] | None = None
    url: str | None = None  # what to name with --server; None if it is found or reports in

    def __init__(self, root: Path, *, env=None, prepare=None):
        require_isolation()
        self.root = root
        self.home = root / "home"
        self.project = root / "project"
        self.unstick_home = root / "unstick"
        for folder in (self.home, self.project, self.unstick_home):
            folder.mkdir(parents=True, exist_ok=True)
        # Tests trim what only costs time. Benchmarks measure an agent as it is shipped.
        self.trimmed = "PYTEST_CURRENT_TEST" in os.environ
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "UNSTICK_HOME": str(self.unstick_home),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "BED": uuid.uuid4().hex,  # by which it knows the processes that it started
            **(_TRIMMED if self.trimmed else {}),
            **(env or {}),
        }
        self.log = root / "agent.log"
        self.runs: list[Run] = []
        self._prepare = prepare
        self._processes: list[subprocess.Popen] = []

    @classmethod
    def offers(cls, need: Can | Ability) -> bool:
        if isinstance(need, Can):
            return need in cls.can
        return need in cls.gains or need not in cls.runtime.lacks

    def __enter__(self):
        self.model = ScriptedModel(self.wire, self.to_tool)
        try:
            self.configure()
            if self._prepare:
                self._prepare(self)
            self.launch()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        wait_for(lambda: not self._kill_strays(), what="the agent's processes to end")
        self.model.close()

    @abstractmethod
    def configure(self):
        """Write the agent's config, pointing it at `self.model.url`."""

    @abstractmethod
    def launch(self):
        """Start whatever serves sessions, and return once it is ready."""

    @abstractmethod
    def to_tool(self, call: Call) -> Tool:
        """A neutral call as this agent's own tool call."""

    @abstractmethod
    def open_session(self, prompt: str, directory: Path, title: str, mode: str | None) -> str:
        """Start a turn in a new root session, and return its id as Unstick will show it."""

    def abort(self, run: Run):
        """End the turn as a person would, without Unstick."""
        raise NotImplementedError

    def approve(self, run: Run):
        """Wait for the session's permission ask and allow it once, without Unstick."""
        raise NotImplementedError

    def is_asking(self, run: Run) -> bool:
        """Whether an ask is pending in the session or below it. Needed for LATE_ATTACH."""
        raise NotImplementedError

    def mode_of(self, run: Run) -> str:
        """The mode in which the session's latest step ran."""
        raise NotImplementedError

    def monitor_options(self) -> dict:
        """The arguments of `monitor(agent.unstick_home, ...)` that connect it to this agent."""
        return {"servers": [self.url]} if self.url else {"discover": True}

    def start(self, *moves, directory=None, title="scripted", mode=None) -> Run:
        """Start a session that plays `moves`. Returns once its model has the first request."""
        directory = Path(directory or self.project)
        directory.mkdir(parents=True, exist_ok=True)
        script = self.model.learn(Script(*moves))
        run = Run(self.open_session(script.prompt, directory, title, mode), directory, script)
        self.runs.append(run)
        wait_for(lambda: script.requests, what=f"the first model request; see {self.log}")
        return run

    def reset(self):
        """End what a test left running, so that the next one can share this agent."""
        while self.runs:
            run = self.runs.pop()
            if Can.ABORT in self.can:
                self.abort(run)

    def spawn(self, *command, cwd=None, **options) -> subprocess.Popen:
        """Start a process in the agent's environment. `kill` ends it."""
        with self.log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
            process = subprocess.Popen(
                command, cwd=cwd or self.project, env=self.env, start_new_session=True, **streams
            )
        self._processes.append(process)
        return process

    @contextmanager
    def frozen(self):
        processes = self._suspend_all()
        try:
            yield
        finally:
            for process in reversed(processes):
                with suppress(psutil.Error):
                    process.resume()

    def kill(self):
        """SIGKILL every spawned process and its descendants. `launch` starts the agent again."""
        # Children first, or the death of its terminal would let an agent exit in good order.
        for process in reversed(self._suspend_all()):
            with suppress(psutil.Error):
                process.kill()
        while self._processes:
            self._processes.pop().wait()

    def _kill_strays(self):
        """Its daemons and orphans, which a later test would discover. Returns those it found."""
        processes = psutil.process_iter(["environ"])
        strays = [p for p in processes if (p.info["environ"] or {}).get("BED") == self.env["BED"]]
        for process in strays:
            with suppress(psutil.Error):
                process.kill()
        return strays

    def _suspend_all(self):
        """Suspend every spawned process and its descendants, and return them."""
        tops = [psutil.Process(each.pid) for each in self._processes if each.poll() is None]
        processes = [*tops, *(child for top in tops for child in top.children(recursive=True))]
        for process in processes:  # parents first: tmux wakes a child that it sees stop
            with suppress(psutil.Error):
                process.suspend()
        return processes
