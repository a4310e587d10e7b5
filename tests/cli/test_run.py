import csv
import getpass
import json
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

ONE = ["peak.int32:width=scalar", "--device", "cpu"]


def results_in(path):
    return json.loads(path.read_text())["runs"][-1]["results"]


def test_the_default_suite_runs_and_exports(cli, tmp_path):
    done = cli("run", "--device", "cpu", "--quick", "-o", "é x.json", env={"LC_ALL": "C"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 80
    rows = list(csv.DictReader(cli("export", "é x.json", "--to", "csv").stdout.splitlines()))
    scored = {row["workload"] for row in rows if row["status"] == "ok" and row["verified"] == "true"}
    assert {"peak.fp32", "peak.int16", "memory.triad", "latency.launch", "rc5"} <= scored
    assert {row["status"] for row in rows if row["workload"].startswith("transfer")} == {"unsupported"}
    words = (tmp_path / "é x.json").read_text().replace('"', " ").split()
    assert not {socket.gethostname(), getpass.getuser()} & set(words)


def test_five_processes_give_an_interval_and_the_result_can_be_repeated(cli, tmp_path):
    assert cli("run", *ONE, "-o", "theirs.json").returncode == 0
    (row,) = csv.DictReader(cli("export", "theirs.json", "--to", "csv").stdout.splitlines())
    assert len(results_in(tmp_path / "theirs.json")[0]["samples"]) == 5
    assert float(row["low"]) < float(row["value"]) < float(row["high"])
    again = cli("run", "theirs.json", "--device", "cpu", "--quick", "-o", "ours.json")
    assert [result["params"] for result in results_in(tmp_path / "ours.json")] == [{"width": "scalar"}]
    assert "inconclusive" in again.stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["peek.fp32"], "peak.fp32"),
        (["--device", "cpu0"], "the nearest are cpu"),
        (["--api", "metal"], "vulkan"),
        (["--threads", "0"], "--threads 0"),
        (["--quick", "--thorough"], "exclude each other"),
        (["--budget", "nan"], "--budget"),
        (["--resume"], "--resume needs -o"),
        (["-o", "taken.json"], "--force"),
        (["-o", "taken.json", "--resume"], "taken.json"),
        (["-o", "taken.json/run.json"], "taken.json"),
        (["-o", "."], "."),
        (["-o", "new/"], "new/ names a folder"),
        (["-o", "-"], "give a file"),
    ],
)
def test_bad_input_is_refused_before_measuring(cli, tmp_path, args, message):
    (tmp_path / "taken.json").write_text("precious")
    done = cli("run", *args)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert message in line
    assert (tmp_path / "taken.json").read_text() == "precious"


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_stopped_run_keeps_its_results_leaves_no_process_and_resumes(cli, tmp_path, stop, code):
    args, path = ["run", "peak.int32", "--device", "cpu", "-o", "run.json"], tmp_path / "run.json"
    process = psutil.Popen(
        [sys.executable, "-m", "crunchmark", *args],
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (path.exists() and (workers := process.children())):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait(30) == code
    _, alive = psutil.wait_procs(workers, timeout=3)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    before = results_in(path)
    assert 0 < sum(len(result["samples"]) for result in before) < 10
    if stop != signal.SIGKILL:
        return
    assert "has effort default" in cli(*args, "--resume", "--quick").stderr
    assert cli(*args, "--resume").returncode == 0
    after = {result["params"]["width"]: result["samples"] for result in results_in(path)}
    assert [len(samples) for samples in after.values()] == [5, 5]
    assert after[before[0]["params"]["width"]][0] == before[0]["samples"][0]


def test_ab_measures_both_settings(cli, tmp_path):
    done = cli("ab", *ONE, "--a", "threads=1", "isa=sse2", "--b", "threads=1", "--json", "-o", "ab.json")
    (row,) = json.loads(done.stdout)["rows"]
    runs = json.loads((tmp_path / "ab.json").read_text())["runs"]
    assert [run["settings"].get("isa") for run in runs] == ["sse2", None]
    assert row["run"] == "b: threads=1"
    assert row["low"] < row["ratio"] < row["high"]
    assert json.loads(cli("compare", "ab.json", "--json").stdout) == json.loads(done.stdout)


@pytest.mark.parametrize("args", [[], ["--a", "thread=1"], ["--a", "threads=two"]])
def test_ab_refuses_what_is_no_setting(cli, args):
    done = cli("ab", *args)
    assert done.returncode == 2
    assert "--a" in done.stderr


def test_devices_lists_the_cpu_and_the_system(cli):
    facts = json.loads(cli("devices", "--json").stdout)
    assert facts["devices"][0]["id"] == "cpu"
    assert facts["system"]["Processor"].split()[0] in cli("devices").stdout
