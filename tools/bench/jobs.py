#!/usr/bin/env python3
"""Times FP8, int8, fp32, tf32, int4, groups and batches beside their peers. docs/performance.md has the method."""

import argparse
import ctypes
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from graphs import capture, microseconds, sustained
from torch import Tensor

COLD_BYTES = 200 << 20
MASKED_CAPACITY = 256
BF16, FP32, INT8, TF32 = 1, 2, 5, 8  # The numbers of tg::Type.
LAUNCHES = 8  # At least, in each graph.


class Shape(NamedTuple):
    m: int
    n: int
    k: int
    matrices: int = 1


FP8_SHAPES = [
    Shape(4096, 4096, 4096),
    Shape(8192, 8192, 8192),
    Shape(4096, 7168, 2048),
    Shape(512, 7168, 16384),
    Shape(64, 7168, 16384),
    Shape(16, 4096, 7168),
]
# The suite's square, prefill and decode shapes.
FP32_SHAPES = [
    *(Shape(size, size, size) for size in (512, 1024, 2048, 4096, 8192)),
    *(Shape(m, 4096, k) for m, k in ((1, 4096), (32, 14336), (64, 4096), (256, 14336), (1000, 4096), (2304, 4096))),
    *(Shape(m, 6144, 4096) for m in (8, 128, 512)),
    *(Shape(m, 28672, 4096) for m in (16, 384)),
    *(Shape(m, 7168, 2048) for m in (64, 1536)),
    Shape(16, 1280, 8192),
]
BATCHED_SHAPES = [Shape(1024, 1024, 128, 64), Shape(128, 128, 128, 1024)]
JOBS = {
    "fp8_tensor": FP8_SHAPES,
    "fp8_row": FP8_SHAPES,
    "fp8_block": FP8_SHAPES,
    "int8": FP8_SHAPES[:2],
    "tf32": FP8_SHAPES[:2],
    "int4": [Shape(16, 28672, 4096)],
    "grouped": [Shape(8192, 14336, 4096, 8), Shape(32768, 1536, 2048, 128), Shape(1024, 1536, 2048, 128)],
    "masked": [Shape(1024, 1536, 2048, 128), Shape(512, 4096, 7168, 32), Shape(64, 4096, 7168, 8)],
    "batched": BATCHED_SHAPES,
    "pointers": BATCHED_SHAPES,
    "fp32": FP32_SHAPES,
    "fp32_nn": [Shape(4096, 4096, 4096)],
    "fp32_wide": [Shape(4096, 4096, 4096)],
    "fp32_router": [Shape(4096, 256, 7168), Shape(64, 256, 7168)],
}


class Tensors(ctypes.Structure):
    """As in jobs.hpp."""

    _fields_ = [
        *((name, ctypes.c_void_p) for name in ("a", "b", "d", "a_scales", "b_scales", "ends")),
        *((name, ctypes.c_int64) for name in ("m", "n", "k", "count", "expected_count")),
        ("stream", ctypes.c_void_p),
    ]


@dataclass
class Inputs:
    """B is N x K, as a linear layer holds it."""

    shape: Shape
    a: Tensor
    b: Tensor
    d: Tensor
    a_scales: Tensor | None = None
    b_scales: Tensor | None = None
    ends: Tensor | None = None
    unmasked: Tensor | None = None  # The rows that count, if not all do.

    def call(self, function: Callable[..., int], *more: object) -> int:
        tensors = (self.a, self.b, self.d, self.a_scales, self.b_scales, self.ends)
        pointers = [None if tensor is None else tensor.data_ptr() for tensor in tensors]
        expected_count = 0 if self.unmasked is None else len(self.unmasked) // self.shape.matrices
        stream = torch.cuda.current_stream().cuda_stream
        return function(ctypes.byref(Tensors(*pointers, *self.shape, expected_count, stream)), *more)

    def copies(self) -> list["Inputs"]:
        """Enough that taking them in turn finds L2 cold."""
        count = COLD_BYTES // (self.a.nbytes + self.b.nbytes) + 1
        return [self] + [replace(self, a=self.a.clone(), b=self.b.clone()) for _ in range(count - 1)]


# Returns the result, or None if there is no such contender.
Multiply = Callable[[Inputs], Tensor | None]


@dataclass
class Problem:
    inputs: Inputs
    exact: Tensor
    peers: list[Multiply]  # The first choice first.
    peer_inputs: Inputs | None = None


def from_library(library: ctypes.CDLL, name: str, *more: object) -> Multiply:
    function = getattr(library, name)
    function.restype = ctypes.c_bool
    return lambda inputs: inputs.d if inputs.call(function, *more) else None


def normal(*size: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(*size, device="cuda").to(dtype)


def fp8(job: str, shape: Shape) -> Problem:
    m, n, k, _ = shape
    a, b = normal(m, k, dtype=torch.float8_e4m3fn), normal(n, k, dtype=torch.float8_e4m3fn)
    sizes = {"fp8_tensor": ((), ()), "fp8_row": ((1, m), (n, 1)), "fp8_block": ((k // 128, m), (n // 128, k // 128))}
    a_scales, b_scales = (torch.rand(size, device="cuda") + 0.5 for size in sizes[job])
    a_scales, b_scales = a_scales.t(), b_scales.t()
    left, right = a_scales, b_scales
    if job == "fp8_block":
        left, right = left.repeat_interleave(128, 1), right.repeat_interleave(128, 0).repeat_interleave(128, 1)

    def peer(x: Inputs) -> Tensor:
        return torch._scaled_mm(x.a, x.b.t(), a_scales, b_scales, out_dtype=torch.bfloat16, out=x.d)

    return Problem(
        Inputs(shape, a, b, normal(m, n), a_scales, b_scales), (a.double() * left) @ (b.double().t() * right), [peer]
    )


def after_casting(multiply: Multiply, floats: Tensor) -> Multiply:
    return lambda x: multiply(replace(x, a=floats.copy_(x.a)))


def by_pointers(multiply: Multiply) -> Multiply:
    """Each batch's array is made when it is first seen, which is before any capture."""
    arrays: dict[int, Tensor] = {}

    def array(batch: Tensor) -> Tensor:
        if batch.data_ptr() not in arrays:
            arrays[batch.data_ptr()] = torch.tensor([matrix.data_ptr() for matrix in batch], device="cuda")
        return arrays[batch.data_ptr()]

    return lambda x: None if multiply(replace(x, a=array(x.a), b=array(x.b), d=array(x.d))) is None else x.d


def beside_cublas(job: str, shape: Shape, library: ctypes.CDLL) -> Problem:
    m, n, k, _ = shape
    a, b, d = (normal(*size, dtype=torch.float32) for size in ((m, k), (n, k), (m, n)))
    if job == "int8":
        a, b = ((32 * x).round().clamp(-127, 127).to(torch.int8) for x in (a, b))
        d = d.int()
    if job == "fp32_wide":
        # Rows that span 2^60 do not fit planes of f16.
        a *= torch.randint_like(a, -30, 31).exp2()
    entry = "cublas_product_nn" if job == "fp32_nn" else "cublas_product"
    peers = [from_library(library, entry, {"int8": INT8, "tf32": TF32}.get(job, FP32), which) for which in range(16)]
    if job == "fp32_router":
        a, floats = a.bfloat16(), a
        peers = [after_casting(peer, floats) for peer in peers]
    return Problem(Inputs(shape, a, b, d), a.double() @ (b.view(k, n) if job == "fp32_nn" else b.t()).double(), peers)


def int4(shape: Shape, library: ctypes.CDLL) -> Problem:
    m, n, k, _ = shape
    values, scales = (
        (2.5 * torch.randn(n, k) + 8).round().clamp(0, 15).byte(),
        (torch.rand(n, k // 128) + 0.5).bfloat16(),
    )
    library.int4_bytes.restype = ctypes.c_size_t
    packed = torch.empty(Inputs(shape, scales, values, values).call(library.int4_bytes), dtype=torch.uint8)
    if from_library(library, "pack_int4")(Inputs(shape, scales, values, packed)) is None:
        raise SystemExit(1)
    weights = (values.cuda().bfloat16() - 8) * scales.cuda().repeat_interleave(128, 1)
    inputs = Inputs(shape, normal(m, k), packed.cuda(), normal(m, n))
    peer = from_library(library, "run_bf16_product")
    return Problem(inputs, inputs.a.double() @ weights.double().t(), [peer], replace(inputs, b=weights))


def group_sizes(rows: int, experts: int) -> Tensor:
    return torch.multinomial((0.7 * torch.randn(experts)).exp(), rows, replacement=True).bincount(minlength=experts)


def exact_in_groups(a: Tensor, experts: Tensor, sizes: Tensor) -> Tensor:
    return torch.cat([rows.double() @ b.double().t() for rows, b in zip(a.split(sizes.tolist()), experts)])


def grouped(shape: Shape) -> Problem:
    m, n, k, experts = shape
    sizes = group_sizes(m, experts)
    inputs = Inputs(shape, normal(m, k), normal(experts, n, k), normal(m, n), ends=sizes.cumsum(0).int().cuda())
    exact = exact_in_groups(inputs.a, inputs.b, sizes)
    return Problem(inputs, exact, [lambda x: torch._grouped_mm(x.a, x.b.mT, offs=x.ends)])


def masked(shape: Shape, library: ctypes.CDLL) -> Problem:
    """Its peer is our own call on the same rows, packed contiguously."""
    _, n, k, experts = shape
    packed = grouped(shape)
    assert packed.inputs.ends is not None
    counts = packed.inputs.ends.diff(prepend=packed.inputs.ends.new_zeros(1))
    unmasked = (torch.arange(MASKED_CAPACITY, device="cuda") < counts[:, None]).flatten().nonzero().flatten()
    m = experts * MASKED_CAPACITY
    a = normal(m, k).fill_(math.nan).index_copy_(0, unmasked, packed.inputs.a)
    inputs = Inputs(Shape(m, n, k, experts), a, packed.inputs.b, normal(m, n), ends=counts, unmasked=unmasked)
    return Problem(inputs, packed.exact, [from_library(library, "run_grouped")], packed.inputs)


def batched(shape: Shape) -> Problem:
    m, n, k, count = shape
    inputs = Inputs(shape, normal(count, m, k), normal(count, n, k), normal(count, m, n))
    return Problem(inputs, inputs.a.double() @ inputs.b.double().mT, [lambda x: torch.bmm(x.a, x.b.mT, out=x.d)])


def make(job: str, shape: Shape, library: ctypes.CDLL) -> Problem:
    torch.manual_seed(1)
    if job.startswith("fp8"):
        return fp8(job, shape)
    if job.startswith(("int8", "tf32", "fp32")):
        return beside_cublas(job, shape, library)
    if job == "int4":
        return int4(shape, library)
    if job == "masked":
        return masked(shape, library)
    if job == "pointers":
        return replace(batched(shape), peers=[by_pointers(from_library(library, "cublas_pointers"))])
    return grouped(shape) if job == "grouped" else batched(shape)


def is_right(multiply: Multiply, inputs: Inputs, exact: Tensor) -> bool:
    is_integer = inputs.d.dtype == torch.int32
    inputs.d.fill_(-1 if is_integer else math.nan)
    result = multiply(inputs)
    if result is not None and inputs.unmasked is not None:
        result = result[inputs.unmasked]
    slack = 0 if is_integer else 0.004 * (exact.abs() + exact.std())
    return result is not None and bool(((result - exact).abs() <= slack).all())


def relative_error(multiply: Multiply, problem: Problem) -> float:
    multiply(problem.inputs)
    return float((problem.inputs.d - problem.exact).norm() / problem.exact.norm())


def graph_of(multiply: Multiply, copies: list[Inputs]) -> tuple[torch.cuda.CUDAGraph, int]:
    """And how many launches it has."""
    turns = copies * math.ceil(LAUNCHES / len(copies))

    def work() -> None:
        for inputs in turns:
            multiply(inputs)

    return capture(work), len(turns)


def measure(ours: Multiply, problem: Problem, rounds: int) -> tuple[float, float]:
    """The peer's microseconds, and ours."""
    if not is_right(ours, problem.inputs, problem.exact):
        raise SystemExit("our result is wrong")
    copies = problem.inputs.copies()
    peer_copies = problem.peer_inputs.copies() if problem.peer_inputs else copies
    peers = [graph_of(peer, peer_copies) for peer in problem.peers if is_right(peer, peer_copies[0], problem.exact)]
    if not peers:
        raise SystemExit("none of the peer's results is right")
    graphs = {"ours": graph_of(ours, copies), "first": peers[0]}
    if len(peers) > 1:
        graphs["best"] = min(peers[1:], key=lambda peer: microseconds(peer[0], 10))
    totals = sustained({name: graph for name, (graph, _) in graphs.items()}, rounds)
    times = {name: totals[name] / launches for name, (_, launches) in graphs.items()}
    return min(time for name, time in times.items() if name != "ours"), times["ours"]


def read_arguments(description: str | None, jobs: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("library", help="such as build/bench/libtilegemm-jobs.so")
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="of each contender")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not set(arguments.jobs) <= set(jobs):
        parser.error(f"--rounds is at least 1, and a job is one of {', '.join(jobs)}")
    return arguments


def main() -> None:
    arguments = read_arguments(__doc__, list(JOBS))
    library = ctypes.CDLL(arguments.library)
    print(f"{torch.cuda.get_device_name()}\n{'job':11} {'shape':24} {'peer us':>9} {'ours us':>9} {'ratio':>6}")
    for job in arguments.jobs or JOBS:
        ratios = []
        for shape in JOBS[job]:
            multiply, problem = from_library(library, f"run_{job.removesuffix('_wide')}"), make(job, shape, library)
            peer, ours = measure(by_pointers(multiply) if job == "pointers" else multiply, problem, arguments.rounds)
            errors = ""
            if job.startswith("fp32"):
                errors = (
                    f"  errors {relative_error(problem.peers[0], problem):.1e} {relative_error(multiply, problem):.1e}"
                )
            ratios.append(peer / ours)
            size = f"{shape.m}x{shape.n}x{shape.k}" + (f" in {shape.matrices}" if shape.matrices > 1 else "")
            print(f"{job:11} {size:24} {peer:9.1f} {ours:9.1f} {peer / ours:6.3f}{errors}", flush=True)
        print(f"{job:11} {'geometric mean':44} {statistics.geometric_mean(ratios):6.3f}")


if __name__ == "__main__":
    main()
