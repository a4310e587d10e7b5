"""A fleet's row as a histogram of its devices, one for each kind of hardware."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from crunchmark.report import text
from crunchmark.report.fleet import kind_names
from crunchmark.report.html.charts import plot, scale
from crunchmark.report.html.charts.curves import sweep_position
from crunchmark.report.html.charts.drawing import Chart, Drawing, box, polyline
from crunchmark.report.html.charts.entries import HARDWARE_GROUPS, Entry, row_chart
from crunchmark.report.html.palette import BAD, INK, series_colour
from crunchmark.results import rows
from crunchmark.results.outliers import Findings
from crunchmark.results.peers import Group

BINS = 60
HEIGHT = 52
NAMED_NODES = 3


def distribution_charts(findings: Findings) -> list[Chart]:
    """A chart pools a node's like GPUs, and draws its commonest kinds of hardware."""
    names, by_row, behind = kind_names(findings.groups), defaultdict(list), defaultdict(list)
    for group in findings.groups:
        result = group.middle.result
        if sweep_position(result) is None:
            by_row[result.device == "cpu", result.api, rows.label(result), result.unit].append(group)
    for lag in (lag for outlier in findings.outliers for lag in outlier.lags):
        behind[lag.group].append(lag.member.value)
    charts = []
    for (on_cpu, *_), groups in by_row.items():
        drawing = Drawing()
        for group in sorted(groups, key=lambda group: -len(group.members))[:HARDWARE_GROUPS]:
            _add_group(drawing, names[group.kind], group, behind[group])
        middle = groups[0].middle
        pooled = replace(middle.result, device="cpu" if on_cpu else "GPUs")
        chart = row_chart([Entry(pooled, replace(middle.run, devices=[]), "", 0)], drawing)
        charts.append(replace(chart, ranks={"noise": max(map(_span, groups))}))
    return charts


def _span(group: Group) -> float:
    return group.members[-1].level - group.members[0].level


def _add_group(drawing: Drawing, name: str, group: Group, behind: list[float]) -> None:
    values, middle = sorted(member.value for member in group.members), group.middle.value
    drawing.name_and_figure(name, f"median {text.number(middle)}")
    _add_histogram(drawing, values, middle, behind)
    one_each = len({member.node for member in group.members}) == len(values)
    extremes = [f"min {text.number(values[0])}", f"max {text.number(values[-1])}"]
    drawing.paragraph([text.count(len(values), "node" if one_each else "device"), *extremes])
    named = [
        f"{member.node}{'' if one_each else ' ' + member.result.device} {text.change(member.value / middle)}"
        for member in group.members[:NAMED_NODES]
    ]
    drawing.paragraph(
        [f"{'highest' if group.middle.result.better == 'lower' else 'lowest'}: {named[0]}", *named[1:]]
    )
    drawing.height += 8


def _add_histogram(drawing: Drawing, values: list[float], middle: float, behind: list[float]) -> None:
    axis = scale.linear([values[0], values[-1], middle * 0.98, middle * 1.02], 5)
    counts, marked = (
        Counter(min(int(axis.share(value) * BINS), BINS - 1) for value in each) for each in (values, behind)
    )
    tallest, pitch = max(counts.values()), (plot.RIGHT - plot.LEFT) / BINS
    top = drawing.height + 10
    bottom = top + HEIGHT
    drawing.stroke(f"M{plot.LEFT} {top:g}H{plot.RIGHT}M{plot.LEFT} {bottom:g}H{plot.RIGHT}")
    for bins, colour in ((counts, series_colour(0)), (marked, BAD)):
        # A single node among a thousand is the one to find, so no bar is too short to see.
        heights = {index: max(4, HEIGHT * amount / tallest) for index, amount in bins.items()}
        bars = [box(plot.LEFT + at * pitch, bottom - tall, pitch - 1, tall) for at, tall in heights.items()]
        if bars:
            drawing.fill("".join(bars), colour)
    x = plot.position(axis, middle)
    drawing.stroke(polyline([(x, top - 3), (x, bottom + 3)]), INK, dash="3 3", hint="median")
    drawing.text(plot.LEFT - 5, top + 4, f"{tallest:,}", anchor="end")
    drawing.text(plot.LEFT - 5, bottom, "0", anchor="end")
    drawing.height = bottom + 4
    plot.add_ticks(drawing, axis)
