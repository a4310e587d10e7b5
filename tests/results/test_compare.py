import pytest
from results_examples import around, result, run, unscored

from crunchmark.errors import BadInput
from crunchmark.results import selection
from crunchmark.results.compare import compare
from crunchmark.results.gate import judge
from crunchmark.results.model import Power

STEADY = around(50, "steady")


def outcome(before, after, **options):
    """The verdict on a row, and the gate's, beside a row that does not change."""
    sides = [run(name, *filter(None, [row, STEADY])) for name, row in (("old", before), ("new", after))]
    comparison = compare(sides, **options)
    row = next(row for row in comparison.contrasts[0].rows if row.key.workload != "steady")
    return row.verdict, judge(comparison).outcome


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (around(100), around(110), ("better", "pass")),
        (around(100), around(90), ("worse", "regression")),
        (around(100, better="lower"), around(110, better="lower"), ("worse", "regression")),
        (around(100, better="lower"), around(90, better="lower"), ("better", "pass")),
        (around(100), around(97), ("same", "pass")),
        (around(100), around(95.5), ("inconclusive", "pass")),
        (result([5, 5, 5]), result([7, 7, 7]), ("better", "pass")),
        (result([5, 5, 5]), result([5, 5, 5]), ("same", "pass")),
        (result([100]), result([100]), ("inconclusive", "pass")),
        (result([100]), result([150]), ("inconclusive", "pass")),
        (result([100]), result([90]), ("inconclusive", "undecided")),
        (around(100), result(samples=[[50] * 30]), ("inconclusive", "undecided")),
        (result([95, 105]), result([85, 95]), ("inconclusive", "undecided")),
        (result([90, 95, 100, 105, 110]), result([83, 88, 93, 98, 103]), ("inconclusive", "pass")),
        (around(100), result([20, 40, 60, 100, 140]), ("inconclusive", "undecided")),
        (around(100), None, ("missing", "undecided")),
        (around(100), unscored("wrong"), ("missing", "undecided")),
        (around(100), unscored("skipped"), ("missing", "undecided")),
        (None, around(100), ("missing", "pass")),
        (unscored("failed"), around(100), ("missing", "pass")),
        (around(100), around(100, revision=2), ("incomparable", "undecided")),
        (around(100), around(100, unit="GIOPS"), ("incomparable", "undecided")),
        (around(100, input="aa"), around(100, input="bb"), ("incomparable", "undecided")),
    ],
)
def test_verdict_and_gate(before, after, expected):
    assert outcome(before, after) == expected


def test_threshold_replaces_the_floor():
    assert outcome(around(100), around(97), threshold=0.02) == ("worse", "regression")
    assert outcome(around(100), around(90), threshold=0.2) == ("same", "pass")
    with pytest.raises(BadInput, match="threshold"):
        outcome(around(100), around(90), threshold=float("nan"))


def test_undecided_outranks_a_regression():
    assert judge(compare([run("old", around(100), STEADY), run("new", around(80))])).outcome == "undecided"


def test_a_gate_with_no_pair_of_scores_is_undecided():
    assert judge(compare([run("old", unscored("failed")), run("new", around(80))])).outcome == "undecided"


def test_ratio_is_never_inverted_but_the_mean_speed_is():
    old = run("old", around(10, "latency", better="lower", suite="a"), around(10, suite="b"))
    new = run("new", around(5, "latency", better="lower", suite="a"), around(80, suite="b"))
    (contrast,) = compare([old, new]).contrasts
    assert contrast.rows[0].low < contrast.rows[0].ratio == pytest.approx(0.5)
    assert {mean.suite: mean.speed for mean in contrast.means} == pytest.approx({"a": 2, "b": 8, None: 4})
    assert all(mean.low < mean.speed < mean.high for mean in contrast.means)


def test_means_use_only_rows_that_every_run_has():
    runs = [run("a", around(10), STEADY), run("b", around(90), STEADY), run("c", STEADY)]
    assert [(each.means[-1].rows, each.means[-1].speed) for each in compare(runs).contrasts] == [
        (1, 1),
        (1, 1),
    ]


def test_repeats_of_the_baseline_are_pooled_and_set_the_floor():
    comparison = compare([run("old", around(100)), run("new", around(93)), run("old", around(104))])
    (row,) = comparison.contrasts[0].rows
    assert comparison.floor == pytest.approx(0.02 + 3 * 0.027733, rel=1e-4)
    assert row.baseline_value == pytest.approx(101.98, rel=1e-3)
    assert row.verdict != "worse"


def test_a_repeat_of_another_revision_is_not_pooled():
    runs = [run("old", around(100)), run("old", around(900, revision=2)), run("new", around(100))]
    assert compare(runs).contrasts[0].rows[0].verdict == "same"


@pytest.mark.parametrize(
    "runs",
    [[run("a", STEADY)], [run("a", STEADY), run("a", STEADY)], [run("a", STEADY), run("b", around(1))]],
)
def test_nothing_to_compare_is_bad_input(runs):
    with pytest.raises(BadInput, match="nothing to compare"):
        compare(runs)


@pytest.mark.parametrize("after", [[], [unscored("skipped")]])
def test_a_row_that_neither_side_ran_is_left_out(after):
    runs = [run("a", unscored("unsupported"), STEADY), run("b", *after, STEADY)]
    assert compare(runs).contrasts[0].tally == {"same": 1}


def test_rows_match_across_apis_only_when_that_is_unambiguous():
    theirs = run("theirs", around(200, api="vulkan"), STEADY)
    assert compare([run("ours", around(100)), theirs]).contrasts[0].rows[0].ratio == pytest.approx(2)
    both = run("ours", around(100), around(90, api="opencl"), STEADY)
    assert compare([both, theirs]).contrasts[0].tally == {"missing": 3, "same": 1}


def test_two_devices_or_apis_of_one_run():
    one = run("one", around(10, device="cpu", api="cpu"), around(100), around(50, api="vulkan"))
    for places, ratio in ((["cpu", "gpu0:cuda"], 10), (["cuda", "vulkan"], 0.5)):
        (row,) = compare(selection.split(one, places), any_device=True).contrasts[0].rows
        assert row.ratio == pytest.approx(ratio)
    with pytest.raises(BadInput, match="it has cpu, gpu0:cuda, gpu0:vulkan"):
        selection.split(one, ["cpu", "gpu1"])


def test_speed_per_watt_and_system_differences():
    def metered(name, value, watts, kernel):
        power = [Power(sensor="nvml", covers="board", watts=watts, seconds=2, device="gpu0")]
        return run(name, around(value, power=power), system={"OS": "Linux", "Kernel": kernel})

    (contrast,) = compare([metered("old", 100, 100, "6.1"), metered("new", 150, 300, "6.2")]).contrasts
    assert contrast.rows[0].per_watt_ratio == pytest.approx(0.5)
    assert contrast.differences == {"Kernel": ["6.1", "6.2"]}


@pytest.mark.parametrize(
    ("values", "remedy"),
    [([100], "one sample cannot decide"), ([99, 101], "5 processes"), ([92, 96, 100, 104, 108], "about 20")],
)
def test_inconclusive_says_what_would_settle_it(values, remedy):
    (row,) = compare([run("old", result(values)), run("new", result(values))]).contrasts[0].rows
    assert row.verdict == "inconclusive"
    assert remedy in row.note


def test_runs_are_selected_and_renamed_by_name_or_position():
    runs = [run("a"), run("b"), run("a")]
    assert [each.name for each in selection.select(runs, ["b", "a"], {"3": "c"})] == ["b", "a", "c"]
    with pytest.raises(BadInput, match="1 'a', 2 'b', 3 'a'"):
        selection.select(runs, ["4"])


def test_a_noisy_row_hides_no_loss_in_a_steady_one():
    old = [run("old", around(100), around(level, "noisy")) for level in (50, 60, 40)]
    new = run("new", around(85), around(42, "noisy"))
    comparison = compare([*old, new])
    assert comparison.floor > 0.4
    assert [row.verdict for row in comparison.contrasts[0].rows] == ["worse", "same"]
    assert judge(compare([*old, new], threshold=0.2)).outcome == "pass"
    assert judge(compare([*old, run("new", around(96), around(50, "noisy"))])).outcome == "pass"


def test_a_whole_number_matches_however_it_is_spelled():
    assert outcome(around(100, params={"scale": 1}), around(80, params={"scale": 1.0}))[0] == "worse"


def test_two_runs_of_a_fleet_are_not_pooled():
    runs = [run(node, around(level), node=node) for level in (100, 50) for node in "ab"]
    with pytest.raises(BadInput, match="--run a --rename 3=later"):
        compare(runs)
    assert judge(compare(selection.select(runs, ["a"], {"3": "later"}))).outcome == "regression"


def test_a_node_that_was_measured_again_is_not_pooled_either():
    runs = [run(node, around(level), node=node) for node, level in (("a", 100), ("b", 100), ("a", 50))]
    with pytest.raises(BadInput, match="--run a --rename 3=later"):
        compare(runs)


@pytest.mark.parametrize(
    ("processes", "after", "expected"),
    [
        ((5, 5), around(78), ("inconclusive", "undecided")),
        ((5, 5, 5, 5), around(85, processes=1), ("inconclusive", "undecided")),
        ((5, 5, 5, 5, 1), around(85), ("worse", "regression")),
    ],
)
def test_little_evidence_lets_no_loss_in_a_steady_row_pass(processes, after, expected):
    def noisy(level):
        return [around(level, f"noisy{row}") for row in range(10)]

    levels = (50, 58, 46, 54, 50)
    old = [run("old", around(100, processes=n), *noisy(x)) for n, x in zip(processes, levels, strict=False)]
    comparison = compare([*old, run("new", after, *noisy(52))])
    assert comparison.floor > 0.25
    assert (comparison.contrasts[0].rows[0].verdict, judge(comparison).outcome) == expected


def test_a_baseline_too_unsteady_to_show_a_loss_decides_nothing():
    runs = [run("old", around(100)), run("old", around(50)), run("new", around(40))]
    assert judge(compare(runs)).outcome == "undecided"


@pytest.mark.parametrize(("started", "verdict"), [("10:00", "worse"), ("11:00", "same")])
def test_only_the_sides_of_one_ab_get_its_floor(started, verdict):
    ab = {"settings": {"command": "ab"}}
    sides = [run("a", around(100), started="10:00", **ab), run("b", around(96.5), started=started, **ab)]
    assert compare(sides).contrasts[0].rows[0].verdict == verdict
    assert compare(sides, threshold=0.1).contrasts[0].rows[0].verdict == "same"


def test_the_sides_of_ab_may_be_on_two_devices():
    ab = {"settings": {"command": "ab"}, "started": "10:00"}
    sides = [run("a", around(100), **ab), run("b", around(50, device="gpu1"), **ab)]
    assert [row.verdict for row in compare(sides).contrasts[0].rows] == ["worse"]
