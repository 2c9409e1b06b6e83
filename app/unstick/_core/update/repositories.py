"""Apply what was read from a session's repository."""

from unstick._core.api.changes import Changes
from unstick._core.model.facts import RepositoryFound, RunChanged
from unstick._core.model.run import Run
from unstick._core.model.state import State


def apply(state: State, fact: RepositoryFound | RunChanged) -> None:
    if isinstance(fact, RunChanged):
        _count(state, fact.run, fact.changes)
    elif session := state.sessions.get(fact.session):
        session.repo, session.repo_of = fact.repo, fact.directory
        state.changed.add(session.id)
        if (run := session.run) and fact.repo and not run.repo:
            run.repo = fact.repo
            state.unsaved_runs[run.id] = run


def _count(state: State, run: Run, changes: Changes) -> None:
    run.files, run.commits, run.changed = len(changes["files"]), len(changes["commits"]), None
    if not changes["notes"] and not changes["truncated"]:
        run.changed = {"files": run.files, "added": changes["added"], "removed": changes["removed"]}
    state.unsaved_runs[run.id] = run
    if run.session_id in state.sessions:
        state.changed.add(run.session_id)
