"""What a person can do about an agent that cannot be reached: go to it, or ignore its kind."""

from collections.abc import Callable

from unstick._core.api.requests import BY_PID, GoTo, ReloadConfig
from unstick._core.api.rows import UnreachableRow
from unstick._store.config_edit import ignore_kind
from unstick._store.config_file import ConfigError
from unstick._ui.context import Context
from unstick._ui.frame.notices import Notice
from unstick._ui.widgets.confirm_dialog import Prompt


def buttons_for(context: Context, agent: UnreachableRow) -> dict[str, Callable[[], object]]:
    if agent["host"]:  # its pid means nothing here, and its host's own config says what to ignore
        return {}
    return {
        "Go to": lambda: context.tasks.start(_go_to(context, agent)),
        "Ignore…": lambda: context.tasks.start(_ignore(context, agent["label"])),
    }


async def _go_to(context: Context, agent: UnreachableRow) -> None:
    """Where it cannot jump, the answer says where to look, so it stays until read."""
    context.notices.withdraw("go to")
    result = await context.backend.submit(GoTo(f"{BY_PID}{agent['pid']}"))
    if result.done:
        context.notices.flash(result.message)
    else:
        context.notices.post(Notice("go to", f"{agent['label']}: {result.message}"))


async def _ignore(context: Context, label: str) -> None:
    prompt = Prompt(context.window, f"Ignore {label}?", "Ignore")
    prompt.say(
        f"Unstick will list no {label} that it cannot reach, and may say that nothing needs you "
        f"while one waits. To undo this, take it out of `ignore` in {context.config_path}."
    )

    def save() -> None:
        try:
            ignore_kind(context.config_path, label)
        except ConfigError as error:
            raise ValueError(str(error)) from error

    prompt.check = save
    if await prompt.confirmed():
        await context.backend.submit(ReloadConfig())
