"""Words may wait in the socket, but nothing waits behind them."""

import pytest

from tests.runtimes.opencode.test_transport import Dictated, following
from tests.support.waiting import eventually
from unstick._runtimes.opencode import gathering

WORD_1 = '{"payload":{"type":"message.part.delta","properties":{"delta":"so "}}}'
WORD_2 = '{"type":"session.text.delta","data":{"delta":"so "}}'
ASK = r'{"type":"permission.asked","command":"echo \"type\":\"a.delta\""}'


@pytest.mark.parametrize("words", [0, 3])
async def test_an_ask_does_not_wait_for_words_to_gather(monkeypatch, words):
    monkeypatch.setattr(gathering, "LONGEST", 100)
    with Dictated() as server:
        async with following(server.url) as taken:
            server.texts.put(WORD_1)
            await eventually(lambda: taken)
            for text in [*[WORD_2] * words, ASK]:
                server.texts.put(text)
            await eventually(lambda: taken == [WORD_1, *[WORD_2] * words, ASK], 60)


async def test_words_arrive_though_nothing_follows_them():
    with Dictated() as server:
        async with following(server.url) as taken:
            server.texts.put(WORD_1)
            await eventually(lambda: taken)
            server.texts.put(WORD_2)
            await eventually(lambda: taken == [WORD_1, WORD_2])


@pytest.mark.parametrize(
    ("texts", "may_wait"),
    [([WORD_1, WORD_2], True), ([WORD_1, ASK], False), ([WORD_1, '{"ty'], False), ([], False)],
)
def test_only_words_may_wait(texts, may_wait):
    assert gathering._only_words("".join(f"data: {t}\n\n" for t in texts).encode()) == may_wait
