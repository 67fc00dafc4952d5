"""The library beside other headers, other compilers, and other shared libraries that use it too."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
NVCC = shutil.which(os.environ.get("NVCC", "nvcc"))
CUDA = Path(NVCC).resolve().parents[1]
HOPPER = [NVCC, "-std=c++20", "-gencode=arch=compute_90a,code=sm_90a", "-Werror=all-warnings"]
EMULATED = ["g++", "-x", "c++", "-std=c++20", "-DTILEGEMM_EMULATE", "-isystem", CUDA / "include", "-pthread"]
WORK = tempfile.TemporaryDirectory()
LONG = os.environ.get("TILEGEMM_LONG_TESTS") == "ON"


def run(*command):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, cwd=WORK.name)


class Neighbour(unittest.TestCase):
    def succeed(self, *command):
        result = run(*command)
        self.assertEqual(result.returncode, 0, result.stderr[:3000])
        return result.stdout

    def test_after_other_headers_and_macros(self):
        source = HERE / "after_other_headers.cu"
        libraries = ["-DWITH_TOOLKIT_LIBRARIES"] * LONG
        self.succeed(*HOPPER, f"-I{INCLUDE}", *libraries, "-c", source)
        self.succeed(*EMULATED, f"-I{INCLUDE}", "-include", "cuda_runtime.h", "-fsyntax-only", source)

    def test_shared_libraries_keep_their_own_shapes_on_one_release_or_two(self):
        later = Path(WORK.name) / "later"
        macros = shutil.copytree(INCLUDE, later) / "tilegemm/core/macros.hpp"
        macros.write_text(re.sub(r"(#define TILEGEMM_VERSION) \d+", r"\1 990000", macros.read_text()))
        for threads, include in [(64, INCLUDE), (96, INCLUDE), (128, later)]:
            flags = [f"-I{include}", f"-DTHREADS={threads}", "-shared", "-fPIC"]
            self.succeed(*EMULATED, *flags, HERE / "library.cu", "-o", f"{threads}.so")
        for mode, counts in [("RTLD_LOCAL", [64, 96, 128]), ("RTLD_GLOBAL", [64, 128]), ("RTLD_GLOBAL", [128, 64])]:
            script = f"import ctypes as c; print([c.CDLL(f'./{{n}}.so', c.{mode}).threads() for n in {counts}])"
            self.assertEqual(self.succeed(sys.executable, "-c", script).strip(), str(counts))

    def test_a_plan_for_int4_weights_runs_from_another_shared_library(self):
        self.succeed(*EMULATED, f"-I{INCLUDE}", "-shared", "-fPIC", HERE / "shared_plan.cu", "-o", "maker.so")
        shutil.copy(Path(WORK.name) / "maker.so", Path(WORK.name) / "runner.so")
        script = """
            import ctypes as c
            maker, runner = c.CDLL("./maker.so"), c.CDLL("./runner.so")
            maker.make.restype = c.c_void_p
            plan = c.c_void_p(maker.make())
            print([each.takes_int4(plan) for each in (maker, runner)], runner.takes_another_format(plan))
        """
        self.assertEqual(self.succeed(sys.executable, "-c", textwrap.dedent(script)).strip(), "[1, 1] 0")

    def test_a_shared_library_exports_no_state_and_nothing_without_its_release(self):
        flags = [f"-I{INCLUDE}", "-DTHREADS=32", "-shared", "-Xcompiler=-fPIC"]
        self.succeed(*HOPPER, *flags, HERE / "library.cu", "-o", "gpu.so")
        listing = self.succeed("nm", "-DC", "--defined-only", "gpu.so")
        symbols = [line.split(None, 2)[1:] for line in listing.splitlines()]
        ours = [(kind, name) for kind, name in symbols if "tilegemm" in name]
        self.assertTrue(ours)
        self.assertEqual([name for _, name in ours if re.search(r"(?<!\d::)\btilegemm::", name)], [])
        # A variable in a function is state; one outside is a constant, and the same throughout a release.
        self.assertEqual([name for kind, name in ours if kind in "uVBD" and re.search(r"\)::\w+$", name)], [])

    def test_a_failed_look_up_of_the_driver_is_tried_again(self):
        self.succeed(*EMULATED, f"-I{INCLUDE}", HERE / "first_call.cpp", "-o", "first_call")
        self.succeed("./first_call")

    @unittest.skipUnless(shutil.which("clang++"), "there is no clang++")
    def test_clang_as_the_cuda_compiler_gets_one_sentence(self):
        flags = ["-x", "cuda", "-std=c++20", "-nocudainc", "-nocudalib", "--cuda-host-only", "-fsyntax-only"]
        result = run("clang++", *flags, "-D__CUDACC__", f"-I{INCLUDE}", INCLUDE / "tilegemm/gemm.hpp")
        self.assertEqual(len(errors := re.findall("error: (.*)", result.stderr)), 1, result.stderr[:3000])
        self.assertIn("Clang cannot compile its inline PTX", errors[0])


if __name__ == "__main__":
    unittest.main()
