"""LuxCoreRender: path tracing for a fixed time, scored by its own count of samples a second.

`pyluxcore` replaces `malloc` and brings its own CUDA compiler, so it runs in a process of its own.
"""

import json
import math
import re
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from crunchmark import install
from crunchmark.backends.spec import Spec
from crunchmark.errors import Failed, Unsupported
from crunchmark.results.model import Params
from crunchmark.workloads.base import Job, Setup, Unit, Workload
from crunchmark.workloads.engines.assets import Asset, Input, combined, local
from crunchmark.workloads.engines.inprocess import refuse_isa
from crunchmark.workloads.engines.pictures import (
    SMALL_SAMPLES,
    SMALL_SIDE,
    expect_picture,
    read_picture,
    small_render,
)
from crunchmark.workloads.programs import locations
from crunchmark.workloads.programs.runner import as_text, run_program, scratch_folder, script

GENERATED = "generated"
SCENES = {
    scene: Asset(
        name=f"luxcore/{name}.zip",
        url=f"https://github.com/LuxCoreRender/LuxCoreTestScenes/releases/download/v2.3/{name}.zip",
        size=size,
        unpack=True,
    )
    for scene, name, size in [
        ("dlsc", "DLSC", 21478547),
        ("danish-mood", "DanishMood", None),
        ("orange-juice", "OrangeJuice", 163761524),
        ("luxcore-benchmark", "LuxCore2.1Benchmark", 67382025),
        ("rainbow-colors", "RainbowColorsAndPrism", 1975101),
    ]
}
APIS = ("cpu", "cuda", "opencl")
MOST_SECONDS = 3600
_SETUP_SECONDS = 1800  # a GPU's kernels take minutes to compile


def in_luxcore(library: str, config: str, settings: Params, seconds: float, side: int, samples: int) -> None:
    """Renders for at least `seconds` and `samples` a pixel. With no settings, it lists devices."""
    import array
    import json
    import sys
    import time
    from pathlib import Path

    sys.path.insert(0, library)
    import pyluxcore as lux

    lux.Init()
    if not settings:
        listed = lux.GetOpenCLDeviceDescs()
        keys = [
            f"opencl.device.{number}" for number in range(len(listed.GetAllUniqueSubNames("opencl.device")))
        ]
        devices = [[listed.Get(f"{key}.{fact}").GetString() for fact in ("type", "name")] for key in keys]
        Path("facts.json").write_text(json.dumps({"devices": devices}))
        return
    lux.AddFileNameResolverPath(str(Path(config).parent))
    properties = lux.Properties(config)
    for prefix in ("batch.halt", "film.subregion", "film.outputs", "film.imagepipeline", "periodicsave"):
        properties.DeleteAll(properties.GetAllNames(prefix))
    size = [
        properties.Get(f"film.{name}", [usual]).GetInt() for name, usual in (("width", 640), ("height", 480))
    ]
    width, height = (max(4, round(each * side / max(size))) for each in size) if side else size
    settings |= {"film.width": width, "film.height": height}
    for key, value in (settings | {"film.outputs.0.type": "RGB", "film.outputs.0.filename": "a.exr"}).items():
        properties.Set(lux.Property(key, [value]))
    configuration = lux.RenderConfig(properties)
    session = lux.RenderSession(configuration)

    def statistic(name: str) -> float:
        return float(session.GetStats().Get(f"stats.renderengine.{name}").GetFloat())

    session.Start()
    session.UpdateStats()
    while (left := seconds - statistic("time")) > 0 or statistic("pass") < samples:
        time.sleep(min(1, max(0.02, left)))  # each update stalls a GPU
        session.UpdateStats()
    facts = {"version": lux.Version(), "rate": statistic("total.samplesec"), "shape": [height, width, 3]}
    session.Stop()
    pixels = array.array("f", [0]) * (width * height * 3)
    session.GetFilm().GetOutputFloat(lux.FilmOutputType.RGB, pixels)
    Path("image.raw").write_bytes(pixels)
    Path("facts.json").write_text(json.dumps(facts))
    print(facts)  # for the log


def prepare(setup: Setup) -> Job:
    spec, scene, seconds = setup.device.spec, setup.params["scene"], setup.params["seconds"]
    locations.require_native_cpu(spec, "LuxCoreRender")  # PoCL takes too long to compile its kernels
    refuse_isa(spec, "LuxCoreRender")
    if seconds > MOST_SECONDS:
        raise Unsupported(f"seconds may be up to {MOST_SECONDS}")
    folder = setup.device.resources.enter_context(scratch_folder())
    source = None if scene == GENERATED else _source(scene)
    config, env = source.path if source else _generate(folder), locations.confining(spec) | _own_malloc()

    def luxcore(settings: Params, seconds: float = 0, side: int = 0, samples: int = 2) -> Any:
        """With fewer than 2 samples, some pixels would be black."""
        (folder / "facts.json").unlink(missing_ok=True)
        halt = {"seconds": seconds, "side": side, "samples": samples}
        words = [
            sys.executable,
            script(folder, in_luxcore, library=_library(), config=config, settings=settings, **halt),
        ]
        run_program(words, deadline_seconds=seconds + _SETUP_SECONDS, folder=folder, env=env, name="luxcore")
        facts = json.loads((folder / "facts.json").read_bytes())
        return facts | {"pixels": read_picture(folder / "image.raw", facts["shape"])} if settings else facts

    on_cpu: Params = {"renderengine.type": "PATHCPU", "native.threads.count": locations.threads_of(spec)}
    settings = on_cpu if spec.api == "cpu" else on_device(spec, luxcore({})["devices"])
    key = (in_luxcore, _package(), source.sha256 if source else (folder / "generated.scn").read_bytes())
    other_seed = on_cpu | {"renderengine.seed": 2}
    reference = small_render(lambda: luxcore(other_seed, 0, SMALL_SIDE, SMALL_SAMPLES)["pixels"], *key)
    details: Params = {"engine": settings["renderengine.type"]}
    timed: dict[str, Any] = {}

    def launch(count: int) -> None:
        timed.update(luxcore(settings, seconds))
        details["version"] = timed["version"]

    return Job(
        launch=launch,
        work=1,
        score=lambda: float(timed["rate"]) / 1e6,
        check=lambda: details.update(psnr_db=expect_picture(timed.pop("pixels"), reference, ours=not source)),
        warm_up=lambda: None,  # it compiles its kernels before it starts its clock
        details=details,
        input=source.sha256 if source else None,
    )


def on_device(spec: Spec, listed: list[list[str]]) -> Params:
    """The settings that give one of the listed devices all the work, and the host's threads none."""
    devices = sorted(listed, key=lambda device: device[0].startswith("CUDA"))  # the selection string's order
    offered = [place for place, (kind, _) in enumerate(devices) if kind.startswith(spec.api.upper())]
    chosen = offered[locations.place_among(spec, [devices[place][1] for place in offered], "LuxCoreRender")]
    return {
        "renderengine.type": "PATHOCL",
        "opencl.devices.select": "".join("01"[place == chosen] for place in range(len(devices))),
        "opencl.native.threads.count": 0,
        "context.cuda.optix.enable": 0,
    }


def _generate(folder: Path) -> Path:
    """Twenty-five matte and metal pyramids on a floor, under a sky and a sun."""

    def mesh(name: str, material: str, colour: list[float], points: list[float], faces: str) -> str:
        shade, corners = (" ".join(f"{number:.4f}" for number in each) for each in (colour, points))
        tint = "kd" if material == "matte" else "n"
        lines = [f"materials.{name}.type = {material}", f"materials.{name}.{tint} = {shade}"]
        lines += [
            f"shapes.{name}.{key}"
            for key in ("type = inlinedmesh", f"vertices = {corners}", f"faces = {faces}")
        ]
        lines += [f"objects.{name}.{key} = {name}" for key in ("shape", "material")]
        return "".join(f"scene.{line}\n" for line in lines)

    text = _SURROUNDINGS + mesh("floor", "matte", [0.6] * 3, [-90, -90, 0, 90, -90, 0, 0, 90, 0], "0 1 2")
    for number in range(25):
        x, y = 1.3 * (number % 5 - 2), 1.3 * (number // 5 - 2)
        points = [
            x,
            y,
            1.1,
            x - 0.5,
            y - 0.5,
            0,
            x + 0.5,
            y - 0.5,
            0,
            x + 0.5,
            y + 0.5,
            0,
            x - 0.5,
            y + 0.5,
            0,
        ]
        colour = [0.5 + 0.4 * math.sin(number * k) for k in (1, 2, 3)]
        text += mesh(f"p{number}", ("matte", "metal2")[number % 2], colour, points, "0 1 2 0 2 3 0 3 4 0 4 1")
    (folder / "generated.scn").write_text(text)
    (folder / "generated.cfg").write_text(_CONFIG)
    return folder / "generated.cfg"


_CONFIG = """\
scene.file = generated.scn
film.width = 640
film.height = 360
sampler.type = SOBOL
"""
_SURROUNDINGS = """\
scene.camera.lookat.orig = 7 -6 5
scene.camera.lookat.target = 0 0 0
scene.lights.sky.type = constantinfinite
scene.lights.sky.color = 0.3 0.35 0.45
scene.lights.sun.type = distant
scene.lights.sun.direction = -0.3 -0.6 -1
scene.lights.sun.theta = 25
scene.lights.sun.gain = 3 2.8 2.5
"""


def _source(scene: str) -> Input:
    if scene in SCENES:
        found = SCENES[scene].get()
        if not (config := next(found.path.glob("*/LuxCoreScene/render.cfg"), None)):
            raise Failed(f"{SCENES[scene].name} holds no LuxCoreScene/render.cfg")
        return Input(config, found.sha256)
    files = [local(scene)]
    for file in files:  # the list grows: a configuration names a scene, which names meshes and textures
        if file is files[0] or file.path.suffix == ".scn":
            names = re.findall(r'\.(?:file|ply) *= *"?([^"\n]*[^"\s])', as_text(file.path.read_bytes()))
            paths = dict.fromkeys(files[0].path.parent / name for name in names)
            files += [local(p) for p in paths if p.is_file() and all(p != known.path for known in files)]
    return Input(files[0].path, combined(file.sha256 for file in files))


def _library() -> Path:
    return locations.engines_folder() / "luxcore"


def _package() -> Path | None:
    found = PathFinder.find_spec("pyluxcore", [str(_library()), *sys.path])
    return Path(found.origin).parent if found and found.origin else None


def _own_malloc() -> dict[str, str]:
    """Loaded late, its malloc is given an OpenCL driver's memory to free, and the process aborts."""
    package = _package()
    for proxy in package.parent.glob("pyluxcore.libs/libtbbmalloc_proxy*.so*") if package else ():
        return locations.preloading(proxy)
    return {}


def _missing() -> str | None:
    if _package():
        return None
    command = install.pip("install", "--target", str(_library()), "pyluxcore")
    return f"LuxCoreRender is not installed: {command}"


WORKLOADS = [
    Workload(
        name="render.luxcore",
        summary="LuxCoreRender's path tracer",
        suite="apps",
        unit=Unit("Msamples/s"),
        params={"scene": (GENERATED, *SCENES), "seconds": (60, 3)},
        open_params=["scene", "seconds"],
        path_params=["scene"],
        defaults=[{"scene": name, "seconds": 60 if name in SCENES else 3} for name in (GENERATED, *SCENES)],
        prepare=prepare,
        assets=lambda params: [SCENES[params["scene"]]] if params["scene"] in SCENES else [],
        apis=APIS,
        missing=_missing,
        untested="GPUs, and the published scenes",
        runs_commands=True,
        deadline_seconds=MOST_SECONDS + 2 * _SETUP_SECONDS + 300,
    )
]
