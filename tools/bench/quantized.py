#!/usr/bin/env python3
"""Times quantized weights beside Humming's, and their packing. docs/performance.md has the method."""

import copy
import ctypes
import json
import statistics
from collections.abc import Callable
from typing import NamedTuple

import torch
from graphs import capture, sustained
from humming.layer import HummingLayer
from humming.tune import get_heuristics_config
from jobs import (
    COLD_BYTES,
    LAUNCHES,
    Inputs,
    Shape,
    exact_in_groups,
    from_library,
    graph_of,
    group_sizes,
    is_right,
    normal,
    read_arguments,
)
from torch import Tensor

MEASURE, PACK, MULTIPLY = range(3)
E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]


class Job(NamedTuple):
    humming_config: dict[str, object]
    layers: list[tuple[int, int, int]]  # N, K and the experts.
    rows: list[int]
    has_fp8_a: bool = False


DENSE = [(28672, 4096, 1), (4096, 14336, 1), (6144, 4096, 1)], [1, 16, 64, 256, 1024, 4096]
MXFP4 = {"dtype": "float4e2m1", "group_size": 32, "scale_dtype": "float8e8m0"}
JOBS = {
    "int4": Job({"dtype": "int4", "group_size": 128}, *DENSE),
    "int4_fp8": Job({"dtype": "int4", "group_size": 128}, *DENSE, has_fp8_a=True),
    "mxfp4": Job(MXFP4, *DENSE),
    "nvfp4": Job(
        {"dtype": "float4e2m1", "group_size": 16, "scale_dtype": "float8e4m3", "scale_2_type": "tensor"}, *DENSE
    ),
    "fp8": Job({"dtype": "float8e4m3"}, *DENSE),
    "mxfp4_experts": Job(MXFP4, [(5760, 2880, 32)], [64, 1024, 16384]),
}


def coarse_scales(rows: int, cols: int) -> Tensor:
    """With four bits each, a code times its scale is exact in bf16, whether or not a kernel rounds it."""
    return (torch.rand(rows, cols, device="cuda") + 0.5).to(torch.float8_e4m3fn)


def random_checkpoint(job: str, rows: int, k: int) -> tuple[Tensor, Tensor, Tensor]:
    """The codes and scales of normal weights, as a checkpoint holds them, and those weights in bf16."""
    if job == "fp8":
        codes, scales = normal(rows, k, dtype=torch.float8_e4m3fn), coarse_scales(rows, 1).float()
        return codes, scales, (codes.float() * scales).bfloat16()
    values = 2.5 * normal(rows, k)
    if job.startswith("int4"):
        nibbles = (values + 8).round().clamp(0, 15).byte()
        values = nibbles.bfloat16() - 8
        factors = scales = coarse_scales(rows, k // 128).bfloat16()
    else:
        table = values.new_tensor(E2M1)
        nibbles = (
            torch.bucketize(values.abs(), (table[:7] + table[1:8]) / 2, out_int32=True) + 8 * (values < 0)
        ).byte()
        values = table[nibbles.int()]
        if job == "nvfp4":
            scales = coarse_scales(rows, k // 16)
            factors = scales.bfloat16()
        else:
            scales = torch.randint(126, 128, (rows, k // 32), dtype=torch.uint8, device="cuda")
            factors = (scales.bfloat16() - 127).exp2()
    weights = values * factors.repeat_interleave(k // factors.shape[1], 1)
    return nibbles[:, 0::2] | nibbles[:, 1::2] << 4, scales, weights


def pack(library: ctypes.CDLL, job: str, shape: Shape, codes: Tensor, scales: Tensor) -> tuple[Tensor, Inputs]:
    """The packed weights, and the arguments that packed them."""
    size = torch.zeros(1, dtype=torch.int64)
    from_library(library, f"quantized_{job}", MEASURE)(Inputs(shape, codes, scales, size))
    packed = torch.empty(int(size), dtype=torch.uint8, device="cuda")
    inputs = Inputs(shape, codes, scales, packed, b_scales=torch.ones(1, device="cuda"))
    if from_library(library, f"quantized_{job}", PACK)(inputs) is None:
        raise SystemExit(1)
    return packed, inputs


def humming_layers(job: Job, weights: Tensor) -> list[HummingLayer]:
    """Enough copies that taking them in turn finds L2 cold. Humming quantizes the weights again, in its own way."""
    experts, n, k = weights.shape
    layer = HummingLayer(
        shape_n=n,
        shape_k=k,
        weight_config=dict(job.humming_config),
        input_config={"dtype": "float8e4m3"} if job.has_fp8_a else None,
        num_experts=experts if experts > 1 else None,
        torch_dtype=torch.bfloat16,
        pad_n_to_multiple=256,
        pad_k_to_multiple=128,
    ).cuda()
    layer.load_from_unquantized(weights.squeeze(0))
    layer.transform()
    layers = [layer]
    for _ in range(COLD_BYTES // layer.weight.nbytes):
        layers.append(copy.copy(layer))
        layers[-1]._parameters = copy.deepcopy(layer._parameters)
    return layers * -(-LAUNCHES // len(layers))


def humming_options(job: Job, config: object, experts: int) -> dict[str, object]:
    """Humming compiles a kernel for each range of M in its table, so the ranges that are not timed are left out."""
    compute = {"gemm_type": "grouped_contiguous" if experts > 1 else "dense"}
    table = [row for row in get_heuristics_config(config, **compute) if any(row[0] < m <= row[1] for m in job.rows)]
    return {"compute_config": json.dumps(compute), "tuning_config": json.dumps(table)}


def race(
    ours: Callable[[Inputs], Tensor | None],
    m: int,
    job: Job,
    packed: Tensor,
    weights: Tensor,
    layers: list[HummingLayer],
    rounds: int,
) -> tuple[float, float]:
    """Humming's microseconds, and ours."""
    experts, n, k = weights.shape
    sizes = group_sizes(m, experts)
    offsets = torch.nn.functional.pad(sizes.cumsum(0), (1, 0)).cuda()
    inputs = Inputs(Shape(m, n, k, experts), normal(m, k), packed, normal(m, n), ends=offsets[1:].int())
    more = humming_options(job, layers[0].humming_config, experts)
    if job.has_fp8_a:
        inputs.a, inputs.a_scales = inputs.a.to(torch.float8_e4m3fn), torch.rand(m, 1, device="cuda") + 0.5
        more["input_scale"] = inputs.a_scales
    exact = exact_in_groups(inputs.a, weights, sizes) * (1 if inputs.a_scales is None else inputs.a_scales)
    if not is_right(ours, inputs, exact):
        raise SystemExit("our result is wrong")
    if experts > 1:
        more["expert_layout"] = offsets
    if not (layers[0](inputs.a, **more) - exact).norm() < 0.2 * exact.norm():
        raise SystemExit("Humming's result is further off than quantizing explains")
    copies = inputs.copies()
    graph, launches = graph_of(ours, copies)
    peer = capture(lambda: [layer(inputs.a, outputs=inputs.d, **more) for layer in layers])
    times = sustained({"peer": peer, "ours": graph}, rounds)
    return times["peer"] / len(layers), times["ours"] / launches


def run(library: ctypes.CDLL, job: str, rounds: int) -> None:
    ratios = []
    for n, k, experts in JOBS[job].layers:
        torch.manual_seed(1)
        codes, scales, weights = random_checkpoint(job, experts * n, k)
        weights = weights.view(experts, n, k)
        packed, packing = pack(library, job, Shape(0, n, k, experts), codes, scales)
        copies = packing.copies()
        graph, launches = graph_of(from_library(library, f"quantized_{job}", PACK), copies)
        moved = codes.nbytes + scales.nbytes + packed.nbytes
        print(f"{job:13} packing {n}x{k} moves {moved * launches / sustained({'': graph}, rounds)[''] / 1e3:.0f} GB/s")
        layers = humming_layers(JOBS[job], weights)
        for m in JOBS[job].rows:
            multiply = from_library(library, f"quantized_{job}", MULTIPLY)
            peer, ours = race(multiply, m, JOBS[job], packed, weights, layers, rounds)
            ratios.append(peer / ours)
            print(f"{job:13} {f'{m}x{n}x{k}':24} {peer:9.1f} {ours:9.1f} {peer / ours:6.3f}", flush=True)
    print(f"{job:13} {'geometric mean':44} {statistics.geometric_mean(ratios):6.3f}")


def main() -> None:
    arguments = read_arguments(__doc__, list(JOBS))
    print(f"{torch.cuda.get_device_name()}\n{'job':13} {'shape':24} {'peer us':>9} {'ours us':>9} {'ratio':>6}")
    for job in arguments.jobs or JOBS:
        run(ctypes.CDLL(arguments.library), job, arguments.rounds)


if __name__ == "__main__":
    main()
