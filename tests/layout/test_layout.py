"""The rules that docs/architecture.md gives for the library's folders."""

import re
import unittest
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[2] / "include/tilegemm"
LAYERS = [
    "core",
    "matrix",
    "format",
    "emulator",
    "arch",
    "tile",
    "copy",
    "pipeline",
    "mma",
    "operand",
    "schedule",
    "epilogue",
]
LAYERS += ["kernel", "catalogue", "runtime", "problem", "checkpoint", "select", "execute", "api", "jit", "tilegemm"]
HEADERS = {path: path.read_text() for path in LIBRARY.rglob("*.hpp")}
EMBEDDED = LIBRARY / "arch/embedded_headers.hpp"


def included_from(*roots):
    found, pending = set(), list(roots)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += re.findall(r"#include <(tilegemm/[\w/]+)\.hpp>", HEADERS[LIBRARY.parent / f"{name}.hpp"])
    return found


def matching(pattern, outside=()):
    return [
        f"{path.parent.name}/{path.name}"
        for path, text in HEADERS.items()
        if path.parent.name not in outside and re.search(pattern, re.sub("//.*", "", text))
    ]


def public_declarations(path):
    """Each definition's first line, which clang-format leaves unindented, and whether /// precedes it."""
    scopes, previous = [], ""
    for line in re.sub(r"template <.*>\nclass \w+;\n", "", HEADERS[path]).splitlines():
        if opened := re.match(r"(?:inline )?namespace (\S*) ?\{$", line):
            scopes.append(opened[1])
        elif line.startswith("}  // namespace"):
            scopes.pop()
        elif "::".join(scopes) in ("tilegemm", "tilegemm::emulator", "tilegemm::jit") and re.match(r"[\w\[]", line):
            starts = previous == "" or previous.startswith("//") or previous.endswith((";", "}"))
            if starts and not re.match(r"namespace |\w+ detail::|inline void Status::", line):
                yield f"{path.name}: {line}", previous.startswith("///")
        previous = line


class Layout(unittest.TestCase):
    def test_includes_go_one_way(self):
        for path, text in HEADERS.items():
            layer = path.parent.name
            for included in re.findall(r"#include <tilegemm/(\w+)/", text):
                with self.subTest(header=path.name, included=included):
                    self.assertLessEqual(LAYERS.index(included), LAYERS.index(layer))
                    self.assertTrue(included != "emulator" or layer in ("emulator", "arch"))

    def test_only_arch_knows_the_target(self):
        pattern = r"\basm\b|cuda::ptx|cuda::pipeline|__CUDA_ARCH|TILEGEMM_EMULATE|TILEGEMM_HOPPER"
        # Except for the macros that tell nvcc's two passes apart, the emulator's command line for a kernel, and the
        # error for a compiler that has no kernels.
        exceptions = ["core/macros.hpp", "emulator/compiler.hpp", "tilegemm/device.hpp"]
        self.assertEqual(sorted(matching(pattern, outside=["arch"])), exceptions)

    def test_every_macro_is_prefixed(self):
        # Except those of CUDA's own that the emulator, a host compiler or NVRTC needs a stand-in for.
        stand_ins = [
            "arch/declarations.hpp",
            "emulator/builtins.hpp",
            "emulator/intrinsics_math.hpp",
            "jit/prelude.hpp",
        ]
        self.assertEqual(sorted(matching(r"#define (?!TILEGEMM_)")), stand_ins)

    def test_each_header_opens_with_its_job(self):
        self.assertEqual(
            [path.name for path, text in HEADERS.items() if not re.match(r"(//.*\n)+(#pragma once|\n)", text)], []
        )

    def test_few_headers_know_a_kind_of_operand(self):
        # The run-time compiler needs each kind as a value, as a layout and as a file.
        lists = LIBRARY / "jit/matrix.hpp", LIBRARY / "jit/twins.hpp", EMBEDDED
        for kind in r"(?<!u)int4", r"block.?scale", r"indexed.?row|Indexed<":
            knowing = [
                path.name
                for path, text in HEADERS.items()
                if path not in lists and re.search(kind, text, re.IGNORECASE)
            ]
            with self.subTest(kind):
                self.assertIn(len(knowing), range(1, 7), knowing)

    def test_the_run_time_compiler_has_just_the_headers_that_it_includes(self):
        lines = re.findall(r'"tilegemm_embed ([\w/]+), ([\w ]+)', HEADERS[EMBEDDED])
        embedded = {f"{folder}/{name}" for folder, names in lines for name in names.split()}
        self.assertEqual(
            embedded, included_from("tilegemm/jit/gemm_parts", "tilegemm/jit/pack_parts", "tilegemm/emulator/entry")
        )

    def test_every_public_name_has_a_doc_comment(self):
        declarations = [
            found for path in HEADERS if path.name != "declarations.hpp" for found in public_declarations(path)
        ]
        self.assertGreater(len(declarations), 150)
        self.assertEqual([line for line, is_documented in declarations if not is_documented], [])


if __name__ == "__main__":
    unittest.main()
