import pytest
from msgspec.structs import replace
from results_examples import result, run, unscored

from crunchmark.report.burn import LISTED_DEVICES, burn_sections
from crunchmark.report.html.charts.timelines import run_timelines
from crunchmark.report.sections import MEASUREMENTS, sections
from crunchmark.report.terminal import render
from crunchmark.results import burn
from crunchmark.results.model import Event, Series

SETTINGS = {"command": "burn", burn.PLANNED: 60, burn.BURNED: 60.1}


def burned(rate=99, first=100, **fields):
    row = result([rate], params=burn.MARK, details={burn.FIRST_RATE: first, burn.LAUNCHES: 1234})
    return run("x", row, **{"settings": SETTINGS} | fields)


def shown(*runs):
    return " ".join(render(sections(runs, MEASUREMENTS)).split())


@pytest.mark.parametrize(
    ("example", "sentence"),
    [
        (
            burned(),
            "passed: 1,234 launches in 60 s, none wrong. Sustained 99% of the first rate in peak.fp32",
        ),
        (burned(80), "slowed: 1,234 launches in 60 s, none wrong. Sustained 80%"),
        (burned(settings=SETTINGS | {burn.BURNED: 12}), "unfinished: 1,234 launches in 12 of 60 s"),
        (burned(first="text"), "passed: 1,234 launches in 60 s, none wrong."),
        (
            run("x", unscored("wrong", params=burn.MARK), settings=SETTINGS),
            "wrong: In peak.fp32, it is wrong.",
        ),
        (
            run("x", unscored("skipped", params=burn.MARK), settings=SETTINGS),
            "not run: No launch was compared.",
        ),
        (
            run(
                "x",
                unscored("failed", params=burn.MARK),
                settings=SETTINGS,
                events=[
                    Event(seconds=3, kind="throttle", device="gpu0", text="thermal"),
                    Event(seconds=7.5, kind="too-hot", device="gpu0", text="it reached 91 °C"),
                ],
            ),
            "too hot: At 7.5 s, it reached 91 °C. Throttled by thermal from 3 s.",
        ),
    ],
)
def test_verdicts(example, sentence):
    assert f"gpu0:cuda {sentence}" in shown(example)


def test_plain_rows_beside_a_burn_keep_their_own_table():
    text = shown(burned(), run("plain", result([777], "rc5")))
    assert (text.count("777.0"), text.count("99.00")) == (1, 1)


def test_a_users_parameter_named_burn_makes_no_burn():
    runs = [run("x", result([777], "engine", params={"burn": True}))]
    assert "777.0" in shown(*runs)
    assert not burn_sections(runs)


def test_a_fleet_lists_its_worst_devices_only():
    nodes = [burned(80 if number < 50 else 99, node=f"n{number}") for number in range(1000)]
    nodes[-1] = replace(nodes[-1], results=[unscored("wrong", params=burn.MARK)])
    (section,) = burn_sections(nodes)
    assert section.paragraphs[0].text == "1,000 devices: 1 wrong, 50 slowed, 949 passed."
    assert (section.notes[0].text, len(section.notes)) == ("n999 gpu0:cuda wrong:", LISTED_DEVICES + 1)


def test_a_rate_is_not_drawn_across_another_kernels_turn():
    def strokes(name):
        seconds = [1, 2, 3, 4, 30, 31, 32, 33]
        series = Series(name=name, unit="x", device="gpu0", seconds=seconds, values=[5] * 8)
        (chart,) = run_timelines([burned(series=[series])], fleet=False)
        return sum(shape.attributes.get("stroke-width") == 1.8 for shape in chart.drawing.shapes)

    assert (strokes(burn.RATE + "rc5"), strokes("power")) == (2, 1)
