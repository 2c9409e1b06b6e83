"""An editor's side of Claude Code: host.mjs on the real Agent SDK."""

import json
import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from tests.live.bed.agent import TOOLS, installed


class Host:
    def __init__(self, agent, directory, *, entrypoint, **options):
        """`options` are those of the SDK's `query`."""
        editor = agent.root / options["sessionId"] / "code"  # a shell under VS Code's name
        editor.parent.mkdir()
        shutil.copy("/bin/sh", editor)
        self.process = agent.spawn(
            *(editor, "-c", f'CLAUDE_CODE_ENTRYPOINT={entrypoint} "$@"; exit', "sh"),
            *(TOOLS / "conda/bin/node", Path(__file__).with_suffix(".mjs")),
            *(installed("@anthropic-ai/claude-agent-sdk/sdk.mjs"), agent.binary),
            json.dumps(options),
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.heard = []
        threading.Thread(target=self._listen, daemon=True).start()

    def do(self, **action):
        self.process.stdin.write(json.dumps(action).encode() + b"\n")
        self.process.stdin.flush()

    def all(self, kind):
        return [message for message in self.heard if message["type"] == kind]

    @property
    def open_dialogs(self):
        kinds = [message["type"] for message in self.heard]
        return kinds.count("dialog") - kinds.count("answered") - kinds.count("withdrawn")

    def _listen(self):
        with suppress(BrokenPipeError), self.process.stdout, self.process.stdin:
            for line in self.process.stdout:
                if line.endswith(b"\n"):  # or it was killed in the middle of this one
                    self.heard.append(json.loads(line))
