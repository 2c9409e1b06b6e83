"""What is kept of an agent's last message, and the question that it ends on."""

import re
from dataclasses import dataclass

from unstick._core.model.size_caps import MAX_LAST_WORDS
from unstick._core.text import clip, storable

FIRST_WORDS = 400
SENTENCES_AFTER = 2  # that may follow a question, besides a list of options

_CODE_BLOCK = re.compile(r"^[ \t]*(```|~~~).*?^[ \t]*\1", re.MULTILINE | re.DOTALL)
_SENTENCE = re.compile(r"""(?:`[^`]*`|.)+?(?:[.!?؟]+[*_"')”]*(?=\s|$)|[。！？]|$)""")
_LIST_ITEM = re.compile(r"\s*(?:[-*+•|]|\**\(?\w{1,2}[.):]\**\s|\**option\b)", re.IGNORECASE)
_ASKS = re.compile(r"""[?？؟][!\s*_"')”]*$""")
# "Why did it fail? The cache was stale." asks nothing of the reader.
_RHETORICAL = re.compile(r"\W*(?:so |and |but )?(?:why|what|how|the)\b", re.IGNORECASE)
WARNING = re.compile(r"\W*(?:\d+\.\W*)?(?:warning|caution|important|danger|breaking)\b|\W*⚠", re.I)
_TO_THE_READER = re.compile(r"\b(?:you|your|should|shall|next|or)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Words:
    last: str = ""
    first: str = ""  # only if `last` is not the whole message
    lines: int = 0
    question: str = ""
    warning: str = ""  # the first line that warns, of those between `first` and `last`


def words_of(message: str) -> Words:
    message = message.strip()
    lines = sum(1 for line in message.splitlines() if line.strip())
    if len(message) <= MAX_LAST_WORDS:
        last = storable(message)
        return Words(last, "", lines, question_in(last))
    last, first = "…" + storable(message[1 - MAX_LAST_WORDS :]), clip(message, FIRST_WORDS)
    warnings = (line for line in _prose(message) if WARNING.match(line[:FIRST_WORDS]))
    warning = next((line for line in warnings if line not in first and line not in last), "")
    return Words(last, first, lines, question_in(last), clip(warning, FIRST_WORDS))


def _prose(text: str) -> list[str]:
    return _CODE_BLOCK.sub("", text).splitlines()


def question_in(text: str) -> str:
    """The last question, if little but its options follows it."""
    after, is_last = 0, True
    for line in reversed(_prose(text)):
        quoted, listed = line.lstrip().startswith((">", "#")), _LIST_ITEM.match(line)
        for sentence in reversed(_SENTENCE.findall(line.strip())):
            if _ASKS.search(sentence):
                rhetorical = _RHETORICAL.match(sentence) and not _TO_THE_READER.search(sentence)
                if is_last or not (quoted or rhetorical):
                    return str(sentence.strip())
            after, is_last = after + (not listed), False
            if after > SENTENCES_AFTER:
                return ""
    return ""
