"""Blender's Cycles: one frame of a scene, scored by the render time that Blender stamps on it."""

import json
import re
from pathlib import Path
from typing import Any

from crunchmark.errors import Failed, Unsupported
from crunchmark.results.model import Params
from crunchmark.workloads.base import SECONDS, Job, Setup, Values, Workload
from crunchmark.workloads.engines.assets import Asset, Input, local
from crunchmark.workloads.engines.pictures import (
    SMALL_SAMPLES,
    SMALL_SIDE,
    expect_picture,
    read_picture,
    small_render,
)
from crunchmark.workloads.programs import locations
from crunchmark.workloads.programs.runner import run_program, scratch_folder, script
from crunchmark.workloads.programs.scores import read_number

GENERATED = "generated"
# The checksums are those that Phoronix Test Suite's profile pts/blender-3.5.0 records.
_ARCHIVE = Asset(
    name="blender/cycles_benchmark_20160228.zip",
    url="https://download.blender.org/demo/test/cycles_benchmark_20160228.zip",
    size=530883683,
    sha256="026e7499a7bd9e0d41fe4d43e611a145a62d8d5df4fe347a6a08c6f0e98cf0c6",
    unpack=True,
)
_BARBERSHOP = Asset(
    name="blender/barbershop_interior_gpu.blend",
    url="https://svn.blender.org/svnroot/bf-blender/tags/blender-2.92-release/lib/benchmarks/cycles/"
    "barbershop_interior/barbershop_interior_gpu.blend",
    size=287594564,
    sha256="4a79ec95e7d96602ab16d475370f6b765a713a546edfa420dd53a4c25e464417",
)
SCENES = {
    "bmw27": (_ARCHIVE, "benchmark/bmw27/bmw27_gpu.blend"),
    "classroom": (_ARCHIVE, "benchmark/classroom/classroom_gpu.blend"),
    "fishy-cat": (_ARCHIVE, "benchmark/fishy_cat/fishy_cat_gpu.blend"),
    "pabellon": (_ARCHIVE, "benchmark/pabellon_barcelona/pavillon_barcelone_gpu.blend"),
    "barbershop": (_BARBERSHOP, ""),
}
COMPUTES = ("auto", "optix", "cuda", "hip", "oneapi", "metal")
_INSTALL = "Blender is not installed; on Debian or Ubuntu: sudo apt install blender"
_DEADLINE_SECONDS = 4 * 3600


def in_blender(
    generated: bool, threads: int, computes: list[str], gpu: list[str] | None, job: dict[str, int]
) -> None:
    """Runs in Blender's Python. It writes its render as EXR and raw floats; with no job, it lists GPUs."""
    import array
    import json
    import math
    from pathlib import Path

    import bpy

    scene, cycles = bpy.context.scene, bpy.context.preferences.addons["cycles"].preferences
    gpus = []
    for compute in computes:
        if compute in [kind[0] for kind in cycles.get_device_types(bpy.context)]:
            gpus += [[compute, d.id] for d in cycles.get_devices_for_type(compute) if d.type == compute]
    if not job:
        Path("facts.json").write_text(json.dumps({"gpus": gpus}))
        return
    if generated:
        bpy.data.objects.remove(bpy.data.objects["Cube"])
        bpy.ops.mesh.primitive_plane_add(size=60, location=(0, 0, -0.5))
        for number in range(25):
            place = (1.3 * (number % 5 - 2), 1.3 * (number // 5 - 2), 0)
            bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4, radius=0.5, location=place)
            material = bpy.data.materials.new("ball")
            material.use_nodes = True
            (shader,) = [node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED"]
            shader.inputs["Base Color"].default_value = [
                0.5 + 0.4 * math.sin(number * k) for k in (1, 2, 3, 0)
            ]
            shader.inputs["Metallic"].default_value = number % 2
            shader.inputs["Roughness"].default_value = 0.3 + 0.1 * (number % 5)
            bpy.context.object.data.materials.append(material)
        scene.render.resolution_x, scene.render.resolution_y, scene.cycles.samples = 480, 270, 32
        scene.cycles.use_adaptive_sampling = False
    render = scene.render
    render.engine, render.threads_mode, render.threads = "CYCLES", "FIXED", min(threads, 1024)
    # Only path tracing is measured. A compositor would also write to the files that its scene names.
    render.use_compositing = render.use_sequencer = scene.cycles.use_denoising = False
    render.use_stamp_render_time, render.use_stamp, render.use_file_extension = True, False, False
    if hasattr(render.image_settings, "media_type"):
        render.image_settings.media_type = "IMAGE"
    render.image_settings.file_format, render.image_settings.color_mode = "OPEN_EXR", "RGB"
    full = [side * render.resolution_percentage / 100 for side in (render.resolution_x, render.resolution_y)]
    scale = job["side"] / max(full) if "side" in job else job["percent"] / 100
    render.resolution_x, render.resolution_y = (max(4, round(side * scale)) for side in full)
    render.resolution_percentage, render.filepath = 100, str(Path("image.exr").absolute())
    if "samples" in job:
        scene.cycles.samples, scene.cycles.seed = job["samples"], scene.cycles.seed + 1
    scene.cycles.device = "GPU" if gpu else "CPU"
    if gpu:
        cycles.compute_device_type = gpu[0]
        for device in cycles.devices:
            device.use = device.id == gpu[1]
        if not cycles.has_active_device():  # Cycles would use the CPU, and say nothing
            raise RuntimeError(f"Cycles did not accept {gpu[1]}")
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(render.filepath)
    pixels = array.array("f", [0]) * len(image.pixels)
    image.pixels.foreach_get(pixels)
    Path("image.raw").write_bytes(pixels)
    shape = [image.size[1], image.size[0], image.channels]
    Path("facts.json").write_text(json.dumps({"version": bpy.app.version_string, "shape": shape}))


def prepare(setup: Setup) -> Job:
    spec, params = setup.device.spec, setup.params
    locations.require_native_cpu(spec, "Blender")
    usable = () if spec.is_cpu else COMPUTES[1:3] if spec.api == "cuda" else COMPUTES[3:]
    if params["compute"] not in ("auto", *usable):
        raise Unsupported(f"Cycles cannot use {params['compute']} on this device and API")
    computes = [compute.upper() for compute in usable if params["compute"] in ("auto", compute)]
    source, folder = _source(params["scene"]), setup.device.resources.enter_context(scratch_folder())
    scene = {"generated": not source, "threads": locations.threads_of(spec), "computes": computes}
    details: Params = {}

    def blender(gpu: list[str] | None, render: Params) -> Any:
        for stale in folder.iterdir():
            stale.unlink()
        words = [_program(), "--background", "--factory-startup", "--disable-autoexec", "-noaudio"]
        words += [source.path] if source and render else []
        words += [
            "--python-exit-code",
            "1",
            "--python",
            script(folder, in_blender, **scene, gpu=gpu, job=render),
        ]
        output = run_program(
            words, deadline_seconds=_DEADLINE_SECONDS, folder=folder, env=locations.confining(spec)
        )
        if not (folder / "facts.json").is_file():
            raise output.error(Failed, "ended without running its script")
        facts = json.loads((folder / "facts.json").read_bytes())
        return facts | {"pixels": read_picture(folder / "image.raw", facts["shape"])} if render else facts

    gpu = None
    if not spec.is_cpu:
        gpus = blender(None, {})["gpus"]
        offered = [each for each in gpus if each[0] == gpus[0][0]]
        gpu = offered[locations.place_among(spec, [id for _, id in offered], "Blender")]
    key = (in_blender, _program(), source and source.sha256)
    reference = small_render(
        lambda: blender(None, {"side": SMALL_SIDE, "samples": SMALL_SAMPLES})["pixels"], *key
    )
    timed: dict[str, Any] = {}

    def launch(count: int) -> None:
        timed.update(blender(gpu, {"percent": params["percent"]}))
        details.update(version=timed["version"], backend=gpu[0] if gpu else "CPU")

    def score() -> float:
        with (folder / "image.exr").open("rb") as image:
            stamp = re.search(
                rb"RenderTime\0string\0....((?:\d+:)+\d\d\.\d\d)", image.read(1 << 16), re.DOTALL
            )
        if not stamp:
            raise Failed("Blender stamped no render time on its image")
        return read_number(stamp[1].decode())

    return Job(
        launch=launch,
        work=1,
        score=score,
        check=lambda: details.update(psnr_db=expect_picture(timed.pop("pixels"), reference, ours=not source)),
        # A GPU's first render compiles kernels, which stay in the driver's cache.
        warm_up=lambda: gpu and blender(gpu, {"side": SMALL_SIDE, "samples": 1}),
        details=details,
        input=source.sha256 if source else None,
    )


def _source(scene: str) -> Input | None:
    if scene not in SCENES:
        return None if scene == GENERATED else local(scene)
    asset, member = SCENES[scene]
    found = asset.get()
    return Input(found.path / member, found.sha256)


def _assets(params: Values) -> list[Asset]:
    return [SCENES[params["scene"]][0]] if params["scene"] in SCENES else []


def _program() -> Path | None:
    return locations.find_program("blender", "blender")


WORKLOADS = [
    Workload(
        name="render.blender",
        summary="Blender's Cycles path tracer",
        suite="apps",
        unit=SECONDS,
        params={"scene": (GENERATED, *SCENES), "compute": COMPUTES, "percent": (100,)},
        open_params=["scene", "percent"],
        path_params=["scene"],
        defaults=[{"scene": scene, "compute": "auto", "percent": 100} for scene in (GENERATED, *SCENES)],
        prepare=prepare,
        assets=_assets,
        missing=lambda: None if _program() else _INSTALL,
        untested="GPUs, and the published scenes",
        runs_commands=True,
        deadline_seconds=3 * _DEADLINE_SECONDS,
    )
]
