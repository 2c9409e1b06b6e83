"""The report's lists of things to do: what still needs a person, and rules worth making."""

from collections.abc import Sequence

from unstick._core.api import ask_text, figures, need_text
from unstick._core.api.rows import SuggestionRow
from unstick._core.text import one_line, visible
from unstick._ui import wording
from unstick._ui.history.listing import Chosen, Listing, PastAsk
from unstick._ui.view_model import ViewModel
from unstick._ui.widgets.plain_text import label
from unstick._ui.widgets.table import Column, Line, Table


class LeftList(Listing[Table]):
    def __init__(self, view_model: ViewModel) -> None:
        columns = (Column("What", 36), Column("From", 32), Column("Detail", 0))
        super().__init__(Table("Left for you", columns), _Needs(view_model))
        self._view_model = view_model

    def show_needs(self, blind_spots: Sequence[str]) -> None:
        unsure = " ".join(("Nothing is known to be left for you.", *blind_spots))
        lines = list(map(self._line, self._view_model.needs))
        self.table.show_lines(lines, unsure if blind_spots else "Nothing is left for you.")
        self.show_chosen()

    def chosen(self) -> Chosen | None:
        line = self.table.current_line()
        return Chosen(line.whole, str(line.key)) if line else None

    def _line(self, id: str) -> Line:
        if ask := self._view_model.asks.get(id):
            what, detail = f"Ask: {one_line(ask['title'])}", ask["command"] or ask_text.gist(ask)
            whose = wording.origin(ask)
        else:
            row = self._view_model.sessions[id]
            said = row["question"] or need_text.last_sentence(row["last_words"])
            your_turn = row["needs_you"] == "your_turn" and said
            what, detail = wording.need_heading(row), your_turn or row["reason"]
            whose = wording.origin(row)
        return Line(id, (what, whose, one_line(detail)), visible(f"{what}\n{whose}\n{detail}"))


class _Needs:
    """The ids that need a person, at whatever moment it is asked."""

    def __init__(self, view_model: ViewModel) -> None:
        self._view_model = view_model

    def __contains__(self, id: object) -> bool:
        return id in self._view_model.needs


class SuggestionList(Listing[Table]):
    def __init__(self) -> None:
        columns = (Column("Command", 0), Column("Project", 20), Column("Approved", 10, True))
        super().__init__(Table("Suggested rules", columns), ())
        self._asks: dict[int | str, PastAsk] = {}
        note = "You approved these by hand again and again. Select one to make a rule for it."
        self.column.insertWidget(0, label(note, "muted", wrap=True))

    def show_suggestions(self, suggestions: Sequence[SuggestionRow]) -> None:
        lines = [
            Line(
                f"{each['directory']}\0{each['command']}",
                (
                    one_line(each["command"], 400),
                    figures.joined(each["host"] or "", figures.project(each["directory"])),
                    figures.counted(each["times"], "time"),
                ),
                visible(f"{each['command']}\nin {each['directory']}"),
            )
            for each in suggestions
        ]
        self._asks = {line.key: ask_of(s) for line, s in zip(lines, suggestions, strict=True)}
        self.table.show_lines(lines, "No rule is suggested.")
        self.show_chosen()

    def chosen(self) -> Chosen | None:
        line = self.table.current_line()
        return Chosen(line.whole, ask=self._asks.get(line.key)) if line else None


def ask_of(suggestion: SuggestionRow) -> PastAsk:
    return PastAsk(
        suggestion["permission"],
        suggestion["directory"],
        suggestion["command"],
        host=suggestion["host"],
    )
