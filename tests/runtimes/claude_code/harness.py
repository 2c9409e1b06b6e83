"""Real Claude Code: a process for each root session, in a terminal or as `claude -p`."""

import json
import os
import re
import shutil
import subprocess
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from unittest import mock

from tests.live.bed import script as moves
from tests.live.bed.agent import Agent, Can, Run, installed
from tests.live.bed.messages import Messages
from tests.live.bed.model import ScriptedModel
from tests.live.bed.script import Tool
from tests.live.bed.tmux import Tmux
from tests.runtimes.claude_code.host import Host
from tests.support.loopback import wait_for
from unstick._core.model.abilities import Ability
from unstick._runtimes.claude_code.install import ClaudeCodeInstaller
from unstick._runtimes.claude_code.manifest import CLAUDE_CODE
from unstick._runtimes.claude_code.source import ClaudeCodeSource
from unstick._store.paths import Paths

_KEY = "sk-ant-dummy-" + "0" * 20
_PERMISSIONS = {
    "allow": ["Bash"],
    "ask": ["Bash(touch *)", "Bash(rm *)"],
}
_OVERLAY = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"'
MANAGED = {"cleanupPeriodDays": 30}  # harmless, but enough to seat Claude Code's guard
DIALOG = "Do you want to"
_DEAF_FOR = 1.0  # a new dialog ignores keys for less than this, and shows no sign of it


@dataclass
class UsageLimit:
    """A move: the subscription's five-hour window is used up. It needs `subscribe`."""

    resets_at: int


def subscribe(agent):
    """A bed's `prepare`: sign in with a dummy subscription in place of the dummy key."""
    del agent.env["ANTHROPIC_API_KEY"]
    agent.env["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-dummy"
    agent.env["CLAUDE_CODE_SUBSCRIPTION_TYPE"] = "max"


@dataclass
class HalfWritten:
    """A move: begin a call to `tool`, and never finish it."""

    tool: str


class _Model(ScriptedModel):
    def _play(self, wire, move):
        if isinstance(move, moves.Together) and isinstance(move.calls[-1], HalfWritten):
            yield from super()._play(wire, moves.Together(*move.calls[:-1]))
            move = move.calls[-1]
        if isinstance(move, HalfWritten):
            yield wire.begin_call(f"call_{uuid.uuid4().hex[:12]}", move.tool)
            move = moves.Hang()
        yield from super()._play(wire, move)

    def _respond(self, request, wire, move):
        if not isinstance(move, UsageLimit):
            super()._respond(request, wire, move)
            return
        facts = {"status": "rejected", "reset": move.resets_at, "representative-claim": "five_hour"}
        facts |= {"5h-status": "rejected", "5h-reset": move.resets_at, "5h-utilization": "1.0"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in facts.items()}
        body = json.dumps(wire.error(429, "limit reached")).encode()
        request.answer(429, "application/json", body, headers)


class ClaudeCode(Agent):
    """Claude Code with Unstick's plugin. `start(..., mode="print")` runs `claude -p`.

    While the bed is open, CLAUDE_CONFIG_DIR names its config folder in this process too, so that
    a supervisor finds its sessions. Without `wait_tool`, no session starts the MCP server.
    `managed` settings are laid over /etc in a mount namespace that only Claude Code is in.
    """

    runtime = CLAUDE_CODE
    wire = Messages
    can = frozenset(Can) - {
        Can.RESTART,
        Can.AWAITED_SUBAGENT,
        Can.RETRY_COUNTDOWN,
        Can.LATE_SUBAGENT_ASK,
    }
    gains = frozenset(Ability) - {Ability.SUBAGENT_TIMEOUT, Ability.EXTEND_COMMAND}
    timers = False
    wrapper = ()  # the start of its command line

    def __init__(
        self,
        root,
        *,
        plugin=True,
        wait_tool=False,
        permissions=None,
        settings=None,
        managed=None,
        arguments=(),
        **options,
    ):
        super().__init__(root, **options)
        self._settings, self._managed, self._arguments = settings or {}, managed, arguments
        self.managed_folder = root / "etc" / "claude-code"
        self.binary = installed("@anthropic-ai/claude-code-*/claude")
        self.config = self.home / ".claude"
        self.plugin = self.config / "skills" / "unstick"
        self.printing: dict[str, subprocess.Popen] = {}
        self._with_plugin, self._wait_tool = plugin, wait_tool
        self._permissions = _PERMISSIONS if permissions is None else permissions
        self._own_environment = mock.patch.dict(os.environ, CLAUDE_CONFIG_DIR=str(self.config))

    def __exit__(self, *error):
        super().__exit__(*error)
        self._own_environment.stop()

    def configure(self):
        self.model.close()
        self.model = _Model(self.wire, self.to_tool)
        self._own_environment.start()
        self.env |= {
            "CLAUDE_CONFIG_DIR": str(self.config),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "TERM": "xterm-256color",
        }
        self.config.mkdir(exist_ok=True)
        settings = {"permissions": self._permissions} | self._settings
        (self.config / "settings.json").write_text(json.dumps(settings))
        if self._managed is not None:
            self.managed_folder.mkdir(parents=True)
            (self.managed_folder / "managed-settings.json").write_text(json.dumps(self._managed))
        if self._with_plugin:
            self.install()

    def install(self):
        ClaudeCodeInstaller(Paths.under(self.unstick_home), timers=self.timers).install()
        if not self._wait_tool:
            (self.plugin / ".mcp.json").unlink()

    def launch(self):
        self._tmux = Tmux(self)

    def to_tool(self, call):
        match call:
            case moves.Shell(command, timeout):
                limit = {} if timeout is None else {"timeout": round(timeout * 1000)}
                return Tool("Bash", {"command": command} | limit)
            case moves.Read(path):
                return Tool("Read", {"file_path": str(path)})
            case moves.Write(path, content):
                return Tool("Write", {"file_path": str(path), "content": content})
            case moves.Question(text, labels, multiple):
                options = [{"label": label, "description": f"Use {label}"} for label in labels]
                form = {"question": text, "header": "Choice", "multiSelect": multiple}
                return Tool("AskUserQuestion", {"questions": [form | {"options": options}]})
        if call.resume:
            message = {"to": call.resume, "summary": call.title, "message": call.script.prompt}
            return Tool("SendMessage", message)
        arguments = {
            "description": call.title,
            "prompt": call.script.prompt,
            "subagent_type": "general-purpose",
            "run_in_background": call.background,  # a terminal session ignores it
        }
        return Tool("Agent", arguments | call.arguments)

    def start(self, *script, **options):
        # Claude Code asks again after an empty answer or a 400, so the fault has to last.
        if script and isinstance(script[-1], moves.Empty | moves.HttpError):
            script += script[-1:] * 10
        return super().start(*script, **options)

    def open_session(self, prompt, directory, title, mode):
        self._trust(directory)
        session = str(uuid.uuid4())
        command = [*self.wrapper, self.binary, *self._arguments]
        if self._managed is not None:
            command = ["unshare", "-m", "sh", "-c", _OVERLAY, self.managed_folder.parent, *command]
        command += ["--session-id", session, "--model", "claude-sonnet-4-5"]
        command += [
            "--permission-mode",
            "plan" if mode == "plan" else "manual",
            f"{title}\n{prompt}",
        ]
        if mode == "print":
            self.printing[session] = self.spawn(*command, "-p", cwd=directory)
        else:
            self._tmux.open(session, directory, *command)
        return session

    def open_terminal(self, directory) -> Run:
        """Start Claude Code with no prompt. Only the bed's project is a trusted folder."""
        self._trust(self.project)
        directory.mkdir(exist_ok=True)
        run = Run(uuid.uuid4().hex, directory, self.model.learn(moves.Script()))
        self._tmux.open(run.id, directory, self.binary, "--model", "claude-sonnet-4-5")
        return run

    def resume(self, run, *flags) -> Run:
        """Open the conversation in a new terminal, and prompt it."""
        again = Run(uuid.uuid4().hex, run.directory, run.script)
        command = [self.binary, "--model", "claude-sonnet-4-5", "--resume", run.id, *flags]
        self._tmux.open(again.id, run.directory, *command, "--permission-mode", "manual", "again")
        return again

    def go_on(self, run, *script, text="go on"):
        """Prompt again in the terminal, with more moves for the model."""
        run.script.moves += script
        self.type(run, text)

    def monitor_options(self):
        return {"discover": True, "sources": [ClaudeCodeSource(Paths.under(self.unstick_home))]}

    def mode_of(self, run):
        return "plan" if "plan mode on" in self.screen(run) else "manual"

    def screen(self, run) -> str:
        return self._tmux.screen(f"{run.id}:.0")

    def press(self, run, *keys):
        self._tmux.press(f"{run.id}:.0", *keys)

    def type(self, run, line):
        """An Enter that is read together with the text is taken for a part of a paste."""
        self.press(run, "-l", line)
        wait_for(lambda: line in self._prompt_box(run), what=f"{line!r} at the prompt")
        self.press(run, "Enter")
        with suppress(subprocess.CalledProcessError):  # after /exit there is no terminal
            wait_for(lambda: line not in self._prompt_box(run), what=f"{line!r} to be taken")

    def _prompt_box(self, run):
        """What is between the last two rules. The rest of the screen holds earlier prompts."""
        parts = re.split(r"(?m)^─.*$", self.screen(run))
        return parts[-2] if len(parts) > 2 else ""

    def pid(self, run) -> int:
        if process := self.printing.get(run.id):
            return process.pid
        return int(self._tmux.run("display-message", "-p", "-t", run.id, "#{pane_pid}"))

    def is_asking(self, run):
        screen = self.screen(run)
        return DIALOG in screen or "to navigate" in screen

    def approve(self, run):
        wait_for(lambda: self.is_asking(run), what="the terminal's dialog")
        self.answer_dialog(run, "Enter")

    def abort(self, run):
        self.answer_dialog(run, "Escape")
        wait_for(lambda: "Interrupted" in self.screen(run), what="the turn's interruption")

    def reset(self):
        """A process that is left would go on reporting, so all are ended."""
        self.runs.clear()
        self.printing.clear()
        self.kill()
        shutil.rmtree(self.project / ".claude", ignore_errors=True)  # where an *always* went
        self.launch()

    def await_keys(self):
        """Call it once a dialog is on the screen. It takes keys from then on."""
        time.sleep(_DEAF_FOR)

    def answer_dialog(self, run, key):
        """The key is pressed once: a second one could answer the next dialog."""
        self.await_keys()
        shown = self.screen(run)
        self.press(run, key)
        wait_for(lambda: self.screen(run) != shown, what=f"an effect of {key}")

    def _trust(self, directory):
        file = self.config / ".claude.json"
        state = json.loads(file.read_text()) if file.exists() else {"projects": {}}
        if str(directory) not in state["projects"]:
            state["projects"][str(directory)] = {"hasTrustDialogAccepted": True}
            state["hasCompletedOnboarding"] = True
            state["customApiKeyResponses"] = {"approved": [_KEY[-20:]], "rejected": []}
            file.write_text(json.dumps(state))


class ClaudeCodeWithTimers(ClaudeCode):
    gains = ClaudeCode.gains | {Ability.EXTEND_COMMAND}
    timers = True


class ClaudeCodeBySdk(ClaudeCode):
    """Under the Agent SDK, as an editor runs it. `options` go to the SDK's `query`."""

    repeats_only = frozenset(
        f"test_{name}" for name in ("asks", "rules", "runs", "states", "subagents")
    )
    entrypoint = "claude-vscode"

    def __init__(self, root, **others):
        super().__init__(root, **others)
        self.options = {}

    def launch(self):
        self.hosts: dict[str, Host] = {}

    def open_session(self, prompt, directory, title, mode):
        self._trust(directory)  # and the key
        session = str(uuid.uuid4())
        self.hosts[session] = Host(
            self,
            directory,
            entrypoint=self.entrypoint,
            sessionId=session,
            model="claude-sonnet-4-5",
            permissionMode=mode or "default",
            systemPrompt={"type": "preset", "preset": "claude_code"},
            **self.options,
        )
        self.hosts[session].do(prompt=f"{title}\n{prompt}")
        return session

    def type(self, run, line):
        self.hosts[run.id].do(prompt=line)

    def mode_of(self, run):
        told = (each.get("permissionMode") for each in reversed(self.hosts[run.id].all("system")))
        return next(filter(None, told))

    def is_asking(self, run):
        return self.hosts[run.id].open_dialogs > 0

    def approve(self, run, **changes):
        wait_for(lambda: self.is_asking(run), what="the editor's dialog")
        self.hosts[run.id].do(allow=changes)

    def abort(self, run):
        self.hosts[run.id].do(interrupt=True)


BEDS = [ClaudeCode, ClaudeCodeBySdk]
