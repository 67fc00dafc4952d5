"""tilegemm-inspect on freshly compiled kernels."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
INSPECT = ROOT / "tools/inspect/tilegemm-inspect"
NVCC = os.environ.get("NVCC", "nvcc")
HOPPER = "-gencode=arch=compute_90a,code=sm_90a"
FAULTS = HERE / "faults.cu"
WORK = tempfile.TemporaryDirectory()

sys.dont_write_bytecode = True
sys.path.insert(0, str(INSPECT.parent))
from tilegemm_inspect import sass, tools, wgmma  # noqa: E402


def run(*command, **options):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)


def inspect(*arguments, **options):
    return run(sys.executable, INSPECT, *arguments, **options)


@functools.cache
def build(source, *flags):
    output = Path(WORK.name) / f"{build.cache_info().misses}.{'cubin' if '-cubin' in flags else 'o'}"
    result = run(NVCC, "-std=c++20", f"-I{ROOT}/include", *flags, "-o", output, source)
    assert result.returncode == 0, result.stderr
    return output


@functools.cache
def report(source, *flags):
    return json.loads(inspect("--json", build(source, *flags)).stdout)


def kernel(name, *flags, source=FAULTS):
    return next(each for each in report(source, HOPPER, "-cubin", *flags)["kernels"] if each["name"] == name)


def kinds(found):
    return [finding["kind"] for finding in found["findings"]]


def lines(found):
    return [(Path(place["file"]).name, place["line"]) for place in found["findings"][0]["places"]]


def marked(comment):
    return FAULTS.name, next(i for i, text in enumerate(FAULTS.read_text().splitlines(), 1) if text.endswith(comment))


def source(name, text):
    path = Path(WORK.name) / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


class Faults(unittest.TestCase):
    def test_a_call_serializes(self):
        found = kernel("prints", "-lineinfo")
        self.assertEqual((found["wgmma"], kinds(found)), ("serialized", ["serialized"]))
        self.assertIn("printf", found["findings"][0]["advice"])
        self.assertEqual(lines(found), [marked("the call")])

    def test_an_early_read_serializes(self):
        self.assertEqual(kinds(kernel("reads_early", "-lineinfo")), ["serialized"])

    def test_embedded_ptx_is_evidence_too(self):
        found = report(FAULTS, "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]", "-c")["kernels"]
        self.assertEqual({each["name"] for each in found if each["wgmma"] == "serialized"}, {"prints", "reads_early"})

    def test_without_ptx_the_compiler_is_not_blamed_but_the_check_fails(self):
        self.assertEqual(kinds(kernel("reads_early")), ["synchronous"])
        result = inspect("--check", "--kernel", "reads_early", build(FAULTS, HOPPER, "-cubin"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("-lineinfo", result.stdout)

    def test_waiting_on_purpose_is_no_fault(self):
        for flags in [("-lineinfo",), ()]:
            found = kernel("waits_on_purpose", *flags)
            self.assertEqual((found["wgmma"], kinds(found)), ("synchronous", []))

    def test_a_pending_register_a_is_overwritten(self):
        found = kernel("reloads_a", "-lineinfo")
        self.assertEqual((found["wgmma"], kinds(found)), ("pipelined", ["hazard"]))
        self.assertIn(marked("the reload"), lines(found))

    def test_an_accumulator_is_touched_on_one_path(self):
        # ptxas never emits this, so the machine code is written by hand.
        def found(access, depth):
            code = [
                "HGMMA.64x16x16.F32 R24, gdesc[UR4], R24, gsb0",
                "@P0 BRA `(.L_x_0)",
                f"WARPGROUP.DEPBAR.LE gsb0, {depth:#x}",
                "@P1 EXIT",
                access,
            ]
            text = [f"/*{16 * i:04x}*/ {each} ;" for i, each in enumerate(code)] + [".L_x_0:", "/*0100*/ EXIT ;"]
            return list(wgmma.hazards(sass.parse("by_hand", text)).values())

        self.assertEqual(found("STG.E.128 desc[UR4][R2.64], R22", 1), ["touches an accumulator"])
        self.assertEqual(found("STG.E.128 desc[UR4][R2.64], R20", 1), [])
        self.assertEqual(found("MOV R31, RZ", 1), ["touches an accumulator"])
        self.assertEqual(found("MOV R31, RZ", 0), [])

    def test_a_spill_is_traced_to_the_users_line(self):
        found = kernel("hoards<float>", "-lineinfo")
        self.assertEqual(kinds(found), ["spill"])
        self.assertIn(marked("the spill"), lines(found))
        self.assertNotIn("gather.hpp", dict(lines(found)))
        self.assertEqual(found["registers"], 64)
        self.assertGreaterEqual(found["stack_bytes"], 4 * (90 - 64))
        self.assertEqual(found["peak_pressure"]["line"], marked("the spill")[1])

    def test_spills_alone_can_be_allowed(self):
        cubin = build(FAULTS, HOPPER, "-cubin", "-lineinfo")
        self.assertEqual(inspect("--check", "--kernel", "hoards", cubin).returncode, 1)
        self.assertEqual(inspect("--check", "--allow-spills", "--kernel", "hoards", cubin).returncode, 0)
        self.assertEqual(inspect("--check", "--allow-spills", cubin).returncode, 1)

    def test_an_indexed_array_is_not_a_spill(self):
        self.assertEqual(kinds(kernel("indexes", "-lineinfo")), ["local_memory"])

    def test_a_dropped_setmaxnreg(self):
        self.assertEqual(kernel("trades_registers", "-lineinfo")["setmaxnreg"], "dropped")
        self.assertEqual(kernel("trades_registers", "-lineinfo", "-DMENDED")["setmaxnreg"], "kept")

    def test_the_mended_twins_are_clean(self):
        flags = (HOPPER, "-cubin", "-lineinfo", "-DMENDED")
        self.assertEqual([kinds(each) for each in report(FAULTS, *flags)["kernels"]], [[]] * 7)
        self.assertEqual(inspect("--check", build(FAULTS, *flags)).returncode, 0)
        self.assertEqual(inspect("--check", build(FAULTS, *flags[:-1])).returncode, 1)
        self.assertEqual(inspect(build(FAULTS, *flags[:-1])).returncode, 0)

    def test_machine_code_under_its_source(self):
        text = inspect("--sass", "--kernel", "hoards", build(FAULTS, HOPPER, "-cubin", "-lineinfo")).stdout
        self.assertRegex(text, r"gather\(values, out\);.*\n(    .*\n)*    \w{4}  STL .* // spill")

    def test_the_three_forms_of_the_promotion_loop(self):
        example = ROOT / "examples/promotion_loop.cu"
        self.assertEqual(kernel("promote", "-lineinfo", "-DRAW_PTX", source=example)["wgmma"], "serialized")
        with self.assertRaisesRegex(AssertionError, r"ptxas serializes \(C7514\)"):
            build(example, HOPPER, "-cubin", "-DISSUE_BEFORE_WAIT")
        clean = kernel("promote", "-lineinfo", source=example)
        self.assertEqual((clean["wgmma"], kinds(clean)), ("pipelined", []))


class Library(unittest.TestCase):
    def test_narrow_panels_do_not_spill(self):
        result = inspect("--check", build(HERE / "narrow_panels.cu", HOPPER, "-cubin"))
        self.assertEqual(result.returncode, 0, result.stdout)


class Files(unittest.TestCase):
    trivial = source("trivial.cu", "__global__ void nothing() {}")

    def runs(self, *flags):
        gpus = report(self.trivial, "-c", *flags)["gpus"]
        return [f"{gpus[gpu][0]['runs']} {gpus[gpu][0]['image']}" for gpu in ("sm_75", "sm_86", "sm_90", "sm_120")]

    def test_which_image_runs_where(self):
        self.assertEqual(
            self.runs("-arch=sm_80", HOPPER), ["no image None", "native sm_80", "native sm_90a", "jit compute_80"]
        )
        self.assertEqual(
            self.runs("-gencode=arch=compute_90a,code=compute_90a"),
            ["no image None", "no image None", "jit compute_90a", "no image None"],
        )

    def test_wgmma_is_counted_for_each_gpu(self):
        self.assertEqual(report(FAULTS, HOPPER, "-cubin")["gpus"]["sm_90"][0]["with_wgmma"], 4)

    def test_a_library_with_files_for_different_targets(self):
        other = source("other.cu", "__global__ void other() {}")
        archive = Path(WORK.name) / "with space.a"
        run("ar", "rc", archive, build(self.trivial, "-c", "-arch=sm_80"), build(other, "-c", HOPPER), check=True)
        self.assertRegex(inspect(archive).stdout, r"sm_80 \(.*native sm_80 \(1 kernel.*; no image \(1 kernel\)")

    def test_what_cannot_be_inspected_never_passes(self):
        only_ptx = build(self.trivial, "-c", "-gencode=arch=compute_90a,code=compute_90a")
        with_code = build(FAULTS, HOPPER, "-cubin")
        cases = [
            (inspect("--check", sys.executable), "holds no CUDA code"),
            (inspect("--check", self.trivial), "holds no CUDA code"),
            (inspect("--check", source("empty", "")), ""),
            (inspect("--check", HERE / "missing"), "is not a file"),
            (inspect("--check", only_ptx), "only PTX"),
            (inspect("--check", "--kernel", "absent", with_code), "no function"),
        ]
        for result, words in cases:
            self.assertEqual((result.returncode, len(result.stderr.splitlines())), (2, 1), result.stderr)
            self.assertIn(words, result.stderr)
        with self.assertRaisesRegex(tools.InspectError, "no-such-tool is not on PATH"):
            tools.find("no-such-tool")

    def test_tilegemm_verify_fails_the_build(self):
        project = source(
            "project/CMakeLists.txt",
            f"""cmake_minimum_required(VERSION 3.24)
            set(CMAKE_CUDA_ARCHITECTURES 90a-real)
            project(verified LANGUAGES CUDA)
            add_subdirectory({ROOT} tilegemm)
            foreach(name FAULTY MENDED)
              add_library(${{name}} {FAULTS})
              target_compile_definitions(${{name}} PRIVATE ${{name}})
              target_link_libraries(${{name}} PRIVATE tilegemm::tilegemm)
              tilegemm_verify(${{name}})
            endforeach()
            add_library(LENIENT {FAULTS})
            target_link_libraries(LENIENT PRIVATE tilegemm::tilegemm)
            tilegemm_verify(LENIENT ALLOW_SPILLS)""",
        ).parent
        configured = run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_CUDA_COMPILER={NVCC}")
        self.assertEqual(configured.returncode, 0, configured.stderr)
        self.assertEqual(run("cmake", "--build", project / "build", "--target", "MENDED").returncode, 0)
        for _ in range(2):
            result = run("cmake", "--build", project / "build", "--target", "FAULTY")
            self.assertNotEqual(result.returncode, 0)
            self.assertIn("error: spill", result.stdout)
        result = run("cmake", "--build", project / "build", "--target", "LENIENT")
        self.assertIn("error: serialized", result.stdout)
        self.assertNotIn("error: spill", result.stdout)


if __name__ == "__main__":
    try:
        tools.find("cuobjdump"), tools.find("nvdisasm")
    except tools.InspectError as error:
        print(f"{error}, so the inspector's tests were SKIPPED.")
    else:
        unittest.main()
