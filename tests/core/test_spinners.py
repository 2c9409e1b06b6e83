from itertools import pairwise

import pytest

from unstick._core.spinners import is_redraw

METER = "\r  0     0    0 {:5}    0     0      0      0 --:--:--  0:{:02}:{:02} --:--:--     0"


@pytest.mark.parametrize("piece", [1, 3, 7, 50, 79, 200])
@pytest.mark.parametrize("arrives", [0, 40])
def test_a_meter_is_judged_alike_wherever_its_output_is_cut(piece, arrives):
    frames = [METER.format(arrives * second, *divmod(second, 60)) for second in range(55, 70)]
    output = "".join(frames)
    cuts = pairwise(range(2 * len(frames[0]), len(output), piece))
    news = sum(not is_redraw(output[:before], output[:after]) for before, after in cuts)
    assert news >= 4 if arrives else news == 0
