"""A fleet's scores, grouped by row and like hardware.

Scores are compared as logarithms, with the median and the median absolute deviation, which a minority of bad
nodes cannot move.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import median

from msgspec import Struct

from crunchmark.results import matching, rows, stats, traits
from crunchmark.results.model import Result, Run
from crunchmark.results.traits import Facts, Kind

FLOOR, SMALL_GROUP_FLOOR = 0.03, 0.05
"""A smaller loss is never named, however steady the others are."""
SMALL_GROUP = 20
_OWN_KIND = 3
"""So many devices with one thread count, or one host, are a kind. Fewer are the odd ones of the commonest."""
_USUAL_SPREAD, _USUAL_SPREAD_WEIGHT = 0.01, 4
"""A few devices can agree by chance, so their spread is pooled with this, as if from four more."""
_ONE_PROCESS_SPREAD = 0.02
"""The same, for scores that hide how far one process lies from the next."""
_MAD_TO_SIGMA = 1.4826


class Member(Struct, frozen=True):
    """One device's score in one row."""

    node: str
    run: Run
    result: Result
    level: float
    """The logarithm of its value, negated where lower is better."""
    error: float
    """The standard error of that."""

    @property
    def at(self) -> tuple[str, str]:
        """Its node and its device's ID."""
        return self.node, self.result.device

    @property
    def value(self) -> float:
        return math.exp(-self.level if self.result.better == "lower" else self.level)

    @property
    def facts(self) -> Facts:
        return traits.facts(self.run, self.result)


class Group:
    """One row on one kind of hardware. Its members stand worst first."""

    def __init__(self, kind: Kind, members: Iterable[Member]) -> None:
        self.kind, self.members = kind, sorted(members, key=lambda member: member.level)
        levels = [member.level for member in self.members]
        self.middle = self.members[len(levels) // 2]
        """Of two in the middle, the better: a pair is measured against its faster one."""
        deviations = sorted(abs(level - self.middle.level) for level in levels)
        self.spread = _MAD_TO_SIGMA * deviations[len(levels) // 2] if len(levels) > 2 else 0.0

    def loss(self, member: Member) -> float:
        """How much less it gets done than the median device, as a share of that."""
        return 1 - math.exp(member.level - self.middle.level)

    def behind(self, sigmas: float) -> list[Member]:
        size = len(self.members)
        usual = _USUAL_SPREAD if len(self.middle.result.samples) > 1 else _ONE_PROCESS_SPREAD
        pooled = (size * self.spread**2 + _USUAL_SPREAD_WEIGHT * usual**2) / (size + _USUAL_SPREAD_WEIGHT)
        noise = max(math.sqrt(pooled), median(member.error for member in self.members))
        # A small group knows its own middle and spread less well. The factor is fitted to simulated fleets.
        reach = sigmas * noise * (1 + 14 / (size + 8))
        floor = FLOOR if size >= SMALL_GROUP else SMALL_GROUP_FLOOR
        return [
            member
            for member in self.members[: size // 2]
            if self.middle.level - member.level > max(reach, 2 * member.error) and self.loss(member) > floor
        ]

    @cached_property
    def usual(self) -> Facts:
        sample = self.members[:: max(1, len(self.members) // 200)]
        shared = traits.usual([member.facts for member in sample])
        return shared | (self.middle.facts if len(self.members) == 2 else {})


def node_name(run: Run) -> str:
    return run.node or run.name


def like_kinds(runs: Sequence[Run]) -> dict[tuple[str, str], Kind]:
    """What each device with a result is compared as, by its node and its ID."""
    own = {
        (node_name(run), device): traits.kind_of(run, device)
        for run in runs
        for device in dict.fromkeys(result.device for result in run.results)
    }
    counts = Counter(own.values())
    commonest = {kind.name: kind for kind, _ in reversed(counts.most_common())}
    return {
        at: commonest[kind.name] if counts[kind] < _OWN_KIND <= counts[commonest[kind.name]] else kind
        for at, kind in own.items()
    }


def group_rows(runs: Sequence[Run], kinds: dict[tuple[str, str], Kind]) -> list[Group]:
    members = defaultdict(list)
    for run in runs:
        for result in run.results:
            if member := _member(run, result):
                row = (result.workload, rows.params_key(result.params), result.api, rows.variant(result))
                members[kinds[member.at], row, tuple(matching.terms(result).values())].append(member)
    return [Group(key[0], found) for key, found in members.items()]


def lacking_a_workload(groups: Sequence[Group], kinds: dict[tuple[str, str], Kind]) -> set[tuple[str, str]]:
    """Any one case will do, since a size at the time limit runs on some twins and not on others."""
    like = defaultdict(set)
    scored: dict[tuple[Kind, object], set[tuple[str, str]]] = defaultdict(set)
    for at, kind in kinds.items():
        like[kind].add(at)
    for group in groups:
        result = group.middle.result
        work = (result.workload, result.api, *matching.terms(result).values())
        scored[group.kind, work] |= {member.at for member in group.members}
    return {
        at
        for (kind, _), have in scored.items()
        if 2 * len(have) > len(like[kind])
        for at in like[kind] - have
    }


def _member(run: Run, result: Result) -> Member | None:
    if result.status != "ok" or result.better is None:
        return None
    # `process_logs` would find every median twice, and a fleet has a million.
    logs = stats.process_logs(result) if result.imported else [*map(math.log, stats.process_medians(result))]
    if not logs:
        return None
    # One process gives no interval, but the scatter of its samples still shows how little it can tell.
    scatter = logs if len(logs) > 1 or result.imported else [math.log(each) for each in result.samples[0]]
    error = math.sqrt(stats.variance(scatter) / len(logs)) if len(scatter) > 1 else 0
    level = math.fsum(logs) / len(logs)
    return Member(node_name(run), run, result, -level if result.better == "lower" else level, error)
