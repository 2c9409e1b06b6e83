"""Real agents that an editor runs through `unstick acp`."""

import json
import socket
from abc import abstractmethod

from tests.live.bed import script as moves
from tests.live.bed.agent import TOOLS, Agent, Can, installed
from tests.live.bed.model import ChatCompletions
from tests.live.bed.script import Script, Tool
from tests.runtimes.acp.editor import Editor
from tests.runtimes.acp.gemini_model import GenerateContent
from tests.runtimes.opencode.harness import OpenCode2
from tests.support.loopback import wait_for
from tests.support.monitor import UNSTICK
from unstick._runtimes.acp.manifest import ACP

_EVERY_AGENT = {
    Can.LATE_ATTACH,
    Can.EDIT_DIFF,
    Can.ANSWER_ELSEWHERE,
    Can.ABORT,
    Can.RATE_LIMIT,
    Can.RETRY_COUNTDOWN,
    Can.LATE_RETRY,
}


class ThroughProxy(Agent):
    runtime = ACP
    editor = None

    @abstractmethod
    def command(self) -> list: ...

    def launch(self):
        ours, theirs = socket.socketpair()  # as an editor written for Node gives its agents
        with theirs:
            self.proxy = self.spawn(
                *UNSTICK, "acp", "--", *self.command(), stdin=theirs, stdout=theirs
            )
        self.editor = Editor(ours)
        self.editor.initialize()

    def kill(self):
        if editor := self.editor:
            self.editor = None
            editor.close()
        super().kill()

    def monitor_options(self):
        return {"discover": False}

    def open_session(self, prompt, directory, title, mode):
        session = self.editor.new_session(directory)
        self.editor.prompt(session, prompt)
        return session

    def follow_up(self, run, *moves) -> Script:
        script = self.model.learn(Script(*moves))
        self.editor.prompt(run.id, script.prompt)
        return script

    def abort(self, run):
        if self.editor:
            self.editor.cancel(run.id)
            wait_for(self.editor.turns[run.id].done, what="the turn to end")

    def approve(self, run):
        self.editor.choose(wait_for(lambda: self.editor.open_dialogs(run.id))[0], "allow_once")

    def reopen(self, run):
        """Start the editor and its agent again, and load the session."""
        self.kill()
        self.launch()
        self.editor.load_session(run.id, run.directory)

    def is_asking(self, run):
        return bool(self.editor.open_dialogs(run.id))


class GeminiByAcp(ThroughProxy):
    wire = GenerateContent
    can = frozenset(_EVERY_AGENT - {Can.RETRY_COUNTDOWN})  # it chooses its own delay
    tells_commands = False

    def start(self, *played, **options):
        # It tries again within 6 s whatever it is told, so a rate limit must last to be seen.
        lasting = ([move] * (9 if isinstance(move, moves.RateLimit) else 1) for move in played)
        return super().start(*(move for run in lasting for move in run), **options)

    def configure(self):
        settings = {
            "security": {
                "auth": {"selectedType": "gemini-api-key"},
                "folderTrust": {"enabled": False},
            },
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"disableLoopDetection": True},  # it would end a loop before Unstick saw one
        }
        policies = self.home / ".gemini" / "policies"
        policies.mkdir(parents=True, exist_ok=True)
        (policies.parent / "settings.json").write_text(json.dumps(settings))
        (policies / "bed.toml").write_text(
            '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = ["echo", "sleep", "date"]\n'
            'decision = "allow"\npriority = 100\nallowRedirection = true\n'
        )
        self.env |= {"GEMINI_API_KEY": "unused", "GOOGLE_GEMINI_BASE_URL": self.model.url}

    def command(self):
        gemini = installed("@google/gemini-cli/bundle/gemini.js")
        return [TOOLS / "conda/bin/node", gemini, "--acp", "-m", "gemini-2.5-flash"]

    def to_tool(self, call):
        match call:
            case moves.Shell(command):
                return Tool("run_shell_command", {"command": command})
            case moves.Read(path):
                return Tool("read_file", {"file_path": str(path)})
        return Tool("write_file", {"file_path": str(call.path), "content": call.content})


class OpenCode2ByAcp(ThroughProxy):
    wire = ChatCompletions
    terminal_bed = OpenCode2  # which has its config and its tools
    can = frozenset(_EVERY_AGENT | {Can.EMPTY_ANSWER, Can.COST})

    def configure(self):
        self._own = self.terminal_bed(self.root, serve=False, password=None)
        self._own.model = self.model
        self._own.configure()
        self.env = self._own.env | self.env

    def command(self):
        return [self._own.binary, "acp"]

    def to_tool(self, call):
        return self._own.to_tool(call)


class CopilotByAcp(ThroughProxy):
    """For its own quirks. The conformance suite would add little to the other two."""

    wire = ChatCompletions

    def configure(self):
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "unused",
            "COPILOT_MODEL": "m",
        }

    def command(self):
        return [installed("@github/copilot-*/copilot"), "--acp"]

    def to_tool(self, call):
        match call:
            case moves.Shell(command):
                return Tool("bash", {"command": command, "description": "Run it"})
            case moves.Read(path):
                return Tool("view", {"path": str(path)})
        return Tool("create", {"path": str(call.path), "file_text": call.content})


BEDS = [GeminiByAcp, OpenCode2ByAcp]
