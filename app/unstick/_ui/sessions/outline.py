"""Which sessions the tree holds, and under what."""

from dataclasses import dataclass

from unstick._core.api.figures import on_its_host
from unstick._core.api.rows import SessionRow
from unstick._ui.view_model import ViewModel, folded, matches, tally


@dataclass(frozen=True, slots=True)
class Directory:
    path: str

    @classmethod
    def of(cls, row: SessionRow) -> "Directory":
        """A repository's worktrees and subfolders are all grouped under its main checkout."""
        path = row["repo"]["root"] if row["repo"] else row["directory"]
        return cls(on_its_host(row, path))


Key = str | Directory  # a session's id, or the heading of a group


@dataclass(frozen=True, slots=True)
class Outline:
    parents: dict[Key, Key | None]  # each key comes after its parent
    finished: int  # how many sessions fold away


def outline(
    view_model: ViewModel,
    now: float,
    *,
    words: list[str],
    show_finished: bool = False,
    keep: str | None = None,
) -> Outline:
    """The sessions worth showing, with their ancestors. A filter looks at finished ones too."""
    parents: dict[Key, Key | None] = {}
    over, still_open = [], _still_open(view_model)
    for row in view_model.sessions.values():
        if is_over := folded(row, now) and row["id"] not in still_open:
            over.append(row["id"])
        if words:
            texts = [row["title"], row["directory"], row["reason"], row["agent"], row["model"]]
            texts += [row["runtime_label"], row["host"] or ""]
            if repo := row["repo"]:
                texts += [repo["name"], repo["branch"]]
            wanted = matches(words, *texts, row["id"], row["state"], _counted_as(row, now))
        else:
            wanted = show_finished or not is_over or row["id"] == keep
        if wanted:
            _place(view_model, row, parents)
    finished = len(over) if show_finished else sum(each not in parents for each in over)
    return Outline(parents, finished)


def _still_open(view_model: ViewModel) -> set[str]:
    """The session that each open agent is showing, which is taken to be its latest.

    One program keeps its earlier sessions too, and a server that no terminal shows has them all.
    """
    by_agent: dict[object, list[SessionRow]] = {}
    for row in view_model.sessions.values():
        server, terminal = view_model.servers.get(row["server"]), row["terminal"]
        if row["attended"] and row["state"] != "unknown" and server and not server["ended"]:
            agent = terminal["pid"] if terminal else (row["server"], row["directory"])
            by_agent.setdefault(agent, []).append(row)
    found: set[str] = set()
    for rows in by_agent.values():
        rows.sort(key=lambda row: row["started_at"] or 0, reverse=True)
        terminal = rows[0]["terminal"]
        found.update(row["id"] for row in rows[: 1 + len(terminal["others"] if terminal else ())])
    return found


def _counted_as(row: SessionRow, now: float) -> str:
    return (tally(row, now) or "").replace("_", " ")


def _place(view_model: ViewModel, row: SessionRow, parents: dict[Key, Key | None]) -> None:
    unplaced = []
    above: Key
    for each in view_model.lineage(row):
        if each["id"] in parents:
            above = each["id"]
            break
        unplaced.append(each)
    else:
        above = Directory.of(unplaced[-1])
        parents.setdefault(above, None)
    for each in reversed(unplaced):
        parents[each["id"]] = above
        above = each["id"]
