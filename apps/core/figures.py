"""Numbers as people read them. An unknown one is blank, never zero."""

import math


def money(amount: float | None) -> str:
    """In the currency of the prices that were entered, with two significant digits for the smallest amounts."""
    if amount is None:
        return ""
    decimals = max(2, 1 - math.floor(math.log10(abs(amount)))) if abs(amount) > 1e-9 else 2
    return f"{amount:,.{decimals}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if abs(seconds) < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if abs(seconds) < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
