import json

import pytest
from results_examples import SOLVER, composite

from crunchmark.api.selection import select
from crunchmark.errors import BadInput


@pytest.fixture
def result_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*rows):
        rest = {
            "revision": 1,
            "device": "gpu0",
            "api": "cuda",
            "status": "ok",
            "unit": "s",
            "better": "lower",
        }
        results = [{"workload": name, "params": params, "samples": [[1.0]], **rest} for name, params in rows]
        (tmp_path / "theirs.json").write_text(
            json.dumps({"format": 1, "runs": [{"name": "a", "results": results}]})
        )
        return "theirs.json"

    return write


def rows(selection):
    return [(case.entry.name, case.params) for case in selection.cases]


def test_nothing_means_core():
    assert select() == select("core")


def test_a_result_file_repeats_its_cases(result_file):
    cases = [
        ("blas.gemm", {"dtype": "f64", "trans": "NT", "n": 100}),
        ("render.indigo", {"scene": "bedroom"}),
    ]
    selection = select(result_file(*cases, *cases, ("gone", {})), "rc5")
    assert rows(selection) == [*cases, ("rc5", {})]
    assert [run.name for run in selection.repeated] == ["a"]
    assert [reason.split()[0] for reason in selection.left_out] == ["gone"]


@pytest.mark.parametrize(
    "row",
    [
        ("mine.py", {}),
        ("./mine.py", {}),
        ("mine", {}),
        ("mine.toml", {}),
        ("apps", {}),
        ("render.blender:scene=mine.py", {}),
        ("render.blender", {"scene": "mine.py"}),
        ("render.indigo", {"scene": "--other-flag"}),
        ("md.namd", {"system": "mine.py"}),
        ("onnx", {"model": "mine.py"}),
        ("rc5", {"command": "touch ran"}),
    ],
    ids=str,
)
def test_a_result_file_loads_no_file_and_gives_no_argument(result_file, tmp_path, row):
    (tmp_path / "mine.py").write_text("open('ran', 'w')")
    (tmp_path / "mine.toml").write_text("name = 'mine'\ncommand = ['touch', 'ran']")
    assert rows(select(result_file(row, ("rc5", {})))) == [("rc5", {})]
    with pytest.raises(BadInput, match="no case that can be repeated"):
        select(result_file(row))
    assert not (tmp_path / "ran").exists()


def test_a_workload_file_that_the_user_names_can_be_repeated_with_its_listed_values(result_file, tmp_path):
    (tmp_path / "mine.toml").write_text(
        "name = 'mine'\ncommand = ['echo', '{word}']\nparams.word = ['a', 'b']"
    )
    selection = select(result_file(("mine", {"word": "b"}), ("mine", {"word": "c"})), "mine.toml:word=a")
    assert rows(selection) == [("mine", {"word": "b"}), ("mine", {"word": "a"})]
    assert selection.left_out == ["mine: a result file cannot set word=c; give it as a selector"]


def test_a_parameter_that_ends_like_a_result_file_is_none():
    with pytest.raises(BadInput, match="nearest are onnx"):
        select("onxx:model=a.json")


def test_an_imported_result_says_why_it_cannot_be_repeated(tmp_path):
    (tmp_path / "composite.xml").write_text(composite((SOLVER, [("a", "2", "1:2:3")])))
    with pytest.raises(BadInput, match="Solver is from Phoronix Test Suite's format"):
        select(tmp_path / "composite.xml")
