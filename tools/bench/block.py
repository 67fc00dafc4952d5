#!/usr/bin/env python3
"""Times a transformer block's fusions at Llama-8B's sizes, beside our bare GEMM and beside a library's GEMM followed by
one pointwise kernel. docs/performance.md has the method."""

import ctypes
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from graphs import microseconds, sustained
from jobs import BF16, Inputs, Multiply, Shape, from_library, graph_of, normal, read_arguments
from torch import Tensor

HEAD, Q_COLS, KV_COLS, TABLE_ROWS = 128, 4096, 1024, 8192
ROWS = 16, 256, 4096
JOBS = {
    "qkv": [Shape(m, Q_COLS + 2 * KV_COLS, 4096) for m in ROWS],
    "mlp": [Shape(m, 14336, 4096) for m in ROWS],
    "scaled_a": [Shape(4096, 4096, 4096)],
}


class More(ctypes.Structure):
    """As in block.cu."""

    _fields_ = [
        (name, ctypes.c_void_p)
        for name in ("k_cache", "v_cache", "gains", "cos_sin", "positions", "slots", "d_scales", "sums")
    ]


@dataclass
class Fusion:
    inputs: Inputs
    more: dict[str, Tensor]
    exact: Tensor
    result: Callable[[], Tensor]  # All of the outputs, as one matrix like `exact`.
    sums: Tensor  # Where a GEMM that fuses nothing writes.
    library_gemms: list[Multiply]
    rounding: float = 2**-7


def qkv(shape: Shape, library: ctypes.CDLL) -> Fusion:
    m, n, k, _ = shape
    inputs = Inputs(shape, normal(m, k), normal(n, k), normal(m, Q_COLS))
    angles = 2 * math.pi * torch.rand(TABLE_ROWS, HEAD // 2, device="cuda")
    more = {
        "k_cache": normal(m, KV_COLS),
        "v_cache": normal(m, KV_COLS),
        "gains": (torch.rand(2, HEAD, device="cuda") + 0.5).bfloat16(),
        "cos_sin": torch.cat([angles.cos(), angles.sin()], 1),
        "positions": torch.randint(TABLE_ROWS, (m,), device="cuda"),
        "slots": torch.randperm(m, device="cuda"),
    }
    q_and_k, v = (inputs.a.double() @ inputs.b.double().t()).split([Q_COLS + KV_COLS, KV_COLS], 1)
    heads = q_and_k.unflatten(1, (-1, HEAD))
    gains = more["gains"][(torch.arange(heads.shape[1], device="cuda") >= Q_COLS // HEAD).long()]
    x, y = (heads * (heads.square().mean(2, keepdim=True) + 1e-6).rsqrt() * gains).chunk(2, 2)
    cos, sin = more["cos_sin"][more["positions"], None].chunk(2, 2)
    # V is not normalized, so it is compared at the others' magnitude.
    exact = torch.cat([torch.cat([x * cos - y * sin, y * cos + x * sin], 2).flatten(1), v / math.sqrt(k)], 1)

    def result() -> Tensor:
        keys, values = (more[name][more["slots"]].double() for name in ("k_cache", "v_cache"))
        return torch.cat([inputs.d.double(), keys, values / math.sqrt(k)], 1)

    gemms = [from_library(library, "cublas_product", BF16, which) for which in range(16)]
    return Fusion(inputs, more, exact, result, normal(m, n), gemms)


def mlp(shape: Shape) -> Fusion:
    m, n, k, _ = shape
    a, b, d = (normal(*size, dtype=torch.float8_e4m3fn) for size in ((m, k), (2 * n, k), (m, n)))
    a_scales = (torch.rand(k // 128, m, device="cuda") + 0.5).t()
    b_scales = ((torch.rand(2 * n // 128, k // 128, device="cuda") + 0.5) / math.sqrt(k)).t()
    d_scales = torch.empty(n // 128, m, device="cuda")
    left = a.double() * a_scales.repeat_interleave(128, 1)
    gate, up = (left @ (b.double().t() * b_scales.repeat_interleave(128, 0).repeat_interleave(128, 1))).chunk(2, 1)

    def gemm(x: Inputs) -> Tensor:
        return torch._scaled_mm(x.a, x.b.t(), a_scales, b_scales, out_dtype=torch.bfloat16, out=x.d)

    return Fusion(
        Inputs(shape, a, b, d, a_scales, b_scales),
        {"d_scales": d_scales},
        torch.nn.functional.silu(gate) * up,
        lambda: d.double() * d_scales.t().repeat_interleave(128, 1),
        normal(m, 2 * n),
        [gemm],
        2**-3,
    )


def scaled_a(shape: Shape) -> Fusion:
    m, n, k, _ = shape
    inputs, factors = Inputs(shape, normal(m, k), normal(n, k), normal(m, n)), normal(k)
    exact = (inputs.a * factors).double() @ inputs.b.double().t()
    return Fusion(inputs, {"gains": factors}, exact, inputs.d.double, normal(m, n), [])


def is_right(multiply: Multiply, fusion: Fusion) -> bool:
    written = [fusion.more[name] for name in ("k_cache", "v_cache", "d_scales") if name in fusion.more]
    for output in fusion.inputs.d, fusion.sums, *written:
        output.view(torch.uint8).fill_(255)
    if multiply(fusion.inputs) is None:
        return False
    slack = fusion.rounding * fusion.exact.abs() + 0.04 * fusion.exact.std()
    return bool(((fusion.result() - fusion.exact).abs() <= slack).all())


def measure(job: str, fusion: Fusion, library: ctypes.CDLL, rounds: int) -> dict[str, float]:
    """The microseconds of "ours", of our "bare" GEMM, and of the "peer" if there is one."""

    def entry(**tensors: Tensor) -> Multiply:
        more = More(**{name: tensor.data_ptr() for name, tensor in (fusion.more | tensors).items()})
        return from_library(library, f"block_{job}", ctypes.byref(more))

    def unfused(gemm: Multiply) -> Multiply:
        shape = fusion.inputs.shape._replace(n=fusion.sums.shape[1])
        return lambda x: gemm(replace(x, shape=shape, d=fusion.sums))

    def then_pointwise(gemm: Multiply) -> Multiply:
        first, second = unfused(gemm), entry(sums=fusion.sums)
        return lambda x: None if first(x) is None else second(x)

    if not is_right(entry(), fusion):
        raise SystemExit("our result is wrong")
    copies = fusion.inputs.copies()
    bare = from_library(library, "run_fp8_block" if job == "mlp" else "run_bf16_product")
    graphs = {"ours": graph_of(entry(), copies), "bare": graph_of(unfused(bare), copies)}
    if fusion.library_gemms:
        peers = [graph_of(peer, copies) for peer in map(then_pointwise, fusion.library_gemms) if is_right(peer, fusion)]
        if not peers:
            raise SystemExit("none of the peer's results is right")
        graphs["peer"] = min(peers, key=lambda peer: microseconds(peer[0], 10))
    totals = sustained({name: graph for name, (graph, _) in graphs.items()}, rounds)
    return {name: totals[name] / launches for name, (_, launches) in graphs.items()}


def main() -> None:
    arguments = read_arguments(__doc__, list(JOBS))
    library = ctypes.CDLL(arguments.library)
    print(f"{torch.cuda.get_device_name()}\nEach ratio is the other's time over ours.")
    for job in arguments.jobs or JOBS:
        ratios: dict[str, list[float]] = {}
        for shape in JOBS[job]:
            torch.manual_seed(1)
            fusion = qkv(shape, library) if job == "qkv" else mlp(shape) if job == "mlp" else scaled_a(shape)
            times = measure(job, fusion, library, arguments.rounds)
            ours = times.pop("ours")
            for name, time in times.items():
                ratios.setdefault(name, []).append(time / ours)
            others = "".join(f"  {name} {time:8.1f} us {time / ours:6.3f}" for name, time in times.items())
            print(f"{job:9} {f'{shape.m}x{shape.n}x{shape.k}':18} ours {ours:8.1f} us{others}", flush=True)
        means = "".join(f"  {name} {statistics.geometric_mean(each):18.3f}" for name, each in ratios.items())
        print(f"{job:9} {'geometric mean':35}{means}")


if __name__ == "__main__":
    main()
