import json
from datetime import UTC, datetime

from unstick._core.model.spending import Usage
from unstick._runtimes.codex import rollout


def line(at, **payload):
    stamp = datetime.fromtimestamp(at, UTC).isoformat()
    return json.dumps({"timestamp": stamp, "payload": payload}) + "\n"


def count(at, total, last, cached=0):
    usage = {
        f"{name}_token_usage": {"total_tokens": n, "input_tokens": n, "cached_input_tokens": cached}
        for name, n in (("total", total), ("last", last))
    }
    return line(at, type="token_count", info=usage)


def spent(path, *moments):
    meter, _ = rollout.spending(str(path))
    return [meter.until("t", moment).tokens for moment in moments]


def test_each_step_is_dated_however_long_the_file_and_a_partial_line_is_left_out(tmp_path):
    path = tmp_path / "rollout.jsonl"
    long = line(15, text="x" * 2**21)
    path.write_text(count(10, 500, 500) + long + count(30, 700, 200) + count(50, 9, 9)[:-9])
    assert spent(path, 5, 20, 60) == [0, 500, 700]


def test_a_forks_past_a_repeated_total_and_a_reset_are_no_spending(tmp_path):
    path = tmp_path / "rollout.jsonl"
    totals = [(9100, 100), (9100, 100), (9300, 200), (0, 0), (50, 50)]
    path.write_text("".join(count(at, *each) for at, each in enumerate(totals, 1)))
    assert spent(path, 1, 2, 3, 4, 5) == [100, 100, 300, 300, 350]


def test_cached_tokens_are_counted_apart(tmp_path):
    path = tmp_path / "rollout.jsonl"
    path.write_text(count(10, 1000, 1000, cached=900))
    assert rollout.spending(str(path))[0].until("t", 20).usage == Usage(100, 0, 900)


def test_a_file_that_is_not_there_yet_tells_nothing(tmp_path):
    assert spent(tmp_path / "none", 10) == [0]
    assert rollout.output_of(str(tmp_path / "none"), "call") is None
