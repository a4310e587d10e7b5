"""Which of a fleet's devices fall behind like hardware, and by how much.

Scores are compared as logarithms, with the median and the median absolute deviation, which a minority of bad
nodes cannot move.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import NormalDist, median
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crunchmark.results import cards, matching, rows, stats, traits
from crunchmark.results.model import Result, Run
from crunchmark.results.traits import Difference, Facts, Kind

FALSE_ALARMS = 0.05
"""About the chance that normal noise alone names any device of a fleet."""
FLOOR, SMALL_GROUP_FLOOR = 0.03, 0.05
"""A smaller loss is never named, however steady the others are."""
SMALL_GROUP = 20
GROSS_LOSS = 0.5
"""Where noise could hide a loss this large, the measurement decides nothing."""
_OWN_KIND = 3
"""So many devices with one thread count, or one host, are a kind. Fewer are the odd ones of the commonest."""
_USUAL_SPREAD, _USUAL_SPREAD_WEIGHT = 0.01, 4
"""A few devices can agree by chance, so their spread is pooled with this, as if from four more."""
_ONE_PROCESS_SPREAD = 0.02
"""The same, for scores that hide how far one process lies from the next."""
_MAD_TO_SIGMA = 1.4826

Outcome = Literal["pass", "outliers", "undecided"]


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


class Lag(Struct, frozen=True):
    group: Group
    member: Member

    @property
    def loss(self) -> float:
        return self.group.loss(self.member)


class Outlier(Struct, frozen=True):
    """A device that falls behind in some rows, worst first."""

    node: str
    device: str
    lags: list[Lag]
    rows: int
    """In which it was compared."""

    @property
    def differences(self) -> list[Difference]:
        found: dict[str, Difference] = {}
        for lag in self.lags:
            for difference in traits.differences(lag.member.facts, lag.group.usual):
                found.setdefault(difference.fact, difference)
        return list(found.values())


class Findings(Struct, frozen=True, kw_only=True):
    groups: list[Group]
    outliers: list[Outlier]
    """Worst first."""
    left_out: dict[str, str]
    """Each node that is lost or has another version, and why."""
    alone: list[tuple[str, str]]
    """The nodes and devices that have no like to be compared with."""
    unmatched: list[tuple[str, str]]
    """Those that have like ones, and share no scored row with them."""
    doubtful: list[tuple[str, str]]
    """Those that look far behind, in rows too noisy to tell."""
    faults: dict[str, list[Result]]
    """Each node's wrong and failed results."""
    short: dict[str, tuple[str, int, int]]
    """Nodes with fewer of a GPU than most that have their processor: its name, their count and the usual."""
    incomplete: list[str]
    """Those of them that are too few to have been built so."""
    repeats: list[str]
    """The numbered names of runs whose node an earlier run has."""

    @property
    def outcome(self) -> Outcome:
        """A gate never passes undecided."""
        compared = any(len(group.members) > 1 for group in self.groups)
        if self.left_out or self.faults or self.repeats or not compared:
            return "undecided"
        if self.outliers or self.incomplete:
            return "outliers"
        return "undecided" if self.doubtful or self.unmatched else "pass"


def node_name(run: Run) -> str:
    return run.node or run.name


def as_nodes(runs: Sequence[Run]) -> list[Run]:
    """Each run under its node's name. A node that two files hold is numbered, so no run is hidden."""
    names = rows.distinct_names([replace(run, name=node_name(run)) for run in runs])
    return [replace(run, name=name, node=name) for run, name in zip(runs, names, strict=True)]


def find_outliers(runs: Sequence[Run]) -> Findings:
    """Each run is one node's."""
    given, runs = {node_name(run) for run in runs}, as_nodes(runs)
    left_out = _left_out(runs)
    heard = [run for run in runs if node_name(run) not in left_out]
    kinds = _kinds(heard)
    groups = _groups(heard, kinds)
    compared = [group for group in groups if len(group.members) > 1]
    counts = Counter((m.node, m.result.device) for group in compared for m in group.members)
    sigmas = -NormalDist().inv_cdf(FALSE_ALARMS / max(counts.total(), 1))
    lags = defaultdict(list)
    for group in compared:
        for member in group.behind(sigmas):
            lags[member.node, member.result.device].append(Lag(group, member))
    outliers = [
        Outlier(*at, sorted(found, key=lambda lag: -lag.loss), counts[at]) for at, found in lags.items()
    ]
    known = {group.kind for group in compared}
    single = ((g.members[0].node, g.members[0].result.device) for g in groups if len(g.members) == 1)
    far = ((m.node, m.result.device) for g in compared for m in g.members if g.loss(m) > GROSS_LOSS)
    faults = {node_name(run): [r for r in run.results if r.status in ("wrong", "failed")] for run in runs}
    shortfalls = cards.shortfalls(runs)
    return Findings(
        groups=groups,
        outliers=sorted(outliers, key=lambda outlier: -outlier.lags[0].loss),
        left_out=left_out,
        alone=[at for at in dict.fromkeys(single) if kinds[at] not in known],
        unmatched=[at for at, kind in kinds.items() if kind in known and at not in counts],
        doubtful=[at for at in dict.fromkeys(far) if at not in lags],
        faults={node: results for node, results in faults.items() if results},
        short={each.node: (each.card, each.count, each.usual) for each in shortfalls},
        incomplete=[each.node for each in shortfalls if each.rare],
        repeats=[run.name for run in runs if run.name not in given],
    )


def _left_out(runs: Sequence[Run]) -> dict[str, str]:
    versions = Counter(run.version for run in runs if run.version and not run.lost)
    usual = max(versions, key=lambda version: versions[version], default=None)
    return {
        node_name(run): run.lost or f"it has crunchmark {run.version}, not {usual}; install the same one"
        for run in runs
        if run.lost or run.version not in (None, usual)
    }


def _kinds(runs: Sequence[Run]) -> dict[tuple[str, str], Kind]:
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


def _groups(runs: Sequence[Run], kinds: dict[tuple[str, str], Kind]) -> list[Group]:
    members = defaultdict(list)
    for run in runs:
        for result in run.results:
            if member := _member(run, result):
                kind = kinds[member.node, result.device]
                row = (result.workload, rows.params_key(result.params), result.api, rows.variant(result))
                members[kind, row, tuple(matching.terms(result).values())].append(member)
    return [Group(key[0], found) for key, found in members.items()]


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
