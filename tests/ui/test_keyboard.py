"""The demo, on a real supervisor, with no mouse."""

from tests.support.qt import on_qt_loop, until
from tests.support.window import supervised_window
from unstick._runtimes.demo.source import DemoSource


@on_qt_loop
async def test_five_asks_are_cleared_and_a_stalled_subagent_is_cancelled(tmp_path):
    options = {"sources": [DemoSource("busy")], "discover": True, "demo": True}
    async with supervised_window(tmp_path, **options) as person:
        view_model, workspace = person.window.view_model, person.window.workspace
        await until(lambda: len(person.inbox.open_asks()) == 5)
        wanted = {}

        person.press("N")
        while view_model.asks:
            # An ask can be listed before its server's first poll, and is not yet answerable then.
            await until(lambda: (card := person.inbox.current) and not card.row["off"])
            row = (await person.marked()).row
            if row["questions"]:
                person.press("A", "Down", "Space", "Return")
                wanted[row["id"]] = "answer"
            elif row["command"].startswith(("rm", "terraform")):
                reject = row["command"].startswith("rm")
                person.press("R" if reject else "Shift+A")
                dialog = await person.dialog()
                if not reject:
                    await until(dialog.steady)
                person.press("Return")
                await person.back()
                wanted[row["id"]] = "reject" if reject else "always"
            else:
                person.press("A")
                wanted[row["id"]] = "once"
            await until(lambda row=row: row["id"] not in view_model.asks)

        for _ in view_model.sessions:
            person.press("N")
            if (stalled := person.inbox.current.row)["state"] == "stalled":
                break
        assert stalled["parent_id"]
        await until(lambda: "refunds" in workspace.detail.conversation.reader.text_in_view())
        person.press("C")
        await person.dialog()
        person.press("Return")

        await person.monitor.entry(action="cancel", session_id=stalled["id"], outcome="done")
        await person.row(stalled["id"], "idle")
        replies = [entry for entry in await person.backend.history() if entry["ask_id"]]
        assert sorted(wanted.values()) == ["always", "answer", "once", "once", "reject"]
        assert {entry["ask_id"]: entry["reply"] for entry in replies} == wanted
        assert {(entry["actor"], entry["outcome"]) for entry in replies} == {("window", "done")}


@on_qt_loop
async def test_a_rule_made_from_a_chained_command_answers_it(tmp_path):
    options = {"sources": [DemoSource()], "discover": True, "demo": True}
    async with supervised_window(tmp_path, **options) as person:
        asks = person.window.view_model.asks
        (ask,) = await until(lambda: [row for row in asks.values() if "&&" in row["command"]])
        person.window.go_to(ask["id"])
        await person.marked()
        person.press("M")
        await until((await person.dialog()).steady)
        person.press("Return")
        await person.monitor.entry(ask_id=ask["id"], actor="rule", reply="once", outcome="done")
