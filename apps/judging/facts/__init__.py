"""Numbers, dates, ids and negations in text: the one comparison behind the built-in judge, goldens and variants."""

from apps.judging.facts.changes import changed_fact
from apps.judging.facts.reading import canonical
from apps.judging.facts.spoken import with_digits

__all__ = ["canonical", "changed_fact", "with_digits"]
