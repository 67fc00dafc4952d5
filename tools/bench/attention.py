#!/usr/bin/env python3
"""Times the attention example beside cuDNN, through PyTorch. docs/performance.md has the method."""

import argparse
import ctypes
import math
from collections.abc import Callable

import torch
from graphs import sustained
from torch.nn.attention import SDPBackend, sdpa_kernel

BATCH, HEADS, LENGTH, WIDTH = 2, 16, 8192, 128


Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, bool], torch.Tensor]


def cudnn(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


def load(path: str) -> Attend:
    function = ctypes.CDLL(path).attend
    function.argtypes = [ctypes.c_void_p] * 4 + [ctypes.c_int] * 2 + [ctypes.c_bool, ctypes.c_int, ctypes.c_void_p]
    function.restype = ctypes.c_bool
    sms = torch.cuda.get_device_properties().multi_processor_count

    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
        out = torch.empty_like(q)
        pointers = [tensor.data_ptr() for tensor in (q, k, v, out)]
        if not function(*pointers, BATCH * HEADS, LENGTH, causal, sms, torch.cuda.current_stream().cuda_stream):
            raise SystemExit(1)
        return out

    return attend


def capture(name: str, attend: Attend, inputs: list[torch.Tensor], causal: bool) -> torch.cuda.CUDAGraph:
    """One call, whose last head has been checked against fp64."""
    q, k, v = inputs
    attend(q, k, v, causal)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = attend(q, k, v, causal)
    out.fill_(math.nan)
    graph.replay()
    last_head = [tensor[-1:, -1:].double() for tensor in inputs]
    exact = torch.nn.functional.scaled_dot_product_attention(*last_head, is_causal=causal)
    if out.isnan().any() or (out[-1:, -1:] - exact).norm() > 0.005 * exact.norm():
        raise SystemExit(f"the result of {name} is wrong")
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+", help="such as build/bench/libtilegemm-attention.so")
    contenders: dict[str, Attend] = {"cuDNN": cudnn} | {path: load(path) for path in parser.parse_args().libraries}
    inputs = [torch.randn(BATCH, HEADS, LENGTH, WIDTH, dtype=torch.bfloat16, device="cuda") for _ in range(3)]
    print(torch.cuda.get_device_name())
    for causal in (False, True):
        times = sustained({name: capture(name, attend, inputs, causal) for name, attend in contenders.items()})
        for name, time in times.items():
            print(f"{'causal' if causal else 'full':6} {time:8.1f} us  ratio {times['cuDNN'] / time:.3f}  {name}")


if __name__ == "__main__":
    main()
