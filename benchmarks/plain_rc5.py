"""RC5-72 as the textbook has it, in OpenCL C."""

import time

import numpy as np

from crunchmark.machine.sensors.nvml import NvidiaGpu, NvmlUnavailable

SOURCE = """
__kernel void plain(__global uint *hits, uint l0, uint p0, uint p1, uint c0) {
  for (uint last = 0; last < 256; last++) {
    uint s[26], l[3] = {l0, (uint)get_global_id(0), last}, a = 0, b = 0;
    #pragma unroll
    for (int k = 0; k < 78; k++) {
      a = s[k % 26] = rotate((k < 26 ? 0xB7E15163u + k * 0x9E3779B9u : s[k % 26]) + a + b, 3u);
      b = l[k % 3] = rotate(l[k % 3] + a + b, a + b);
    }
    a = p0 + s[0], b = p1 + s[1];
    #pragma unroll
    for (int r = 1; r <= 12; r++) a = rotate(a ^ b, b) + s[2 * r], b = rotate(b ^ a, a) + s[2 * r + 1];
    if (a == c0) atomic_inc(hits);
  }
}"""
BLOCKS = 1 << 22


def energy_counter(spec):
    try:
        sensor = spec.pci and NvidiaGpu(spec.pci).power_sensor("gpu")
    except NvmlUnavailable:
        sensor = None
    return (sensor and sensor.joules) or (lambda: float("nan"))


def sustained(spec, seconds=3):
    """Million keys a second and watts on an OpenCL device, with the host blocking in the driver."""
    import pyopencl as cl

    from crunchmark.backends import opencl

    device, joules = opencl.open_device(spec), energy_counter(spec)
    kernel = cl.Kernel(cl.Program(device.context, SOURCE).build(), "plain")
    hits = device.upload(np.zeros(1, np.uint32))

    def launch_for(seconds):
        """It ends just after a tick of the energy counter, so the next window holds whole ticks."""
        launches, end = 0, time.perf_counter() + seconds
        while True:
            event = kernel(device.queue, (BLOCKS,), (256,), hits.handle, *np.arange(4, dtype=np.uint32))
            device.queue.flush()
            launches += 1
            if time.perf_counter() < end:
                before = joules()
            elif (now := joules()) != before:
                event.wait()
                return launches, time.perf_counter(), now
            event.wait()

    _, began, first = launch_for(1)
    launches, ended, last = launch_for(seconds)
    return launches * BLOCKS * 256 / (ended - began) / 1e6, (last - first) / (ended - began)
