import pickle
import sys

import pytest

from crunchmark.errors import BadInput
from crunchmark.measure.selectors import select
from crunchmark.workloads import catalog

HEAD = "from crunchmark.api.authoring import *\n"


def declaring(name="mine", more=""):
    return f"{HEAD}WORKLOADS = [Workload(name={name!r}, summary='', unit=GBPS, prepare=print, {more})]\n"


@pytest.fixture(autouse=True)
def _own_path(monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = (", "SyntaxError: .*line 1"),
        ("\nimport no_such_module", "line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", "line 1: SystemExit"),
        ("x = 1", "set WORKLOADS"),
        ("WORKLOADS = ['mine']", "set WORKLOADS"),
        (declaring("a,b"), "a,b: the name must be"),
        (declaring("rc5"), "name: rc5 is taken"),
        (declaring(more="suite='core'"), "mine: the suite core is built in"),
        (declaring(more="params={'n': 5}"), r"mine: params\['n'\] must be a list"),
        (declaring(more="params={'n': [float('nan')]}"), r"mine: params\['n'\] must be a list"),
        (declaring(more="params={'n': [5]}, defaults=[{'n': None}]"), "mine: the values in defaults"),
        (declaring(more="revision='2'"), "mine: revision must be a whole number"),
        (declaring(more="suite=['a']"), "mine: suite must be one name"),
        (declaring().replace("GBPS", "Unit('it/s', better='high')"), "line 2: ValueError: a Unit takes"),
        (declaring().replace("GBPS", "'it/s'"), "mine: unit must be a Unit"),
        (declaring().replace("GBPS", "lambda params: 'it/s'"), "mine: unit must be a Unit"),
        (declaring() + "WORKLOADS *= 2", "mine: two workloads"),
    ],
)
def test_a_mistake_in_a_python_file_is_one_line(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(BadInput, match=f"^{tmp_path / 'mine.py'}: {message}"):
        select([str(tmp_path / "mine.py")])


def test_a_file_is_read_afresh_may_import_a_neighbour_and_cannot_print_a_result(tmp_path, capsys):
    (tmp_path / "my_neighbour.py").write_text("print('loading')")
    for name in ("first", "second"):
        (tmp_path / "mine.py").write_text(
            "import my_neighbour\n" + declaring(name), "utf-8-sig", newline="\r\n"
        )
        assert select([str(tmp_path / "mine.py")])[0].workload.name == name
    assert capsys.readouterr() == ("", "loading\n")


def test_entry_points_add_workloads_and_a_broken_one_hides_none(tmp_path, monkeypatch, request):
    (tmp_path / "acme_benchmarks.py").write_text(declaring("acme.fast", "suite='acme-all'"))
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    points = "[crunchmark.workloads]\na = acme_benchmarks:WORKLOADS\nb = acme_broken\n"
    (tmp_path / "acme-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    catalog.plugins.cache_clear()
    request.addfinalizer(catalog.plugins.cache_clear)
    (case,) = select(["acme.fast", "acme", "acme-all"])
    assert pickle.loads(pickle.dumps(case)).workload.name == "acme.fast"
    with pytest.raises(BadInput, match=r"nearest are acme.fast.*did not load: acme_broken"):
        select(["acme.fsat"])


def test_a_listed_whole_float_is_selected_without_its_point(tmp_path):
    (tmp_path / "mine.py").write_text(declaring(more="params={'scale': [0.5, 1.0]}"))
    (case,) = select([f"{tmp_path / 'mine.py'}:scale=1"])
    assert str(case.params["scale"]) == "1.0"
