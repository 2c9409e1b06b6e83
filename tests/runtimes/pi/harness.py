"""Real pi, with a terminal for each session."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

from tests.live.bed import script as moves
from tests.live.bed.agent import TOOLS, Agent, Can, installed
from tests.live.bed.model import ChatCompletions
from tests.live.bed.script import Tool
from tests.live.bed.tmux import Tmux
from tests.support.loopback import wait_for
from tests.support.monitor import UNSTICK
from unstick._core.model.abilities import Ability
from unstick._runtimes.pi.manifest import NEVER, PI


class Pi(Agent):
    runtime = PI
    wire = ChatCompletions
    gains = frozenset(Ability) - NEVER.keys()
    can = frozenset(
        {
            Can.LATE_ATTACH,
            Can.ANSWER_ELSEWHERE,
            Can.ABORT,
            Can.RATE_LIMIT,
            Can.LATE_RETRY,
            Can.EMPTY_ANSWER,
            Can.SHELL_TIMER,
            Can.COST,
            Can.TOKENS_BY_STEP,
        }
    )

    def configure(self):
        self.binary, self.folder = installed(".bin/pi"), self.home / ".pi" / "agent"
        self.env |= {"PATH": f"{TOOLS / 'conda/bin'}:{os.environ['PATH']}", "PI_OFFLINE": "1"}
        price = {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions"}
        provider |= {"apiKey": "unused", "models": [{"id": "m", "cost": price}]}
        settings = {"defaultProvider": "mock", "defaultModel": "m"}
        settings["retry"] = {"baseDelayMs": 45_000}  # it does not go by Retry-After
        (self.folder / "extensions").mkdir(parents=True)
        (self.folder / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        (self.folder / "settings.json").write_text(json.dumps(settings))
        shutil.copy(Path(__file__).with_name("gate.js"), self.folder / "extensions")
        self.unstick("install", "pi")

    def unstick(self, *arguments):
        subprocess.run([*UNSTICK, *arguments], env=self.env, check=True, capture_output=True)

    def launch(self):
        self.tmux = Tmux(self)

    def to_tool(self, call):
        match call:
            case moves.Shell(command, timeout):
                return Tool(
                    "bash", {"command": command} | ({"timeout": timeout} if timeout else {})
                )
            case moves.Read(path):
                return Tool("read", {"path": str(path)})
        return Tool("write", {"path": str(call.path), "content": call.content})

    def open_session(self, prompt, directory, title, mode):
        id = uuid.uuid4().hex
        self.tmux.open(id, directory, self.binary, "--session-id", id, "--name", title, prompt)
        return f"{id}.{self.tmux.run('display-message', '-p', '-t', id, '#{pane_pid}').strip()}"

    def screen(self, run):
        return self.tmux.screen(_terminal(run))

    def press(self, run, *keys):
        self.tmux.press(_terminal(run), *keys)

    def is_asking(self, run):
        return "May it run?" in self.screen(run)

    def approve(self, run):
        wait_for(lambda: self.is_asking(run), what="the dialog")
        self.press(run, "Enter")

    def abort(self, run):
        self.press(run, "Escape")

    def reset(self):
        while self.runs:
            self.tmux.run("kill-session", "-t", _terminal(self.runs.pop()), check=False)


def _terminal(run):
    return run.id.partition(".")[0]


BEDS = [Pi]
