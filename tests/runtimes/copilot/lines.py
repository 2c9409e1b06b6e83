"""Lines of a session's log, in the shapes that Copilot CLI 1.0.102 writes."""

from datetime import UTC, datetime

from unstick._runtimes.copilot.asks import ask_of
from unstick._runtimes.copilot.log import Line
from unstick._runtimes.copilot.story import Story

START = 2e9


class Writer:
    """Each line comes a second after the last."""

    def __init__(self, directory="/shop"):
        self.story, self.now = Story("s", directory), START

    def __call__(self, type, agent=None, **data):
        self.now += 1
        self.story.take(Line(type, datetime.fromtimestamp(self.now, UTC), "", agent, data))

    def prompt(self, content="Fix the tax", agent=None):
        self("user.message", agent, content=content, delivery="idle")
        self("assistant.turn_start", agent)

    def answer(self, content="Done."):
        self("assistant.message", content=content, toolRequests=[])
        self("assistant.turn_end")

    def call(self, tool, id="c", agent=None, **arguments):
        self("assistant.message", agent, content="", toolRequests=[{"toolCallId": id}])
        call = {"toolCallId": id, "toolName": tool, "arguments": arguments}
        self("tool.execution_start", agent, turnId="0", **call)

    def returns(self, content, id="c", **more):
        self("tool.execution_complete", toolCallId=id, result={"content": content}, **more)

    def ask(self, request, prompt=None, **more):
        request = request | {"toolCallId": "c"}
        given = {"permissionRequest": request, "promptRequest": prompt or {"kind": "commands"}}
        self("permission.requested", requestId="r", **given, **more)
        return self.asks

    def wait(self, seconds, busy=None):
        self.story.settle(self.now + seconds, busy=busy)

    @property
    def state(self):
        return self.story.root.snapshot()

    @property
    def asks(self):
        return [ask_of(self.state, pending) for pending in self.state.pending]


def by_copilot(tool, given, project):
    """A case of the table of verdicts. Copilot's request names a search's folder alone."""
    log = Writer(project)
    log.prompt()
    path = given.get("path", project)
    if tool == "shell":
        log.call("bash", command=given["command"])
        request = {"kind": "shell", "fullCommandText": given["command"]}
        request["resolvedWorkingDirectory"] = given["workdir"]
    elif tool == "write":
        log.call("create", path=path)
        request = {"kind": "write", "fileName": path}
    else:
        names = {"include": "glob"} | ({} if tool == "read" else {"path": "paths"})
        log.call({"read": "view"}.get(tool, tool), **{names.get(k, k): v for k, v in given.items()})
        request = {"kind": "read", "path": path}
    return log.ask(request)[0]
