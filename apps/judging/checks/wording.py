"""Whether two texts are worded alike."""

from rapidfuzz.distance import Indel

from apps.judging.facts import canonical, changed_fact

DEFAULT_SIMILARITY = 0.8
LONG = 20_000


def wording_difference(before: str, after: str, threshold: float) -> str | None:
    """What keeps the texts from being alike, in plain words. A changed fact does, however similar the rest is."""
    if before == after:
        return None
    if change := changed_fact(before, after):
        return change
    one, other = canonical(before), canonical(after)
    # The cost is quadratic, so long texts are compared by words, not letters.
    long = len(one) + len(other) > LONG
    similarity = Indel.normalized_similarity(one.split() if long else one, other.split() if long else other)
    if round(similarity, 9) >= threshold:
        return None
    return f"the similarity is {int(similarity * 100) / 100:g}, below {threshold:g}"
