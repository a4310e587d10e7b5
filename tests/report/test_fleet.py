import json

import lxml.html
from fleet_examples import node, simulated
from msgspec.structs import replace
from results_examples import SOLVER, around, composite, unscored

from crunchmark.report import html, markdown
from crunchmark.report.fleet import verdict_sections
from crunchmark.report.sections import sections
from crunchmark.report.terminal import render
from crunchmark.results import file
from crunchmark.results.outliers import find_outliers


def troubled():
    """A thousand nodes, hundreds of them with something of their own to report."""
    runs = simulated(1000, range(100), rows=2, loss=0.2)
    for index in range(100, 200):
        runs[index] = replace(runs[index], lost=f"cause {index}")
        runs[index + 100] = replace(
            runs[index + 100], warnings=[f"Other programs used {index / 7:.1f} CPUs."]
        )
        runs[index + 200] = node(f"odd{index}", around(1), cards=[f"Card {index}"])
        runs[index + 300] = node(f"bad{index}", unscored("wrong", reason=f"element {index} differs"))
    return runs


def test_the_terminal_stays_readable():
    shown = render(sections(troubled()))
    assert len(shown.splitlines()) < 170
    assert max(map(len, shown.splitlines())) <= 80
    words = " ".join(shown.split())
    assert "1,000 nodes: 900 reported, 100 lost or not compared, 100 with a wrong or failed result" in words
    assert "Outliers: 100 of 700 devices, on 100 nodes" in words
    assert "and 92 more: Other programs used 14.3 CPUs. (Figures from n0200.)" in words


def test_the_page_lists_every_outlier_before_the_scores():
    page = lxml.html.fromstring(html.render(troubled()))
    assert page.xpath("//h2/text()")[:2] == ["Summary", "Outliers"]
    assert sorted(page.xpath("//*[@data-kind='outliers']//td[1]//text()")) == [f"n{i:04}" for i in range(100)]


def test_scores_are_pooled_by_kind():
    runs = [node(f"n{value}", around(value, verified=True)) for value in (50, 99, 100, 101, 102)]
    shown = markdown.render(runs)
    assert "## Example GPU (CUDA): 5 nodes" in shown
    assert "| peak.fp32 | 100.0 | GFLOPS | -50.0% | +2.0% | 1.5% | 1 |" in shown


def test_a_nodes_name_stays_text():
    name = "<b>\x1b[2J"
    runs = [*simulated(5, rows=1), replace(simulated(1, {0}, rows=1, loss=0.5)[0], node=name)]
    assert "<b>\\x1b[2J" in render(sections(runs))
    assert "<b>\x1b" not in html.render(runs) and "&lt;b&gt;" in html.render(runs)


def test_outliers_of_a_saved_file(cli, tmp_path):
    file.write(tmp_path / "f.json", simulated(30, {4}, loss=0.2))
    assert cli("fleet", "outliers", "f.json").returncode == 0
    gated = cli("fleet", "outliers", "f.json", "--gate", "--json")
    (outlier,) = json.loads(gated.stdout)["outliers"]
    assert (gated.returncode, outlier["node"], len(outlier["rows"])) == (1, "n0004", 4)
    assert "n0000 has 2 runs" in cli("fleet", "outliers", "f.json", "f.json").stderr


def test_a_node_that_is_short_of_a_card_fails_the_gate(cli, tmp_path):
    runs = [node(name, around(1), cards=["A"] * count) for name, count in (("a", 8), ("b", 8), ("c", 7))]
    file.write(tmp_path / "f.json", runs)
    gated = cli("fleet", "outliers", "f.json", "--gate")
    assert gated.returncode == 1 and "a GPU is missing from c" in gated.stdout
    document = json.loads(cli("fleet", "outliers", "f.json", "--json").stdout)
    assert document["short"] == [{"node": "c", "name": "A", "count": 7, "usual": 8}]
    assert document["incomplete"] == ["c"]
    assert "missing a GPU" in html.render(runs) and "missing a GPU" not in html.render(runs[:2])


def test_a_node_that_fell_back_to_another_api_is_named(cli, tmp_path):
    runs = [node("a", around(1)), node("b", around(1)), node("c", around(1, api="vulkan"))]
    file.write(tmp_path / "f.json", runs)
    gated = cli("fleet", "outliers", "f.json", "--gate")
    assert gated.returncode == 3 and "c gpu0: not compared in a workload that like" in gated.stdout
    document = json.loads(cli("fleet", "outliers", "f.json", "--json").stdout)
    assert document["unmatched"] == [{"node": "c", "device": "gpu0"}]
    assert "missing a workload" in html.render(runs)


def test_a_later_run_of_a_node_does_not_hide_its_wrong_result():
    shown = render(sections([node("a", unscored("wrong")), node("a", around(1))]))
    assert "a: peak.fp32 on gpu0:cuda is wrong" in shown


def test_an_imported_failure_names_no_device():
    runs = file.parse(composite((SOLVER, [("a", "", "")])).encode()).runs
    assert "a: Solver - Size: 1 is failed" in render(verdict_sections(runs, find_outliers(runs)))


def test_two_runs_of_a_fleet_are_not_passed_off_as_twice_the_nodes():
    runs = simulated(3) + simulated(3, seed=1)
    words = " ".join(render(sections(runs)).split())
    assert "6 runs of 3 nodes: 6 reported" in words
    assert "n0002 (2): a node's later run" in words
    assert "6 runs of 3 nodes" in lxml.html.fromstring(html.render(runs)).text_content()
    assert (find_outliers(runs[:3]).outcome, find_outliers(runs).outcome) == ("pass", "undecided")
