"""Real OpenCode servers, of both dialects."""

import json
import threading
from contextlib import suppress
from pathlib import Path

import httpx

from tests.live.bed import script as moves
from tests.live.bed.agent import Agent, Can, Run, installed
from tests.live.bed.model import ChatCompletions
from tests.live.bed.script import Script, Tool
from tests.support.loopback import free_port, wait_for
from unstick._runtimes.opencode.manifest import KILO, OPENCODE_1, OPENCODE_2

PASSWORD = "bed-password-7f3a9c"
SUBSCRIBED = moves.Shell("echo on a subscription")  # after it, a 429 is a usage limit
_LIMIT = {"context": 200_000, "output": 8000}


class Arguments(str):
    """As a move's text: the next piece of the arguments of a `write` call."""


class Thought(str):
    """As a move's text: reasoning."""


class CutOff(str):
    """As a move's text: an answer that ends at the model's output limit."""


class _Wire(ChatCompletions):
    cut_off = False

    def error(self, status, message):
        if SUBSCRIBED.command not in json.dumps(self.request):
            return super().error(status, message)
        return {"type": "error", "error": {"type": "GoUsageLimitError", "message": "used up"}}

    def end(self):
        ended = super().end()
        return ended.replace(b'"stop"', b'"length"') if self.cut_off else ended

    def text(self, delta):
        self.cut_off = isinstance(delta, CutOff)
        if isinstance(delta, Thought):
            return self._chunk({"role": "assistant", "reasoning_content": delta})
        if not isinstance(delta, Arguments):
            return super().text(delta)
        call = {"index": 0, "function": {"arguments": delta}}
        if not self.calls:
            self.calls = 1
            call |= {"id": "call_written", "type": "function"}
            call["function"]["name"] = "write"
        return self._chunk({"role": "assistant", "tool_calls": [call]})


class OpenCode(Agent):
    """`opencode serve`. Top-level keys of `config` replace those of the bed's own config.

    Two beds with the same `root` share a home, and so a database.
    """

    wire = _Wire
    can = frozenset(Can)
    binary_pattern: str
    health_route: str
    program = "opencode"

    def __init__(self, root, *, config=None, password=None, serve=True, **options):
        super().__init__(root, **options)
        self.binary = installed(self.binary_pattern)
        self.config = config or {}
        self.config_dir = self.home / ".config" / self.program
        self.password = password
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._serve = serve  # False: only configure, for a test that starts a TUI or `run`
        for switch in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            self.env[f"OPENCODE_DISABLE_{switch}"] = "1"
        if self.trimmed:  # each new folder would spend seconds on the catalogue of all providers
            (root / "no-models.json").write_text("{}")
            self.env["OPENCODE_MODELS_PATH"] = str(root / "no-models.json")
        if password:
            self.env |= {"OPENCODE_SERVER_PASSWORD": password, "OPENCODE_PASSWORD": password}

    def configure(self):
        self.config_dir.mkdir(parents=True, exist_ok=True)
        config = self.base_config() | self.config
        (self.config_dir / f"{self.program}.json").write_text(json.dumps(config, indent=2))

    def launch(self):
        if self._serve:
            self.process = self.spawn(self.binary, "serve", "--port", str(self.port))
            wait_for(self._ready, what=f"OpenCode to start; see {self.log}")

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.request("GET", self.health_route, timeout=1.5).is_success
        except httpx.TransportError:
            return False

    def request(self, method, route, body=None, *, timeout=90, **params) -> httpx.Response:
        auth = (self.program, self.password) if self.password else None
        # verify=False only spares loading the certificate store for each plain request.
        with httpx.Client(auth=auth, timeout=timeout, trust_env=False, verify=False) as client:
            return client.request(method, self.url + route, json=body, params=params)

    def begin(self, route, body, **params):
        """Post to a route that answers only when its work is over."""

        def post():
            with suppress(httpx.TransportError):
                self.request("POST", route, body, timeout=None, **params)

        threading.Thread(target=post, daemon=True).start()

    def api(self, method, route, body=None, **params):
        """Call the server's own API, and return its JSON."""
        response = self.request(method, route, body, **params)
        assert response.is_success, f"{method} {route}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def open_session(self, prompt, directory, title, mode):
        session = self.create_session(directory, title, mode)
        self.send_prompt(session, directory, prompt, mode)
        return session

    def follow_up(self, run: Run, *moves, **more) -> Script:
        """Prompt the session again, as a person would."""
        script = self.model.learn(Script(*moves))
        self.send_prompt(run.id, run.directory, script.prompt, **more)
        return script

    def fork(self, run: Run) -> Run:
        forked = self.api("POST", self.session_route.format(run.id) + "/fork", {})
        self.runs.append(Run(forked.get("data", forked)["id"], run.directory, run.script))
        return self.runs[-1]

    def approve(self, run):
        self.reply(run, "once")

    def reject(self, run):
        """Without a message, as OpenCode's own terminal does."""
        self.reply(run, "reject")

    def is_asking(self, run):
        return any(self.asks(session, run.directory) for session in self.family(run.id))

    def family(self, session: str) -> list[str]:
        """The session and all its descendants."""
        return [session, *(s for child in self.children(session) for s in self.family(child))]

    def _question(self, move):
        options = [{"label": label, "description": f"Use {label}"} for label in move.options]
        question = {"question": move.text, "header": "Choice", "options": options}
        return Tool("question", {"questions": [question | {"multiple": move.multiple}]})


def _within(directory):
    return {"directory": str(directory)}


def _milliseconds(shell):
    return {} if shell.timeout is None else {"timeout": round(shell.timeout * 1000)}


class OpenCode1(OpenCode):
    runtime = OPENCODE_1
    binary_pattern = "opencode-*-*/bin/opencode"
    health_route = "/global/health"
    session_route = "/session/{}"
    plugin_package = ("@opencode-ai/plugin", "1.19.5")

    def base_config(self):
        model = {"tool_call": True, "limit": _LIMIT, "cost": {"input": 3, "output": 15}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "unused"},
            "models": {"m": model, "other": model | {"variants": {"deep": {}}}},
        }
        return {
            "model": "mock/m",
            "small_model": "mock/m",
            "share": "disabled",
            "snapshot": False,
            "provider": {"mock": provider},
            "permission": {"bash": {"*": "allow", "touch *": "ask", "rm *": "ask"}, "edit": "ask"},
            "subagent_depth": 3,
            "agent": {"general": {"permission": {"task": "allow"}}},
        }

    def configure(self):
        super().configure()
        # Without these, OpenCode 1.19 tries an npm install here, for 70 s when offline.
        package = {"dependencies": dict([self.plugin_package])}
        (self.config_dir / "node_modules").mkdir(exist_ok=True)
        (self.config_dir / "package.json").write_text(json.dumps(package))
        (self.config_dir / "package-lock.json").write_text(json.dumps({"packages": {"": package}}))

    def to_tool(self, call):
        match call:
            case moves.Shell(command):
                return Tool("bash", {"command": command} | _milliseconds(call))
            case moves.Read(path):
                return Tool("read", {"filePath": str(path)})
            case moves.Write(path, content):
                return Tool("write", {"filePath": str(path), "content": content})
            case moves.Question():
                return self._question(call)
        arguments = {"description": call.title, "prompt": call.script.prompt}
        arguments |= {"task_id": call.resume} if call.resume else {}
        arguments |= {"background": True} if call.background else {}
        return Tool("task", arguments | {"subagent_type": "general"} | call.arguments)

    def create_session(self, directory, title, mode) -> str:
        return self.api("POST", "/session", {"title": title}, **_within(directory))["id"]

    def send_prompt(self, session, directory, text, mode=None, **more):
        body = {"parts": [{"type": "text", "text": text}], **({"agent": mode} if mode else {})}
        self.api("POST", f"/session/{session}/prompt_async", body | more, **_within(directory))

    def own_command(self, run, command):
        """What `!command` in the terminal does."""
        body = {"agent": "build", "command": command}
        self.begin(f"/session/{run.id}/shell", body, **_within(run.directory))

    def compact(self, run):
        body = {"providerID": "mock", "modelID": "m"}
        self.begin(f"/session/{run.id}/summarize", body, **_within(run.directory))

    def abort(self, run):
        self.api("POST", f"/session/{run.id}/abort", **_within(run.directory))

    def asks(self, session: str, directory: Path) -> list[dict]:
        lists = (self.api("GET", r, **_within(directory)) for r in ("/permission", "/question"))
        return [ask for found in lists for ask in found if ask["sessionID"] == session]

    def reply(self, run, reply, **more):
        ask = wait_for(lambda: self.asks(run.id, run.directory))[0]["id"]
        body = {"reply": reply, **more}
        self.api("POST", f"/permission/{ask}/reply", body, **_within(run.directory))

    def try_to_approve(self, run, ask: str):
        self.request(
            "POST", f"/permission/{ask}/reply", {"reply": "once"}, **_within(run.directory)
        )

    def children(self, session: str) -> list[str]:
        return [child["id"] for child in self.api("GET", f"/session/{session}/children")]

    def is_busy(self, run: Run) -> bool:
        return run.id in self.api("GET", "/session/status", **_within(run.directory))

    def mode_of(self, run):
        return self.api("GET", f"/session/{run.id}/message")[-1]["info"]["agent"]


class Kilo(OpenCode1):
    """A fork of OpenCode 1, with its own names for the same things."""

    runtime = KILO
    binary_pattern = "@kilocode/cli-*/bin/kilo"
    program = "kilo"
    plugin_package = ("@kilocode/plugin", "7.7.9")

    def __init__(self, root, **options):
        super().__init__(root, **options)
        self.env = {key.replace("OPENCODE_", "KILO_"): value for key, value in self.env.items()}


class OpenCode2(OpenCode):
    """With `service=True`, the background service: it registers itself and picks its password."""

    runtime = OPENCODE_2
    binary_pattern = "@opencode/cli-*/bin/opencode"
    health_route = "/api/info"
    session_route = "/api/session/{}"

    def __init__(self, root, *, service=False, password=PASSWORD, **options):
        super().__init__(root, password=None if service else password, **options)
        self.service = service
        self.registration = self.home / ".local" / "state" / "opencode" / "service.json"

    def base_config(self):
        model = {"limit": _LIMIT, "cost": {"input": 3, "output": 15}}
        provider = {
            "package": "@opencode/ai/providers/openai-compatible",
            "settings": {"baseURL": f"{self.model.url}/v1", "apiKey": "unused"},
            "models": {"m": model, "other": model},
        }
        asked = [("shell", "touch *"), ("shell", "rm *"), ("edit", "*")]
        nested = {"action": "subagent", "resource": "*", "effect": "allow"}
        return {
            "model": "mock/m",
            "update": "disable",
            "providers": {"mock": provider},
            "permissions": [{"action": a, "resource": r, "effect": "ask"} for a, r in asked],
            "experimental": {"subagent_depth": 3},
            "agents": {"general": {"permissions": [nested]}},
        }

    def launch(self):
        if not self.service:
            super().launch()
            return
        self.process = self.spawn(self.binary, "serve", "--service")
        registered = wait_for(self._registered, what=f"the service to register; see {self.log}")
        self.url, self.password = registered["url"], registered["password"]
        wait_for(self._ready, what=f"OpenCode to start; see {self.log}")

    def _registered(self):
        try:
            registered = json.loads(self.registration.read_text())
        except (OSError, ValueError):
            return None
        return registered if registered["pid"] == self.process.pid else None

    def to_tool(self, call):
        match call:
            case moves.Shell(command):
                return Tool("shell", {"command": command} | _milliseconds(call))
            case moves.Read(path):
                return Tool("read", {"path": str(path)})
            case moves.Write(path, content):
                return Tool("write", {"path": str(path), "content": content})
            case moves.Question():
                return self._question(call)
        arguments = {"description": call.title, "prompt": call.script.prompt}
        arguments |= {"sessionID": call.resume} if call.resume else {}
        arguments |= {"background": True} if call.background else {}
        return Tool("subagent", arguments | {"agent": "general"} | call.arguments)

    def create_session(self, directory, title, mode) -> str:
        body = {"location": {"directory": str(directory)}, "title": title}
        body |= {"agent": mode} if mode else {}
        return self.api("POST", "/api/session", body)["data"]["id"]

    def send_prompt(self, session, directory, text, mode=None):
        self.api("POST", f"/api/session/{session}/prompt", {"text": text})

    def own_command(self, run, command):
        self.begin(f"/api/session/{run.id}/shell", {"command": command})

    def compact(self, run):
        self.begin(f"/api/session/{run.id}/compact", {})

    def abort(self, run):
        self.api("POST", f"/api/session/{run.id}/interrupt")

    def asks(self, session: str, directory: Path) -> list[dict]:
        lists = (self.api("GET", f"/api/session/{session}/{r}") for r in ("permission", "form"))
        return [ask for found in lists for ask in found["data"]]

    def reply(self, run, reply, **more):
        ask = wait_for(lambda: self.asks(run.id, run.directory))[0]["id"]
        body = {"decision": reply, **more}
        self.api("POST", f"/api/session/{run.id}/permission/{ask}/reply", body)

    def try_to_approve(self, run, ask: str):
        self.request("POST", f"/api/session/{run.id}/permission/{ask}/reply", {"decision": "once"})

    def children(self, session: str) -> list[str]:
        return [child["id"] for child in self.api("GET", "/api/session", parentID=session)["data"]]

    def is_busy(self, run: Run) -> bool:
        return run.id in self.api("GET", "/api/session/active")["data"]

    def mode_of(self, run):
        messages = self.api("GET", f"/api/session/{run.id}/message")["data"]
        return next(m["agent"] for m in messages if m["type"] == "assistant")


BEDS = [OpenCode1, OpenCode2]
