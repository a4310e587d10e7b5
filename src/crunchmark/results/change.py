"""The statistics of a change: Welch's test on log ratios, Holm's correction, and drift between runs."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from msgspec import Struct

from crunchmark.results import student
from crunchmark.results.stats import variance

SIGNIFICANCE = 1 - student.CONFIDENCE


class Change(Struct, frozen=True, kw_only=True):
    """The logarithm of a ratio, with what is known of its error."""

    log_ratio: float
    error: float
    """The standard error."""
    reach: float
    """Half of the 95% interval."""
    p: float


def welch(before: Sequence[float], after: Sequence[float]) -> Change | None:
    """Compare two sides' per-process logarithms. A side with one process has no spread, and gives None."""
    if min(len(before), len(after)) < 2:
        return None
    difference = fmean(after) - fmean(before)
    first, second = variance(before) / len(before), variance(after) / len(after)
    total = first + second
    if total == 0:
        return Change(log_ratio=difference, error=0, reach=0, p=0 if difference else 1)
    freedom = 1 / ((first / total) ** 2 / (len(before) - 1) + (second / total) ** 2 / (len(after) - 1))
    error = math.sqrt(total)
    return Change(
        log_ratio=difference,
        error=error,
        reach=student.critical(freedom) * error,
        p=student.two_sided_p(difference / error, freedom),
    )


def holm_cutoff(p_values: Iterable[float]) -> float:
    """The largest p-value that stays significant when all are tested together; negative if none does."""
    ordered, cutoff = sorted(p_values), -1.0
    for rank, p in enumerate(ordered):
        if p > SIGNIFICANCE / (len(ordered) - rank):
            break
        cutoff = p
    return cutoff


def own_drift(repeats: Sequence[Sequence[float]], after: Sequence[float]) -> tuple[float, float]:
    """One row's deviation between repeats, and the chance that one more lies as far off as `after`.

    Each is a run's logarithms. There must be two repeats.
    """
    levels = [fmean(logs) for logs in repeats]
    # A few runs can agree by chance, but runs cannot truly agree better than their processes allow.
    errors = [variance(logs) / min(len(logs), len(after)) for logs in repeats if len(logs) > 1]
    drift, difference = math.sqrt(max(variance(levels), fmean(errors or [0]))), fmean(after) - fmean(levels)
    if drift == 0:
        return 0, 0 if difference else 1
    return drift, student.two_sided_p(difference / drift / math.sqrt(1 + 1 / len(levels)), len(levels) - 1)


def pooled_drift(rows: Iterable[Sequence[float]]) -> float | None:
    """The standard deviation between repeated runs, from each row's logarithm in every run."""
    repeated = [logs for logs in rows if len(logs) > 1]
    if not repeated:
        return None
    squares = sum(variance(logs) * (len(logs) - 1) for logs in repeated)
    return math.sqrt(squares / sum(len(logs) - 1 for logs in repeated))
