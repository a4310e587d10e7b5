import json

import pytest
from results_examples import SOLVER, around, composite, run, workstation

from crunchmark.api import results as api
from crunchmark.errors import BadInput
from crunchmark.report import formats
from crunchmark.results import file, store


@pytest.fixture(autouse=True)
def _files(tmp_path):
    """Files with the required fields only."""
    runs = {"old": around(100), "same": around(100), "slow": around(80), "quick": around(80, processes=1)}
    for name, result in runs.items():
        file.write(tmp_path / f"{name}.json", [run(name, result)])


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("same.json --gate", 0, "Gate passed"),
        ("slow.json", 0, "1 worse"),
        ("slow.json --gate", 1, "Gate failed: regression"),
        ("slow.json --gate --threshold 30%", 0, "Gate passed"),
        ("quick.json --gate", 3, "too few processes"),
        ("old.json", 2, "--rename 2=NAME"),
        ("old.json --rename 2=again", 0, "again: 1 same"),
        ("slow.json --threshold 0.1", 2, "write 10% or 0.1%"),
        ("absent.json", 2, "absent.json: no such result file"),
    ],
)
def test_compare_exit_status(cli, arguments, status, words):
    done = cli("compare", "old.json", *arguments.split())
    assert done.returncode == status
    assert words in (done.stderr if status == 2 else done.stdout)


def test_compare_json(cli):
    done = cli("compare", "old.json", "slow.json", "quick.json", "--json", "--gate")
    slow, quick = json.loads(done.stdout)["rows"]
    expected = {"workload": "peak.fp32", "params": {}, "device": "gpu0", "api": "cuda", "unit": "GFLOPS"}
    assert (expected | {"run": "slow", "verdict": "worse"}).items() <= slow.items()
    assert slow["low"] < slow["ratio"] == pytest.approx(0.8)
    assert (quick["low"], quick["high"], quick["verdict"], done.returncode) == (None, None, "inconclusive", 3)


def test_compare_two_devices_of_one_run(cli, tmp_path):
    file.write(tmp_path / "one.json", [workstation()])
    done = cli("compare", "one.json", "--device", "cpu", "--device", "gpu0")
    assert "The baseline ran on Example CPU" in done.stdout
    assert "315.7x" in done.stdout


def test_show_reads_failures_without_failing_in_the_c_locale(cli, tmp_path):
    file.write(tmp_path / "one.json", [workstation("東京"), workstation()])
    done = cli("show", "one.json", env={"LC_ALL": "C"})
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.isascii()
    assert "the worker crashed" in done.stdout
    assert "\x1b" not in done.stdout


def test_show_loads_no_heavy_library(cli):
    done = cli("show", "old.json", "slow.json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "crunchmark.report.terminal" in imported
    assert not imported & {"numpy", "scipy", "lxml", "jinja2", "rich.console"}


def test_export_replaces_a_file_only_when_forced(cli, tmp_path):
    (tmp_path / "out.csv").write_text("precious")
    refused = cli("export", "old.json", "--to", "csv", "-o", "out.csv")
    assert (refused.returncode, (tmp_path / "out.csv").read_text()) == (2, "precious")
    assert cli("export", "old.json", "-o", "out.csv", "--force").returncode == 0
    assert (tmp_path / "out.csv").read_text() == cli("export", "old.json", "--to", "csv").stdout


def test_a_failed_export_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    def fail(runs, name):
        raise BadInput("no library")

    monkeypatch.setattr(formats, "render", fail)
    (tmp_path / "out.pdf").write_text("precious")
    with pytest.raises(BadInput):
        api.export([workstation()], "pdf", tmp_path / "out.pdf", force=True)
    assert (tmp_path / "out.pdf").read_text() == "precious"


def test_pdf_never_goes_to_standard_output(cli):
    done = cli("export", "old.json", "--to", "pdf")
    assert (done.returncode, done.stdout) == (2, "")
    assert "-o report.pdf" in done.stderr


def test_merge_keeps_runs_of_one_name_and_reads_a_pts_folder(cli, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "composite.xml").write_text(composite((SOLVER, [("a", 2, "")])))
    assert cli("merge", "old.json", "old.json", "theirs", "-o", "all.json").returncode == 0
    assert [each.name for each in api.load(tmp_path / "all.json")] == ["old", "old", "a"]


def test_saved_results_are_listed_and_named(cli):
    for name, value in (("before", 100), ("before", 101), ("after", 50)):
        file.write(store.new_path(name), [run(name, around(value))])
    store.new_path("broken").write_text("{")
    listing = cli("results").stdout
    assert (listing.count("before"), listing.count("unreadable")) == (2, 1)
    assert len(json.loads(cli("results", "--json").stdout)["results"]) == 4
    assert "The 2 baseline runs drift" in " ".join(cli("compare", "before", "after").stdout.split())


def test_compare_repeats_a_runs_warnings(cli, tmp_path):
    file.write(tmp_path / "busy.json", [run("busy", around(80), warnings=["Other programs were busy."])])
    assert "busy: Other programs were busy." in cli("compare", "old.json", "busy.json").stdout


@pytest.mark.parametrize("arguments", ["merge -o -", "merge -o new/", "export --to csv -o new/"])
def test_what_names_no_file_becomes_none(cli, tmp_path, arguments):
    before = set(tmp_path.iterdir())
    assert cli(*arguments.split(), "old.json").returncode == 2
    assert set(tmp_path.iterdir()) == before


def test_either_name_of_a_renaming_may_hold_an_equals_sign(cli, tmp_path):
    file.write(tmp_path / "ab.json", [run("a: X=1", around(1)), run("b: X=2", around(1))])
    cli("merge", "ab.json", "--rename", "a: X=1=one", "--rename", "2=Y=2", "-o", "new.json")
    assert [each.name for each in api.load(tmp_path / "new.json")] == ["one", "Y=2"]
