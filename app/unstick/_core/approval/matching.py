"""Find the rule for each subject of a call: the last one that matches it."""

from collections.abc import Iterable, Iterator, Sequence

from unstick._core.approval import allowances, scopes
from unstick._core.approval.allowances import is_literal
from unstick._core.approval.shell_syntax import HOLE
from unstick._core.approval.subjects import Call, Place, Subject, Subjects
from unstick._core.approval.wildcards import fixed_pieces, matches, matches_name
from unstick._core.model.asks import AskKind
from unstick._core.model.config import Policy, Rule

# Comparisons for one call. They are counted, not timed, so that a verdict never depends on load.
MAX_EFFORT = 50_000
_CHARACTERS_PER_EFFORT = 200


class TooMuchWorkError(Exception):
    pass


class Matching:
    """`apply` the rules, last first. Each subject keeps the first that takes it."""

    def __init__(self, call: Call, subjects: Subjects) -> None:
        self.rules: dict[Subject, Rule] = {}
        self.near_misses: dict[Subject, tuple[Rule, str]] = {}  # an allow, and what it lacks
        self.doubts: dict[Subject, Rule] = {}  # a restriction that may match when the line runs
        self._call, self._shared, self._subjects = call, subjects.places, subjects.each
        self._effort = 0

    def apply(self, rule: Rule) -> None:
        """Raises TooMuchWorkError."""
        self._spend(len(self._subjects) // 10)
        undecided = [each for each in self._subjects if each not in self.rules]
        if rule.action is not Policy.ALLOW:
            for subject in undecided:
                self._restrict(rule, subject)
        elif scopes.holds_for_session(rule, self._call):
            for subject in self._allowed_by_text(rule, undecided):
                self._allow(rule, subject)

    def reaches(self, rule: Rule, places: Sequence[Place] = ()) -> bool:
        """Whether a restriction holds here: where the session is, or anywhere the call acts."""
        if not scopes.where(rule):
            return True
        everywhere = [Place(self._call.project), *self._shared, *places]
        self._spend(2 * len(everywhere))
        return any(scopes.contains(rule, self._call, place) for place in everywhere)

    def _allowed_by_text(self, rule: Rule, subjects: list[Subject]) -> Iterator[Subject]:
        if self._call.is_search and not matches_name(rule.permission, AskKind.READ):
            # A rule for `grep` is about the expression, and one for `read` about the files.
            if all(self._matches(rule, each) for each in self._call.patterns or ("",)):
                yield from subjects
            return
        # What a here-document or a harmless redirect says must not satisfy a pattern by chance.
        as_written = is_literal(rule) or "<" in rule.pattern or ">" in rule.pattern
        for subject in subjects:
            texts = {subject.text}
            if as_written and subject.command:
                texts.add(subject.command.source)
            if self._matches_any(rule, texts):
                yield subject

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

    def _restrict(self, rule: Rule, subject: Subject) -> None:
        texts = {subject.text, *subject.spellings}
        if self._call.kind is not AskKind.SHELL or _looks_like_a_path(rule.pattern):
            texts |= subject.files
            if rule.pattern.startswith("/"):
                texts |= subject.absolute_files
        if self._matches_any(rule, texts):
            if self.reaches(rule, subject.places):
                self.rules[subject] = rule
        elif subject not in self.doubts:
            with_holes = [text for text in texts if HOLE in text]
            self._spend(2 * len(with_holes))
            may_match = any(_may_match(rule, text) for text in with_holes)
            if may_match and self.reaches(rule, subject.places):
                self.doubts[subject] = rule

    def _matches_any(self, rule: Rule, texts: Iterable[str]) -> bool:
        # All are tried, or the effort would depend on the order of a set.
        return sum(self._matches(rule, text) for text in texts) > 0

    def _matches(self, rule: Rule, text: str) -> bool:
        self._spend(1 + len(text) // _CHARACTERS_PER_EFFORT)
        return text == rule.pattern if rule.exact else matches(rule.pattern, text)

    def _spend(self, effort: int) -> None:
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
