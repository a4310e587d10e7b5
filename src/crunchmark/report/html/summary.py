"""What a reader sees first: the counts, and one run's headline figures."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from crunchmark.report import cells, text
from crunchmark.report.html.charts.curves import sweep_position
from crunchmark.report.scores import device_heading, is_fleet
from crunchmark.report.sections import plain_results
from crunchmark.report.tables import Tone
from crunchmark.results import rows, stats
from crunchmark.results.compare import Comparison
from crunchmark.results.model import Result, Run
from crunchmark.results.outliers import Findings

HEADLINES = ("peak.fp32", "peak.fp64", "peak.int32", "tensor.gemm", "memory.triad", "rc5")
HEADLINED_RUNS = 3


class Tile(Struct, frozen=True):
    figure: str
    label: str
    unit: str = ""
    detail: str = ""
    tone: Tone = "plain"


class Panel(Struct, frozen=True):
    title: str
    tiles: list[Tile]


def panels(runs: Sequence[Run], comparison: Comparison | None) -> list[Panel]:
    if comparison:
        return [_verdict_panel(comparison)] if len(comparison.contrasts) == 1 else []
    prefixes = [f"{name}: " for name in rows.distinct_names(runs)] if len(runs) > 1 else [""]
    shown = zip(runs[:HEADLINED_RUNS], prefixes, strict=False)
    return [panel for run, prefix in shown for panel in _device_panels(run, prefix)]


def facts(runs: Sequence[Run]) -> list[str]:
    """The line under the title."""
    results = [result for run in runs for result in run.results]
    scored = [result for result in results if result.status == "ok"]
    faults = sum(map(_is_fault, results))
    absent = len(results) - len(scored) - faults
    days = sorted({run.started[:10] for run in runs if run.started})
    found = [
        " to ".join(dict.fromkeys(days[:1] + days[-1:])),
        text.count(len(runs), "node" if is_fleet(runs) else "run"),
        text.count(len(scored), "score") if results else "",
        _verification(scored),
        f"{faults:,} failed or wrong" if faults else "",
        f"{absent:,} not run" if absent else "",
    ]
    return [fact for fact in found if fact]


def _verification(scored: list[Result]) -> str:
    verified = sum(result.verified for result in scored)
    if verified == len(scored):
        return "all verified" if scored else ""
    return f"{verified:,} verified" if verified else "unverified"


def _is_fault(result: Result) -> bool:
    return result.status in ("failed", "wrong")


def _device_panels(run: Run, prefix: str) -> list[Panel]:
    devices = defaultdict(list)
    for result in plain_results(run):
        if stats.value_of(result) and sweep_position(result) is None:
            devices[device_heading(run, result)].append(result)
    return [
        Panel(prefix + heading if heading else run.name, [*map(_score_tile, _headlines(results))])
        for heading, results in devices.items()
    ]


def _headlines(results: list[Result]) -> list[Result]:
    """The fastest variant of each well-known workload. A run that has none shows its first rows."""
    ordered = sorted(results, key=lambda result: stats.value_of(result) or 0)
    fastest = {result.workload: result for result in ordered}
    return [fastest[name] for name in HEADLINES if name in fastest] or results[: len(HEADLINES)]


def _score_tile(result: Result) -> Tile:
    summary, share, watts = stats.summarize(result), stats.share_of_limit(result), stats.watts(result)
    details = [
        text.margin(summary.margin if summary else None),
        f"{text.percent(share)} of limit" if share else "",
        f"{watts:,.0f} W" if watts else "",
    ]
    return Tile(cells.value(result).text, cells.name(result), result.unit, " · ".join(filter(None, details)))


def _verdict_panel(comparison: Comparison) -> Panel:
    contrast = comparison.contrasts[0]
    tally = contrast.tally
    tiles = [
        Tile(f"{tally[verdict]:,}", verdict, tone=tone if tally[verdict] else "muted")
        for verdict, tone in cells.VERDICT_TONES.items()
        if tally[verdict] or verdict not in ("missing", "incomparable")
    ]
    return Panel(f"{contrast.name} against {comparison.baseline[0].name}", tiles)


def fleet_panel(runs: Sequence[Run], findings: Findings) -> Panel:
    troubles = {
        "with an outlier": len({outlier.node for outlier in findings.outliers}),
        "with a failed or wrong result": len(findings.faults),
        "lost or not compared": len(findings.left_out),
    }
    rarer = {
        "missing a GPU": len(findings.incomplete),
        "missing a workload": len({node for node, _ in findings.unmatched}),
    }
    troubles |= {label: count for label, count in rarer.items() if count}
    tiles = [Tile(f"{count:,}", label, tone="bad" if count else "muted") for label, count in troubles.items()]
    title = "Runs of nodes" if findings.repeats else "Nodes"
    return Panel(title, [Tile(f"{len(runs) - len(findings.left_out):,}", "reported"), *tiles])
