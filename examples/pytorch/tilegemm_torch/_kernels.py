"""Hands tensors to the C functions of linear.cu."""

import contextlib
import ctypes
import functools
import math
from collections.abc import Callable
from pathlib import Path

import torch

_LIBRARY = ctypes.CDLL(str(Path(__file__).with_name("libkernels.so")))
DEVICE_TYPE = "cpu" if hasattr(_LIBRARY, "emulated") else "cuda"


@functools.cache
def _entry(job: str, dtype: torch.dtype) -> Callable[..., bytes | None]:
    function = _LIBRARY[f"{job}_{str(dtype).removeprefix('torch.')}"]
    pointer, size = ctypes.c_void_p, ctypes.c_int64
    function.argtypes = [pointer, size, pointer, size, pointer, ctypes.c_float, pointer, size, size, size, pointer]
    function.restype = ctypes.c_char_p
    return function


def _is_row_major(matrix: torch.Tensor) -> bool:
    rows, cols = matrix.shape
    return bool((cols <= 1 or matrix.stride(1) == 1) and (rows <= 1 or matrix.stride(0) >= cols))


def _row_major(matrix: torch.Tensor) -> torch.Tensor:
    return matrix if _is_row_major(matrix) else matrix.contiguous()


def multiply(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None, activation: str, d: torch.Tensor) -> None:
    """d = activation(a @ b + bias). An operand is copied only if no kernel was compiled for its strides."""
    (m, k), n = a.shape, b.shape[1]
    if bias is not None or activation != "none":
        job, layout = "gelu" if activation == "gelu" else "floored", "nt"
        bias = b.new_zeros(n) if bias is None else bias.contiguous()
    else:
        by_columns = _is_row_major(a.t()) and not _is_row_major(a)
        layout = "nt" if not _is_row_major(b) else "tn" if by_columns else "nn"
        job = f"product_{layout}"
    a_lines = _row_major(a if layout[0] == "n" else a.t())
    b_lines = _row_major(b if layout[1] == "n" else b.t())
    floor = 0.0 if activation == "relu" else -math.inf

    with torch.cuda.device(d.device) if d.is_cuda else contextlib.nullcontext():
        stream = torch.cuda.current_stream().cuda_stream if d.is_cuda else None
        operands = (a_lines.data_ptr(), a_lines.stride(0), b_lines.data_ptr(), b_lines.stride(0))
        message = _entry(job, d.dtype)(
            *operands, None if bias is None else bias.data_ptr(), floor, d.data_ptr(), m, n, k, stream
        )
    if message is not None:
        raise RuntimeError(message.decode())
