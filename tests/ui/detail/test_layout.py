import pytest

from unstick._ui.detail.layout import Scale, rows


def span(kind, start, end):
    return {"kind": kind, "label": "", "start_at": start, "end_at": end}


def test_parallel_calls_get_rows_of_their_own_while_there_is_room():
    spans = [span("subagent", 0, None), span("subagent", 1, 5), span("subagent", 6, 9)]
    assert [(r.name, len(r.spans)) for r in rows(spans, 9)] == [
        ("Model", 0),
        ("Subagents", 1),
        ("", 2),
    ]
    assert [(r.name, len(r.spans)) for r in rows(spans, 2)] == [("Model", 0), ("Subagents", 3)]


def test_a_silence_is_painted_over_its_step():
    (row,) = rows([span("silence", 0, None), span("model", 1, None)], 4)
    assert [each["kind"] for each in row.spans] == ["model", "silence"]


@pytest.mark.parametrize(
    ("deadline", "now_x", "deadline_x", "squeezed"),
    [(100, 90, 100, False), (9000, 76, 100, True), (45, 100, 50, False), (-5, 100, 0, False)],
)
def test_now_and_the_deadline_always_fit(deadline, now_x, deadline_x, squeezed):
    scale = Scale(0, 90, deadline, 0, 100)
    assert (scale.x(90), scale.x(deadline)) == pytest.approx((now_x, deadline_x))
    assert scale.squeezed is squeezed


@pytest.mark.parametrize("length", [0, 7, 3600, 86_400 * 400])
def test_ticks_stay_few_whatever_the_length(length):
    assert 1 <= len(Scale(0, length, None, 0, 800).ticks(80)) <= 11
