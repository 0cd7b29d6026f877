"""The one queue of results that a person should read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from apps.core.values import digest
from apps.reports.review_reasons import Newer, Reason, sensitive_key, to_read
from apps.runs.models import Run, RunSet
from apps.runs.spec import RunSpec

# Runs of a few chosen questions are never wholly superseded, so only the latest are drawn from.
PARTIAL_RUNS = 20


class Item(NamedTuple):
    result: int
    reasons: Reason


@dataclass
class Queue:
    """Results that share their reasons stand together: the most pressing first, and then the newest run's."""

    groups: list[tuple[Reason, list[int]]]

    def __len__(self) -> int:
        return sum(len(ids) for _, ids in self.groups)

    def only(self, reason: Reason) -> "Queue":
        return Queue([(reasons, ids) for reasons, ids in self.groups if reason in reasons])

    def items(self, start: int = 0, number: int | None = None) -> list[Item]:
        every = ((pk, reasons) for reasons, ids in self.groups for pk in ids)
        return [Item(*each) for each in islice(every, start, number and start + number)]


def queue(run: Run | None = None) -> Queue:
    """Of one run, whatever has come since. Otherwise of the latest finished run of each test against each agent."""
    sources = {run: [Newer(run_set=each.pk) for each in run.sets.order_by("pk")]} if run else _latest_runs()
    sensitive = sensitive_key()
    groups = [
        (Reason(reasons), ids)
        for each, run_sets in sources.items()
        for reasons, ids in to_read(each, run_sets, sensitive).items()
    ]
    return Queue(sorted(groups, key=lambda group: min(group[0])))


def waiting_count(run: Run | None = None) -> int:
    return len(queue(run))


class Asked(NamedTuple):
    """A test set in a run."""

    pk: int
    test_set_id: int | None
    run_id: int
    run__agent_name: str
    run__spec: RunSpec

    @property
    def conditions(self) -> str:
        spec = self.run__spec
        return digest(self.run__agent_name, spec.variables, bool(spec.voice))

    @property
    def is_whole(self) -> bool:
        spec = self.run__spec
        return bool(self.test_set_id) and not (spec.questions or spec.groups or spec.utterance or spec.description)

    def follows(self, older: "Asked") -> bool:
        """A replay's answers are old, so it follows only the run that they are from, and other replays of that."""
        source = self.run__spec.replay
        is_later = self.run_id != older.run_id and (not source or source in (older.run_id, older.run__spec.replay))
        return is_later and older.test_set_id in (None, self.test_set_id)

    def covers(self, older: "Asked") -> bool:
        has_variants = bool(self.run__spec.augmentation) >= bool(older.run__spec.augmentation)
        is_complete = self.run__spec.replay or self.is_whole
        return bool(is_complete and has_variants and self.test_set_id == older.test_set_id and self.follows(older))


def _latest_runs() -> dict[Run, list[Newer]]:
    found: dict[int, list[Newer]] = defaultdict(list)
    for asked, newer in _not_superseded():
        found[asked.run_id].append(
            Newer(
                run_set=asked.pk,
                any_type=[each.pk for each in newer],
                augmented=[each.pk for each in newer if each.run__spec.augmentation],
            )
        )
    return {run: found[run.pk] for run in Run.objects.filter(pk__in=found).order_by("-pk")}


def _not_superseded() -> Iterator[tuple[Asked, list[Asked]]]:
    """Each with the later ones that have asked some of its questions again."""
    runs = Run.objects.conclusive().filter(sweep_entry=None)
    later: dict[str, list[Asked]] = defaultdict(list)
    partial: set[int] = set()
    for row in RunSet.objects.filter(run__in=runs).order_by("-run", "pk").values_list(*Asked._fields):
        asked = Asked(*row)
        alike = later[asked.conditions]
        if any(each.covers(asked) for each in alike):
            continue
        if not asked.is_whole:
            partial.add(asked.run_id)
        if asked.is_whole or len(partial) <= PARTIAL_RUNS:
            yield asked, [each for each in alike if each.follows(asked)]
        alike.append(asked)
