"""Which of a fleet's devices fall behind like hardware, and by how much."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crunchmark.results import cards, rows, traits
from crunchmark.results.model import Result, Run
from crunchmark.results.peers import Group, Member, group_rows, lacking_a_workload, like_kinds, node_name
from crunchmark.results.traits import Difference

FALSE_ALARMS = 0.05
"""About the chance that normal noise alone names any device of a fleet."""
GROSS_LOSS = 0.5
"""Where noise could hide a loss this large, the measurement decides nothing."""

Outcome = Literal["pass", "outliers", "undecided"]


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
    """Those that have like ones, and lack a workload that most of those have, or share no row with them."""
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


def as_nodes(runs: Sequence[Run]) -> list[Run]:
    """Each run under its node's name. A node that two files hold is numbered, so no run is hidden."""
    names = rows.distinct_names([replace(run, name=node_name(run)) for run in runs])
    return [replace(run, name=name, node=name) for run, name in zip(runs, names, strict=True)]


def find_outliers(runs: Sequence[Run]) -> Findings:
    """Each run is one node's."""
    given, runs = {node_name(run) for run in runs}, as_nodes(runs)
    left_out = _left_out(runs)
    heard = [run for run in runs if node_name(run) not in left_out]
    kinds = like_kinds(heard)
    groups = group_rows(heard, kinds)
    compared = [group for group in groups if len(group.members) > 1]
    counts = Counter(m.at for group in compared for m in group.members)
    sigmas = -NormalDist().inv_cdf(FALSE_ALARMS / max(counts.total(), 1))
    lags = defaultdict(list)
    for group in compared:
        for member in group.behind(sigmas):
            lags[member.at].append(Lag(group, member))
    outliers = [
        Outlier(*at, sorted(found, key=lambda lag: -lag.loss), counts[at]) for at, found in lags.items()
    ]
    known, lacking = {group.kind for group in compared}, lacking_a_workload(groups, kinds)
    single = (g.members[0].at for g in groups if len(g.members) == 1)
    far = (m.at for g in compared for m in g.members if g.loss(m) > GROSS_LOSS)
    faults = {node_name(run): [r for r in run.results if r.status in ("wrong", "failed")] for run in runs}
    shortfalls = cards.shortfalls(runs)
    return Findings(
        groups=groups,
        outliers=sorted(outliers, key=lambda outlier: -outlier.lags[0].loss),
        left_out=left_out,
        alone=[at for at in dict.fromkeys(single) if kinds[at] not in known],
        unmatched=[at for at, kind in kinds.items() if at in lacking or (kind in known and at not in counts)],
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
