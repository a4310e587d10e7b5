import pytest
from fleet_examples import node, simulated
from msgspec.structs import replace
from results_examples import SOLVER, around, composite, result, unscored

from crunchmark.results import file
from crunchmark.results.model import Event
from crunchmark.results.outliers import find_outliers


def named(runs):
    return [(outlier.node, outlier.device) for outlier in find_outliers(runs).outliers]


def healthy(count=5, value=100, prefix="ok", **fields):
    return [node(f"{prefix}{index}", around(value * (1 + index / 1000)), **fields) for index in range(count)]


@pytest.mark.parametrize(("seed", "rows"), [(0, 1), (1, 1), (2, 4), (3, 10)])
def test_five_slow_nodes_among_a_thousand(seed, rows):
    slow = {3, 250, 251, 700, 999}
    outliers = find_outliers(simulated(1000, slow, seed=seed, rows=rows)).outliers
    found = {int(outlier.node[1:]) for outlier in outliers}
    assert slow <= found and len(found) <= 6
    assert all(0.04 < outlier.lags[0].loss < 0.11 for outlier in outliers)


@pytest.mark.parametrize("size", [2, 3, 8, 30])
def test_healthy_fleets_seldom_name_anyone(size):
    assert sum(bool(named(simulated(size, seed=seed))) for seed in range(50)) <= 3


@pytest.mark.parametrize("size", [2, 3, 4, 8])
def test_a_small_fleet_names_a_plainly_slow_node(size):
    assert named(simulated(size, {1}, loss=0.12)) == [("n0001", "gpu0")]


def test_a_bad_third_does_not_hide_itself():
    assert len(named(simulated(90, range(30), loss=0.2))) == 30


def test_a_tiny_loss_and_a_fast_node_are_not_named():
    steady = [node(f"n{index}", result([100] * 5)) for index in range(50)]
    assert not named([*steady, node("near", result([98] * 5)), node("fast", result([150] * 5))])


def test_a_node_whose_own_processes_disagree_is_not_named():
    assert not named([*healthy(30), node("noisy", result([60, 130, 70, 120, 80]))])


def test_where_lower_is_better_the_high_one_is_behind():
    runs = [node(f"n{value}", around(value, better="lower")) for value in (5, 10, 10.01, 10.02, 10.03, 20)]
    (outlier,) = find_outliers(runs).outliers
    assert (outlier.node, outlier.lags[0].loss) == ("n20", pytest.approx(0.5, abs=0.01))


def test_unlike_hardware_is_not_compared():
    unlike = [*healthy(3, 10, "old", cards=["Old GPU"]), node("rare", around(1), cards=["Rare GPU"])]
    findings = find_outliers([*healthy(), *unlike])
    assert (findings.outliers, findings.alone, findings.outcome) == ([], [("rare", "gpu0")], "pass")


@pytest.mark.parametrize(
    "row",
    [around(1, revision=2), around(1, input="abc"), around(1, api="vulkan"), unscored("skipped")],
    ids=["revision", "input", "api", "skipped"],
)
def test_a_device_that_shares_no_row_with_its_like_does_not_pass(row):
    findings = find_outliers([*healthy(), node("odd", row)])
    assert (findings.outliers, findings.alone, findings.outcome) == ([], [], "undecided")
    assert findings.unmatched == [("odd", "gpu0")]


@pytest.mark.parametrize(("lacking", "outcome"), [(1, "undecided"), (2, "undecided"), (3, "pass")])
def test_a_device_needs_each_workload_that_most_of_its_like_ran(lacking, outcome):
    memory = [unscored("skipped", "memory.read")] * lacking + [around(9, "memory.read")] * (5 - lacking)
    findings = find_outliers([node(f"n{index}", around(100), row) for index, row in enumerate(memory)])
    assert findings.outcome == outcome
    assert findings.unmatched == [(f"n{index}", "gpu0") for index in range(lacking) if outcome != "pass"]


def test_a_twin_may_stop_one_size_lower():
    small, large = (around(9, "blas.gemm", params={"n": n}) for n in (1024, 2048))
    too_long = unscored("skipped", "blas.gemm", params={"n": 2048})
    runs = [node("a", small, large), node("b", small, large), node("c", small, too_long)]
    assert find_outliers(runs).outcome == "pass"


def test_a_smaller_size_is_a_kind_but_one_node_short_of_cores_is_behind():
    def cpus(count, threads):
        row = around(threads, device="cpu", api="cpu")
        return [node(f"t{threads}-{index}", row, threads=threads) for index in range(count)]

    (outlier,) = find_outliers([*cpus(6, 64), *cpus(3, 8), *cpus(1, 32)]).outliers
    assert (outlier.node, outlier.differences) == ("t32-0", [("threads", "32", "64")])


def test_the_cards_of_one_node_are_compared_with_each_other():
    cards = [around(70 if index == 5 else 100, device=f"gpu{index}") for index in range(8)]
    assert named([node("only", *cards, cards=["Example GPU"] * 8)]) == [("only", "gpu5")]


def test_what_differs():
    usual = {"clock_mhz": 1980, "celsius": 60, "link": "Gen5 x16"}
    runs = [node(f"n{index}", around(100, details=usual), system={"Kernel": "6.8"}) for index in range(5)]
    odd = around(80, details={"clock_mhz": 1400, "celsius": 62, "link": "Gen5 x4"})
    heat = Event(seconds=3, kind="throttle", device="gpu0", text="heat")
    runs.append(node("odd", odd, driver="550.2", system={"Kernel": "6.8"}, events=[heat]))
    assert set(find_outliers(runs).outliers[0].differences) == {
        ("clock", "1,400 MHz", "1,980 MHz"),
        ("link", "Gen5 x4", "Gen5 x16"),
        ("driver", "550.2", "580.1"),
        ("throttled", "yes", "no"),
    }


def test_lost_nodes_and_other_versions_are_reported_and_not_compared():
    others = [node("cut", around(1), lost="cut off"), node("old", around(1), version="0.0.1")]
    findings = find_outliers([*healthy(version="0.1.0"), *others])
    assert not findings.outliers
    assert findings.left_out["cut"] == "cut off" and "0.0.1, not 0.1.0" in findings.left_out["old"]


def test_the_gate_never_passes_undecided():
    slow = node("slow", around(50))
    fleets = [healthy(), [*healthy(), slow], [*healthy(), slow, node("bad", unscored("wrong"))], [slow]]
    fleets.append([*healthy(), replace(slow, lost="cut off")])
    assert [find_outliers(runs).outcome for runs in fleets] == ["pass", "outliers", *["undecided"] * 3]


def test_a_card_that_fell_off_the_bus():
    runs = [*healthy(cards=["A"] * 8), node("short", cards=["A"] * 7), node("login", cpu="Other", cards=[])]
    findings = find_outliers(runs)
    assert (findings.short, findings.outcome) == ({"short": ("A", 7, 8)}, "outliers")


@pytest.mark.parametrize(
    ("full", "smaller", "outcome"),
    [(5, 2, "outliers"), (5, 3, "pass"), (96, 4, "outliers"), (89, 11, "pass")],
)
def test_a_smaller_build_passes_the_gate_only_if_it_is_common(full, smaller, outcome):
    findings = find_outliers(healthy(full, cards=["A"] * 2) + healthy(smaller, prefix="half", cards=["A"]))
    assert (len(findings.short), findings.outcome) == (smaller, outcome)


def test_noise_that_hides_a_gross_loss_does_not_pass_the_gate():
    wild = [node(f"n{value}", result([value / 3, value, value * 3])) for value in (30, 90, 100, 110, 120)]
    findings = find_outliers(wild)
    assert (findings.outliers, findings.doubtful, findings.outcome) == ([], [("n30", "gpu0")], "undecided")


def test_a_node_that_is_given_twice_hides_nothing():
    runs = [node("a", unscored("wrong")), node("a", around(100)), node("a", lost="cut off"), *healthy()]
    findings = find_outliers(runs)
    assert (list(findings.faults), list(findings.left_out)) == (["a"], ["a (3)"])
    assert "a (2)" in {member.node for member in findings.groups[0].members}


@pytest.mark.parametrize("element", ["Arguments", "AppVersion"])
def test_imported_tests_that_share_only_a_title_are_not_compared(element):
    tests = [
        (f"{SOLVER}<{element}>{value}</{element}>", [(name, value, "") for name in "abc"])
        for value in (10, 100)
    ]
    assert find_outliers(file.parse(composite(*tests, systems="abc").encode()).runs).outcome == "pass"


@pytest.mark.parametrize(("processor", "expected"), [("Big", [("c", "")]), ("Small", [])])
def test_imported_systems_are_alike_only_if_their_hardware_is(processor, expected):
    test = (SOLVER, [("a", 100, ""), ("b", 100, ""), ("c", 60, "")])
    runs = file.parse(composite(test, systems="abc").encode()).runs
    tables = [{"Processor": name} for name in ("Big", "Big", processor)]
    assert named([replace(run, system=table) for run, table in zip(runs, tables, strict=True)]) == expected


def test_a_cpu_that_was_held_to_older_instructions_says_so():
    def on_cpu(name, value, **settings):
        return node(name, around(value, device="cpu", api="cpu"), settings=settings)

    runs = [*(on_cpu(name, 100) for name in "abcd"), on_cpu("held", 50, isa="avx2")]
    assert find_outliers(runs).outliers[0].differences == [("instructions", "avx2", "native")]
