"""What a run changed in its worktree."""

import pytest

from tests.live.bed.script import Shell
from tests.support.waiting import eventually
from tests.workspace.repos import git, shop, write
from unstick._core.api.requests import ReplyToAsk
from unstick._core.model.abilities import Ability

WORK = (
    "touch src/new.py && echo round >> src/tax.py && git add src/tax.py"
    " && git -c user.name=A -c user.email=a@example.com commit -qm 'Round tax'"
    " && echo more >> src/cart.py && for n in $(seq 40); do git add -n . || exit; done"
)


@pytest.mark.needs(Ability.REPLY)
async def test_a_runs_changes_are_listed_apart_from_a_persons(stage, tmp_path):
    repo, tree = shop(tmp_path), tmp_path / "tax"
    git(repo, "worktree", "add", "-b", "fix/tax", tree)
    write(tree, {"README.md": "Shop, as a person edited it\n"})
    m = await stage.watch("")
    run = await stage.start(Shell(f"{WORK} && touch ../undisturbed"), directory=tree)

    async def read_all_the_while():
        snapshot = await m.backend.snapshot()
        if any(row["directory"] == str(tree) for row in snapshot["sessions"]):
            session = next(r["id"] for r in snapshot["sessions"] if r["directory"] == str(tree))
            await m.backend.changes(session)  # which waits for the run's start to be read
            for ask in snapshot["asks"]:
                await m.backend.submit(ReplyToAsk(ask["id"], "once"), "window")
        runs = (await m.backend.report(0))["runs"]
        return [r for r in runs if r["directory"] == str(tree) and r["files"] is not None]

    [counted] = await eventually(read_all_the_while, 90, lambda: run.script.received[-2000:])
    changes = await m.backend.changes(counted["session_id"])
    assert [(f["path"], f["status"], f["committed"]) for f in changes["files"]] == [
        ("src/cart.py", "modified", False),
        ("src/new.py", "added", False),
        ("src/tax.py", "modified", True),
    ]
    assert (changes["earlier"], changes["branch"]) == (["README.md"], "fix/tax")
    assert (counted["files"], counted["commits"], counted["repo"]["name"]) == (3, 1, "shop")
    assert (tmp_path / "undisturbed").exists()
