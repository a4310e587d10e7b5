"""What a result records of a user's profile, and what may be added to it later."""

import getpass
import json
from pathlib import Path

import pytest
from msgspec.structs import replace
from results_examples import SOLVER, composite

from crunchmark.api.ab import ab
from crunchmark.api.corun import corun
from crunchmark.api.results import load, merge
from crunchmark.api.run import BadInput, Choice, run, select
from crunchmark.machine.cpu import topology

CPU = Choice(devices=["cpu"])
SIZED = """\
name = "sized"
command = ["wc", "-c", "{corpus}"]
files.corpus.small = "small.txt"
score = { pattern = '^ *{score} ', unit = "ms" }
"""


@pytest.fixture(autouse=True)
def _profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sized.toml").write_text(SIZED)
    Path("small.txt").write_text("x" * 100)


def measured(*selectors, **options):
    return run(selectors, CPU, **{"effort": "quick", "output": "r.json"} | options).runs[0].results


def test_resuming_adds_no_samples_of_another_input():
    (first,) = measured("sized.toml", effort="default", budget_seconds=0.001)
    Path("small.txt").write_text("x" * 1000)
    (later,) = measured("sized.toml", effort="default", resume=True)
    assert (later.samples, later.input) == (first.samples, first.input)
    assert "its input has changed" in later.warnings[-1]


def test_resuming_refuses_another_revision():
    measured("sized.toml")
    Path("sized.toml").write_text("revision = 2\n" + SIZED)
    with pytest.raises(BadInput, match="sized at revision 1, and it is now at 2"):
        measured("sized.toml", resume=True)


def test_resuming_adds_nothing_to_a_setting_or_a_node():
    sides = ab("sized.toml", ["X=1"], ["X=2"], CPU, effort="quick", output="ab.json").runs
    merge([replace(sides[0], node="far", settings={})], "fleet.json")
    for command in ("ab", "fleet"):
        with pytest.raises(BadInput, match=f"is a run of `crunchmark {command}`"):
            measured("latency", output=f"{command}.json", resume=True)


@pytest.mark.skipif(topology().usable < 2, reason="one CPU")
def test_a_setting_of_openmps_threads_reaches_the_program():
    Path("omp.toml").write_text(
        'name = "omp"\ncommand = ["printenv", "OMP_NUM_THREADS"]\nscore.pattern = "^{score}$"'
    )
    sides = ab("omp.toml", ["OMP_NUM_THREADS=1"], ["OMP_NUM_THREADS=2"], CPU, effort="quick").runs
    assert [side.results[0].samples[0][0] for side in sides] == [1, 2]


def test_a_suite_finds_an_input_in_its_own_folder():
    Path("suites").mkdir()
    Path("suites/own.txt").write_text("x" * 7)
    Path("own.txt").write_text("x" * 9)
    Path("suites/s.toml").write_text('select = ["../sized.toml:corpus=own.txt"]')
    Path("outer.toml").write_text('select = ["suites/s.toml"]')
    (result,) = measured("outer.toml")
    assert (result.params, result.samples[0][0]) == ({"corpus": "own.txt"}, 7)
    assert measured("outer.toml:corpus=small.txt", force=True)[0].samples[0][0] == 100


def test_resuming_adds_nothing_to_an_imported_run():
    Path("pts.dat").write_text(composite((SOLVER, [("a", "2", "1:2:3")])))
    with pytest.raises(BadInput, match="is a run of Phoronix Test Suite"):
        measured("latency", output="pts.dat", resume=True)


def test_a_download_with_a_new_address_is_a_new_file():
    paths = set()
    for folder in "ab":
        Path("sized.toml").write_text(f'{SIZED}files.corpus.large.url = "https://example.org/{folder}/c.txt"')
        (case,) = select("sized.toml:corpus=large").cases
        paths |= {asset.path for asset in case.workload.assets(case.arguments)}
    assert len(paths) == 2


def test_a_co_run_records_how_it_used_the_cpu_and_is_not_repeated_by_run():
    choice = Choice(devices=["cpu"], threads=1, isa="sse2")
    (head,) = corun("peak.fp32:width=scalar", choice, effort="quick", output="co.json").runs
    assert {"threads": 1, "isa": "sse2"}.items() <= head.settings.items()
    with pytest.raises(BadInput, match="measured by `crunchmark corun`"):
        select("co.json")


def test_a_path_names_no_user_and_still_resumes_and_repeats(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    (scratch := tmp_path / "scratch" / getpass.getuser()).mkdir(parents=True)
    (scratch / "in.txt").write_text("x")
    Path("sized.toml").write_text(f"{SIZED}params.listed = [{json.dumps(str(home / 'a.bin'))}]")
    for selector, output in (
        ("sized.toml", "listed.json"),
        (f"sized.toml:corpus={scratch}/in.txt", "r.json"),
    ):
        first = measured(selector, output=output)
        assert measured(selector, output=output, resume=True) == first
    (result,) = load("r.json")[0].results
    assert result.params["listed"] == "~/a.bin"
    assert result.params["corpus"].endswith("/scratch/<user>/in.txt")
    assert select("listed.json", "sized.toml").left_out == []


def test_one_row_is_one_file():
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "own.txt").write_text(folder)
        Path(folder, "s.toml").write_text('select = ["../sized.toml:corpus=own.txt"]')
    with pytest.raises(BadInput, match="selected twice, for different files"):
        select("a/s.toml", "b/s.toml")
    Path("s.toml").write_text('select = ["sized.toml:corpus=small.txt"]')
    assert len(select("s.toml", "sized.toml:corpus=small.txt").cases) == 1
    uuids = [f"0b9e1c52-3c1f-4a55-9d57-0e1f2a3b4c5{digit}" for digit in "12"]
    first, second = select(*(f"sized.toml:corpus=disks/{uuid}/in.txt" for uuid in uuids)).cases
    assert first.recorded_params != second.recorded_params
    assert uuids[0] not in first.recorded_params["corpus"]
