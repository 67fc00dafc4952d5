#!/usr/bin/env python3
"""Draws random combinations of features, and holds each to the table in docs/combining.md.

What the table allows must be exact, and leave its canaries alone. What it rules out must get one sentence.
"""

from __future__ import annotations

import argparse
import itertools
import os
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# The lists of combination.hpp, with each choice's name in the table, if it has one.
LISTS = {
    "Types": {
        "half": None,
        "fp8": "FP8",
        "scaled": "block scales",
        "int8": "8-bit integers",
        "tf32": "tf32",
        "fp32": "fp32",
        "quantized": "quantized weights",
        "fp8_quantized": "FP8 beside quantized weights",
    },
    "Left": {"plain": None, "gathered": "a gathered A", "transformed": "`transformed`"},
    "Right": {"plain": None, "gated": "`gated`", "stacked": "`stacked`"},
    "Problems": {
        "single": None,
        "batch": "`batched`",
        "pointers": "`pointer_batch`",
        "views": "`view_list`",
        "row_groups": "`group_rows`",
        "masked": "`masked_rows`",
        "col_groups": "`group_cols`",
        "chunked": "`chunked_rows`",
    },
    "Step": {"none": None, "inputs": None, "row_sums": "reductions", "col_sums": "reductions", "segments": "segments"},
    "Output": {
        "plain": None,
        "scattered": "a scattered D",
        "several": "`outputs`",
        "split": "`split_cols`",
        "scaled": "a block-scaled D",
    },
    "Schedule": {
        "chosen": None,
        "multicast": "`Cluster`",
        "swapped": "`Swap`",
        "split_in_cluster": "`SplitK`",
        "split_in_memory": "`SplitK`",
        "ping_pong": "`PingPong`",
        "self_loading": None,
    },
}
PER_FILE = 4


def read_table():
    """The pairs of names that never go together, and those that do only in some kernels."""
    known = {name for choices in LISTS.values() for name in choices.values()}
    never, sometimes = set(), set()
    rows = [
        line.split("|")[1:-1] for line in (ROOT / "docs/combining.md").read_text().splitlines() if line.startswith("| ")
    ]
    for row in rows[1:]:
        names, *others = [[name.strip() for name in cell.split(",") if name.strip()] for cell in row]
        if unknown := set(itertools.chain(names, *others)) - known:
            sys.exit(f"docs/combining.md names {unknown}, which this script cannot draw")
        for pairs, column in zip((never, sometimes), others):
            pairs.update(map(frozenset, itertools.product(names, column)))
    return never, sometimes


def conflicts(point, pairs):
    names = [choices[choice] for choices, choice in zip(LISTS.values(), point)]
    # Quantized weights are a strided batch even beside pointer batches of A and D, so they can be gated.
    if "quantized" in point[0]:
        pairs = pairs - {frozenset(("`pointer_batch`", "`gated`"))}
    return sum(frozenset(pair) in pairs for pair in itertools.combinations(names, 2))


def draw(generator, count, is_wanted):
    """Each point starts from a problem and a type, or the few that go with everything would crowd out the others."""
    points = []
    while len(points) < count:
        fixed = {name: generator.choice(list(LISTS[name])) for name in ("Types", "Problems")}
        tries = (
            [fixed.get(name) or generator.choice(list(choices)) for name, choices in LISTS.items()] for _ in range(200)
        )
        if point := next(filter(is_wanted, tries), None):
            points.append((*point, generator.randrange(32), generator.randrange(10**6)))
    return points


def spelled(point):
    *choices, variant, seed = point
    features = ", ".join(f"{name}::{choice}" for name, choice in zip(LISTS, choices))
    return f"print_outcome<Combination<{features}, {variant}>>({seed});"


def outcomes(points, asked):
    """For each point "ok", the sentences that refuse it, or whatever else was said."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "points.cu"), Path(folder, "points")
        source.write_text(
            f'#include "{HERE}/combination.hpp"\nusing namespace combination;\n'
            f'TEST_CASE("points") {{\n{chr(10).join(map(spelled, points))}\n}}\n'
        )
        built = subprocess.run([*asked.compile, source, *asked.link, "-o", program], capture_output=True, text=True)
        if built.returncode != 0 and len(points) > 1:
            return [outcomes([point], asked)[0] for point in points]
        if built.returncode != 0:
            errors = re.findall(r'error: (?:static assertion failed(?::| with) "?)?(.*)', built.stderr)
            return ["\n".join(dict.fromkeys(errors)) or built.stderr]
        found = []
        for gpu in asked.gpus:
            ran = subprocess.run([program, *gpu], capture_output=True, text=True, timeout=600)
            said = re.findall(r"(?m)^outcome: (.*)", ran.stdout)
            found.append(said + [f"it stopped: {ran.stdout[-400:]}{ran.stderr[-400:]}"] * (len(points) - len(said)))
        return [next((said for said in each if said != "ok"), "ok") for each in zip(*found)]


def is_one_sentence(outcome):
    # The emulator's reports have the same prefix, but name a kernel's thread.
    return outcome.startswith("tilegemm: ") and "\n" not in outcome and not re.search(r"thread \d", outcome)


def read_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the tests' build folder, for doctest and the support library")
    parser.add_argument("--allowed", type=int, default=8, help="how many combinations that must work")
    parser.add_argument("--refused", type=int, default=4, help="how many that must be refused")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--target", help="for the GPU, such as sm_90a; otherwise both paths run in the emulator")
    asked = parser.parse_args()
    paths = dict(re.findall(r"(?m)^(\w+):\w*PATH=(.*)", (asked.build / "CMakeCache.txt").read_text()))
    common = ["-std=c++20", f"-I{ROOT}/include", "-DTILEGEMM_QUICK_BUILD"]
    doctest, cuda = f"-idirafter{paths['DOCTEST_INCLUDE_DIR']}", paths["TILEGEMM_CUDA_INCLUDE_DIR"]
    if asked.target:
        asked.compile = [
            os.environ.get("NVCC", "nvcc"),
            *common,
            f"-arch={asked.target}",
            f"-Xcompiler={doctest}",
            "-O1",
        ]
        asked.link, asked.gpus = [asked.build / "gpu/libgpu_support.a"], [[]]
    else:
        asked.compile = [
            "g++",
            *common,
            doctest,
            "-isystem",
            cuda,
            "-isystem",
            f"{cuda}/cccl",
            "-DTILEGEMM_EMULATE",
            "-xc++",
        ]
        asked.link = ["-xnone", asked.build / "emulated/libemulated_support.a", "-pthread"]
        asked.gpus = [["--gpu=sm_90a"], ["--gpu=sm_86"]]
    return asked


def main():
    asked, (never, sometimes) = read_arguments(), read_table()
    generator = random.Random(asked.seed)
    allowed = draw(generator, asked.allowed, lambda point: conflicts(point, never) == 0)
    refused = draw(generator, asked.refused, lambda point: conflicts(point, never) == 1)
    files = [allowed[first : first + PER_FILE] for first in range(0, len(allowed), PER_FILE)] + [[x] for x in refused]
    failures = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = itertools.chain.from_iterable(pool.map(lambda points: outcomes(points, asked), files))
        for point, outcome in zip(allowed + refused, found):
            may_work = conflicts(point, never) == 0
            may_be_refused = not may_work or conflicts(point, sometimes) > 0
            if not (may_work if outcome == "ok" else may_be_refused and is_one_sentence(outcome)):
                failures += 1
                print(
                    f"{spelled(point)} {'must work' if may_work else 'must get one sentence'}:\n{outcome}\n", flush=True
                )
    print(f"{len(allowed)} allowed and {len(refused)} refused combinations, of which {failures} failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
