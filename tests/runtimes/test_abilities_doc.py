"""docs/runtimes.md and docs/tested.md agree with the manifests, which name the pinned versions."""

import json

import pytest

from tests.runtimes.abilities_table import PAGE, cell, regenerated, rows_of, table_in
from tests.runtimes.folders import folder_of
from unstick._core.model.abilities import Ability
from unstick._runtimes.registry import manifests


def test_the_table_of_abilities_is_up_to_date():
    page = PAGE.read_text()

    assert page == regenerated(page), "run `python -m tests.runtimes.abilities_table`"
    assert all(row["What it gives"] for row in rows_of(table_in(page, "Ability")))


@pytest.mark.parametrize(
    ("name", "ability", "word"),
    [
        ("opencode-2", Ability.STOP_COMMAND, "yes"),
        ("opencode-1", Ability.STOP_COMMAND, "plugin"),
        ("claude-code", Ability.EXTEND_COMMAND, "opt-in"),
        ("claude-code", Ability.SUBAGENT_TIMEOUT, "no"),
    ],
)
def test_a_cell_says_what_an_ability_takes(name, ability, word):
    columns = {runtime.name: (each, runtime) for each in manifests() for runtime in each.runtimes}

    assert cell(*columns[name], ability) == word


def test_the_table_of_runtimes_has_their_names():
    rows = rows_of(table_in(PAGE.read_text(), "Runtime"))
    written = [row["`runtime` in JSON"].strip("`") for row in rows]

    assert written == [runtime.name for each in manifests() for runtime in each.runtimes]


def test_the_table_of_what_was_tested_has_each_version():
    rows = rows_of(table_in(PAGE.with_name("tested.md").read_text(), "Part"))
    written = {row["Part"]: row["In the test suite"] for row in rows}

    for manifest in manifests():
        for runtime in manifest.runtimes:
            if version := manifest.tested.get(runtime.name):
                assert version in written[runtime.label]


@pytest.mark.parametrize("manifest", [m for m in manifests() if m.tested], ids=lambda m: m.name)
def test_the_tested_versions_are_the_pinned_ones(manifest):
    pinned = json.loads((folder_of(manifest) / "package.json").read_text())["dependencies"]

    assert set(manifest.tested.values()) <= set(pinned.values())
