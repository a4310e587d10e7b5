"""The error rates of intervals and of the gate, on seeded simulations. `pytest -s` prints them."""

import math
import random

import pytest
from results_examples import result, run

from crunchmark.results.compare import compare
from crunchmark.results.gate import judge
from crunchmark.results.stats import summarize

ROWS, PROCESSES, DRIFT, TRIALS = 40, 5, 0.01, 200


def normal(deviation):
    return lambda dice: dice.gauss(0, deviation)


def heavy_tailed(dice):
    """Student's t with three degrees of freedom, scaled to a deviation of 1%."""
    return dice.gauss(0, 0.01) / math.sqrt(dice.gammavariate(1.5, 2))


def simulated(dice, name, noise, first_sample, drift, loss=0.0):
    results = []
    for row in range(ROWS):
        level = 100 * math.exp(dice.gauss(0, drift(row))) * (1 - loss if row == 0 else 1)
        medians = [level * math.exp(noise(dice)) for _ in range(PROCESSES)]
        samples = [[median * 0.999, median, median * 1.001] for median in medians]
        samples[0][0] *= first_sample
        results.append(result((), f"row{row}", samples=samples))
    return run(name, *results)


def rates(noise, first_sample=1.0, baselines=1, drift=lambda row: DRIFT):
    """How often the gate fails an unchanged run, and how often it calls a 10% loss in one row worse."""
    dice = random.Random(1)
    alarms = catches = 0
    for _ in range(TRIALS):
        old = [simulated(dice, "old", noise, first_sample, drift) for _ in range(baselines)]
        unchanged = simulated(dice, "unchanged", noise, first_sample, drift)
        slower = simulated(dice, "slower", noise, first_sample, drift, loss=0.1)
        objections = judge(compare([*old, unchanged, slower])).objections
        alarms += any(each.run == "unchanged" for each in objections)
        caught = [each.row for each in objections if each.run == "slower" and each.outcome == "regression"]
        catches += any(row.key.workload == "row0" for row in caught)
    print(f"false alarms {alarms / TRIALS:.1%}, losses caught {catches / TRIALS:.1%}")
    return alarms / TRIALS, catches / TRIALS


@pytest.mark.parametrize(
    ("conditions", "most_alarms", "least_caught"),
    [
        pytest.param({"noise": normal(0.01)}, 0.05, 0.95, id="1% noise"),
        # Here Holm's 5% is spent in full, and drift, which the test cannot see, adds to it.
        pytest.param({"noise": normal(0.03)}, 0.08, 0.5, id="3% noise"),
        pytest.param({"noise": heavy_tailed}, 0.05, 0.95, id="heavy tails"),
        pytest.param({"noise": normal(0.01), "first_sample": 1 / 34}, 0.05, 0.95, id="slow first sample"),
        pytest.param(
            {"noise": normal(0.01), "baselines": 5, "drift": lambda row: 0.08 if row % 2 else 0.005},
            0.15,
            0.9,
            id="half the rows drift by 8%",
        ),
        *(
            pytest.param({"noise": normal(0.01), "baselines": count}, 0.05, 0.95, id=f"{count} baselines")
            for count in (2, 3, 4, 5)
        ),
    ],
)
def test_gate_error_rates(conditions, most_alarms, least_caught):
    alarms, caught = rates(**conditions)
    assert alarms <= most_alarms
    assert caught >= least_caught


@pytest.mark.parametrize("processes", [2, 5, 10])
@pytest.mark.parametrize("noise", [normal(0.01), normal(0.03), heavy_tailed], ids=["1%", "3%", "heavy tails"])
def test_intervals_cover_the_runs_true_mean(noise, processes):
    dice, trials = random.Random(2), 3000
    results = (result([100 * math.exp(noise(dice)) for _ in range(processes)]) for _ in range(trials))
    coverage = sum(summary.low <= 100 <= summary.high for summary in map(summarize, results)) / trials
    print(f"coverage {coverage:.1%}")
    assert 0.93 <= coverage <= 0.97
