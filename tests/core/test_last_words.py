import pytest

from unstick._core.last_words import words_of

OPTIONS = "Which do you want, A, B or C?"


@pytest.mark.parametrize(
    ("message", "question"),
    [
        (f"I found three ways. {OPTIONS}", OPTIONS),
        (f"I found three ways. {OPTIONS} I would go with B.", OPTIONS),
        (
            f"{OPTIONS}\n\n- A: keep it. It works.\n- B: drop it.\n- C: ask.\n\nLet me know.",
            OPTIONS,
        ),
        (
            "**Should I push to `origin/main`?**\n\nThe tests pass.",
            "**Should I push to `origin/main`?**",
        ),
        (
            "Is v1.2 of src/cart.py the right one? I can wait.",
            "Is v1.2 of src/cart.py the right one?",
        ),
        ("What should I name it? Any name will do.", "What should I name it?"),
        ("终于修好了。要提交吗？请告诉我。", "要提交吗？"),
        ("Done. Why?", "Why?"),
        ("Why did it fail? The cache was stale.", ""),
        ("## Is it safe?\n\nYes.", ""),
        ("> Can you fix it?\n\nFixed.", ""),
        ("Does it work? I ran it. It passed. I then committed it.", ""),
        ("It now uses `a ? b : c`. See https://example.com/?q=1 for more.", ""),
        ("It prints:\n```\nOverwrite?\n```", ""),
        ("", ""),
    ],
)
def test_the_question_that_a_message_ends_on(message, question):
    assert words_of(message).question == question


def test_a_long_message_keeps_its_beginning_and_its_length():
    words = words_of("WARNING: this rewrites invoices.\n\n" + "A line of detail.\n" * 400 + "End.")
    assert words.first.startswith("WARNING") and words.last.endswith("End.")
    assert words.lines == 402
    assert words_of("Short.").first == ""
