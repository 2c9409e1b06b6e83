"""An editor's side of Claude Code: the flags and messages of the Agent SDK."""

import json
import shutil
import subprocess
import threading

_FLAGS = [
    "--output-format",
    "stream-json",
    "--verbose",
    "--input-format",
    "stream-json",
    "--permission-prompt-tool=stdio",
]


class Host:
    def __init__(self, agent, command, directory, session):
        editor = agent.root / session / "code"  # a shell under VS Code's name
        editor.parent.mkdir()
        shutil.copy("/bin/sh", editor)
        parent = [editor, "-c", 'CLAUDE_CODE_ENTRYPOINT=claude-vscode "$@"; exit', "sh"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = agent.spawn(*parent, *command, *_FLAGS, cwd=directory, **pipes)
        self.heard = []
        threading.Thread(target=self._listen, daemon=True).start()

    def prompt(self, text):
        message = {"type": "user", "message": {"role": "user", "content": text}}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def count(self, kind):
        return sum(message["type"] == kind for message in self.heard)

    def _listen(self):
        with self.process.stdout, self.process.stdin:
            for line in self.process.stdout:
                self.heard.append(json.loads(line))
