"""Hold a model's wait to what its agent would let it read and reach.

An installer names the gate in the MCP server's environment:

    plugin    the agent's plugin checks each call against the agent's permissions, and marks it
    sandbox   the agent describes its sandbox with each call, and the looks are made inside it

With either, a file or URL is refused if the mark or the description is missing. With neither, the
agent's own approval of the call is all there is.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from unstick._wait.arguments import ArgumentError, Arguments
from unstick._wait.conditions import Condition, Target, TextAppears, condition_for
from unstick._wait.confined import Confined

# From a call's `_meta`, the command that runs another in the agent's sandbox; None if not told.
Sandbox = Callable[[Mapping[str, object]], Sequence[str] | None]


@dataclass(frozen=True, slots=True)
class Gate:
    kind: str
    sandboxes: Sequence[Sandbox]

    def condition(
        self, meta: Mapping[str, object], checked: bool, arguments: Arguments, target: Target
    ) -> Condition:
        if target == "until_pid_exit":  # a sandbox has pids of its own, and would find none
            return condition_for(arguments, target)
        if sandbox := next(filter(None, (each(meta) for each in self.sandboxes)), None):
            return Confined(sandbox, arguments, target)
        if self.kind and not (self.kind == "plugin" and checked):
            raise ArgumentError(
                f"{target} cannot be used, because it could not be checked against your "
                "permissions. Run `unstick wait` in your shell instead."
            )
        condition = condition_for(arguments, target)
        if isinstance(condition, TextAppears):
            condition.pin()
        return condition
