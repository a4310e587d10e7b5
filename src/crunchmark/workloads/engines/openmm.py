"""Molecular dynamics on OpenMM: generated boxes of water, and FAHBench's work units."""

from __future__ import annotations

import os
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crunchmark import install
from crunchmark.errors import Failed, Skipped, Wrong
from crunchmark.machine.drivers import unlisted_opencl_drivers
from crunchmark.workloads.base import Job, Setup, Unit, Values, Workload
from crunchmark.workloads.engines.assets import Asset
from crunchmark.workloads.engines.inprocess import expect_close, needs, refuse_isa

if TYPE_CHECKING:
    from crunchmark.backends.spec import Spec
    from crunchmark.results.model import Params

PLATFORMS = {"cpu": "CPU", "cuda": "CUDA", "opencl": "OpenCL"}
FORCE_TOLERANCE = 1e-3
GPU_STEPS, CPU_STEPS = 500, 50
"""In one repetition, which must hold its share of the rare chores, or a median would miss them. A GPU sorts
its atoms every 250 steps, and the CPU lists their neighbours about every 25."""
KELVIN = 300
_BOLTZMANN = 0.0083144626  # kJ/mol/K
_BOX_NM = 3.0
_SOURCE = "https://raw.githubusercontent.com/fahbench/fahbench/fc8ce71962d7d08a9087502d5172e9c4428cf8b5"

WATER_BOXES = {"water-box": 1, "water-box-large": 2}
"""Copies along each edge of the 2,685 atoms that OpenMM ships."""
WORK_UNITS = {
    name: Asset(
        name=f"openmm/{name}.tar.bz2",
        url=f"{_SOURCE}/workunits/{name}.tar.bz2",
        size=size,
        sha256=sha256,
        unpack=True,
    )
    for name, size, sha256 in [
        ("dhfr", 1778202, "979f8c84dddab9d9b3fe9213fb74d4d65615c1da268722e04a2931dfe8e2ca39"),
        ("dhfr-implicit", 246495, "917f30979216547a9cf0133d4ecc5f165b60e4ab56108dff333b1cef56210677"),
    ]
}


@dataclass(frozen=True)
class Simulation:
    system: Any
    integrator: Any
    positions: Any
    velocities: Any = None
    sha256: str | None = None


def load(name: str) -> Simulation:
    import openmm

    if name in WATER_BOXES:
        return _water(WATER_BOXES[name])
    archive = WORK_UNITS[name].get()
    texts = [
        (archive.path / name / f"{part}.xml").read_text("utf-8") for part in ("system", "integrator", "state")
    ]
    texts[-1] = texts[-1].replace("stateCheckpoint", "State")  # OpenMM's Python layer goes by the root's name
    system, integrator, state = map(openmm.XmlSerializer.deserialize, texts)
    system.setDefaultPeriodicBoxVectors(*state.getPeriodicBoxVectors())
    return Simulation(system, integrator, state.getPositions(True), state.getVelocities(True), archive.sha256)


def _water(copies: int) -> Simulation:
    """Rigid TIP3P under PME, in steps of 2 fs. OpenMM's own builder takes seconds over this."""
    import openmm

    lines = (Path(openmm.__file__).parent / "app/data/tip3p.pdb").read_text("ascii").splitlines()
    box = np.array(
        [[float(line[i : i + 8]) / 10 for i in (30, 38, 46)] for line in lines if line[:4] == "ATOM"]
    )
    positions = np.concatenate([box + _BOX_NM * np.array(cell) for cell in product(range(copies), repeat=3)])
    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*(np.eye(3) * _BOX_NM * copies).tolist())
    force.setNonbondedMethod(force.PME)
    force.setCutoffDistance(0.9)
    for oxygen in range(0, len(positions), 3):
        for mass, *terms in [(15.999, -0.834, 0.315075, 0.635968), *[(1.008, 0.417, 1.0, 0.0)] * 2]:
            system.addParticle(mass)
            force.addParticle(*terms)
        for first, second, nanometres in [(0, 1, 0.09572), (0, 2, 0.09572), (1, 2, 0.15139)]:
            system.addConstraint(oxygen + first, oxygen + second, nanometres)
            force.addException(oxygen + first, oxygen + second, 0.0, 1.0, 0.0)
    system.addForce(force)
    return Simulation(system, openmm.LangevinMiddleIntegrator(KELVIN, 1, 0.002), positions)


def open_context(simulation: Simulation, spec: Spec) -> Any:
    import openmm

    try:
        platform = openmm.Platform.getPlatformByName(PLATFORMS[spec.api])
    except openmm.OpenMMException:
        driver = "openmm[cuda12]" if spec.driver.startswith("CUDA 12") else "openmm[cuda13]"
        command = install.pip("install", driver)
        remedy = f"{command}, or add --api opencl" if spec.api == "cuda" else "install its loader"
        raise Skipped(f"this OpenMM cannot load {PLATFORMS[spec.api]}: {remedy}") from None
    # With a platform named, OpenMM raises an error where it would otherwise try the next one.
    context = openmm.Context(simulation.system, simulation.integrator, platform, _properties(platform, spec))
    if spec.api != "cpu" and (used := platform.getPropertyValue(context, "DeviceName").strip()) != spec.name:
        raise Failed(f"OpenMM chose {used}, and not {spec.name}")
    context.setPositions(simulation.positions)
    if simulation.velocities is None:
        context.applyConstraints(1e-6)
        context.setVelocitiesToTemperature(KELVIN, 1)
    else:
        context.setVelocities(simulation.velocities)
    return context


def _properties(platform: Any, spec: Spec) -> dict[str, str]:
    if spec.api == "cpu":
        return {"Threads": str(spec.units)}
    if spec.api == "cuda":
        return {"DeviceIndex": str(spec.index), "Precision": "single"}
    from crunchmark.backends import opencl

    place = sum(other.name == spec.name for other in opencl.find()[: spec.index])
    alike = [
        device for device in map(dict, platform.getDevices()) if device["DeviceName"].strip() == spec.name
    ]
    if place >= len(alike):
        raise Skipped(f"OpenMM's OpenCL loader does not list {spec.name}: `crunchmark devices` may say why")
    return {name: alike[place][name] for name in ("OpenCLPlatformIndex", "DeviceIndex")} | {
        "Precision": "single"
    }


def prepare(setup: Setup) -> Job:
    spec = setup.device.spec
    refuse_isa(spec, "OpenMM")
    if spec.api == "opencl" and (unlisted := unlisted_opencl_drivers()):  # OpenMM has a loader of its own
        os.environ.setdefault("OCL_ICD_FILENAMES", os.pathsep.join(unlisted))
    import openmm

    simulation, steps = load(setup.params["system"]), CPU_STEPS if spec.is_cpu else GPU_STEPS
    system, integrator, contexts = simulation.system, simulation.integrator, [open_context(simulation, spec)]
    details: Params = {
        "engine": f"OpenMM {openmm.Platform.getOpenMMVersion()}",
        "platform": contexts[0].getPlatform().getName(),
        "atoms": system.getNumParticles(),
    }
    before = [_positions(contexts[0].getState(getPositions=True))]

    def launch(count: int) -> None:
        integrator.step(count * steps)
        contexts[0].getState(getPositions=True)  # steps are queued; this waits for them

    def reset() -> None:
        before[0] = _positions(contexts[0].getState(getPositions=True))

    def check() -> None:
        state = contexts[0].getState(getPositions=True, getForces=True, getEnergy=True)
        if not np.median(np.linalg.norm(_positions(state) - before[0], axis=1)) > 1e-3:
            raise Wrong("the atoms have not moved, or their positions are not numbers")
        freedom = 3 * system.getNumParticles() - system.getNumConstraints()
        kelvin = 2 * _plain(state.getKineticEnergy()) / freedom / _BOLTZMANN
        if not KELVIN / 10 < kelvin < KELVIN * 1.5:  # the work units start cold, and have no thermostat
            raise Wrong(f"the temperature has run to {kelvin:.0f} K")
        details["error"] = expect_close([_forces(state)], [_reference_forces(system, state)], FORCE_TOLERANCE)

    return Job(
        launch=launch,
        work=steps * _plain(integrator.getStepSize()) / 1000,
        check=check,
        reset=reset,
        warm_up=lambda: integrator.step(1),
        details=details,
        input=simulation.sha256,
        blocking=True,
        close=contexts.clear,
    )


def _reference_forces(system: Any, state: Any) -> NDArray[Any]:
    import openmm

    system = openmm.XmlSerializer.clone(system)
    for index in reversed(range(system.getNumConstraints())):  # they add no force, and are slow to set up
        system.removeConstraint(index)
    context = openmm.Context(
        system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(_positions(state))
    return _forces(context.getState(getForces=True))


def _positions(state: Any) -> NDArray[Any]:
    return np.asarray(_plain(state.getPositions(asNumpy=True)))


def _forces(state: Any) -> NDArray[Any]:
    return np.asarray(_plain(state.getForces(asNumpy=True)))


def _plain(quantity: Any) -> Any:
    """In nanometres, picoseconds and kJ/mol."""
    from openmm import unit

    return quantity.value_in_unit_system(unit.md_unit_system)


def assets(params: Values) -> list[Asset]:
    return [WORK_UNITS[params["system"]]] if params["system"] in WORK_UNITS else []


WORKLOADS = [
    Workload(
        name="md.openmm",
        summary="Molecular dynamics on OpenMM, the engine of FAHBench",
        suite="apps",
        unit=Unit("ns/day", 1 / 86400),
        prepare=prepare,
        params={"system": [*WATER_BOXES, *WORK_UNITS]},
        apis=list(PLATFORMS),
        assets=assets,
        missing=needs("openmm"),
        untested="the CUDA platform, and the published systems on a real GPU",
        deadline_seconds=600,
    )
]
