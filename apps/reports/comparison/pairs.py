"""Pairing two runs' tests, and what became of each. This is where a regression is defined."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from apps.core.bulk import batches
from apps.judging.verdict import Verdict
from apps.runs.counts import Counts
from apps.runs.models import Run
from apps.testsets.models import QuestionVersion

PASSED = Verdict.PASSED.value
DECIDED = {PASSED, Verdict.FAILED.value, Verdict.ERROR.value}


class Change(StrEnum):
    """The first four are the tests that could be compared. The others are listed apart."""

    REGRESSED = auto()
    IMPROVED = auto()
    CHANGED = auto()
    UNCHANGED = auto()
    UNJUDGED = auto()
    EDITED = auto()
    ONLY_BEFORE = auto()
    ONLY_AFTER = auto()

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()

    @property
    def is_compared(self) -> bool:
        return self in list(Change)[:4]


class Row(NamedTuple):
    """The columns of a result that a comparison reads."""

    run_set_id: int
    question_id: int
    version_id: int
    variant_id: int | None
    pk: int
    verdict: int | None
    answer_digest: str
    rubric_id: int
    golden_id: int | None
    score: float | None
    scale: str
    seconds: float | None
    agent_tokens: int | None
    agent_cost: float | None
    warnings: str


@dataclass(slots=True, eq=False)
class Test:
    """One run's repeats of a question, or of one of its variants, in one test set."""

    __test__ = False

    set_name: str
    first: Row
    rows: list[Row]
    passed: int = 0
    decided: int = 0

    @property
    def answers(self) -> set[str]:
        return {row.answer_digest for row in self.rows}

    def example(self, passing: bool) -> int:
        """The id of the repeat that best shows it passing, or not."""
        fitting = (row for row in self.rows if row.verdict in DECIDED and (row.verdict == PASSED) == passing)
        return next(fitting, self.first).pk

    def unlike(self, other: "Test") -> int:
        """The id of a repeat whose answer the other never gave, if there is one."""
        answers = other.answers
        return next((row for row in self.rows if row.answer_digest not in answers), self.first).pk


Pair = tuple[Test, Test]


@dataclass
class Pairing:
    counts: list[Counts]
    pairs: dict[Change, list[Pair]]
    singles: dict[Change, list[tuple[Test | None, Test | None]]]


def change_of(before: Test, after: Test) -> Change:
    """A test has regressed when a smaller share of its decided repeats pass. An agent's error is not a pass."""
    goldens = before.first.golden_id, after.first.golden_id
    if goldens[0] != goldens[1] and all(goldens):
        return Change.EDITED
    if not (before.decided and after.decided):
        return Change.UNJUDGED
    if gain := after.passed * before.decided - before.passed * after.decided:
        return Change.IMPROVED if gain > 0 else Change.REGRESSED
    return Change.UNCHANGED if before.answers == after.answers else Change.CHANGED


def pair_tests(before: Run, after: Run) -> Pairing:
    rejected = _rejected_variants(before) | _rejected_variants(after)
    old, new = _tests(before, rejected), _tests(after, rejected)
    counts = [Counts.of(Counter(row.verdict for test in side.values() for row in test.rows)) for side in (old, new)]
    same = [(old.pop(key), new.pop(key)) for key in list(new) if key in old]
    rest = Leftovers(list(old.values()), list(new.values()))
    same += rest.take_alike()
    pairs: dict[Change, list[Pair]] = {change: [] for change in Change}
    pairs[Change.EDITED] = rest.take_edited()
    # A reworded question has other variants, which have therefore not gone missing.
    edited = {test.first.question_id for pair in pairs[Change.EDITED] for test in pair}
    singles: dict[Change, list[tuple[Test | None, Test | None]]] = {change: [] for change in Change}
    for test in rest.old:
        was_edited = test.first.variant_id and test.first.question_id in edited
        singles[Change.EDITED if was_edited else Change.ONLY_BEFORE].append((test, None))
    singles[Change.ONLY_AFTER] = [(None, test) for test in rest.new]
    for pair in same:
        pairs[change_of(*pair)].append(pair)
    return Pairing(counts, pairs, singles)


def _rejected_variants(run: Run) -> set[int | None]:
    rejected = run.results.filter(excluded=True, variant__isnull=False).values_list("variant", flat=True)
    return set(rejected if run.rejected else ())


def _tests(run: Run, rejected: set[int | None]) -> dict[Hashable, Test]:
    names, tests = dict(run.sets.values_list("pk", "name")), dict[Hashable, Test]()
    for row in map(Row._make, run.results.in_gate().order_by("position").values_list(*Row._fields)):
        if row.variant_id in rejected:
            continue
        key = names[row.run_set_id], row.question_id, row.version_id, row.variant_id
        if test := tests.get(key):
            test.rows.append(row)
        else:
            test = tests[key] = Test(key[0], row, [row])
        test.passed += row.verdict == PASSED
        test.decided += row.verdict in DECIDED
    return tests


class Leftovers:
    """Tests without an exact twin. A set may have been renamed, or the questions uploaded again in another file."""

    def __init__(self, old: list[Test], new: list[Test]) -> None:
        self.old, self.new = old, new
        self.script: dict[int, str] = {}
        self.wording: dict[int, str] = {}

    def take_alike(self) -> list[Pair]:
        pairs = self._take(lambda row: (row.question_id, row.version_id, row.variant_id))
        pairs += self._take(lambda row: (row.version_id, row.variant_id))
        for version, script, wording in self._digests():
            self.script[version], self.wording[version] = script, wording
        pairs += self._take(lambda row: (row.question_id, self.script[row.version_id], row.variant_id))
        return pairs + self._take(lambda row: (self.script[row.version_id], row.variant_id))

    def take_edited(self) -> list[Pair]:
        pairs = self._take(lambda row: (row.question_id, row.variant_id))
        return pairs + self._take(lambda row: (self.wording[row.version_id], row.variant_id))

    def _digests(self) -> Iterator[tuple[int, str, str]]:
        versions = {test.first.version_id for test in self.old + self.new} if self.old and self.new else set()
        for ids in batches(sorted(versions), 5000):
            yield from QuestionVersion.objects.filter(pk__in=ids).values_list("pk", "script_digest", "wording")

    def _take(self, key: Callable[[Row], Hashable]) -> list[Pair]:
        if not (self.old and self.new):
            return []
        waiting: dict[Hashable, list[Test]] = defaultdict(list)
        for test in reversed(self.old):
            waiting[key(test.first)].append(test)
        pairs = [(twins.pop(), test) for test in self.new if (twins := waiting.get(key(test.first)))]
        taken = {test for pair in pairs for test in pair}
        self.old, self.new = ([test for test in side if test not in taken] for side in (self.old, self.new))
        return pairs
