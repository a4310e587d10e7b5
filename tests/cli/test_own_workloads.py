import json

from devices import require

from crunchmark.api.results import load

MINE = """\
from crunchmark.api.authoring import GFLOPS, F32, Workload

def mixed(k, xs):
    xs[k.item] = xs[k.item] + k.item

def prepare(setup):
    setup.device.compile(mixed, setup.device.empty(F32, 1024))

WORKLOADS = [Workload(name="mine", summary="", unit=GFLOPS, prepare=prepare, apis=["cpu"])]
"""


def test_a_mistake_names_its_line_and_an_unlisted_api_is_unsupported(cli, tmp_path):
    require("opencl")
    (tmp_path / "mine.py").write_text(MINE)
    done = cli("run", "mine.py", "--device", "cpu", "--device", "cpu:opencl", "--quick", "-o", "r.json")
    assert done.returncode == 3, done.stderr
    results = {
        each["api"]: each for each in json.loads((tmp_path / "r.json").read_text())["runs"][0]["results"]
    }
    assert results["cpu"]["reason"].endswith("(mine.py, line 4)")
    assert results["opencl"]["status"] == "unsupported"


ODD = """\
import enum, os, time
import numpy as np
from crunchmark.api.authoring import GFLOPS, Job, Workload

def prepare(setup):
    details = {"norm": np.float32(0.5), "none": None, "shape": [2, 3], "nan": np.nan}
    details["library"] = os.path.expanduser("~/lib/x.so")
    score = {"numpy": lambda: np.float32(2), "huge": lambda: 1e20}.get(setup.params["kind"])
    return Job(launch=lambda n: time.sleep(n / 1000), work=np.float32(9), check=None, score=score,
               details=details, blocking=True, arithmetic=("f32", np.float32(9), np.float32(4)))

def knobs(device, params):
    return {"tile": [(8, 8)] if params["kind"] == "tuple" else [np.int64(8)],
            "way": [enum.IntEnum("Way", "UP").UP]}

WORKLOADS = [Workload(name="odd", summary="", unit=GFLOPS, prepare=prepare, knobs=knobs,
                      params={"kind": ["timed", "numpy", "huge", "tuple"]})]
"""
ODD_DETAILS = {"norm": 0.5, "shape": "[2, 3]", "nan": "nan", "library": "~/lib/x.so"}


def test_whatever_a_workload_reports_the_file_opens(cli, tmp_path):
    (tmp_path / "odd.py").write_text(ODD)
    assert cli("run", "odd.py", "--device", "cpu", "--quick", "-o", "r.json").returncode == 3
    results = load(tmp_path / "r.json")[0].results
    assert [each.status for each in results] == ["ok", "ok", "failed", "failed"]
    assert (results[1].details, results[1].knobs, results[1].samples[0][0]) == (
        ODD_DETAILS,
        {"tile": 8, "way": 1},
        2,
    )
    assert "1e+20 is not a positive number from" in results[2].reason
    assert "a knob's value must be" in results[3].reason


def test_so_does_a_co_runs(cli, tmp_path):
    (tmp_path / "odd.py").write_text(ODD)
    done = cli("corun", "odd.py:kind=timed", "--device", "cpu", "--quick", "-o", "r.json")
    assert done.returncode == 0, done.stderr
    assert ODD_DETAILS.items() <= load(tmp_path / "r.json")[0].results[0].details.items()


PATH_KNOB = """\
import os, time
from crunchmark.api.authoring import GFLOPS, Job, Workload

LIBRARY = os.path.expanduser("~/lib/x.so")

def prepare(setup):
    assert setup.knobs["library"] == LIBRARY
    return Job(launch=lambda n: time.sleep(n / 1000), work=9, check=None, blocking=True)

WORKLOADS = [Workload(name="mine", summary="", unit=GFLOPS, prepare=prepare,
                      knobs=lambda device, params: {"library": [LIBRARY]})]
"""


def test_a_knob_that_is_a_path_names_no_user_and_reaches_every_process(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PATH_KNOB)
    assert cli("run", "mine.py", "--device", "cpu", "-o", "run.json").returncode == 0
    assert cli("corun", "mine.py", "--device", "cpu", "--quick", "-o", "corun.json").returncode == 0
    plain, shared = (each.results[0] for each in load(tmp_path / "run.json", tmp_path / "corun.json"))
    assert plain.knobs == shared.knobs == {"library": "~/lib/x.so"}
    assert len(plain.samples) == 5
