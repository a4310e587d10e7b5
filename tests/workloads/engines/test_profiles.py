"""The profiles meet only stand-ins here, which print lines in each program's recorded format."""

import socket
import sys

import pytest
from fake_programs import CPU, GPU, OPENCL_GPU, install, scored

from crunchmark.errors import Failed, Wrong
from crunchmark.measure.selectors import select

ENERGY = "ENERGY: {} 1.0 2.0 3.0 4.0 -5.0 6.0 0.0 0.0 7.0 {} 298.0 -9.0 -8.0 297.9"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("CRUNCHMARK_ENGINES", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "input").write_text("outputName /usr/tmp/out")
    return lambda name, code: install(tmp_path, monkeypatch, name, code)


def printing(*lines):
    return f"print(*{lines!r}, sep='\\n')"


@pytest.mark.parametrize("name", ["md.namd", "chess.lc0", "render.octane", "render.indigo", "neatbench"])
def test_each_is_marked_untested(name):
    assert select([name])[0].workload.untested


@pytest.mark.parametrize("rate", ["0.25 days/ns", "4 ns/day"])
def test_namd(stand_in, rate):
    head = ["Info: NAMD 3.0 for Linux", f"Info: Benchmark time: 64 CPUs 0.02 s/step {rate} 4678.59 MB memory"]
    stand_in("namd3", printing(*head, ENERGY.format(0, -1000.5), ENERGY.format(500, -1001.5)))
    score, job = scored("md.namd:system=input")
    assert (score, job.details) == (4, {"version": "3.0"})
    with pytest.raises(Failed, match="did not say that it ran on"):  # a build without CUDA
        scored("md.namd:system=input", GPU)
    stand_in("namd3", printing(*head, ENERGY.format(0, -1000.5), ENERGY.format(500, -900)))
    with pytest.raises(Wrong, match="-900 is not within 2%"):
        scored("md.namd:system=input")


@pytest.mark.skipif(sys.platform != "linux", reason="the filter is Linux's")
def test_namd_cannot_send_its_usage_packet(stand_in):
    with socket.socket(type=socket.SOCK_DGRAM) as makers:
        makers.bind(("127.0.0.1", 0))
        makers.settimeout(5)
        send = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'user', {makers.getsockname()})"
        lines = ["Info: Benchmark time: 1 CPUs 1 s/step 4 ns/day", *(ENERGY.format(n, -1) for n in (0, 1))]
        code = f"import contextlib, socket\nwith contextlib.suppress(OSError): {send}\nsocket.socketpair()\n"
        stand_in("namd3", code + printing(*lines))
        assert scored("md.namd:system=input")[0] == 4
        with socket.socket(type=socket.SOCK_DGRAM) as ours:  # this process keeps its network
            ours.sendto(b"first", makers.getsockname())
        assert makers.recv(16) == b"first"


def test_lc0(stand_in):
    def lc0(move):
        mate = f"print('bestmove', {move!r} if any('--fen' in word for word in sys.argv) else 'a2a3')"
        stand_in("lc0", f"assert '--backend=cuda-auto' in sys.argv; {mate}; print('Nodes/second    : 31199')")
        return scored("chess.lc0:network=input", GPU)[0]

    assert lc0("e2e8") == 31199
    with pytest.raises(Wrong):
        lc0("e2e7")


def test_octane(stand_in):
    stand_in("octane", "open(sys.argv[-1], 'w').write('OctaneBench 2020.1\\nTotal score:\\n1281.89\\n')")
    score, job = scored("render.octane", GPU)
    assert (score, job.check) == (1281.89, None)


def test_indigo(stand_in):
    stand_in(
        "indigo_benchmark", printing(f"{GPU.name} (OpenCL) - Bedroom: 35.51 M samples/s (1280x720, 60.1 s)")
    )
    assert scored("render.indigo:scene=bedroom", OPENCL_GPU)[0] == 35.51
    with pytest.raises(Failed, match="no usable score"):
        scored("render.indigo:scene=supercar", CPU)


def test_neatbench_does_not_take_the_cards_number_for_a_score(stand_in):
    stand_in(
        "NeatBench5", "input(); " + printing(f"Best combination: GPU only ({GPU.name}): 61.5 frames/sec")
    )
    assert scored("neatbench", GPU)[0] == 61.5
    stand_in("NeatBench5", printing(f"Best combination: GPU only ({GPU.name})"))
    with pytest.raises(Failed, match="no usable score"):
        scored("neatbench", GPU)
