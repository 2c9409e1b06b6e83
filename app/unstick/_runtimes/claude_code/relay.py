"""Leave a decision for the plugin's command hook (relay.sh), which prints it to Claude Code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unstick._adapters.interface import RefusedError
from unstick._runtimes.claude_code.asks import FORM
from unstick._runtimes.claude_code.wire import Request, Settle
from unstick._store.atomic_write import write_file


@contextmanager
def decision_left(request: Request, order: Settle) -> Iterator[None]:
    """The hook reads it when the plugin gets the order. It is withdrawn if the order fails."""
    if not request.hook:
        yield
        return
    decision = order.decision
    if request.tool == FORM:
        output = {"hookEventName": "Elicitation", **decision}
    else:
        if order.answers:
            decision = decision | {"updatedInput": request.input | {"answers": order.answers}}
        output = {"hookEventName": "PermissionRequest", "decision": decision}
    file = Path(f"{request.hook}.decision")
    try:
        write_file(file, json.dumps({"hookSpecificOutput": output}).encode(), mode=0o600)
    except OSError as error:
        raise RefusedError(f"cannot write {file}: {error.strerror}") from error
    try:
        yield
    finally:
        file.unlink(missing_ok=True)
