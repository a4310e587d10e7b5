"""ViennaCL, a library of C++ headers: on OpenMP for a CPU, and on OpenCL for a GPU."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

SOURCE = r"""
#include <chrono>
#include <iostream>
#include <viennacl/linalg/inner_prod.hpp>
#include <viennacl/linalg/prod.hpp>
#include <viennacl/matrix.hpp>
#include <viennacl/vector.hpp>
using namespace viennacl;

std::string name, dtype;
size_t mib;

// Prints the seconds of a call, and does so again until another case is named.
template <class Call> void serve(Call call) {
  do {
    double least = 1e9;
    for (int tries = 0; tries < 2; tries++) {
      backend::finish();
      auto began = std::chrono::steady_clock::now();
      for (int i = 0; i < CALLS; i++) call();
      backend::finish();
      std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
      least = std::min(least, took.count());
    }
    std::cout << least / CALLS << std::endl;
  } while (std::cin >> name >> dtype >> mib && name == "again");
}

template <class T> void run() {
  size_t n = (mib << 19) / sizeof(T), columns = 8192, rows = 2 * n / columns;
  if (name == "N" || name == "T") {
    matrix<T> a = scalar_matrix<T>(rows, columns, 0.3);
    vector<T> x = scalar_vector<T>(columns, 0.7), y = scalar_vector<T>(rows, 0.9), u(rows), v(columns);
    if (name == "N") return serve([&] { u = linalg::prod(a, x); });
    return serve([&] { v = linalg::prod(trans(a), y); });
  }
  vector<T> x = scalar_vector<T>(n, 0.7), y = scalar_vector<T>(n, 0.9);
  scalar<T> result = 0;
  if (name == "blas.copy") return serve([&] { y = x; });
  if (name == "blas.axpy") return serve([&] { y += T(3) * x; });
  serve([&] { result = linalg::inner_prod(x, y); });
}

int main() {
#ifdef VIENNACL_WITH_OPENCL
  auto platforms = ocl::get_platforms();
  cl_uint gpus;
  for (size_t i = platforms.size(); i--;)
    if (!clGetDeviceIDs(platforms[i].id(), CL_DEVICE_TYPE_GPU, 0, NULL, &gpus))
      ocl::set_context_platform_index(0, i);
#endif
  for (std::cin >> name >> dtype >> mib; std::cin;) dtype == "f32" ? run<float>() : run<double>();
}
"""
_CPU = ["-march=native", "-fopenmp", "-DVIENNACL_WITH_OPENMP", "-DCALLS=2"]
_GPU = ["-DVIENNACL_WITH_OPENCL", "-DCL_TARGET_OPENCL_VERSION=120", "-DCALLS=8", "-lOpenCL"]


def build(program, is_cpu):
    command = ["g++", "-O3", "-DNDEBUG", "-w", "-x", "c++", "-", "-o", program, *(_CPU if is_cpu else _GPU)]
    subprocess.run(command, input=SOURCE, text=True, check=True)


@cache
def server(is_cpu, program):
    """None where ViennaCL is not installed."""
    with tempfile.TemporaryDirectory() as folder:
        if not program:
            if not (shutil.which("g++") and Path("/usr/include/viennacl").is_dir()):
                return None
            build(program := Path(folder, "viennacl"), is_cpu)
        return subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def fits(name, params):
    """ViennaCL cannot allocate a buffer of 4 GiB."""
    return name != "blas.gemv" or params["mib"] < 4096


def stopwatch(process, name, params):
    def ask(*words):
        print(*words, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    ask(params.get("trans", name), params["dtype"], params["mib"])
    return lambda: ask("again", params["dtype"], 0)
