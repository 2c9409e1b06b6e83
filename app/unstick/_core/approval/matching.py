"""Find the rule for each subject of a call: the last one that matches it."""

from collections.abc import Iterator, Sequence

from unstick._core.approval import allowances, scopes
from unstick._core.approval.allowances import is_literal
from unstick._core.approval.shell_syntax import HOLE
from unstick._core.approval.subjects import Call, Place, Subject, Subjects
from unstick._core.approval.wildcards import fixed_pieces, matches, matches_name
from unstick._core.model.asks import AskKind
from unstick._core.model.config import Policy, Rule

# Comparisons for one call. They are counted, not timed, so that a verdict never depends on load.
MAX_EFFORT = 15_000
_GLANCES_PER_EFFORT = 30  # looking for a word in a short text is far cheaper than matching it
_CHARACTERS_PER_EFFORT = 1_000

_Texts = list[tuple[str, Subject]]


class TooMuchWorkError(Exception):
    pass


class Matching:
    """`apply` the rules, last first. Each subject keeps the first that takes it."""

    def __init__(self, call: Call, subjects: Subjects) -> None:
        self.rules: dict[Subject, Rule] = {}
        self.near_misses: dict[Subject, tuple[Rule, str]] = {}  # an allow, and what it lacks
        self.doubts: dict[Subject, Rule] = {}  # a restriction that may match when the line runs
        self._call, self._shared, each = call, subjects.places, subjects.each
        self._subjects, self._effort = each, 0.0
        self._texts = [(s.text, s) for s in each]
        self._sources = [(s.command.source, s) for s in each if s.command]
        self._spellings = [(text, s) for s in each for text in sorted({s.text, *s.spellings})]
        self._files = [(text, s) for s in each for text in sorted(s.files)]
        self._absolute_files = [(text, s) for s in each for text in sorted(s.absolute_files)]
        every = [text for text, _ in (*self._spellings, *self._files, *self._absolute_files)]
        mean_length = sum(map(len, every)) / len(every)
        self._glance = 1 / _GLANCES_PER_EFFORT + mean_length / _CHARACTERS_PER_EFFORT

    def apply(self, rule: Rule) -> None:
        """Raises TooMuchWorkError."""
        if rule.action is not Policy.ALLOW:
            self._restrict(rule)
        elif scopes.holds_for_session(rule, self._call):
            for subject in self._allowed_by_text(rule):
                self._allow(rule, subject)

    def reaches(self, rule: Rule, places: Sequence[Place] = ()) -> bool:
        """Whether a restriction holds here: where the session is, or anywhere the call acts."""
        if not scopes.where(rule):
            return True
        everywhere = [Place(self._call.project), *self._shared, *places]
        self._spend(2 * len(everywhere))
        return any(scopes.contains(rule, self._call, place) for place in everywhere)

    def _allowed_by_text(self, rule: Rule) -> Iterator[Subject]:
        if self._call.is_search and not matches_name(rule.permission, AskKind.READ):
            # A rule for `grep` is about the expression, and one for `read` about the files.
            if all(self._matches(rule, each) for each in self._call.patterns or ("",)):
                self._spend(len(self._subjects))
                yield from (each for each in self._subjects if each not in self.rules)
            return
        yield from self._matching(rule, self._texts)
        # What a here-document or a harmless redirect says must not satisfy a pattern by chance.
        if is_literal(rule) or "<" in rule.pattern or ">" in rule.pattern:
            yield from self._matching(rule, self._sources)

    def _allow(self, rule: Rule, subject: Subject) -> None:
        lack = ""
        if command := subject.command:
            self._spend(2 + len(command.words) // 4 + len(command.files))
            lack = allowances.unspelled(rule, command)
        if scopes.where(rule) and not lack:
            places = (*self._shared, *subject.places)
            self._spend(2 * len(places))
            lack = allowances.outside(rule, self._call, places)
        if lack:
            self.near_misses.setdefault(subject, (rule, lack))
        else:
            self.rules[subject] = rule

    def _restrict(self, rule: Rule) -> None:
        texts = self._spellings
        if self._call.kind is not AskKind.SHELL or _looks_like_a_path(rule.pattern):
            texts = texts + self._files
            if rule.pattern.startswith("/"):
                texts += self._absolute_files
        for subject in self._matching(rule, texts):
            if self.reaches(rule, subject.places):
                self.rules[subject] = rule
        for text, subject in self._holding(HOLE, texts):
            undecided = subject not in self.rules and subject not in self.doubts
            if undecided and _may_match(rule, text) and self.reaches(rule, subject.places):
                self.doubts[subject] = rule

    def _matching(self, rule: Rule, texts: _Texts) -> Iterator[Subject]:
        pieces = [rule.pattern] if rule.exact else fixed_pieces(rule.pattern)
        for text, subject in self._holding(max(pieces, key=len).rstrip(" "), texts):
            if subject not in self.rules and self._matches(rule, text):
                yield subject

    def _holding(self, piece: str, texts: _Texts) -> _Texts:
        found = [pair for pair in texts if piece in pair[0]]
        self._spend(len(texts) * self._glance + len(found))
        return found

    def _matches(self, rule: Rule, text: str) -> bool:
        self._spend(1 + len(text) // _CHARACTERS_PER_EFFORT)
        return text == rule.pattern if rule.exact else matches(rule.pattern, text)

    def _spend(self, effort: float) -> None:
        self._effort += effort
        if self._effort > MAX_EFFORT:
            raise TooMuchWorkError


def _looks_like_a_path(pattern: str) -> bool:
    """`*.env` is about any argument, but `rm *` must not catch `git rm` or `grep rm`."""
    return " " not in pattern and (pattern[:1] == "*" or "/" in pattern or "." in pattern)


def _may_match(rule: Rule, text: str) -> bool:
    """Whether some filling of the text's holes could match. It errs towards yes."""
    start, end = text[: text.index(HOLE)], text[text.rindex(HOLE) + 1 :]
    if is_literal(rule):  # an empty hole takes a space with it
        return rule.pattern.startswith(start.rstrip()) and rule.pattern.endswith(end.lstrip())
    first, *_, last = fixed_pieces(rule.pattern)
    return (start.startswith(first) or first.startswith(start)) and (
        end.endswith(last) or last.endswith(end)
    )
