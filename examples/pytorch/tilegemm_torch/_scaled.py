"""The operator that multiplies FP8 tensors with their scales."""

import torch
from torch import Tensor

from . import _native
from ._activations import with_bias
from ._operator import Operator, Result
from ._sharding import WHOLE

BLOCK = 128


def _is_by_block(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor) -> bool:
    """Where K is within one block, only B's scales tell."""
    if len(scale_a.shape) != 2 or len(scale_b.shape) != 2:
        return False
    is_by_line = scale_a.shape[1] == 1 and scale_b.shape[0] == 1 and scale_b.shape[1] in (1, b.shape[-1])
    return not is_by_line


def _scaling(call: _native.Call, scale: Tensor, name: str, by_rows: bool) -> _native.Step:
    if scale.numel() == 1:
        return _native.scale(call.scalar(scale, name))
    if by_rows:
        return _native.scale_rows(call.per_row(scale, name))
    return _native.scale_cols(call.per_col(scale.flatten(), name))


class _ScaledMm(Operator):
    name = "scaled_mm"
    parameters = "Tensor a, Tensor b, Tensor scale_a, Tensor scale_b, Tensor? bias, ScalarType out_dtype"
    autocasts = False

    @staticmethod
    def result(
        a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Tensor | None, dtype: torch.dtype
    ) -> Result:
        return (*a.shape[:1], *b.shape[-1:]), dtype

    @staticmethod
    def compute(
        call: _native.Call,
        a: Tensor,
        b: Tensor,
        scale_a: Tensor,
        scale_b: Tensor,
        bias: Tensor | None,
        dtype: torch.dtype,
    ) -> None:
        left, right, step = call.rows(a, "a"), call.matrix(b, "b"), with_bias(call, bias, _native.Step())
        if _is_by_block(a, b, scale_a, scale_b):
            left = _native.block_scaled(1, BLOCK, left, call.matrix(scale_a, "scale_a"))
            width = 1 if scale_b.shape[1] == b.shape[1] else BLOCK
            right = _native.block_scaled(BLOCK, width, right, call.matrix(scale_b, "scale_b"))
        else:
            step = _scaling(call, scale_a, "scale_a", True) | _scaling(call, scale_b, "scale_b", False) | step
        call.gemm(left, right, step)

    @staticmethod
    def dimensions(
        a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Tensor | None, dtype: torch.dtype
    ) -> str:
        # A shard of N or K need not start on a block.
        n = WHOLE if _is_by_block(a, b, scale_a, scale_b) else "n"
        of_a = "".join("m" if i == 0 and size > 1 else WHOLE for i, size in enumerate(scale_a.shape))
        of_b = "".join(n if size > 1 else WHOLE for size in scale_b.shape)
        return f"m_ _{n} {of_a} {of_b}{'' if bias is None else ' ' + n} -> m{n}"


scaled_mm = _ScaledMm()
