import os
import subprocess

import pytest

from tests.workspace.repos import LONG_AGO, commit, git, lines, shop, this_moment, write
from unstick._workspace import patches
from unstick._workspace.changes import changes_since
from unstick._workspace.checkout import locate
from unstick._workspace.found import UnreadableError
from unstick._workspace.start import start_of


@pytest.fixture
def repo(tmp_path):
    return shop(tmp_path)


def begin(folder):
    """Start a run. Calling the result gives its changes."""
    start = start_of(str(folder), this_moment(folder))
    return lambda: changes_since(str(folder), start)


def listed(changes, *keys):
    keys = keys or ("status", "added", "removed")
    return {file["path"]: tuple(file[key] for key in keys) for file in changes["files"]}


def subjects(changes):
    return [each["subject"] for each in changes["commits"]]


def work(folder):
    commit(folder, "Round tax", {"src/tax.py": lines("tax") + "round\n"})
    write(folder, {"src/cart.py": lines("cart", 19), "src/new.py": "new\n", "build/out": "x"})


WORK = {
    "src/cart.py": ("modified", 0, 1),
    "src/new.py": ("added", 1, 0),
    "src/tax.py": ("modified", 1, 0),
}


def test_worktrees_share_their_repository(repo, tmp_path):
    git(repo, "worktree", "add", "-b", "fix/tax", tmp_path / "other")
    (tmp_path / "link").symlink_to(tmp_path / "other")
    whole = {"name": "shop", "root": str(repo)}
    assert locate(f"{repo}/src").repo == whole | {"branch": "main", "checkout": str(repo)}
    assert locate(f"{tmp_path}/link/src").repo == whole | {
        "branch": "fix/tax",
        "checkout": f"{tmp_path}/link",
    }


def test_worktrees_of_a_bare_repository_and_a_detached_head(repo, tmp_path):
    git(tmp_path, "clone", "--bare", repo, "store.git")
    git(tmp_path / "store.git", "worktree", "add", "--detach", tmp_path / "one")
    found = locate(f"{tmp_path}/one").repo
    assert (found["name"], found["branch"]) == ("store", git(repo, "rev-parse", "--short", "HEAD"))


@pytest.mark.parametrize("target", [".git", ".git/worktrees/real"])
def test_a_folder_cannot_name_itself_a_worktree(repo, tmp_path, target):
    git(repo, "worktree", "add", tmp_path / "real")
    write(tmp_path, {"fake/.git": f"gitdir: {repo}/{target}\n"})
    try:
        root = locate(f"{tmp_path}/fake").repo["root"]
    except UnreadableError:
        root = None
    assert root != str(repo)


def test_a_config_cannot_point_the_reader_at_another_folder(repo, tmp_path):
    write(tmp_path, {"private/key": "secret\n"})
    git(repo, "config", "core.worktree", tmp_path / "private")
    with pytest.raises(UnreadableError, match="working tree"):
        begin(repo)


def test_the_runs_work_is_told_from_what_was_uncommitted(repo):
    write(repo, {"README.md": "Shop\nmine\n", "notes.txt": "mine\n"})
    changes = begin(repo)
    work(repo)
    found = changes()
    assert listed(found) == WORK
    assert [path for path, (done,) in listed(found, "committed").items() if done] == ["src/tax.py"]
    assert (subjects(found), found["earlier"]) == (["Round tax"], ["README.md", "notes.txt"])
    assert (found["added"], found["removed"], found["notes"]) == (2, 1, [])
    for file in found["files"]:
        piece = found["diff"][file["diff_start"] : file["diff_end"]]
        assert piece.startswith(f"diff --git a/{file['path']}")


def test_a_start_that_is_read_late_gives_the_same(repo):
    write(repo, {"README.md": "Shop\nmine\n"})
    began = this_moment(repo)
    work(repo)
    start = start_of(str(repo), began)
    found = changes_since(str(repo), start)
    assert start.overtaken
    assert (listed(found), subjects(found), found["earlier"]) == (
        WORK,
        ["Round tax"],
        ["README.md"],
    )


def test_a_file_that_both_edited_shows_only_the_runs_lines(repo):
    write(repo, {"README.md": "Shop\nmine\n", "notes.txt": "mine\n", "src/tax.py": "mine\n"})
    changes = begin(repo)
    write(repo, {"README.md": "Shop\nmine\nits\n"})
    (repo / "notes.txt").unlink()
    git(repo, "checkout", "src/tax.py")
    assert listed(changes()) == {
        "README.md": ("modified", 1, 0),
        "notes.txt": ("deleted", 0, 1),
        "src/tax.py": ("modified", 20, 1),
    }


def test_committing_a_persons_edit_is_said(repo):
    write(repo, {"README.md": "Shop\nmine\n"})
    changes = begin(repo)
    commit(repo, "Everything")
    found = changes()
    assert listed(found) == {"README.md": ("modified", 1, 0)}
    assert found["notes"] == [
        "One file includes changes that were uncommitted before the run began."
    ]


def test_git_can_undo_the_run_with_its_diff(repo):
    changes = begin(repo)
    git(repo, "mv", "src/tax.py", "src/vat.py")
    write(repo, {"src/vat.py": lines("tax") + "vat", "empty": "", "dos.txt": "a\r\nb\r\n"})
    (repo / "src/cart.py").rename(repo / "basket é.py")
    (repo / "README.md").chmod(0o755)
    (repo / "link").symlink_to("/etc/passwd")
    found = changes()
    assert listed(found, "status", "old_path", "added") == {
        "README.md": ("modified", None, 0),
        "basket é.py": ("renamed", "src/cart.py", 0),
        "dos.txt": ("added", None, 2),
        "empty": ("added", None, 0),
        "link": ("added", None, 1),
        "src/vat.py": ("renamed", "src/tax.py", 1),
    }
    subprocess.run(["git", "apply", "-R"], cwd=repo, input=found["diff"].encode(), check=True)
    assert changes()["files"] == []


def test_odd_files_are_listed(repo):
    changes = begin(repo)
    write(repo, {"logo.png": b"\x89PNG\0\1", "latin.txt": b"caf\xe9\n", "a\n+++ b": "x\n"})
    write(repo, {os.fsdecode(b"caf\xe9"): "x\n"})
    os.mkfifo(repo / "pipe")
    with (repo / "huge").open("wb") as huge:
        huge.truncate(2**30)
    found = changes()
    assert listed(found, "binary") == {
        "a\n+++ b": (False,),
        "caf\ufffd": (False,),
        "huge": (True,),
        "latin.txt": (False,),
        "logo.png": (True,),
    }
    assert "\n+++ b\n" not in found["diff"]


def test_line_endings_that_git_converts_are_no_change(repo):
    git(repo, "config", "core.autocrlf", "true")
    changes = begin(repo)
    write(repo, {"src/tax.py": (lines("tax") + "more\n").replace("\n", "\r\n")})
    assert listed(changes()) == {"src/tax.py": ("modified", 1, 0)}


def test_a_huge_diff_is_cut_by_whole_files_and_still_counted(repo, monkeypatch):
    monkeypatch.setattr(patches, "MAX_DIFF", 1000)
    changes = begin(repo)
    write(repo, {"a": lines("a", 500), "b": "b\n"})
    found = changes()
    assert (found["truncated"], found["added"]) == (True, 501)
    assert found["diff"].startswith("diff --git a/b b/b")


def test_what_a_sparse_checkout_leaves_out_is_not_deleted(repo):
    git(repo, "sparse-checkout", "set", "docs")
    changes = begin(repo)
    (repo / "README.md").unlink()
    assert (listed(changes()), changes()["earlier"]) == ({"README.md": ("deleted", 0, 1)}, [])


def test_new_files_are_not_sought_where_git_is_told_not_to(repo):
    git(repo, "config", "status.showUntrackedFiles", "no")
    changes = begin(repo)
    write(repo, {"Downloads/film": "x", "README.md": "Home\n"})
    assert list(listed(changes())) == ["README.md"]
    assert "New files are left out" in changes()["notes"][0]


def test_earlier_files_too_large_to_keep_are_still_told_apart(repo):
    write(repo, dict.fromkeys(("left", "edited"), "mine\n" * 500000))
    changes = begin(repo)
    write(repo, {"edited": "its\n"})
    found = changes()
    assert (list(listed(found)), found["earlier"]) == (["edited"], ["left"])
    assert "uncommitted before the run began" in found["notes"][0]


def test_no_commit_yet(tmp_path):
    git(tmp_path, "init", "-b", "main", "new")
    folder = tmp_path / "new"
    began, changes = this_moment(folder), begin(folder)
    write(folder, {"a": "a\n"})
    assert (listed(changes()), changes()["branch"]) == ({"a": ("added", 1, 0)}, "main")
    commit(folder, "First")
    for found in (changes(), changes_since(str(folder), start_of(str(folder), began))):
        assert (listed(found), subjects(found)) == ({"a": ("added", 1, 0)}, ["First"])


def test_what_a_pull_brings_is_not_the_runs(repo):
    git(repo, "switch", "-c", "theirs")
    commit(repo, "Theirs", {"theirs.py": "x\n"}, **LONG_AGO)
    git(repo, "switch", "main")
    changes = begin(repo)
    commit(repo, "Ours", {"ours.py": "x\n"})
    git(repo, "merge", "theirs", "-m", "Merge")
    found = changes()
    assert (listed(found), subjects(found)) == ({"ours.py": ("added", 1, 0)}, ["Ours", "Merge"])
    assert "left out" in found["notes"][0]


def test_a_rebase_under_way(repo):
    git(repo, "branch", "fix")
    commit(repo, "Main", {"README.md": "main\n"}, **LONG_AGO)
    git(repo, "switch", "fix")
    commit(repo, "Fix", {"README.md": "fix\n"}, **LONG_AGO)
    changes = begin(repo)
    git(repo, "rebase", "main", check=False)
    found = changes()
    assert found["branch"] == "fix"
    assert "A rebase is under way" in found["notes"][0]
    assert "+<<<<<<<" in found["diff"]


def test_an_amend_shows_what_it_added(repo):
    changes = begin(repo)
    write(repo, {"README.md": "Shop\nmore\n"})
    git(repo, "commit", "-a", "--amend", "--no-edit")
    assert listed(changes()) == {"README.md": ("modified", 1, 0)}


def test_reading_writes_nothing_needs_no_lock_and_runs_nothing(repo, tmp_path):
    write(tmp_path, {"trap": f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n"})
    (tmp_path / "trap").chmod(0o755)
    write(repo, {".git/info/attributes": "*.py filter=x diff=x\n*.md diff=x\n"})
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"):
        git(repo, "config", key, tmp_path / "trap")
    (repo / ".git/index.lock").touch()
    (repo / "src/cart.py").touch()  # git would refresh its index for this

    def state():
        every = (repo / ".git", *(repo / ".git").rglob("*"))
        return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in every}

    before, changes = state(), begin(repo)
    write(repo, {"src/tax.py": "changed\n", "README.md": "Shop\nmore\n"})
    assert list(listed(changes())) == ["README.md", "src/tax.py"]
    assert state() == before
    assert not (tmp_path / "ran").exists()
