"""Real Copilot CLI, with a terminal for each session."""

import json
import subprocess
import tempfile
import uuid
from pathlib import Path

from tests.live.bed import script as moves
from tests.live.bed.agent import Agent, Can, Run, installed
from tests.live.bed.model import ChatCompletions
from tests.live.bed.script import Tool
from tests.live.bed.tmux import Tmux
from tests.support.loopback import wait_for
from tests.support.monitor import UNSTICK
from unstick._core.model.abilities import Ability
from unstick._runtimes.copilot.manifest import COPILOT, NEVER

# Copilot unpacks 235 MB there, which the beds of one isolation share.
CACHE = Path(tempfile.gettempdir(), "copilot-cache")
# Copilot asks before most commands. This hook leaves it only those that every bed asks about.
GATE = (
    r"""grep -qE '\b(touch|rm) |"toolName":"(create|edit|write)"' || echo '{"behavior":"allow"}'"""
)


class PlainCopilot(Agent):
    """With nothing of Unstick's installed."""

    runtime = COPILOT
    wire = ChatCompletions
    flags = ()

    def configure(self):
        self.binary, self.folder = installed("@github/copilot-*/copilot"), self.home / ".copilot"
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "unused",
            "COPILOT_MODEL": "gpt-4.1",
            "XDG_CACHE_HOME": str(CACHE),
        }
        if not CACHE.exists():  # only a run that ends in good order saves its compiled code
            assert self.spawn(self.binary, "-p", "Warm up").wait() == 0, self.log.read_text()
            self.log.unlink()
        (self.folder / "hooks").mkdir(parents=True)
        hooks = {"permissionRequest": [{"type": "command", "bash": GATE}]}
        self.write("hooks/gate.json", {"version": 1, "hooks": hooks})
        self.write("config.json", {"trustedFolders": [str(self.root.parent)]})

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))

    def unstick(self, *arguments):
        subprocess.run([*UNSTICK, *arguments], env=self.env, check=True, capture_output=True)

    def launch(self):
        self.tmux = Tmux(self)

    def to_tool(self, call):
        match call:
            case moves.Shell(command, timeout):
                given = {"command": command, "description": "Run it"}
                return Tool("bash", given | {"initial_wait": timeout or 600})
            case moves.Read(path):
                return Tool("view", {"path": str(path)})
            case moves.Question(text, options):
                form = {"properties": {"choice": {"type": "string", "enum": list(options)}}}
                return Tool("ask_user", {"message": text, "requestedSchema": form})
            case moves.Subagent():
                given = {"name": call.title, "description": call.title}
                given |= {"agent_type": "general-purpose", "prompt": call.script.prompt}
                return Tool("task", given | {"mode": "background" if call.background else "sync"})
        return Tool("create", {"path": str(call.path), "file_text": call.content})

    def open_session(self, prompt, directory, title, mode):
        id = str(uuid.uuid4())
        named = ("--session-id", id, "--name", title)
        self.tmux.open(id, directory, self.binary, *named, *self.flags, "-i", prompt)
        return id

    def screen(self, run):
        return self.tmux.screen(run.id)

    def is_asking(self, run):
        return any(hint in self.screen(run) for hint in ("enter to select", "enter accept"))

    def approve(self, run):
        self.press_until(run, "1", lambda: self.is_asking(run), "permission.completed")

    def refuse(self, session):
        run = Run(session, self.project, None)
        self.press_until(run, "3", lambda: self.is_asking(run), "permission.completed")

    def press_until(self, run, key, ready, event):
        """Copilot draws a dialog before it listens to it, so a key can be lost.

        One too many must do no harm, as a digit does in the prompt's box.
        """

        def logged():
            return (
                (self.folder / "session-state" / run.id / "events.jsonl").read_text().count(event)
            )

        def pressed():
            if logged() == before and ready():
                self.tmux.press(run.id, key)
            return logged() > before

        wait_for(ready, what=f"the moment for {key}")
        before = logged()
        wait_for(pressed, what=event)

    def abort(self, run):
        def is_busy():
            return self.is_asking(run) or "esc interrupt" in self.screen(run)

        self.press_until(run, "Escape", is_busy, '"type":"abort"')

    def reset(self):
        self.runs.clear()
        self.kill()
        self.launch()


class Copilot(PlainCopilot):
    gains = frozenset(Ability) - NEVER.keys()
    can = frozenset(
        {
            Can.LATE_ATTACH,
            Can.LATE_SUBAGENT_ASK,
            Can.SUBAGENT,
            Can.AWAITED_SUBAGENT,
            Can.NESTED_SUBAGENT,
            Can.QUESTION,
            Can.EDIT_DIFF,
            Can.ANSWER_ELSEWHERE,
            Can.ABORT,
            Can.RATE_LIMIT,
            Can.LATE_RETRY,
            Can.COST,
            Can.TOKENS_BY_STEP,
        }
    )
    # Each session costs Copilot over four seconds of CPU to start. What is left out here is
    # Unstick's own logic on top of the same events and orders. Set it to None to run all.
    repeats_only = frozenset(
        {
            "test_asks",
            "test_causes",
            "test_rules",
            "test_states",
            "test_subagents",
            Can.TOKENS_BY_STEP,
        }
    )
    consents = True

    def configure(self):
        super().configure()
        self._consents = {}
        self.unstick("install", "copilot", "--experimental")

    def open_session(self, prompt, directory, title, mode):
        if self.consents and (place := _place_of(directory)) not in self._consents:
            consent = {"kind": "extension-permission-access", "extensionName": "user:unstick"}
            self._consents[place] = {"tool_approvals": [consent]}
            self.write("permissions-config.json", {"locations": self._consents})
        return super().open_session(prompt, directory, title, mode)


def _place_of(directory):
    """Copilot remembers a consent for a repository with all its worktrees."""
    command = ["git", "rev-parse", "--path-format=absolute", "--git-common-dir"]
    found = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    return found.stdout.strip().removesuffix("/.git") or str(directory)


BEDS = [Copilot]
