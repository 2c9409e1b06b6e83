"""The config in force: the file as last read without error, under the flags and under Away."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from unstick._adapters.interface import RefusedError
from unstick._core.api.requests import Result
from unstick._core.model.config import Config
from unstick._core.model.facts import ConfigChanged, GraceGiven, PolicySet
from unstick._core.model.run import Absence
from unstick._core.text import one_line, span
from unstick._core.timing.deadlines import deadlines
from unstick._store.config_file import ConfigError, load_config
from unstick._supervisor.acting.lookup import resolve
from unstick._supervisor.context import Context
from unstick._supervisor.journal_writer import JournalWriter
from unstick._supervisor.options import Options


class Overlay(NamedTuple):
    """What an absence changes in the config, for as long as it lasts."""

    absence: Absence
    amend: Callable[[Config], Config]


class ConfigWatcher:
    def __init__(
        self, context: Context, writer: JournalWriter, path: Path, options: Options
    ) -> None:
        """Raises `ConfigError`: with an invalid file, nothing starts."""
        self._context, self._writer, self._path, self._options = context, writer, path, options
        self._enforce: bool | None = True if options.enforce else None  # overrides the file
        self._unconfined = options.session if options.policy else None
        self._loaded = self._seen = self._stamp()
        self._file = load_config(path)
        self._overlay: Overlay | None = None
        self._put_in_force()

    @property
    def file(self) -> Config:
        return self._file

    def lay_over(self, overlay: Overlay | None, actor: str) -> str:
        """Put an overlay in force, or none. Says what that did to enforcement, if anything."""
        self._overlay = overlay
        return self._apply(actor)

    def start_under(self, overlay: Overlay) -> None:
        """Take up an overlay that was in force before a restart, which is no news."""
        self._overlay = overlay
        self._put_in_force()

    def watch(self) -> None:
        """Reload a changed file once it has held still: half a file may lack its deny rules."""
        before, self._seen = self._seen, self._stamp()
        if self._seen == before != self._loaded:
            self.reload()

    def reload(self) -> Result:
        existed, self._loaded = self._loaded, self._stamp()
        try:
            if existed and not self._loaded:
                raise ConfigError(f"{self._path} has gone")
            before, self._file = self._file, load_config(self._path)
        except ConfigError as error:
            self._context.report("config", f"{error}. The last good config stays in force.")
            return Result(False, str(error))
        self._context.report("config", "")
        if self._file.enforce != before.enforce:
            self._enforce = None
        return Result(True, self._apply("config") or "the config is in force")

    def set_enforce(self, on: bool, actor: str) -> Result:
        from unstick._store.config_edit import set_enforce

        if not on and self._overlay and self._file.away.enforce:
            raise RefusedError("Away keeps enforcement on; end it first (`unstick back`)")
        self._enforce, unsaved = on, ""
        try:
            self._file = set_enforce(self._path, on)
        except ConfigError as error:
            unsaved = f" It holds until Unstick stops, but was not saved: {error}"
        return Result(
            True, (self._apply(actor) or f"Enforcement is {'on' if on else 'off'}.") + unsaved
        )

    def confine_policy(self) -> None:
        """Attach `--policy` to the `--session` tree as soon as that session is known."""
        if self._unconfined is None or self._options.policy is None:
            return
        state = self._context.state
        try:
            session = state.sessions[resolve(self._unconfined, state.sessions, "session")]
        except RefusedError as error:
            if any(server.checked_at for server in state.servers.values()):
                self._context.report(
                    "session", f"--session: {error}; the policy applies to nothing yet"
                )
            return
        self._unconfined = None
        self._context.apply(PolicySet(session.id, self._options.policy, by_flag=True))
        self._context.report("session", "")
        self._writer.note("policy", "command line", session, self._options.policy)

    def _put_in_force(self) -> None:
        config, options = self._file, self._options
        if self._enforce is not None:
            config = replace(config, enforce=self._enforce)
        if options.policy and not options.session:
            config = replace(config, asks=replace(config.asks, policy=options.policy))
        if self._overlay:
            config = self._overlay.amend(config)
        retry = replace(config.retry, first_wait=options.timings.first_retry)
        absence = self._overlay.absence if self._overlay else None
        self._context.apply(ConfigChanged(replace(config, retry=retry), absence))

    def _apply(self, actor: str) -> str:
        state, now = self._context.state, self._context.now()
        before = state.config
        self._put_in_force()
        config, message = state.config, ""
        if config.enforce != before.enforce:
            message = (
                f"Enforcement is on. {self._overdue(now)}"
                if config.enforce
                else "Enforcement is off."
            )
            self._writer.note("enforce", actor, None, message)
        if config.enforce and (not before.enforce or config.limits != before.limits):
            self._context.apply(GraceGiven())
        return message

    def _overdue(self, now: float) -> str:
        state = self._context.state
        names = [
            f'"{one_line(session.name, 60)}"'
            for session in state.sessions.values()
            if any(
                d.is_ours and not d.patience and d.at <= now for d in deadlines(state, session, now)
            )
        ]
        if not names:
            return "Nothing is overdue."
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        grace = span(state.config.limits.grace)
        return f"Already overdue, and given {grace} of grace: {', '.join(names[:5])}{more}."

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size
