"""Real Codex: its app-server daemon, terminals attached to it, and an editor's own server."""

import json
import re
import shlex
import socket
from contextlib import suppress

import psutil
import tomlkit

from tests.live.bed import script as moves
from tests.live.bed.agent import Agent, Can, Run, installed
from tests.live.bed.responses import Responses
from tests.live.bed.script import Script, Tool
from tests.live.bed.tmux import Tmux
from tests.runtimes.codex.model import CodexModel
from tests.runtimes.codex.second_client import CodexClient, EditorClient
from tests.support.loopback import wait_for
from tests.support.monitor import UNSTICK
from unstick._runtimes.codex.manifest import CODEX

_LONG_WAIT = 3_600_000
_OVERLAY = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"'


class Codex(Agent):
    """Codex with multi-agent v2, which its current models use.

    Top-level keys of `config` replace those of the bed's own config, and None removes one. With
    `serve=False` there is no daemon until a terminal starts one. `requirements` are an
    administrator's, laid over /etc in a mount namespace that only the daemon is in.
    """

    runtime = CODEX
    wire = Responses
    can = frozenset(
        {
            Can.LATE_ATTACH,
            Can.LATE_SUBAGENT_ASK,
            Can.SUBAGENT,
            Can.AWAITED_SUBAGENT,
            Can.NESTED_SUBAGENT,
            Can.RESUME_SUBAGENT,
            Can.QUESTION,
            Can.EDIT_DIFF,
            Can.ANSWER_ELSEWHERE,
            Can.ABORT,
            Can.RATE_LIMIT,
            Can.EMPTY_ANSWER,
            Can.RESTART,
            Can.PLAN_MODE,
            Can.TOKENS_BY_STEP,
        }
    )
    v2 = True

    def __init__(self, root, *, config=None, serve=True, requirements=None, **options):
        super().__init__(root, **options)
        self.binary = installed("@openai/codex-*/vendor/*/bin/codex")
        self.config = config or {}
        self.config_file = self.home / ".codex" / "config.toml"
        self.socket = self.home / ".codex" / "app-server-control" / "app-server-control.sock"
        self.url = f"unix:{self.socket}"
        self.process = self.client = None
        self._serve, self._requirements = serve, requirements
        self._background = set()  # the prompts of subagents that are not to be waited for
        # Codex makes no sandbox helper for a home inside the temporary folder.
        (root / "tmp").mkdir(exist_ok=True)
        self.env |= {"TMPDIR": str(root / "tmp"), "MOCK_KEY": "unused", "TERM": "xterm-256color"}

    def configure(self):
        self.model.close()
        self.model = CodexModel(self)
        provider = {"name": "mock", "base_url": f"{self.model.url}/v1", "env_key": "MOCK_KEY"}
        config = {
            "model": "m",
            "model_provider": "mock",
            "approval_policy": "on-request",
            "sandbox_mode": "read-only",
            "check_for_update_on_startup": False,
            "model_providers": {"mock": provider | {"wire_api": "responses"}},
            "model_catalog_json": str(self._write_catalog()),
            "mcp_optional_startup_grace_ms": 60_000,  # or a first step goes without slow tools
            "features": {"plugins": False, "shell_snapshot": False},
            "agents": {"max_depth": 3},
            "projects": {str(self.project): {"trust_level": "trusted"}},
        }
        # The sandbox is read-only so that edits ask. Commands that write use `sh`, which is free.
        rules = self.config_file.with_name("rules") / "bed.rules"
        rules.parent.mkdir(parents=True, exist_ok=True)
        rules.write_text('prefix_rule(pattern=[["/bin/sh", "/usr/bin/sh"]], decision="allow")\n')
        kept = {key: value for key, value in (config | self.config).items() if value is not None}
        self.config_file.write_text(tomlkit.dumps(kept))

    def _write_catalog(self):
        """Codex takes the kind of subagent from what it knows of the model."""
        model = {
            "slug": "m",
            "display_name": "m",
            "supported_reasoning_levels": [],
            "shell_type": "unified_exec",
            "visibility": "list",
            "supported_in_api": True,
            "priority": 1,
            "support_verbosity": False,
            "truncation_policy": {"mode": "tokens", "limit": 10_000},
            "experimental_supported_tools": ["clock", "request_user_input_async"],
            "base_instructions": "Play the script.",
            "multi_agent_version": "v2" if self.v2 else "v1",
        }
        catalog = self.root / "models.json"
        catalog.write_text(json.dumps({"models": [model]}))
        return catalog

    def launch(self):
        if self._serve:
            self.socket.unlink(missing_ok=True)
            command = [self.binary, "app-server", "--listen", "unix://"]
            if self._requirements is not None:
                managed = self.root / "etc" / "codex" / "requirements.toml"
                managed.parent.mkdir(parents=True, exist_ok=True)
                managed.write_text(self._requirements)
                command = ["unshare", "-m", "sh", "-c", _OVERLAY, self.root / "etc", *command]
            self.process = self.spawn(*command)
            self.attach()

    def attach(self):
        wait_for(self.socket.exists, what=f"Codex's daemon; see {self.log}")
        self.client = CodexClient(self.socket)

    def kill(self):
        super().kill()
        if self.client:
            self.client.close()
            self.client = None
        # A daemon that a terminal started outlives it, and runs from a copy in this home.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.exe().startswith(f"{self.home}/"):
                    process.kill()

    def to_tool(self, call):
        match call:
            case moves.Shell(command):
                arguments = {"cmd": command, "login": False, "yield_time_ms": 30_000}
                if re.search(r"\b(touch|rm)\b", command):
                    arguments["sandbox_permissions"] = "require_escalated"
                    arguments["justification"] = "It writes a file"
                    arguments["prefix_rule"] = command.split()[:1]
                elif ">" in command:
                    arguments["shell"] = "/bin/sh"
                return Tool("exec_command", arguments)
            case moves.Read(path):
                return self.to_tool(moves.Shell(f"cat {shlex.quote(str(path))}"))
            case moves.Write(path, content):
                lines = "".join(f"+{line}\n" for line in content.splitlines())
                return patch(f"*** Add File: {path}\n{lines}")
            case moves.Question(text, labels):
                options = [{"label": label, "description": f"Use {label}"} for label in labels]
                question = {"id": "choice", "header": "Choice", "question": text}
                arguments = {"questions": [question | {"options": options}]}
                return Tool("request_user_input", arguments, "message_user")
        if call.background:
            self._background.add(call.script.prompt)
        return self._delegate(call)

    def _delegate(self, call):
        if call.resume:
            arguments = {"target": call.resume, "message": call.script.prompt}
            return Tool("followup_task", arguments, "collaboration")
        name = re.sub(r"\W", "_", call.title.lower())
        arguments = {"task_name": name, "message": call.script.prompt, "fork_turns": "none"}
        return Tool("spawn_agent", arguments | call.arguments, "collaboration")

    def next_unscripted(self, calls: list[dict]) -> Tool | None:
        """Codex starts a subagent with one call and waits with another; a script has one move."""
        if any(self._is_awaited(call) for call in calls):
            return Tool("wait_agent", {"timeout_ms": _LONG_WAIT}, "collaboration")
        return None

    def _is_awaited(self, call):
        background = any(prompt in call["arguments"] for prompt in self._background)
        return call["name"] in ("spawn_agent", "followup_task", "send_input") and not background

    def start(self, *script, mode=None, **options):
        if any(isinstance(move, moves.Question) for move in script):
            mode = "plan"  # the only mode in which Codex asks questions
        return super().start(*script, mode=mode, **options)

    def open_session(self, prompt, directory, title, mode):
        thread = self.client.call("thread/start", cwd=str(directory))["thread"]["id"]
        self.client.call("thread/name/set", threadId=thread, name=title)
        more = {"collaborationMode": {"mode": mode, "settings": {"model": "m"}}} if mode else {}
        self.send(thread, prompt, **more)
        return thread

    def follow_up(self, run: Run, *script) -> Script:
        """Prompt the session again, as a person would."""
        learnt = self.model.learn(Script(*script))
        self.send(run.id, learnt.prompt)
        return learnt

    def send(self, thread, text, **more):
        words = [{"type": "text", "text": text}]
        self.client.call("turn/start", threadId=thread, input=words, **more)

    def abort(self, run):
        for thread in self.family(run.id):
            turns = self.client.call("thread/turns/list", threadId=thread, limit=1)["data"]
            if turns and turns[0]["status"] == "inProgress":
                self.client.attempt("turn/interrupt", threadId=thread, turnId=turns[0]["id"])
            self.client.attempt("thread/backgroundTerminals/clean", threadId=thread)

    def family(self, thread: str) -> list[str]:
        """The thread and all its descendants."""
        listed = self.client.call("thread/list", ancestorThreadId=thread)["data"]
        return [thread, *(each["id"] for each in listed)]

    def requests_of(self, run) -> list[dict]:
        family = self.family(run.id)
        requests = list(self.client.requests.values())
        return [request for request in requests if request["params"]["threadId"] in family]

    def is_asking(self, run):
        return bool(self.requests_of(run))

    def approve(self, run):
        request = wait_for(lambda: self.requests_of(run))[0]
        self.client.send({"id": request["id"], "result": {"decision": "accept"}})

    def is_busy(self, run):
        thread = self.client.call("thread/read", threadId=run.id)["thread"]
        return thread["status"]["type"] == "active"

    def mode_of(self, run):
        resumed = self.client.call("thread/resume", threadId=run.id, excludeTurns=True)
        return resumed["collaborationMode"]["mode"]

    def terminal(self, *script, flags=()) -> "Terminal":
        """Start `codex` in a terminal, on a prompt that plays `script`."""
        terminal = Terminal(self, self.model.learn(Script(*script)), flags)
        wait_for(lambda: terminal.script.requests, what="the terminal's first model request")
        return terminal

    def trust_hooks(self):
        (listed,) = self.client.call("hooks/list", cwds=[str(self.project)])["data"]
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
        with self.config_file.open("a") as config:
            config.write(tomlkit.dumps({"hooks": {"state": state}}))

    def write_hook(self, event, command):
        hooks = {event: [{"hooks": [{"type": "command", "command": command}]}]}
        self.config_file.with_name("hooks.json").write_text(json.dumps({"hooks": hooks}))


class CodexV1(Codex):
    """Codex with multi-agent v1, which it uses for models that it does not know."""

    v2 = False
    repeats_only = frozenset({Can.SUBAGENT, Can.NESTED_SUBAGENT, Can.RESUME_SUBAGENT})

    def _delegate(self, call):
        message = f"{call.title}\n{call.script.prompt}"
        if call.resume:
            self._resuming = {"target": call.resume, "message": message}
            return Tool("resume_agent", {"id": call.resume}, "multi_agent_v1")
        return Tool("spawn_agent", {"message": message} | call.arguments, "multi_agent_v1")

    def next_unscripted(self, calls):
        if any(call["name"] == "resume_agent" for call in calls):
            return Tool("send_input", self._resuming, "multi_agent_v1")
        targets = [
            json.loads(call["arguments"]).get("target") or json.loads(call["output"])["agent_id"]
            for call in calls
            if self._is_awaited(call)
        ]
        arguments = {"targets": targets, "timeout_ms": _LONG_WAIT}
        return Tool("wait_agent", arguments, "multi_agent_v1") if targets else None


class CodexOnStdio(Codex):
    """An editor's own server, which Unstick can only read from its files."""

    can = frozenset(
        {
            Can.LATE_ATTACH,
            Can.SUBAGENT,
            Can.AWAITED_SUBAGENT,
            Can.NESTED_SUBAGENT,
            Can.ANSWER_ELSEWHERE,
            Can.ABORT,
            Can.EMPTY_ANSWER,
            Can.TOKENS_BY_STEP,
        }
    )

    @classmethod
    def offers(cls, need):
        return need in cls.can

    def launch(self):
        self.url = None
        self._serve_an_editor(self.binary)

    def _serve_an_editor(self, *program):
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = self.spawn(*program, "app-server", stdin=theirs, stdout=theirs)
        self.client = EditorClient(ours)


class CodexByShim(CodexOnStdio):
    """An editor's own server, started through `unstick codex-shim`."""

    can = Codex.can - {Can.RESTART}  # each start has a new socket
    repeats_only = frozenset(
        {"test_asks", "test_rules", "test_runs", "test_states", "test_subagents"}
    )

    @classmethod
    def offers(cls, need):
        return need is not Can.RESTART and Codex.offers(need)

    def launch(self):
        self.env["UNSTICK_CODEX"] = str(self.binary)
        self._serve_an_editor(*UNSTICK, "codex-shim")
        self.url = f"unix:{next(self.root.glob('tmp/codex-shim-*/socket'))}"


BEDS = [Codex, CodexV1, CodexOnStdio, CodexByShim]


def patch(body: str) -> Tool:
    command = f"apply_patch <<'EOF'\n*** Begin Patch\n{body}*** End Patch\nEOF"
    return Tool("exec_command", {"cmd": command})


class Terminal:
    """Codex's own interface, in a tmux of its own."""

    def __init__(self, agent: Codex, script: Script, flags):
        self.script = script
        self._tmux = Tmux(agent)
        self._tmux.open("codex", agent.project, agent.binary, *flags, script.prompt)

    @property
    def screen(self) -> str:
        return self._tmux.screen("codex")

    def wait_until_it_shows(self, text: str):
        wait_for(lambda: text in self.screen, what=f"{text!r} in the terminal")

    def press(self, *keys):
        self._tmux.press("codex", *keys)

    def enter(self, text):
        self.press("-l", text)
        self.wait_until_it_shows(f"› {text}")
        # Codex takes an Enter that follows a burst of keys for a line break in pasted text.
        self.press("End", "Enter")

    @property
    def pid(self) -> int:
        return int(self._tmux.run("list-panes", "-t", "codex", "-F", "#{pane_pid}"))

    def close(self):
        self._tmux.run("kill-session", "-t", "codex")
