"""Hold a model's wait to what its agent would let it read and reach.

An installer names the gate in the MCP server's environment:

    plugin    the agent's plugin checks each call against the agent's permissions, and marks it
    sandbox   the agent describes its sandbox with each call, and the looks are made inside it

A file or URL is refused if the mark or the description is missing, or if no gate is named. Only a
person who registers the tool by hand names `none`, which leaves it to the agent's own approval.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from unstick._platform.processes import has_ended
from unstick._wait.arguments import ArgumentError, Arguments
from unstick._wait.conditions import Condition, Target, TextAppears, condition_for
from unstick._wait.confined import Confined

# From a call's `_meta`, the command that runs another in the agent's sandbox; None if not told.
Sandbox = Callable[[Mapping[str, object]], Sequence[str] | None]

_NO_SUCH_PID = (
    "until_pid_exit names no running process of this user. Either it has ended, or the number is "
    "from inside your sandbox, which has pids of its own. Wait for a file or a line in a log."
)


@dataclass(frozen=True, slots=True)
class Gate:
    kind: str
    sandboxes: Sequence[Sandbox]

    def condition(
        self, meta: Mapping[str, object], checked: bool, arguments: Arguments, target: Target
    ) -> Condition:
        sandbox = next(filter(None, (each(meta) for each in self.sandboxes)), None)
        if target == "until_pid_exit":  # a sandbox has pids of its own, and would find none
            if sandbox and has_ended(arguments.until_pid_exit or 0):
                raise ArgumentError(_NO_SUCH_PID)
            return condition_for(arguments, target)
        if sandbox:
            return Confined(sandbox, arguments, target)
        if not (self.kind == "none" or (self.kind == "plugin" and checked)):
            raise ArgumentError(
                f"{target} cannot be used, because it could not be checked against your "
                "permissions. Run `unstick wait` in your shell instead."
            )
        condition = condition_for(arguments, target)
        if isinstance(condition, TextAppears):
            condition.pin()
        return condition
