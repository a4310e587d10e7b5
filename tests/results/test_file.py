import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from results_examples import SOLVER, composite, workstation

from crunchmark.errors import BadInput
from crunchmark.report import formats, terminal
from crunchmark.report.sections import sections
from crunchmark.results import file, store
from crunchmark.results.limits import MAX_BYTES, Malformed

GOOD = json.dumps(json.loads(file.encode([workstation("Büro")])), indent=1, ensure_ascii=False)
MINIMAL = """{"format": 1, "runs": [{"name": "before", "results": [
  {"workload": "peak.fp32", "params": {"width": "scalar"}, "revision": 1, "device": "gpu0", "api": "cuda",
   "status": "ok", "unit": "GFLOPS", "better": "higher", "samples": [[64410.2, 64398.7], [64402.9]]}]}]}"""


def test_what_is_written_reads_back(tmp_path):
    file.write(tmp_path / "a.json", [workstation()])
    assert file.read(tmp_path / "a.json").runs == [workstation()]
    assert os.listdir(tmp_path) == ["a.json"]  # noqa: PTH208


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert file.parse(GOOD.replace("\n", "\r\n").encode(encoding)).runs == [workstation("Büro")]


def test_unknown_fields_are_ignored():
    assert file.parse(MINIMAL.replace('"name"', '"colour": [1], "name"').encode()).runs[0].name == "before"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (MINIMAL[:120], r"line 2, column \d+: truncated"),
        (MINIMAL.replace('"format": 1', '"format": 2'), "format 2 is newer.*upgrade"),
        (MINIMAL.replace('"format": 1', '"format": true'), r"\$.format"),
        (MINIMAL.replace('"format": 1', '"format": 1.0'), r"\$.format: .*got 1\.0"),
        ('{"name": "a package"}', "not a result file"),
        ("run,workload\n", "not a result file"),
        ("[1]", "not a result file"),
        (MINIMAL.replace("64398.7", "NaN"), r"results\[0\].samples\[0\]\[1\]: NaN"),
        (MINIMAL.replace("64398.7", "1e999"), r"samples\[0\]\[1\]: infinity"),
        (MINIMAL.replace("64402.9", "-1"), r"samples\[1\]\[0\].*negative"),
        (MINIMAL.replace("64402.9", "0"), r"samples\[1\]\[0\].*outside"),
        (MINIMAL.replace("64402.9", "1e300"), r"samples\[1\]\[0\].*outside"),
        (MINIMAL.replace("64402.9", "9" * 5000), "digits"),
        (MINIMAL.replace("64402.9", '"fast"'), r"got `str`.*samples\[1\]\[0\]"),
        (MINIMAL.replace("64402.9", ""), r"samples\[1\]: a process has no samples"),
        (MINIMAL.replace('"samples"', '"simples"'), "has no samples"),
        (MINIMAL.replace('"higher"', "null"), "better"),
        (MINIMAL.replace('"higher"', '"higher", "better": "lower"'), "the key 'better' twice"),
        (MINIMAL.replace('"gpu0"', '" gpu0"'), r"results\[0\].device: ' gpu0'.*gpuN"),
        (MINIMAL.replace('"gpu0"', '"gpu0:cuda"'), r"results\[0\].device"),
        (MINIMAL.replace('"cuda"', '"CUDA"'), r"results\[0\].api: 'CUDA'"),
        (MINIMAL.replace('"name"', '"devices": [{"id": "cpu ", "name": ""}], "name"'), r"devices\[0\].id"),
        (MINIMAL.replace('"unit"', '"units"'), r"`unit`.*results\[0\]"),
        (MINIMAL.replace("before", r"\ud800"), r"runs\[0\].name.*surrogate"),
        ('{"format": 1, "runs": ' + "[" * 40 + "]" * 40 + "}", "limit of 32"),
        ('{"runs": ' + "[" * 100_000, "limit of 32"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_is_refused_with_its_name_place_and_cause(tmp_path, content, message):
    (tmp_path / "bad.json").write_text(content)
    with pytest.raises(BadInput, match=rf"bad\.json: .*{message}"):
        file.read(tmp_path / "bad.json")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as stream:
        stream.truncate(MAX_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 256 MiB"):
        file.read(tmp_path / "huge.json")


def refused_or_usable(content):
    try:
        runs = file.parse(content).runs
    except Malformed:
        return
    assert "\x1b" not in terminal.render(sections(runs))
    assert file.parse(formats.render(runs, "json")).runs == runs
    for name in ("csv", "markdown", "pts"):
        assert formats.render(runs, name)


PTS = composite((SOLVER, [("a", "2", "1:2:3"), ("b", "5", "4:6")]), systems="ab")
PIECES = [b"", b"-", b"0", b"e99", b"<", b'"', b"&#27;", b"\xff", b",", b":", b"nan", b"[", b"\\u0000"]


@settings(max_examples=300)
@given(st.sampled_from([MINIMAL, PTS]), st.integers(0, len(PTS)), st.integers(0, 4), st.sampled_from(PIECES))
def test_damaged_bytes_never_crash(text, start, length, piece):
    content = text.encode()
    start %= len(content)
    refused_or_usable(content[:start] + piece + content[start + length :])


def slots(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


@pytest.mark.parametrize(
    "value", [None, 0, -1, 1e-320, 1e308, 10**400, "", "\x1b[2J\0", [], {}], ids=lambda _: ""
)
def test_an_odd_value_in_any_field_never_crashes(value):
    metered = workstation("after", 1).results[-2]
    runs = [type(workstation())(name=name, results=[metered]) for name in "ab"] + file.parse(
        PTS.encode()
    ).runs[:1]
    document = json.loads(file.encode(runs))
    document["runs"][1]["results"][0]["limit"] = 70000
    for node, key in list(slots(document["runs"][1:])):
        node[key], kept = value, node[key]
        refused_or_usable(json.dumps(document).encode())
        node[key] = kept


def save(name, age):
    path = store.new_path(name)
    file.write(path, [workstation(name)])
    os.utime(path, (1e9 - age, 1e9 - age))
    return path


def test_runs_saved_under_one_name_both_survive():
    old, new = save("before", 20), save("before", 10)
    assert store.locate_all("before") == [old, new]
    assert store.locate_all("latest") == [new]
    assert store.locate_all(next(store.saved_results()).id) == [old]


def test_any_name_stays_inside_the_folder_and_finds_its_own_file():
    for name in ["../../etc/x", "a/b", "a b", "a-b", "..", "東京" * 200, "\x1b[2J", "v1.abcdef"]:
        path = save(name, 0)
        assert path.parent == store.folder()
        assert store.locate_all(name) == [path]


def test_a_default_name_is_not_one_already_saved():
    save(name := store.default_name(), 0)
    assert store.default_name() != name


def test_an_unknown_name_suggests_the_nearest():
    save("before", 0)
    with pytest.raises(BadInput, match="did you mean before"):
        store.locate_all("befor")
