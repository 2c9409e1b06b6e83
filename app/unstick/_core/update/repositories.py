"""Apply what was read from a session's repository."""

from unstick._core.model.facts import RepositoryFound, RunChanged
from unstick._core.model.state import State


def apply(state: State, fact: RepositoryFound | RunChanged) -> None:
    if isinstance(fact, RunChanged):
        fact.run.files, fact.run.commits = fact.files, fact.commits
        state.unsaved_runs[fact.run.id] = fact.run
    elif session := state.sessions.get(fact.session):
        session.repo, session.repo_of = fact.repo, fact.directory
        state.changed.add(session.id)
        if (run := session.run) and fact.repo and not run.repo:
            run.repo = fact.repo
            state.unsaved_runs[run.id] = run
