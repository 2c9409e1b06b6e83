"""Go to a session that has no terminal: one in an editor, or one that must be attached to."""

from unstick._core.api.requests import Result
from unstick._core.model.events import Terminal
from unstick._platform.system import is_macos
from unstick._terminals.pane import CannotReachError, run


async def open_elsewhere(place: Terminal) -> Result:
    """An editor does not say whether it has shown the session, so its card is left as it is."""
    if not place.link:
        return Result(False, f"It runs in the background. To open it, run: {place.attach}")
    try:
        await run("open" if is_macos() else "xdg-open", place.link)
    except CannotReachError as error:
        return Result(False, f"Cannot go there: {error}. Look in {place.multiplexer}.")
    return Result(True, f"Asked {place.multiplexer} to open it.")
